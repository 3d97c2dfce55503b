"""The inbox: what needs a person, and what they can do about it."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reflexion_ui.core.errors import InputError
from reflexion_ui.core.inbox import Entry, Item
from reflexion_ui.core.lessons import Credit, Lesson
from reflexion_ui.core.record import now
from reflexion_ui.core.team import Member
from reflexion_ui.core.text import required, same_question
from reflexion_ui.memory import Memory, retrieval
from reflexion_ui.memory.editor import taught
from reflexion_ui.memory.grouping import Grouping
from reflexion_ui.store import Store, Value
from reflexion_ui.store.outboxes import Outboxes
from reflexion_ui.system import recall
from reflexion_ui.system.curation import Curation
from reflexion_ui.system.outbox import OWN, Outbox

HANDLED = "handled"


@dataclass(frozen=True)
class Done:
    """What was done about an item, and all that it takes to undo that."""

    closed: tuple[Entry, ...]
    lesson: Lesson | None = None
    source: str = ""
    recalled: tuple[tuple[str, bool], ...] = ()
    """Each of the item's questions, and whether it now gets the lesson."""


class Pile:
    """The open entries of the owner and all visitors, in groups. It is sorted anew only when a file has changed."""

    def __init__(self, store: Store, memory: Memory, own: Outbox) -> None:
        self._store, self._memory, self._own = store, memory, own
        self._outboxes = Outboxes(store.folder.parent)
        self._grouping: Grouping | None = None
        self._is_mended = False
        self._read: Sequence[Mapping[str, object]] = []
        self._groups: list[list[Entry]] = []
        self._lock = threading.Lock()
        self.unsorted = 0
        """How many questions have yet to find their group."""

    def waiting(self) -> list[Entry]:
        with self._lock:
            return self._open_entries(self._files())

    def groups(self, most_new: int | None = None) -> list[list[Entry]]:
        with self._lock:
            self._grouping = self._grouping or Grouping(self._store, self._memory.index)
            read = self._files()
            if self.unsorted or list(map(id, read)) != list(map(id, self._read)):
                waiting = self._open_entries(read)
                waiting.sort(key=lambda entry: entry.created_at, reverse=True)
                named = self._grouping.groups([one.question for one in reversed(waiting) if one.question], most_new)
                groups: dict[str, list[Entry]] = defaultdict(list)
                for entry in waiting:
                    groups[named.get(entry.question) or entry.question.casefold() or entry.key].append(entry)
                self._read, self._groups = read, list(groups.values())
                self.unsorted = sum(group is None for group in named.values())
            return self._groups

    def _files(self) -> Sequence[Mapping[str, Any]]:
        """What was handled, the owner's entries, and each visitor's."""
        if not self._is_mended:
            with self._store.locked():  # turns from an earlier version, or from just before a crash
                self._own.note(*self._store.turns())
            self._is_mended = True
        return [self._store.records(HANDLED, Value), self._store.records(OWN, Entry), *self._outboxes.read()]

    def _open_entries(self, files: Sequence[Mapping[str, Any]]) -> list[Entry]:
        handled, own, *sent = files
        entries = [*own.values(), *(e for one in sent for e in one.values() if e.to == self._store.user)]
        return [one for one in entries if one.key not in handled]


