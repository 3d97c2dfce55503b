"""The part of the Settings tab in which the owner makes and revokes keys to the API."""

import gradio as gr

from reflexion_ui.server import Server
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import QUIET, TabState


def build(server: Server, tab: gr.Tab) -> None:
    panel = html.region("keys")

    def act(click: dict[str, str]) -> str:
        if not (session := server.session()).is_owner:
            return ""
        keys, state, secret = session.system.keys, TabState(), None
        with state.reporting(session):
            if click.get("action") == "create":
                secret = keys.create(click["name"], click["role"])
            elif click.get("action") == "revoke":
                keys.revoke(click["key"])
        keyless = not (server.public or server.logins)
        return html.render(
            "keys", keys=keys.all(), secret=secret, revoking=click.get("revoking"), error=state.error, keyless=keyless
        )

    def click(event: gr.EventData) -> str:
        return act(event._data)

    tab.select(lambda: act({}), outputs=panel, **QUIET)
    panel.click(click, outputs=panel, **QUIET)
