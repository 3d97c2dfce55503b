"""What the Lessons tab has found and selected, and what its buttons do."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from reflexion_ui.core.lessons import Lesson, StatusOverride
from reflexion_ui.server.sessions import Session
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.text.strings import has_words
from reflexion_ui.ui.wiring import Click, TabState

LISTED = 30
OVERRIDES: dict[str, StatusOverride] = {"disable": "disabled", "delete": "deleted", "forget": "deleted"}
DONE = OVERRIDES | {"restore": "put in use", "publish": "published", "unpublish": "unpublished", "erase": "erased"}


@dataclass
class Listing(TabState):
    opened: str | None = None
    """The lesson whose editor and details are on show, or "new"."""
    listed: int = LISTED
    found: list[str] = field(default_factory=list)
    """The ids that matched when the list was last drawn. A button acts on no others."""
    selected: set[str] = field(default_factory=set)
    conflicts: list[tuple[Lesson, Lesson]] = field(default_factory=list)
    """The pairs of lessons that were last drawn. A button settles no others."""
    shows_all_conflicts: bool = False
    said: str = ""
    """What the last click did."""
    overrides_before: dict[str, StatusOverride | None] = field(default_factory=dict)
    """The status overrides from before the last click, for undoing it."""


def find(lessons: Iterable[Lesson], usage: Mapping[str, Any], search: str, group: str, reach: str) -> list[Lesson]:
    """The lessons that match: the pinned ones first, and then the newest."""

    def is_in_group(lesson: Lesson) -> bool:
        marks = {
            "all": True,
            "pinned": lesson.pinned,
            "flagged": usage[lesson.id].flagged,
            "published": lesson.in_use and lesson.published,
            "private": lesson.in_use and not lesson.published,
            "deleted": lesson.status in ("deleted", "retired"),
        }
        return marks.get(group, lesson.standing == group)

    def is_wanted(lesson: Lesson) -> bool:
        text = f"{lesson.question} {lesson.text} {lesson.statement} {lesson.reflection}"
        return is_in_group(lesson) and reach in ("", lesson.reach) and has_words(text, search)

    return sorted(filter(is_wanted, lessons), key=lambda one: (one.pinned, one.created_at), reverse=True)


def act(session: Session, listing: Listing, click: Click) -> None:
    session.admit(*map(str, click.values()), adds=0 if click["action"] == "save" else None)
    undoing, listing.said, listing.overrides_before = listing.overrides_before, "", {}
    match click["action"]:
        case "undo":
            session.system.curation.override_status(undoing)
        case "list_more":
            listing.listed += LISTED
        case "list_conflicts":
            listing.shows_all_conflicts = True
        case "select":
            listing.selected ^= {click["lesson"]}
        case "select_all":
            listing.selected = set() if listing.selected >= set(listing.found) else set(listing.found)
        case "edit" | "cancel":
            listing.opened = click.get("lesson")
        case "settle":
            standing = {(new.id, old.id) for new, old in session.system.curation.conflicts()}
            pairs = [(new, old) for new, old in listing.conflicts if (new.id, old.id) in standing]
            session.system.curation.settle(pairs, keep_both=click["keep"] == "both")
        case action if action in DONE:
            _change_many(session.system, listing, click)
        case _ if "lesson" in click and click["action"] != "try_lesson":
            _change_one(session.system, click)
            if click["action"] == "save":
                listing.opened = None
        case _:
            _start_or_stop(session, click)
    session.acknowledge(click)


def _change_many(system: ReflexionSystem, listing: Listing, click: Click) -> None:
    """Changes the lesson or document that the click names, or else the selected lessons."""
    action, named = click["action"], click.get("lesson") or click.get("document")
    keys = [named] if named else [key for key in listing.found if key in listing.selected]
    if action in OVERRIDES:
        before = {key: system.curation.lesson(key).status_override for key in keys}
        system.curation.override_status(dict.fromkeys(keys, OVERRIDES[action]))
        listing.overrides_before = before
    elif action == "erase":
        system.erase(*keys)
    elif action == "restore":
        system.curation.restore(keys)
    else:
        system.sharing.publish(keys, action == "publish")
    if "document" not in click:
        listing.said = f"{len(keys):,} {'lesson' if len(keys) == 1 else 'lessons'} {DONE[action]}."
    listing.selected -= set(keys)


def _change_one(system: ReflexionSystem, click: Click) -> None:
    key, curation = click["lesson"], system.curation
    match click["action"]:
        case "save" if key == "new":
            curation.add(click["question"], click["text"], click["reach"], click.get("expires"))
        case "save":
            curation.rewrite(
                key, click["question"], click["text"], click["reach"], click.get("expires"), click.get("statement")
            )
        case "reach":
            curation.set_reach(key, click["reach"])
        case "pin":
            curation.mark(key, pinned=click["on"] == "true")
        case "verbatim":
            curation.mark(key, verbatim=click["on"] == "true")
        case "roll_back":
            system.sharing.roll_back(key)
        case "keep":
            curation.accept(key, click.get("text"))
        case "accept_expiry":
            curation.accept_expiry(key)
        case "affirm":
            curation.affirm(key, over=click.get("over"))
        case "keep_both":
            curation.keep_both(key, click.get("other"))
        case "split":
            curation.split(key, click["source"])
        case "remove_wording":
            curation.remove_wording(click["wording"])


def _start_or_stop(session: Session, click: Click) -> None:
    jobs = session.jobs
    match click["action"]:
        case "recheck":
            jobs.check()
        case "grow":
            jobs.grow()
        case "try_lesson":
            jobs.try_lesson(click.get("lesson"))
        case "stop_checking" if jobs.checking:
            jobs.checking.stop()
        case "stop_growing" if jobs.growing:
            jobs.growing.stop()
