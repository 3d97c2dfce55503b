"""The part of the Settings tab in which a person takes their data away, or deletes it."""

import base64
import re
from typing import Any

import gradio as gr

from reflexion_ui.core.record import new_id
from reflexion_ui.errors import InputError
from reflexion_ui.server import Server, quotas, sessions
from reflexion_ui.server.sessions import Session
from reflexion_ui.system.exports import FORMATS, NOTHING, export
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import ONCE, QUIET, warning_of_errors

NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f…]')
ERASED = "Your data is deleted."
NOTHING_TO_ERASE = "Nothing was deleted, since the server has nothing that it knows to be from this browser."


def build(server: Server, tab: gr.Tab, file: gr.HTML) -> Any:
    """Returns the event after which the chat has to be drawn again."""
    with gr.Column(elem_id="data", elem_classes="card"):
        html.heading("Your data", "“Everything” is an archive, which the Lessons tab can restore.")
        notices = html.region("data-notices")
        with gr.Row(elem_classes="controls"):
            chosen = html.choice("What to download", [(kind.title, name) for name, kind in FORMATS.items()])
            save = html.button("Download")
        with gr.Accordion("Delete all my data", open=False, visible=False) as erasing:
            erase = gr.Button("Delete my conversations, lessons and documents for good", variant="stop", size="md")

    def describe() -> tuple[str, Any]:
        session = server.session()
        told = server.notices() + ([] if session.is_owner else [_terms(session, server.reviews(session))])
        return html.render("notice", advice=told), gr.Accordion(visible=not session.is_owner)

    def send(name: str) -> Any:
        with warning_of_errors(session := server.session()):
            return download(session, name)
        return gr.skip()

    def erase_all() -> None:
        with warning_of_errors(session := server.session()):
            gr.Info(ERASED if server.sessions.erase(session) else NOTHING_TO_ERASE)

    tab.select(describe, outputs=[notices, erasing], **QUIET)
    save.click(send, chosen, file, **ONCE)
    erased = erase.click(erase_all, **ONCE)
    erased.then(None, js="() => reloadOtherTabs()")
    return erased


def download(session: Session, name: str, conversation_id: str | None = None) -> str:
    session.admit()
    if not (text := export(session.system, name, conversation_id)):
        raise InputError(NOTHING)
    kind = FORMATS[name]
    chat = session.system.chats.find(conversation_id)
    title = NOT_IN_FILE_NAMES.sub(" ", chat.title) if chat else ""
    stem = " ".join(title.split()).strip(". ") or f"reflexion-{name}"
    return attachment(f"{stem}.{kind.suffix}", text.encode(kind.encoding))


def attachment(name: str, content: bytes) -> str:
    """A download that travels inside the page, since anyone may fetch a file that Gradio serves."""
    return html.render("download", id=new_id(), name=name, content=base64.b64encode(content).decode())


def _terms(session: Session, is_reviewed: bool) -> str:
    seen = "what you send in" + (", and answers that were declined, doubtful or voted down" if is_reviewed else "")
    expiry = (
        f"It belongs to this browser, and is deleted after {sessions.EXPIRY_DAYS} days without a visit, "
        "but for what the team has yet to deal with. "
    )
    return (
        f"Only you, and whoever runs this server, can read your data. The team sees {seen}. "
        f"{expiry if session.is_anonymous else ''}The limits: {quotas.MESSAGE:,} characters in a message, "
        f"{quotas.UPLOAD // 2**20} MB in an upload, {quotas.REQUESTS_A_MINUTE} requests a minute, "
        f"and {quotas.STORAGE // 2**20} MB in all."
    )
