"""The HTTP endpoints: /ask, /feedback, /not_for, /lessons and /erase."""

import contextlib
from collections.abc import Iterator
from typing import Any

import gradio as gr
from gradio.context import LocalContext

from reflexion_ui.errors import ReflexionError
from reflexion_ui.server import Server
from reflexion_ui.system.exports import lesson_json, turn_json
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run


def build(server: Server) -> None:
    @contextlib.contextmanager
    def caller(*texts: object, adds: int | None = None) -> Iterator[ReflexionSystem]:
        session = server.session()
        try:
            session.admit(*map(str, texts), adds=adds)
            yield session.system
        except ReflexionError as error:
            raise gr.Error(session.told(error), print_exception=False) from None

    def ask(
        question: str,
        conversation_id: str | None = None,
        method: str | None = None,
        expected: str | None = None,
        tests: str | None = None,
        game: int | None = None,
    ) -> dict[str, Any]:
        """Answer a question, in a new conversation unless one is named. Returns the turn."""
        with caller(question, conversation_id, method, expected, tests, adds=0) as system:
            checks: dict[str, Any] = {"expected": expected, "tests": tests, "game": game}
            return _finished(
                system.ask_stream(question, conversation_id=conversation_id or None, method=method, **checks)
            )

    def feedback(
        attempt_id: str, rating: str | None = None, comment: str | None = None, better_answer: str | None = None
    ) -> dict[str, Any]:
        """Rate ("up", "down" or "none") or correct an attempt. Returns the turn."""
        with caller(attempt_id, rating, comment, better_answer, adds=0 if comment or better_answer else None) as system:
            given: Any = rating or None
            return _finished(system.feedback_stream(attempt_id, given, comment, better_answer))

    # Not a parameter of /feedback: over plain HTTP, a caller must give every one.
    def not_for(attempt_id: str, lesson_id: str) -> dict[str, Any]:
        """Say that a lesson is not for an attempt's question, and answer again without it. Returns the turn."""
        with caller(attempt_id, lesson_id, adds=0) as system:
            return _finished(system.feedback_stream(attempt_id, not_for=lesson_id))

    def lessons() -> list[dict[str, Any]]:
        """Your active lessons, oldest first."""
        with caller() as system:
            return [lesson_json(lesson) for lesson in system.lessons()]

    def erase(lesson_id: str) -> str:
        """Erase a lesson for good, from every chat that taught or recalled it too. Returns its id."""
        with caller(lesson_id) as system:
            system.erase(lesson_id)
        return lesson_id

    for endpoint in (ask, feedback, not_for, lessons, erase):
        gr.api(endpoint, api_name=endpoint.__name__, concurrency_limit=None)


def _finished(run: Run) -> dict[str, Any]:
    """Runs it to its end, or until the client leaves. Gradio tells that only to a handler that yields."""
    blocks: Any = LocalContext.blocks.get()
    call = blocks._queue.event_ids_to_events.get(LocalContext.event_id.get())
    for _ in run:
        if call and not call.alive:
            run.stop()
    return turn_json(run.turn)
