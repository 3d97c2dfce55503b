"""Brings stored data up to today's format. A migration changes plain JSON in place, and loads no model."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from reflexion_ui.text.strings import same_question

FORMAT = 3

Json = dict[str, Any]
Migration = Callable[[list[Json], list[Json]], None]
"""Takes the lessons and the conversations."""


def migrate(written_in: int, lessons: list[Json], conversations: list[Json]) -> None:
    for leads_to, migration in MIGRATIONS:
        if written_in < leads_to:
            migration(lessons, conversations)


def mark_compared_lessons(lessons: list[Json], conversations: list[Json]) -> None:
    """A lesson that had not been compared with the others used to have null for its rivals."""
    recalled = [lesson for turn in _turns(conversations) for lesson in turn.get("lessons", [])]
    for lesson in [*lessons, *recalled]:
        lesson["compared"] = lesson.get("rivals") is not None
        lesson["rivals"] = lesson.get("rivals") or []


def list_guessed_rivals_as_conflicts(lessons: list[Json], _: list[Json]) -> None:
    """Format 1 let a lesson supersede one on another question on a guess. The person's own choices stay."""
    by_id = {lesson["id"]: lesson for lesson in lessons}
    for new in (lesson for lesson in lessons if not lesson.get("reviewed")):
        for old in [by_id[key] for key in new["rivals"] if key in by_id]:
            chosen = not _edited(new) and any(not source.get("text") for source in new["sources"][1:])
            certain = new["reach"] == "question" and same_question(new["question"], old["question"])
            if _affirmed_at(new) > _affirmed_at(old) and not chosen and not certain:
                for one, other in ((new, old), (old, new)):
                    one["rivals"] = [key for key in one["rivals"] if key != other["id"]]
                    one["conflicts"] = [*one.get("conflicts", []), other["id"]]
                if old["status"] == "superseded" and not _has_newer_rival(old, by_id):
                    old["status"] = "active"


def split_guessed_merges(lessons: list[Json], _: list[Json]) -> None:
    """Format 1 merged lessons that only seemed to say the same. Each gets its own words back."""
    for lesson in [one for one in lessons if not one.get("reviewed") and one.get("sources") and not _edited(one)]:
        first, *later = lesson["sources"]
        for source in later:
            if not source.get("text") or _says_the_same(source, first):
                continue
            lesson["sources"].remove(source)
            field = "answer" if lesson.get("answer") else "comment"
            own = {"id": source["id"], "created_at": source["at"], "question": source["question"], "sources": [source]}
            kept = {name: lesson[name] for name in ("origin", "reach", "shelf", "published") if name in lesson}
            lessons.append(own | kept | {field: source["text"], "status": lesson.get("shelf") or "active"})
            if _text(lesson) == source["text"]:
                lesson.update({"comment": "", "answer": "", field: first["text"]})


def rename_sources_of_objections(lessons: list[Json], conversations: list[Json]) -> None:
    """Format 1 stored a mere objection with the retry that was approved after it, under an id made from both."""
    attempts = {attempt["id"]: attempt for turn in _turns(conversations) for attempt in turn.get("attempts", [])}
    for source in (source for lesson in lessons for source in lesson.get("sources", [])):
        feedback = attempts.get(source.get("attempt_id"), {}).get("feedback") or {}
        if not (comment := feedback.get("comment")) or feedback.get("better_answer"):
            continue
        retry = source.get("text", "").removeprefix(f"{comment}\n")
        rejected = feedback.get("rating") != "up"
        if rejected and source["id"] == _source_id(source["attempt_id"], comment, retry):
            source["id"] = _source_id(source["attempt_id"], comment, "")


def reread_guessed_rules(lessons: list[Json], _: list[Json]) -> None:
    """A fact about the person used to be taken for a standing rule. A comment without a claim is read anew."""
    for lesson in lessons:
        if lesson.get("reach") == "always" and lesson.get("comment") and not lesson.get("reach_known"):
            lesson["claim"] = None


MIGRATIONS: list[tuple[int, Migration]] = [
    (3, mark_compared_lessons),
    (3, list_guessed_rivals_as_conflicts),
    (3, split_guessed_merges),
    (3, rename_sources_of_objections),
    (3, reread_guessed_rules),
]
"""In order, each with the format that it leads to. Format 2 only added fields, and may hold what format 1 wrote."""


def _turns(conversations: list[Json]) -> Iterator[Json]:
    return (turn for conversation in conversations for turn in conversation.get("turns", []))


def _text(lesson: Json) -> str:
    return "\n".join(filter(None, [lesson.get("comment"), lesson.get("answer")]))


def _edited(lesson: Json) -> bool:
    return all(source.get("text") != _text(lesson) for source in lesson["sources"])


def _says_the_same(source: Json, other: Json) -> bool:
    return bool(source["text"] == other["text"]) and same_question(source["question"], other["question"])


def _affirmed_at(lesson: Json) -> datetime:
    return max(map(datetime.fromisoformat, [source["at"] for source in lesson["sources"]] or [lesson["created_at"]]))


def _has_newer_rival(lesson: Json, by_id: dict[str, Json]) -> bool:
    rivals = [
        by_id[key] for key in lesson["rivals"] if key in by_id and by_id[key]["status"] in ("active", "superseded")
    ]
    return any(_affirmed_at(rival) > _affirmed_at(lesson) for rival in rivals)


def _source_id(attempt_id: str, comment: str, answer: str) -> str:
    return hashlib.sha256(repr((attempt_id, "person", comment, answer)).encode()).hexdigest()[:16]
