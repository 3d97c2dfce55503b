"""A score, and the evidence behind it."""

from typing import Literal

from reflexion_ui.core.record import Record

ScoreSource = Literal["human", "check", "judge"]
SOURCES: tuple[ScoreSource, ...] = ("human", "check", "judge")
State = Literal["backed", "not checked", "doubtful"]
BACKING = ("correction", "lesson", "program", "stated", "tests")
"""The signals that come from outside the model's own answer, and can confirm it."""
USUAL_LINE = 1.5  # a surprisal: about two chances in nine


class Confidence(Record, frozen=True):
    """How sure the model was as it wrote. Surprisal is minus the log of a probability."""

    surprisal: float
    """That of the least likely token in the answer's opening."""
    least_sure: tuple[tuple[str, float], ...]
    """The most surprising figures and names there, each with its own."""


class Signal(Record, frozen=True):
    """One piece of evidence on an answer."""

    name: str
    value: float = 0
    """More is better."""
    supports: bool
    reason: str = ""
    words: tuple[str, ...] = ()
    """Those of the answer that it casts doubt on."""

    @property
    def backs(self) -> bool:
        return self.supports and self.name in BACKING

    @property
    def faults(self) -> bool:
        """It names something to mend, which the model's own doubt does not."""
        return not self.supports and self.name in (*BACKING, "rule")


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
    """The signal that decided it. Stored scores may have several."""

    def under(self, threshold: float) -> bool:
        return self.value is not None and (self.value < threshold if self.passed is None else not self.passed)
