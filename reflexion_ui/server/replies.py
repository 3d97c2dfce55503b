"""A run's answer as OpenAI's clients expect it back: whole, or in chunks."""

from collections.abc import Iterator
from typing import Any

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Final, Working
from reflexion_ui.core.turns import Turn
from reflexion_ui.server import web
from reflexion_ui.server.completions import MODEL, PLAIN_MODEL, Completion
from reflexion_ui.system.run import Run

Reply = dict[str, Any]
CHUNK = "chat.completion.chunk"


def whole(asked: Completion, run: Run) -> Reply:
    turn = _answered(run)
    text, reason = _ending(asked, turn)
    choice = _choice(reason, message={"role": "assistant", "content": text, "refusal": None})
    return _head(asked, turn, turn.best, "chat.completion") | {"choices": [choice], "usage": _usage(turn)}


def chunks(asked: Completion, run: Run) -> Iterator[Reply]:
    """An answer that is final comes as it is written, and any other once the loop has ended."""
    sent = ""
    for text in _growing(run):
        if len(settled := _settled(asked, text)) > len(sent):
            yield _head(asked, run.turn, run.turn.attempts[-1], CHUNK) | _more(sent, settled)
            sent = settled
    turn = _answered(run)
    (text, reason), head = _ending(asked, turn), _head(asked, turn, turn.best, CHUNK)
    if text != sent or not sent:
        yield head | _more(sent, text)
    yield head | {"choices": [_choice(reason, delta={})]}
    if asked.stream_options.include_usage:
        yield head | {"choices": [], "usage": _usage(turn)}


def _growing(run: Run) -> Iterator[str]:
    """A final answer so far, after each piece."""
    is_final, written = False, ""
    for event in run:
        is_final |= isinstance(event, Final)
        if is_final and isinstance(event, Working) and event.part == "answer":
            written += event.text
            yield written.strip()


def _answered(run: Run) -> Turn:
    turn = run.finish()
    if not turn.attempts or turn.best.finish == "interrupted":
        raise web.Refusal(503, "The answer was stopped before its end. Ask again.")
    return turn


def _settled(asked: Completion, text: str) -> str:
    """Without its last characters, where those may yet turn out to begin a stop sequence."""
    unsure = max([1, *map(len, asked.stop)]) - 1
    return _until_stop(asked, text)[: max(len(text) - unsure, 0)]


def _until_stop(asked: Completion, text: str) -> str:
    return text[: min((text.index(sign) for sign in asked.stop if sign and sign in text), default=None)]


def _ending(asked: Completion, turn: Turn) -> tuple[str, str]:
    text = _until_stop(asked, turn.answer)
    return text, "stop" if text != turn.answer or turn.best.finish == "complete" else "length"


def _head(asked: Completion, turn: Turn, attempt: Attempt, kind: str) -> Reply:
    head = {"id": f"chatcmpl-{attempt.id}", "object": kind, "created": int(turn.created_at.timestamp())}
    if asked.is_plain:
        return head | {"model": PLAIN_MODEL}
    return head | {
        "model": MODEL,
        "reflexion": {
            "attempt_id": attempt.id,
            "score": attempt.score.value,
            "reason": attempt.score.reason,
            "state": attempt.state,
            "doubtful": attempt.doubtful,
            "outcome": attempt.outcome,
            "sources": turn.sources(attempt),
            "lessons": [lesson.id for lesson in turn.given(attempt)],
            "under_review": turn.under_review,
        },
    }


def _more(sent: str, text: str) -> Reply:
    """Only the first chunk names the role, since some clients join every field's pieces."""
    delta = {"content": text.removeprefix(sent)} if sent else {"role": "assistant", "content": text}
    return {"choices": [_choice(None, delta=delta)]}


def _choice(reason: str | None, **content: Any) -> Reply:
    return {"index": 0, **content, "logprobs": None, "finish_reason": reason}


def _usage(turn: Turn) -> dict[str, int]:
    cost = turn.cost
    return {"prompt_tokens": cost.read, "completion_tokens": cost.written, "total_tokens": cost.read + cost.written}
