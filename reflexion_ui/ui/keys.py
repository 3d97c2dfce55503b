"""The part of the Settings tab in which the owner makes and revokes keys to the API."""

from typing import Any

import gradio as gr

from reflexion_ui.errors import InputError
from reflexion_ui.server import Server
from reflexion_ui.system.keys import Keys
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import ONCE, QUIET, Frame, warning_of_errors

ROLES = [
    ("Visitor: gets what is published", "visitor"),
    ("Editor: also corrects it for everyone", "editor"),
    ("Owner: gets and teaches all your data", "owner"),
]


def build(server: Server, tab: gr.Tab) -> None:
    need = "It needs a key." if server.public or server.logins else "On this computer it needs no key."
    with gr.Column(elem_id="keys", elem_classes="card", visible=False) as card:
        html.heading(
            "Keys for other apps", f"A client of OpenAI's chat API can use this address with /v1 added. {need}"
        )
        with gr.Row(elem_classes="controls"):
            name = html.box("key-name", "The new key's name", "Who it is for", max_lines=1)
            role = html.choice("The new key's role", ROLES)
            make = html.button("Make a key")
        secret = gr.Textbox(
            label="The new key",
            info="Copy it now. It cannot be shown again.",
            elem_id="secret",
            interactive=True,  # so that it can be selected where the browser keeps the clipboard from the page
            visible=False,
        )
        with gr.Column(visible=False) as listed:
            keys = gr.Radio(label="Keys in use")
            revoke = gr.Button("Revoke the selected key for good", size="md")

    def owners_keys() -> Keys:
        if not (session := server.session()).is_owner:
            raise InputError("Only the owner can make and revoke keys.")
        return session.system.keys

    def draw() -> Frame:
        if not server.session().is_owner:
            return {card: gr.Column(visible=False)}
        made = [
            (f"{key.name} ({key.role}, {key.created_at.astimezone():%Y-%m-%d})", key.id) for key in owners_keys().all()
        ]
        return {card: gr.Column(visible=True), listed: gr.Column(visible=bool(made)), keys: gr.Radio(made, value=None)}

    def create(chosen_name: str, chosen_role: str) -> Any:
        """Only a new secret takes the place of the one on show."""
        with warning_of_errors(server.session()):
            made = owners_keys().create(chosen_name, chosen_role)
            return draw() | {secret: gr.Textbox(made, visible=True), name: ""}
        return gr.skip()

    def remove(key_id: str | None) -> Frame:
        with warning_of_errors(server.session()):
            if not key_id:
                raise InputError("Select a key first.")
            owners_keys().revoke(key_id)
        return draw()

    drawn = [card, listed, keys]
    tab.select(draw, outputs=drawn, **QUIET)
    gr.on([make.click, name.submit], create, [name, role], [*drawn, secret, name], **ONCE)
    revoke.click(remove, keys, drawn, **ONCE)