class Triage:
    """The owner's inbox, as one member sees it. An editor sees nothing that is private to the owner."""

    def __init__(self, store: Store, memory: Memory, curation: Curation, pile: Pile, member: Member) -> None:
        self._store, self._memory, self._curation, self._member = store, memory, curation, member
        self.pile = pile
        self._listed: tuple[object, list[Item]] = None, []

    def items(self, most_new: int | None = None) -> list[Item]:
        """The most frequent first. Past `most_new`, questions that were never seen stand alone until the next call."""
        self._allow()
        groups, everything = self.pile.groups(most_new), self._member.role == "owner"
        if self._listed[0] is not groups:
            visible = (group if everything else [one for one in group if one.by or one.imported] for group in groups)
            self._listed = groups, [_item(entries) for entries in visible if entries]
        conflicts = [
            Item(id=new.id + old.id, kind="conflict", question=new.question, count=1, latest=new.affirmed_at).but(
                lessons=(new.shown_to_others(), old.shown_to_others())
            )
            for new, old in self._curation.conflicts()
            if everything or (new.published and old.published)
        ]
        return sorted([*self._listed[1], *conflicts], key=lambda item: (item.count, item.latest), reverse=True)

    def is_empty(self) -> bool:
        """Of the owner's inbox. It needs no model."""
        return not (self.pile.waiting() or self._curation.conflicts())

    def answer(self, item_id: str, text: str, question: str | None = None, until: datetime | None = None) -> Done:
        """Teach one lesson. The questions become its wordings and leave the inbox, unless they came after `until`."""
        item = self._find(item_id, "questions")
        return self._teach(item, item.question if question is None else question, text, None, until)

    def approve(self, key: str) -> Done:
        """Teach the words of one entry, as they stood when it had this key."""
        item = self._find(key, "questions")
        entry = next(one for one in item.entries if one.key == key)
        return self._teach(item, entry.question, entry.proposal, entry, None)

    def dismiss(self, item_id: str, until: datetime | None = None) -> Done:
        """Of a conflict, both lessons stay."""
        item = self._find(item_id)
        if item.lessons:
            self._curation.keep_both(*(lesson.id for lesson in item.lessons))
        return Done(self._close(one for one in item.entries if not until or one.created_at <= until))

    def reject(self, key: str) -> Done:
        """Close one entry."""
        return Done(self._close(one for one in self._find(key, "questions").entries if one.key == key))

    def keep_only(self, item_id: str, lesson_id: str) -> None:
        pair = [lesson.id for lesson in self._find(item_id, "conflict").lessons]
        if lesson_id in pair:
            self._curation.affirm(lesson_id, over=pair[1 - pair.index(lesson_id)])

    def undo(self, done: Done) -> None:
        self._allow()
        self._curation.take_back({done.source})
        self._store.save_records(HANDLED, Value, drop=[entry.key for entry in done.closed])

    def add(self, entries: Sequence[Entry]) -> list[str]:
        """Feedback from elsewhere. Returns the ids of what is new."""
        if self._member.role != "owner":
            raise InputError("Only the owner can import feedback into the inbox. Give them the file.")
        with self._store.locked():
            known = self._store.records(OWN, Entry)
            new = {one.id: one for one in entries if one.id not in known or known[one.id].key != one.key}
            if new:
                self._store.save_records(OWN, Entry, new.values())
        return list(new)

    def _teach(self, item: Item, question: str, text: str, offer: Entry | None, until: datetime | None) -> Done:
        question, text = required(question, "question"), required(text, "answer")
        wrong = offer or next((one for one in item.entries if one.question == question), item.entries[0])
        name, shared = self._member.name, self._member.role == "editor" or any(one.by for one in item.entries)
        new = taught(
            question,
            text,
            reach_known=True,  # a visitor's comment must not turn into a rule for every question
            published=shared,
            credit=Credit(taught_by=(offer and offer.by) or name, approved_by=name, at=now()),
        )
        if wrong.reason != "voted up":
            new = new.but(wrong_answer=wrong.answer)
        if offer and text == offer.comment:
            new = new.but(comment=text, answer="")
        lesson = self._curation.keep(new)
        if not offer:
            seen = dict.fromkeys(one.question for one in item.entries if not until or one.created_at <= until)
            others = [one for one in seen if one and not same_question(one, question)]
            self._memory.wordings.add(lesson.id, others, source_id=new.sources[0].id)
        consider = self._memory.consider_published if shared else self._memory.consider
        recalled = {
            asked: lesson.id in {one.id for one in recall.unchecked(retrieval.shortlist(consider(asked)))}
            for asked in dict.fromkeys(entry.question for entry in item.entries if entry.question)
        }
        served = [one for one in item.entries if recalled.get(one.question, True) and one.reason != "offered"]
        served = [one for one in served if not until or one.created_at <= until]
        closed = self._close([*served, offer] if offer and offer not in served else served)
        return Done(closed, lesson, new.sources[0].id, tuple(recalled.items()))

    def _close(self, entries: Iterable[Entry]) -> tuple[Entry, ...]:
        if closed := tuple(entries):
            self._store.save_values(HANDLED, {entry.key: self._member.name for entry in closed})
        return closed

    def _find(self, key: str, kind: str | None = None) -> Item:
        """By its id, or by the key of any of its entries."""
        for item in self.items(most_new=0 if self.pile.unsorted else None):
            if kind in (None, item.kind) and (item.id == key or any(one.key == key for one in item.entries)):
                return item
        raise InputError("That has changed or left the inbox since. Look again.", hint="`reflexion-ui inbox` lists it.")

    def _allow(self) -> None:
        if self._member.role == "visitor":
            raise InputError("The inbox is for the owner and editors. Log in as one of them.")


def _item(entries: Sequence[Entry]) -> Item:
    wordings = Counter(entry.question for entry in entries)
    return Item.model_construct(
        id=entries[-1].key,
        kind="questions",
        question=max(wordings, key=lambda question: (wordings[question], -len(question))),
        count=len(entries),
        latest=entries[0].created_at,
        entries=tuple(entries),
    )
