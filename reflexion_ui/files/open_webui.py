"""Reads Open WebUI's export of feedback."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from reflexion_ui.core.inbox import Entry, Reason
from reflexion_ui.core.record import now
from reflexion_ui.errors import InputError
from reflexion_ui.files import json_records
from reflexion_ui.text.strings import clean

VOTES: dict[str, Reason] = {"1": "voted up", "1.0": "voted up", "-1": "voted down", "-1.0": "voted down"}
CSV_HEADER = re.compile(r"\W*id\W+user_id\W+chat_id\W+model_id\W+sibling_model_ids\W")


@dataclass(frozen=True)
class Export:
    entries: list[Entry]
    skipped: list[str]
    """Each record that says nothing of use, with why."""

    def report(self, added: int) -> str:
        known = len(self.entries) - added
        return (
            f"Open WebUI's feedback: {added:,} put in the inbox, {known:,} known already, {len(self.skipped):,} skipped"
        )


def read(name: str, text: str) -> Export | None:
    """The feedback in the text, or None if the text is something else."""
    if CSV_HEADER.match(text):
        raise InputError(f"{name} is Open WebUI's CSV export, which leaves out the questions. Export it as JSON.")
    if not json_records.is_json(name, text) or '"user_id"' not in text:
        return None
    records = json_records.read(name, text)
    if not any(_at(record, "type") == "rating" and record.keys() & {"data", "snapshot"} for record in records):
        return None
    found = list(map(_entry, records))
    skipped = [f"record {number}: {why}" for number, why in enumerate(found, 1) if isinstance(why, str)]
    return Export([entry for entry in found if isinstance(entry, Entry)], skipped)


def _entry(record: Any) -> Entry | str:
    """The record as an entry of the inbox, or why it makes none."""
    vote, comment = VOTES.get(_text(record, "data", "rating")), _text(record, "data", "comment")
    messages = _at(record, "snapshot", "chat", "chat", "history", "messages")
    answer = _at(messages, _text(record, "meta", "message_id"))
    asked = _at(messages, _text(answer, "parentId"))
    question = _text(asked, "content")
    if not (vote or comment):
        return "it has no vote and no comment"
    if not (question or comment):
        return "it has a vote, but not the chat that was voted on"
    at = now()
    with contextlib.suppress(ValueError, OverflowError, OSError):
        at = datetime.fromtimestamp(float(_text(record, "created_at")), UTC)
    return Entry(
        id=hashlib.sha256((_text(record, "id") or repr(record)).encode()).hexdigest()[:16],
        created_at=at,
        reason=vote or "commented on",
        question=question,
        answer=_text(answer, "content"),
        comment=comment,
        note=_text(record, "data", "reason").replace("_", " "),
        imported=True,
        is_follow_up=bool(question and _at(asked, "parentId")),
    )


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any, *path: str) -> str:
    found = _at(value, *path)
    if isinstance(found, list):  # a message with pictures
        return "\n".join(filter(None, (_text(part, "text") for part in found)))
    return clean(str(found)) if isinstance(found, str | int | float) else ""
