"""The part of the Settings tab in which a person takes their data away, or deletes it."""

import base64
import re
from typing import Any

import gradio as gr

from reflexion_ui.core.errors import InputError, ReflexionError
from reflexion_ui.core.record import new_id
from reflexion_ui.server import Server, quotas, sessions
from reflexion_ui.server.sessions import Session
from reflexion_ui.system.exports import FORMATS, NOTHING, export
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import QUIET


def build(server: Server, tab: gr.Tab) -> Any:
    """Returns the event after which the chat has to be drawn again."""
    panel = html.region("data")

    def draw(**state: object) -> str:
        return html.render(
            "data",
            formats=FORMATS,
            limits=None if server.session().is_owner else quotas,
            expiry=sessions.EXPIRY_DAYS if server.session().is_anonymous else None,
            reviewed=server.reviews(server.session()),
            notices=server.notices(),
            **{"file": None, "error": "", "confirming": False, "erased": False} | state,
        )

    def click(event: gr.EventData) -> str:
        match event._data["action"]:
            case "download":
                try:
                    return draw(file=download(server.session(), event._data["format"]))
                except ReflexionError as error:
                    return draw(error=server.session().told(error))
            case "erase":
                server.sessions.erase(server.session())
                return draw(erased=True)
            case action:
                return draw(confirming=action == "start_erasing")

    tab.select(lambda: draw(), outputs=panel, **QUIET)
    return panel.click(click, outputs=panel, **QUIET)


def download(session: Session, name: str, conversation_id: str | None = None) -> dict[str, str]:
    session.admit()
    if not (text := export(session.system, name, conversation_id)):
        raise InputError(NOTHING)
    kind = FORMATS[name]
    chat = session.system.chats.find(conversation_id)
    stem = " ".join(re.sub(r'[\\/:*?"<>|\x00-\x1f…]', " ", chat.title).split()).strip(". ") if chat else ""
    return attachment(f"{stem or f'reflexion-{name}'}.{kind.suffix}", text.encode(kind.encoding))


def attachment(name: str, content: bytes) -> dict[str, str]:
    """It travels inside the page, since anyone may fetch a file that Gradio serves."""
    return {"id": new_id(), "name": name, "content": base64.b64encode(content).decode()}
