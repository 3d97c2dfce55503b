"""A score, the evidence behind it, and the step that follows a low one."""

from typing import Literal

from reflexion_ui.core.record import Record

ScoreSource = Literal["human", "check", "judge"]
SOURCES: tuple[ScoreSource, ...] = ("human", "check", "judge")
State = Literal["backed", "not checked", "doubtful"]
BACKING = ("correction", "lesson", "program", "stated", "tests")
"""The signals that come from outside the model's own answer, and can confirm it."""
NextStep = Literal["program", "search", "test", "rule", "afresh", "ask", "decline", "stop"]
STEPS: dict[NextStep, str] = {
    "program": "Work it out with a program's result at hand.",
    "search": "Search the material in other words.",  # only stored attempts have this one
    "test": "Write the code anew, from the values that the tests gave.",
    "rule": "Answer again, and keep the rule.",
    "afresh": "Answer afresh, without this answer in view.",
    "ask": "Ask one question.",
    "decline": "Hand it over.",
    "stop": "Over to you: correct it if you know better, or attach a document that has the answer.",
}
ADVICE: dict[NextStep, str] = {
    "program": "Work such questions out with a program first.",
    "search": "For such questions, search the material in other words first.",
}
"""The steps that can be taken before a first attempt."""


class Confidence(Record, frozen=True):
    """How sure the model was as it wrote. Surprisal is minus the log of a probability."""

    surprisal: float
    """The surprisal of the least likely token in the answer's opening."""
    least_sure: tuple[tuple[str, float], ...]
    """The most surprising figures and names there, each with its surprisal."""


class Signal(Record, frozen=True):
    """One piece of evidence on an answer."""

    name: str
    value: float = 0
    """More is better."""
    supports: bool
    reason: str = ""
    words: tuple[str, ...] = ()
    """The words of the answer that it casts doubt on."""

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
        """Whether it fails. One without a value never does."""
        if self.value is None:
            return False
        return self.value < threshold if self.passed is None else not self.passed


class Remedy(Record, frozen=True):
    """What a reflection concludes: the evidence of a fault, and the step to take next."""

    fault: str
    step: NextStep
    query: str = ""
    """What was searched for. Only stored attempts have one."""

    @property
    def action(self) -> str:
        return f"{STEPS[self.step]} “{self.query}” finds an answer." if self.query else STEPS[self.step]

    @property
    def is_final(self) -> bool:
        return self.step in ("decline", "stop")
