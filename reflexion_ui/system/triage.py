"""The inbox: what needs a person, and what they can do about it."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reflexion_ui.agent import relevance
from reflexion_ui.core.inbox import Entry, Handled, Item
from reflexion_ui.core.lessons import Credit, Lesson
from reflexion_ui.core.record import now
from reflexion_ui.core.team import Member
from reflexion_ui.errors import InputError
from reflexion_ui.memory import retrieval
from reflexion_ui.memory.editor import taught
from reflexion_ui.memory.grouping import Grouping
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.outboxes import HANDLED, OWN, Outboxes
from reflexion_ui.store.store import Store
from reflexion_ui.system.curation import Curation
from reflexion_ui.system.outbox import Outbox
from reflexion_ui.text.strings import required, same_question


@dataclass(frozen=True)
class Shown:
    """How an item stood on the page when the person acted on it."""

    until: datetime
    """What arrived later was not on show."""
    question: str = ""
    """The question that the form was filled in with."""
    publishes: bool = False


@dataclass(frozen=True)
class Done:
    """What was done about an item, and all that it takes to undo that."""

    closed: tuple[Entry, ...]
    lesson: Lesson | None = None
    source: str = ""
    recalled: tuple[tuple[str, bool], ...] = ()
    """Each of the item's questions, and whether it now gets the lesson."""


class InboxEntries:
    """The entries of the owner and of all visitors, and their groups. All who open the inbox share it."""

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

    def all(self) -> list[tuple[Entry, Handled | None]]:
        with self._lock:
            return self._entries(self._files())

    def is_needed(self, entry: Entry) -> bool:
        """Whether it is open or waits for a reply. Such an entry outlasts the rest of its visitor's data."""
        return entry.is_needed(self._store.records(HANDLED, Handled).get(entry.key))

    def groups(self, most_new: int | None = None) -> list[list[Entry]]:
        """The open entries in groups of like questions. They are sorted anew only when a file has changed."""
        with self._lock:
            self._grouping = self._grouping or Grouping(self._store, self._memory.index)
            read = self._files()
            if self.unsorted or list(map(id, read)) != list(map(id, self._read)):
                waiting = [entry for entry, handled in self._entries(read) if not handled]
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
                self._own.note(*(turn for chat in self._store.latest_conversations() for turn in chat.turns))
            self._is_mended = True
        return [self._store.records(HANDLED, Handled), self._store.records(OWN, Entry), *self._outboxes.read()]

    def _entries(self, files: Sequence[Mapping[str, Any]]) -> list[tuple[Entry, Handled | None]]:
        handled, own, *sent = files
        entries = [*own.values(), *(e for one in sent for e in one.values() if e.to == self._store.user)]
        return [(entry, handled.get(entry.key)) for entry in entries]


