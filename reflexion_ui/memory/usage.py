"""How each lesson has fared. It is counted from the saved turns, so it can never drift from the votes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from reflexion_ui import thresholds
from reflexion_ui.core.turns import Conversation
from reflexion_ui.store.folder import Value
from reflexion_ui.store.store import Store

EVIDENCE = "evidence"
Counts = Counter[tuple[str, str]]
"""By a lesson's id and a field of `Usage`."""


@dataclass(frozen=True)
class Usage:
    uses: int = 0
    up: int = 0
    down: int = 0

    @property
    def flagged(self) -> bool:
        return self.down >= thresholds.FLAGGING_DOWNVOTES and self.down > self.up


class UsageCounter:
    """Called, it gives each lesson's usage. It recounts only the conversations that have changed."""

    def __init__(self, store: Store) -> None:
        self._store, self._changes = store, store.watch_conversations()
        self._counted: dict[str, Counts] = {}
        self._kept: Mapping[str, Value] = {}
        self._total = Counts()
        self._usage: dict[str, Usage] = {}

    def __call__(self) -> dict[str, Usage]:
        with self._store.locked():
            changed, kept = self._changes(), self._store.records(EVIDENCE, Value)
            if kept is not self._kept:
                unseen = kept.keys() ^ self._kept.keys()
                changed |= {key: self._store.find_conversation(key) for key in unseen}
                self._kept = kept
            for key, conversation in changed.items():
                self._recount(key, _count(conversation) if conversation else _kept_counts(kept.get(key)))
            return defaultdict(Usage, self._usage)

    def keep(self, conversation: Conversation) -> None:
        """Saves the counts of a conversation that is about to be deleted."""
        if counts := _count(conversation):
            self._store.hold_values(EVIDENCE, {conversation.id: [[*key, count] for key, count in counts.items()]})

    def _recount(self, conversation_id: str, counts: Counts) -> None:
        before, total = self._counted.pop(conversation_id, Counts()), self._total
        if counts:
            self._counted[conversation_id] = counts
        total.subtract(before)
        total.update(counts)
        for key, _ in {*before, *counts}:
            self._usage[key] = Usage(total[key, "uses"], total[key, "up"], total[key, "down"])


def _kept_counts(kept: Value | None) -> Counts:
    return Counts({(key, what): count for key, what, count in kept.value} if kept else {})


def _count(conversation: Conversation) -> Counts:
    counts = Counts()
    for turn in conversation.turns:
        used = [(key, attempt) for attempt in turn.attempts if attempt.saw for key in attempt.saw.lessons]
        counts.update({(key, "uses") for key, _ in used})
        advice = {lesson.id for lesson in turn.lessons if lesson.reach != "question"}
        for key, attempt in used:
            if not (feedback := attempt.feedback):
                continue
            if key in attempt.not_for or key in feedback.strays:
                continue  # it was not for that question, which says nothing against it
            names_the_fault = feedback.correction or feedback.better_answer
            if feedback.approves:
                counts[key, "up"] += 1
            elif not (names_the_fault and key in advice):  # that fault is seldom the advice that was recalled
                counts[key, "down"] += 1
    return counts
