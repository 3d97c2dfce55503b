"""Fits, for each model, the line between sure and doubtful to the person's votes."""

from reflexion_ui.agent import confidence
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.store import Store
from reflexion_ui.thresholds import DOUBTFUL_SURPRISAL

FILE = "confidence"
MOST_VOTES = 500


def line(store: Store, model: str) -> float:
    return float(store.values(FILE).get(model, DOUBTFUL_SURPRISAL))


class Votes:
    def __init__(self, store: Store, memory: Memory) -> None:
        self._store, self._memory, self._changes = store, memory, store.watch_conversations()
        self._voted: dict[str, list[Attempt]] = {}
        """The attempts with feedback, by their conversation's id."""

    def refit(self) -> None:
        """Works the lines out anew from the saved turns, so that a vote which is withdrawn leaves no trace."""
        with self._store.locked():
            for key, chat in self._changes().items():
                self._voted.pop(key, None)
                if chat and (voted := [one for turn in chat.turns for one in turn.attempts if one.feedback]):
                    self._voted[key] = voted
            _refit(self._store, self._memory, [one for voted in self._voted.values() for one in voted])


def _refit(store: Store, memory: Memory, voted: list[Attempt]) -> None:
    on_manner = {
        source.attempt_id
        for lesson in memory.all().values()
        if lesson.origin == "person" and lesson.reach != "question"
        for source in lesson.sources
    }
    on_truth = [attempt for attempt in voted if attempt.approved or attempt.id not in on_manner]
    latest = sorted(on_truth, key=lambda attempt: attempt.created_at)[-MOST_VOTES:]
    lines = {}
    for model in {*store.values(FILE), *(attempt.saw.model for attempt in latest if attempt.saw)}:
        own = [attempt for attempt in latest if attempt.saw and attempt.saw.model == model]
        right = [attempt for attempt in own if attempt.approved]
        wrong = [attempt for attempt in own if attempt.rejected]
        lines[model] = confidence.line_for(_surprisals(right), _surprisals(wrong))
    if changed := {model: new for model, new in lines.items() if new != line(store, model)}:
        store.hold_values(FILE, changed)


def _surprisals(attempts: list[Attempt]) -> list[float]:
    """The surprisals of the attempts whose score rested on confidence alone."""
    evidence = [signal for attempt in attempts for score in attempt.scores for signal in score.evidence]
    return [-signal.value for signal in evidence if signal.name == "confidence"]
