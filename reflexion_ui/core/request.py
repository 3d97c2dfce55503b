"""Everything that the loop is given. It is picklable, so the loop can run in another process."""

from reflexion_ui.records import Attempt, Lesson, Passage, Record, Turn
from reflexion_ui.settings import Options


class Exchange(Record, frozen=True):
    """An earlier turn as the model sees it."""

    question: str
    answer: str


class Calibration(Record, frozen=True):
    """Where one model's log-odds of Yes lie on the scale of scores."""

    passing: float
    """The log-odds that score 7."""
    good: float
    """The mean log-odds of good answers."""
    accuracy: float
    """The share of (good, bad) pairs of examples that the model put in the right order."""
    typical: tuple[float, ...] = ()
    """The same mean for each criterion."""


class Request(Record, frozen=True):
    turn: Turn
    options: Options
    history: tuple[Exchange, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    """Recalled from other turns, the strongest first."""
    corrections: tuple[Lesson, ...] = ()
    """Given in this turn, the newest first."""
    passages: tuple[Passage, ...] = ()
    """Those that bear on the question, the best first."""
    library: tuple[Passage, ...] = ()
    """All that the search tool can find."""
    calibration: Calibration | None = None
    """None for a model that gives no probabilities."""
    reflect_on: str | None = None
    """The attempt to start from. None starts with a first answer."""
    retry: bool = True
    first: Attempt | None = None
    """Stands for the first attempt, in place of a new one."""
    seed: int | None = None

    @property
    def question(self) -> str:
        """Put so that it stands without its conversation."""
        return self.turn.standalone or self.turn.question

    @property
    def taught(self) -> list[str]:
        """The corrections and lessons as plain lines, the strongest first."""
        recalled = [
            f"{lesson.question} {lesson.text}" if lesson.reach == "question" else lesson.text for lesson in self.lessons
        ]
        return [*(correction.text for correction in self.corrections), *recalled]

    def advises(self, attempt: Attempt) -> bool:
        """The person's comment on this attempt says how to answer, and not what is so."""
        return any(
            one.reach != "question" and one.comment and one.sources[0].attempt_id == attempt.id
            for one in self.corrections
        )
