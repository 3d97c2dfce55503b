"""The chat-only page, to link to or to frame. It is plain HTML, since Gradio's weighs megabytes."""

import secrets
from typing import Literal

from markupsafe import Markup
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from reflexion_ui.server import Server, identity, web
from reflexion_ui.ui import html
from reflexion_ui.ui.actions import Actions
from reflexion_ui.ui.data import ERASED, NOTHING_TO_ERASE
from reflexion_ui.ui.view import Page, View

NO_CHAT: dict[str, object] = {"conversation": None, "busy": False, "html": ""}


class Click(BaseModel):
    action: Literal["show", "ask", "stop", "vote", "unvote", "retry", "send_in", "keep_private", "erase", "leave"]
    conversation: str | None = None
    told_of_review: bool = False
    question: str = ""
    turn: str = ""
    attempt: str = ""
    rating: str = ""
    note: str = ""
    previewed: str = ""


class ChatPage:
    """Whoever opens it is an anonymous visitor, the owner too."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def routes(self) -> list[Route]:
        return [web.route("GET", "/chat", self._page), web.route("POST", "/chat", self._click)]

    async def _page(self, _: Request) -> Response:
        self._allow()
        nonce, sites = secrets.token_urlsafe(), " ".join(["'self'", *self._server.framing_sites])
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; connect-src 'self'; "
            f"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors {sites}"
        )
        styles = "".join((html.STATIC / name).read_text(encoding="utf-8") for name in ("chat-page.css", "markdown.css"))
        parts = {"styles": Markup(styles), "script": Markup(html.script("chat-page"))}
        page = html.render("chat-page", nonce=nonce, reviewed=self._server.settings.review, **parts)
        return HTMLResponse(page, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})

    async def _click(self, request: Request) -> Response:
        self._allow()
        name = identity.anonymous(request.headers.get(identity.TOKEN_HEADER, ""))
        return JSONResponse(await web.in_thread(self._act, name, await web.read(request, Click)))

    def _act(self, name: str, click: Click) -> dict[str, object]:
        session = self._server.sessions.of(name)
        page = Page(conversation_id=click.conversation)
        page.told_of_review = click.told_of_review and self._server.reviews(session)
        match click.action:
            case "erase":
                return NO_CHAT | {"said": ERASED if self._server.sessions.erase(session) else NOTHING_TO_ERASE}
            case "leave":
                self._server.sessions.leave(session)
                return NO_CHAT
            case "ask":
                Actions(session, page).ask(click.question)
            case "stop":
                session.system.chats.stop(page.conversation_id)
            case "show":
                pass
            case _:
                Actions(session, page).click(click.model_dump(exclude_defaults=True))
        view = View(session, page)
        conversation = view.conversation.id if view.conversation else None
        return {"conversation": conversation, "busy": bool(view.runs), "html": html.render("chat-turns", view=view)}

    def _allow(self) -> None:
        if not self._server.has_chat_page:
            raise web.Refusal(404, "The chat-only page is off. Start the server with --chat-page.")