class Triage:
    """The owner's inbox, as one member sees it. An editor sees nothing that is private to the owner."""

    def __init__(self, store: Store, memory: Memory, curation: Curation, entries: InboxEntries, member: Member) -> None:
        self._store, self._memory, self._curation, self._member = store, memory, curation, member
        self.entries = entries
        self._listed: tuple[object, list[Item]] = None, []

    def items(self, most_new: int | None = None) -> list[Item]:
        """The most frequent first. Past `most_new`, questions that were never seen stand alone until the next call."""
        self._allow()
        groups = self.entries.groups(most_new)
        if self._listed[0] is not groups:
            visible = (list(filter(self._may_see, group)) for group in groups)
            self._listed = groups, [_item(entries) for entries in visible if entries]
        pairs = self._curation.conflicts()
        if self._member.role != "owner":
            pairs = [
                (new.shown_to_others(), old.shown_to_others()) for new, old in pairs if new.published and old.published
            ]
        conflicts = [
            Item(id=new.id + old.id, kind="conflict", question=new.question, count=1, latest=new.affirmed_at).but(
                lessons=(new, old)
            )
            for new, old in pairs
        ]
        return sorted([*self._listed[1], *conflicts], key=lambda item: (item.count, item.latest), reverse=True)

    def handled(self) -> list[tuple[Entry, Handled]]:
        """Those who wait for a reply first, and then the latest."""
        self._allow()
        found = [(entry, handled) for entry, handled in self.entries.all() if handled and self._may_see(entry)]
        return sorted(found, key=lambda pair: (pair[0].waits(pair[1]), pair[1].created_at), reverse=True)

    def is_empty(self) -> bool:
        """Whether nothing in the owner's inbox needs a person. This loads no model."""
        has_entries = any(entry.is_needed(handled) for entry, handled in self.entries.all())
        return not (has_entries or self._curation.conflicts())

    def answer(self, item_id: str, text: str, question: str | None = None, shown: Shown | None = None) -> Done:
        """Teach one lesson. The questions become its wordings, and leave the inbox.

        What was typed on the page is taught even if they have all been taken back meanwhile.
        """
        if shown and question and not self._found(item_id, "questions"):
            return self._teach((), question, text, None, shown)
        item = self._find(item_id, "questions")
        return self._teach(item.entries, item.question if question is None else question, text, None, shown)

    def approve(
        self, key: str, text: str | None = None, question: str | None = None, shown: Shown | None = None
    ) -> Done:
        """Teach the words of one entry, as they stood when it had this key, or as the person has edited them."""
        entries = self._find(key, "questions").entries
        offer = _with_key(entries, key)
        if question is None or (shown and offer.question and same_question(question, shown.question)):
            question = offer.question
        return self._teach(entries, question, offer.proposal if text is None else text, offer, shown)

    def dismiss(self, item_id: str, shown: Shown | None = None) -> Done:
        """Closes an item. If it is a conflict, both lessons stay."""
        item = self._find(item_id)
        if item.lessons:
            self._curation.keep_both(*(lesson.id for lesson in item.lessons))
        return Done(self._close(_seen(item.entries, shown)))

    def reject(self, key: str) -> Done:
        """Close one entry."""
        return Done(self._close([_with_key(self._find(key, "questions").entries, key)]))

    def mark_replied(self, key: str, replied: bool = True) -> None:
        self._store.save_records(HANDLED, Handled, [self._handled(key).but(replied=replied)])

    def reopen(self, key: str) -> None:
        self._store.save_records(HANDLED, Handled, drop=[self._handled(key).id])

    def keep_only(self, item_id: str, lesson_id: str) -> None:
        pair = {lesson.id for lesson in self._find(item_id, "conflict").lessons}
        if lesson_id in pair:
            [other] = pair - {lesson_id}
            self._curation.affirm(lesson_id, over=other)

    def undo(self, done: Done) -> None:
        self._allow()
        self._curation.take_back({done.source})
        self._store.save_records(HANDLED, Handled, drop=[entry.key for entry in done.closed])

    def add(self, entries: Sequence[Entry]) -> list[str]:
        """Adds another app's feedback. Returns the ids of the entries that are new."""
        if self._member.role != "owner":
            raise InputError("Only the owner can import feedback into the inbox. Give them the file.")
        with self._store.locked():
            known = self._store.records(OWN, Entry)
            new = {one.id: one for one in entries if one.id not in known or known[one.id].key != one.key}
            if new:
                self._store.save_records(OWN, Entry, new.values())
        return list(new)

    def _teach(
        self, entries: Sequence[Entry], question: str, text: str, offer: Entry | None, shown: Shown | None
    ) -> Done:
        question, text, seen = required(question, "question"), required(text, "answer"), _seen(entries, shown)
        is_published = self._member.role == "editor" or (shown.publishes if shown else any(one.by for one in entries))
        new = self._lesson(entries, question, text, offer).but(published=is_published)
        others_words = [one.question for one in entries if is_published or one.imported]
        if shown and is_published:
            others_words.append(shown.question)
        lesson = self._curation.keep(new.but(hides_question=any(same_question(question, one) for one in others_words)))
        asked = dict.fromkeys(one.question for one in seen if one.question and not one.is_follow_up)
        if not offer:
            wordings = [one for one in asked if not same_question(one, question)]
            self._memory.wordings.add(lesson.id, wordings, source_id=new.sources[0].id)
        consider = self._memory.consider_published if is_published else self._memory.consider
        recalled = {
            one: lesson.id in {found.id for found in relevance.unchecked(retrieval.shortlist(consider(one)))}
            for one in asked
        }
        served = [one for one in seen if recalled.get(one.question, True) and one.reason != "offered"]
        if offer and offer not in served:
            served.append(offer)
        closed = self._close(served, lesson.id)
        return Done(closed, lesson, new.sources[0].id, tuple(recalled.items()))

    def _lesson(self, entries: Sequence[Entry], question: str, text: str, offer: Entry | None) -> Lesson:
        same = [one for one in entries if same_question(one.question, question)]
        if same and all(one.is_follow_up for one in same):
            raise InputError(
                "That question leans on messages that were not sent. Reword it so that it stands alone.",
                hint="On the command line, give --question.",
            )
        name = self._member.name
        new = taught(
            question,
            text,
            reach_known=True,  # a visitor's comment must not turn into a rule for every question
            credit=Credit(taught_by=offer.by if offer and offer.by else name, approved_by=name, at=now()),
        )
        if (wrong := offer or next(iter(same or entries), None)) and wrong.reason != "voted up":
            new = new.but(wrong_answer=wrong.answer)
        return new.but(comment=text, answer="") if offer and offer.proposal == offer.comment else new

    def _close(self, entries: Iterable[Entry], lesson_id: str = "") -> tuple[Entry, ...]:
        if closed := tuple(entries):
            done = [Handled(id=entry.key, value=self._member.name, lesson_id=lesson_id) for entry in closed]
            self._store.save_records(HANDLED, Handled, done)
        return closed

    def _handled(self, key: str) -> Handled:
        if found := [handled for _, handled in self.handled() if handled.id == key]:
            return found[0]
        raise InputError("That is not among the handled entries.", hint="`reflexion-ui inbox --handled` lists them.")

    def _found(self, key: str, kind: str | None = None) -> Item | None:
        """Finds an item by its id, or by the id or the key of any of its entries."""
        for item in self.items(most_new=0 if self.entries.unsorted else None):
            if kind in (None, item.kind) and (item.id == key or any(key in (one.id, one.key) for one in item.entries)):
                return item
        return None

    def _find(self, key: str, kind: str | None = None) -> Item:
        if item := self._found(key, kind):
            return item
        raise _changed()

    def _may_see(self, entry: Entry) -> bool:
        return self._member.role == "owner" or bool(entry.by or entry.imported)

    def _allow(self) -> None:
        if self._member.role == "visitor":
            raise InputError("The inbox is for the owner and editors. Log in as one of them.")


def _seen(entries: Sequence[Entry], shown: Shown | None) -> list[Entry]:
    return [entry for entry in entries if not shown or entry.arrived_at <= shown.until]


def _with_key(entries: Sequence[Entry], key: str) -> Entry:
    if found := [entry for entry in entries if entry.key == key]:
        return found[0]
    raise _changed()


def _changed() -> InputError:
    return InputError("That has changed or left the inbox since. Look again.", hint="`reflexion-ui inbox` lists it.")


def _item(entries: Sequence[Entry]) -> Item:
    wordings = Counter(entry.question for entry in entries)
    return Item.model_construct(
        id=entries[-1].id,
        kind="questions",
        question=max(wordings, key=lambda question: (wordings[question], -len(question))),
        count=len(entries),
        latest=max(entry.arrived_at for entry in entries),
        entries=tuple(entries),
    )
