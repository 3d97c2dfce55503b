"""How each lesson has fared. It is counted from the saved turns, so it can never drift from the votes."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from reflexion_ui.core.records import Conversation
from reflexion_ui.store import Store

Counts = Counter[tuple[str, str]]


@dataclass(frozen=True)
class Usage:
    uses: int = 0
    up: int = 0
    down: int = 0

    @property
    def flagged(self) -> bool:
        return self.down >= 2 and self.down > self.up


class UsageCounter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._counted: dict[str, tuple[Conversation, Counts]] = {}

    def __call__(self) -> dict[str, Usage]:
        counted, total = {}, Counts()
        for conversation in self._store.conversations():
            known, counts = self._counted.get(conversation.id) or (None, Counts())
            if known is not conversation:
                counts = _count(conversation)
            counted[conversation.id] = conversation, counts
            if counts:
                total.update(counts)
        self._counted = counted
        for conversation_id, kept in self._store.values("evidence").items():
            if conversation_id not in counted:
                total.update({(key, what): count for key, what, count in kept})
        usage = {key: Usage(total[key, "uses"], total[key, "up"], total[key, "down"]) for key, _ in total}
        return defaultdict(Usage, usage)

    def keep(self, conversation: Conversation) -> None:
        """Before a conversation is deleted."""
        if counts := _count(conversation):
            self._store.save_values("evidence", {conversation.id: [[*key, count] for key, count in counts.items()]})


def _count(conversation: Conversation) -> Counts:
    counts = Counts()
    for turn in conversation.turns:
        shaped = [(key, attempt) for attempt in turn.attempts if attempt.saw for key in attempt.saw.lessons]
        counts.update({(key, "uses") for key, _ in shaped})
        advice = {lesson.id for lesson in turn.lessons if lesson.reach != "question"}
        for key, attempt in shaped:
            said = attempt.feedback
            if key in attempt.not_for or (said and key in said.strays):
                continue  # it was not for that question, which says nothing against it
            # Words name the fault, which is seldom the advice that happened to be recalled.
            if said and (said.approves or key not in advice or not (said.correction or said.better_answer)):
                counts[key, "up" if said.approves else "down"] += 1
    return counts
