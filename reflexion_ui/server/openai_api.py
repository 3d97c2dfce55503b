"""The OpenAI-compatible routes, under /v1."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field, model_validator
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from reflexion_ui.core.settings import LONGEST_ANSWER
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError, LimitError
from reflexion_ui.server import Server, completions, identity, web
from reflexion_ui.server.completions import MODEL, PLAIN_MODEL, Completion, Reply
from reflexion_ui.server.sessions import Session
from reflexion_ui.system import keys
from reflexion_ui.system.exports import turn_json
from reflexion_ui.system.run import Run

KEEP_ALIVE_SECONDS = 5
CHARACTERS_A_TOKEN = 6  # on the high side, so that no history is dropped which the context would hold

Sent = Reply | Exception | None
"""What a stream has next. None is its end."""


class Feedback(BaseModel, extra="forbid"):
    attempt_id: str | None = Field(None, validation_alias=AliasChoices("attempt_id", "id"))
    rating: Literal["up", "down", "none"] | None = None
    comment: str | None = None
    better_answer: str | None = None
    not_for: str | None = None
    send_in: bool | None = None
    note: str = ""
    question: str | None = None
    """What the team sees in place of the one that was asked. It is all there is of one that got no answer."""

    @property
    def said(self) -> tuple[str | None, str | None, str | None, str | None]:
        return self.rating, self.comment, self.better_answer, self.not_for

    @property
    def says_nothing(self) -> bool:
        return all(value is None for value in self.said)

    @model_validator(mode="after")
    def _is_about_something(self) -> "Feedback":
        if (self.note or self.question) and not self.send_in:
            raise ValueError("note and question are for the team, so they need send_in")
        if not self.attempt_id and not (self.question and self.says_nothing):
            raise ValueError("it needs an attempt_id, or else only a question to send in")
        return self


class OpenAIApi:
    def __init__(self, server: Server) -> None:
        self._server = server
        about = {"object": "model", "created": int(time.time()), "owned_by": MODEL}
        self._listed = {name: {"id": name, **about} for name in (MODEL, PLAIN_MODEL)}

    def routes(self) -> list[Route]:
        return [
            web.route("GET", "/v1/models", self._models),
            *(web.route("GET", f"/v1/models/{name}", self._models) for name in self._listed),
            web.route("POST", "/v1/chat/completions", self._complete),
            web.route("POST", "/v1/feedback", self._feedback),
            web.route("DELETE", "/v1/lessons/{lesson_id}", self._erase),
            web.route(None, "/v1/{rest:path}", self._unknown),
        ]

    async def _models(self, request: Request) -> Response:
        await web.in_thread(self._caller, request)
        named = self._listed.get(request.url.path.rpartition("/")[2])
        return JSONResponse(named or {"object": "list", "data": list(self._listed.values())})

    async def _complete(self, request: Request) -> Response:
        session = await web.in_thread(self._caller, request)
        asked = await web.read(request, Completion)
        run = await web.in_thread(self._ask, session, asked)
        if not asked.stream:
            reply = web.in_thread(completions.whole, asked, run)
            await _wait(request, run, reply)
            return JSONResponse(reply.result())
        chunks = _relayed(completions.chunks(asked, run))
        # Until the first byte is sent, a failure can still have its status.
        first = asyncio.ensure_future(chunks.get())
        await _wait(request, run, first, KEEP_ALIVE_SECONDS)
        if first.done() and isinstance(error := first.result(), Exception):
            raise error
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingResponse(
            _events(request, first, chunks), 200, headers, "text/event-stream", BackgroundTask(run.stop)
        )

    async def _feedback(self, request: Request) -> Response:
        session = await web.in_thread(self._caller, request)
        given = await web.read(request, Feedback)
        turn, run = await web.in_thread(_give, session, given)
        if run:
            finished = web.in_thread(run.finish)
            await _wait(request, run, finished)
            turn = await web.in_thread(session.system.turn, finished.result().id)
        return JSONResponse(turn_json(turn))

    async def _erase(self, request: Request) -> Response:
        session = await web.in_thread(self._caller, request)
        lesson_id = request.path_params["lesson_id"]
        await web.in_thread(_erase, session, lesson_id)
        return JSONResponse({"id": lesson_id, "object": "lesson", "deleted": True})

    async def _unknown(self, request: Request) -> Response:
        routes = "GET /v1/models, POST /v1/chat/completions, POST /v1/feedback or DELETE /v1/lessons/ID"
        raise web.Refusal(404, f"This server has no such route. Use {routes}.", "unknown_url")

    def _caller(self, request: Request) -> Session:
        """Clients insist on sending some key, so on loopback one that is not ours counts as none."""
        server, secret = self._server, request.headers.get("authorization", "").rpartition(" ")[2]
        if key := server.owner.keys.find(secret):
            session = server.sessions.of(*identity.holder(key))
        elif secret.startswith(keys.PREFIX):
            raise web.Refusal(401, "That key is unknown or revoked. Ask the owner for a new one.", "invalid_api_key")
        elif server.public or server.logins or not identity.is_direct(request):
            advice = "The owner makes one in Settings. Send it as Authorization: Bearer KEY."
            raise web.Refusal(401, f"This server needs one of its own keys. {advice}", "invalid_api_key")
        else:
            session = server.sessions.of(None)
        request.state.is_owner = session.is_owner
        return session

    def _ask(self, session: Session, asked: Completion) -> Run:
        system, settings = session.system, self._server.settings
        _admit_texts(session, asked.question, asked.instructions)
        history = asked.history(CHARACTERS_A_TOKEN * settings.context)
        turn = system.chats.new_turn(asked.question).but(history=history, instructions=asked.instructions)
        options = asked.options(system.options, LONGEST_ANSWER if session.is_owner else system.options.max_tokens)
        if asked.is_plain:
            session.admit()
            return system.chats.ask_plainly(turn, options)
        self._server.sessions.make_room(session)
        session.admit(adds=0)
        turn = turn.but(under_review=self._server.reviews(session))
        return system.chats.ask(turn, options, opens_chat=True, streams=asked.stream)


def _admit_texts(session: Session, *texts: str) -> None:
    """Refuses a text that is too long with a 400, since after a 429 a client would send it again."""
    try:
        session.admit(*texts, counted=False)
    except LimitError as error:
        raise web.Refusal(400, str(error), "string_above_max_length") from None


async def _wait(request: Request, run: Run, result: "asyncio.Future[Any]", seconds: float | None = None) -> None:
    """Waits for the result. If the client leaves meanwhile, the run stops."""
    leaving = asyncio.ensure_future(request.receive())
    result.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be left to hear of it
    await asyncio.wait([result, leaving], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    if not leaving.cancel():
        await web.in_thread(run.stop)
        raise ClientDisconnect


def _relayed(chunks: Iterator[Reply]) -> "asyncio.Queue[Sent]":
    """A thread queues the chunks at the model's pace, so that a slow reader keeps nobody waiting in line."""
    queue, loop = asyncio.Queue[Sent](), asyncio.get_running_loop()

    def put(sent: Sent) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, sent)

    def draw() -> None:
        try:
            for chunk in chunks:
                put(chunk)
        except Exception as error:
            put(error)
        put(None)

    web.in_thread(draw)
    return queue


