"""Keeps a list of one person's turns that need a person, so that the inbox need read no conversation."""

from collections.abc import Callable, Iterable

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.inbox import Entry
from reflexion_ui.core.record import now
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.store import outboxes
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import clean, required


class Outbox:
    """The owner's list is for the owner alone. A visitor's goes `to` the owner, and has only what they let be seen."""

    def __init__(self, store: Store, member: Member, to: str | None) -> None:
        self._store, self._member, self._to = store, member, to
        self._file = outboxes.NAME if to else outboxes.OWN

    def note(self, *turns: Turn) -> None:
        """Brings the entries of these turns up to date. What was sent in stays as it was sent."""
        with self._store.locked():
            known = self._store.records(self._file, Entry)
            due = {turn.id: self._unasked(turn) for turn in turns if turn.sent_in is None}
            put = [new for key, new in due.items() if new and not (key in known and known[key].says_the_same(new))]
            drop = [key for key, new in due.items() if not new and key in known]
            if put or drop:
                self._store.hold_records(self._file, Entry, put, drop)
                self._store.save_held(self._file)

    def preview(self, turn: Turn) -> Entry:
        """What the team would get if the turn were sent in now."""
        entry = entry_for(turn, teaches=self._member.role != "visitor", is_sent=True)
        assert entry
        return self._addressed(entry, turn)

    def sent(self, turn: Turn) -> Entry | None:
        return None if turn.sent_in is None else self._store.records(self._file, Entry).get(turn.id)

    def send(self, turn_id: str, note: str = "", question: str | None = None, previewed: str | None = None) -> Turn:
        """The `question` stands in for the one that was typed. `previewed` is the key of what the person was shown."""
        with self._store.locked():
            turn = self._store.turn(turn_id)
            entry = self.preview(turn)
            if previewed and previewed != entry.key:
                raise InputError("That has changed since it was shown. Look at it again, and then send it.")
            if question is not None and (reworded := required(question, "question")) != entry.question:
                entry = entry.but(question=reworded, is_follow_up=False)
            turn = self._store.update_turn(turn, lambda turn: turn.but(sent_in=clean(note)))
            self._store.save_records(self._file, Entry, [entry.but(note=clean(note), sent_at=now())])
        return turn

    def take_back(self, turn_id: str) -> Turn:
        with self._store.locked():
            turn = self._store.turn(turn_id)
            self.drop([turn])
            turn = self._store.update_turn(turn, lambda turn: turn.but(sent_in=None))
            self.note(turn)
        return turn

    def drop(self, turns: Iterable[Turn]) -> None:
        turn_ids = {turn.id for turn in turns}
        self.keep_only(lambda entry: entry.id not in turn_ids)

    def keep_only(self, is_wanted: Callable[[Entry], bool]) -> None:
        with self._store.locked():
            if unwanted := [one.id for one in self._store.records(self._file, Entry).values() if not is_wanted(one)]:
                self._store.save_records(self._file, Entry, drop=unwanted)

    def _unasked(self, turn: Turn) -> Entry | None:
        """What the inbox gets of a turn that was not sent in."""
        if self._to and not turn.under_review:
            return None
        entry = entry_for(turn, teaches=self._member.role != "visitor")
        return self._addressed(entry, turn) if entry else None

    def _addressed(self, entry: Entry, turn: Turn) -> Entry:
        """A visitor's question goes as it was typed, since its rewriting draws on the messages before it."""
        if not self._to:
            return entry
        as_typed = {"question": turn.question, "is_follow_up": bool(turn.standalone)}
        return entry.but(**as_typed, by=self._member.name, to=self._to, noted_at=now())


def entry_for(turn: Turn, teaches: bool, is_sent: bool = False) -> Entry | None:
    """None if the turn needs nobody. The corrections of someone who `teaches` settle it. Others' must be sent in."""
    entry = Entry(id=turn.id, created_at=turn.created_at, reason="sent in", question=turn.full_question)
    if not turn.attempts:
        return entry if is_sent else None

    def showing(attempt: Attempt, **fields: str) -> Entry:
        return entry.but(answer=attempt.text, lessons=attempt.saw.lessons if attempt.saw else (), **fields)

    best = turn.best
    rejected = [(one, one.feedback) for one in turn.attempts if one.feedback and one.rejected]
    corrected = [(one, said) for one, said in rejected if said.correction or said.better_answer]
    if corrected and is_sent and not teaches:
        attempt, said = corrected[-1]
        return showing(attempt, reason="offered", comment=said.correction, better_answer=said.better_answer)
    is_settled = teaches if corrected else best.verified
    if is_settled and not is_sent:
        return None
    if rejected:
        return showing(rejected[-1][0], reason="voted down")
    if best.outcome == "declined":
        return showing(best, reason="declined")
    # In format 2, a message could be handed over in part.
    handed_over = [step.text for one in turn.attempts for step in one.steps if step.kind == "note" and step.ok is False]
    if handed_over and best.outcome == "answered":
        return showing(best, reason="declined", question=" ".join(dict.fromkeys(handed_over)))
    if best.doubtful:
        return showing(best, reason="low score")
    return showing(best) if is_sent else None
