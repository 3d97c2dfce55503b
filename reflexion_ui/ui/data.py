"""The part of the Settings tab in which a person takes their data away, or deletes it."""

import base64
from typing import Any

import gradio as gr

from reflexion_ui import visitor
from reflexion_ui.errors import InputError, ReflexionError
from reflexion_ui.exchange.formats import FORMATS, NOTHING, export
from reflexion_ui.records import new_id
from reflexion_ui.ui import desks, html, identity
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.wiring import QUIET
from reflexion_ui.workspace import Workspace


def build(desk: Desks, tab: gr.Tab) -> Any:
    """Returns the event after which the chat has to be drawn again."""
    panel = html.region("data")

    def draw(**state: object) -> str:
        system = desk().system
        return html.render(
            "data",
            formats=FORMATS,
            limits=None if desk().is_owner else visitor,
            expiry=desks.EXPIRY_DAYS if system.store.user.startswith(identity.ANONYMOUS) else None,
            notices=desk.notices(),
            **{"file": None, "error": "", "confirming": False, "erased": False} | state,
        )

    def click(event: gr.EventData) -> str:
        match event._data["action"]:
            case "download":
                try:
                    return draw(file=download(desk().system, event._data["format"]))
                except ReflexionError as error:
                    return draw(error=str(error))
            case "erase":
                desk.erase()
                return draw(erased=True)
            case action:
                return draw(confirming=action == "start_erasing")

    tab.select(lambda: draw(), outputs=panel, **QUIET)
    return panel.click(click, outputs=panel, **QUIET)


def download(system: Workspace, name: str, conversation_id: str | None = None) -> dict[str, str]:
    system.admit()
    if not (text := export(system, name, conversation_id)):
        raise InputError(NOTHING)
    kind = FORMATS[name]
    return attachment(f"reflexion-{conversation_id or name}.{kind.suffix}", text.encode(kind.encoding))


def attachment(name: str, content: bytes) -> dict[str, str]:
    """It travels inside the page, since anyone may fetch a file that Gradio serves."""
    return {"id": new_id(), "name": name, "content": base64.b64encode(content).decode()}