async def _events(request: Request, coming: "asyncio.Future[Sent]", rest: "asyncio.Queue[Sent]") -> AsyncIterator[str]:
    while not coming.done() or coming.result():
        if coming.done():
            sent, coming = coming.result(), asyncio.ensure_future(rest.get())
            if isinstance(sent, Exception):
                sent, _ = web.failure(request, sent)
            yield f"data: {json.dumps(sent)}\n\n"
        else:
            yield ": working\n\n"
        await asyncio.wait([coming], timeout=KEEP_ALIVE_SECONDS)
    yield "data: [DONE]\n\n"


def _give(session: Session, given: Feedback) -> tuple[Turn, Run | None]:
    """Saves the feedback. The run, if there is one, has the reflection and the retry."""
    words = list(filter(None, [given.comment, given.better_answer, given.note, given.question]))
    _admit_texts(session, *words)
    session.admit(adds=0 if given.comment or given.better_answer or not given.attempt_id else None)
    chats, outbox, run = session.system.chats, session.system.outbox, None
    if not given.attempt_id:
        turn = chats.keep_unanswered(given.question or "")
    else:
        try:
            turn, attempt = chats.attempt(given.attempt_id.removeprefix("chatcmpl-"))
        except InputError as error:
            raise web.Refusal(404, error.for_visitors, "attempt_not_found", "attempt_id") from None
        if given.send_in is None or not given.says_nothing:
            run = chats.give_feedback(attempt.id, *given.said)
    if given.send_in is not None:
        turn = outbox.send(turn.id, given.note, given.question) if given.send_in else outbox.take_back(turn.id)
    return turn, run


def _erase(session: Session, lesson_id: str) -> None:
    session.admit()
    if lesson_id not in session.system.curation.all():
        raise web.Refusal(404, "You have no lesson with that id.", "lesson_not_found")
    session.system.erase(lesson_id)
