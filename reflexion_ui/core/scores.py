"""A score, and the evidence behind it."""

from typing import Literal

from reflexion_ui.core.record import Record

ScoreSource = Literal["human", "check", "judge"]
SOURCES: tuple[ScoreSource, ...] = ("human", "check", "judge")


class Confidence(Record, frozen=True):
    """How sure the model was as it wrote. Surprisal is minus the log of a probability."""

    surprisal: float
    """The mean over the words that carry the answer."""
    least_sure: tuple[tuple[str, float], ...]
    """The most surprising of those words, each with its own."""


class Signal(Record, frozen=True):
    """One piece of evidence on an answer."""

    name: str
    value: float = 0
    """More is better. The weights turn it into log-odds."""
    supports: bool
    reason: str = ""
    """Empty if it is not worth telling."""
    words: tuple[str, ...] = ()
    """Those of the answer that it casts doubt on."""


class Score(Record, frozen=True):
    value: float | None
    """From 0 to 10. None is unscored, and the reason says why."""
    source: ScoreSource
    reason: str
    evaluator: str = ""
    passed: bool | None = None
    """Set by an evaluator that decides by itself, whatever the threshold."""
    findings: str = ""
    """All that the reflector and the retry are told of it."""
    evidence: tuple[Signal, ...] = ()
    """With any, the value is ten times the chance that the person accepts the answer."""

    def under(self, threshold: float) -> bool:
        return self.value is not None and (self.value < threshold if self.passed is None else not self.passed)
