"""What one browser tab has open, and the snapshot from which it is drawn."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from reflexion_ui.cues import reads_as_correction
from reflexion_ui.errors import ReflexionError
from reflexion_ui.evaluators import agreement
from reflexion_ui.events import Working
from reflexion_ui.memory.evidence import Evidence
from reflexion_ui.records import Attempt, Lesson, Turn
from reflexion_ui.workspace import Workspace

LISTED = 50
ACTIVITIES = {
    "answer": "Writing",
    "step": "Working",
    "score": "Scoring",
    "reflection": "Reflecting",
    "line": "Waiting",
    "recall": "Recalling",
    "comparison": "Comparing",
}


@dataclass
class Page:
    """Only ids and switches. Everything that matters is in the store."""

    conversation_id: str | None = None
    turn_id: str | None = None
    """None follows the newest turn."""
    attempt_id: str | None = None
    """The attempt being corrected. None follows the best."""
    wants_to_edit: bool = False
    editing: tuple[str, str] | None = None
    """The attempt whose comment was filled into the box, and that comment."""
    rewriting: str | None = None
    """The attempt for which a better answer is being written."""
    drafts: dict[str, str] = field(default_factory=dict)
    show_changes: bool = False
    unfolded: set[str] = field(default_factory=set)
    """The attempts whose steps are shown in full."""
    comparing: str | None = None
    """The lesson whose effect is on show."""
    renaming: str | None = None
    deleting: str | None = None
    listed: int = LISTED
    notices: list[str] = field(default_factory=list)
    error: str = ""
    unsent: Turn | None = None
    """A question that failed, on its way back to the box."""
    follower: object = None

    def open(self, conversation_id: str | None, turn_id: str | None = None, attempt_id: str | None = None) -> None:
        self.conversation_id, self.turn_id, self.attempt_id = conversation_id, turn_id, attempt_id
        self.comparing = None

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error on the page, in place of the one before."""
        self.error = ""
        try:
            yield
        except ReflexionError as error:
            self.error = str(error)


class View:
    takes_feedback = True

    def __init__(self, system: Workspace, page: Page) -> None:
        self.page = page
        self._system = system
        runs = system.runs(page.conversation_id) if page.conversation_id else []
        # Taken before the saved turns, so that no text falls between the two.
        self.runs = {run.turn.id: run.working for run in runs}
        self.conversation = system.store.find_conversation(page.conversation_id)
        self.turns = self.conversation.turns if self.conversation else ()
        self.turn = next(
            (turn for turn in self.turns if turn.id == page.turn_id), self.turns[-1] if self.turns else None
        )
        self.ready = system.engine.progress is None

    @property
    def writing(self) -> bool:
        return any(not working or working.part != "line" for working in self.runs.values())

    @property
    def target(self) -> Attempt | None:
        """The attempt that the correction box is about. A retry that is still being written is not yet it."""
        if not self.turn or not self.turn.attempts:
            return None
        written = [attempt for attempt in self.turn.attempts if attempt.text] or [self.turn.best]
        return self.turn.attempt(self.page.attempt_id) or (self.turn.best if self.turn.best.text else written[-1])

    @property
    def lessons_used(self) -> list[Lesson]:
        if not self.turn:
            return []
        used = {key for attempt in self.turn.attempts if attempt.saw for key in attempt.saw.lessons}
        return sorted((one for one in self.turn.lessons if one.id in used), key=lambda one: one.reach != "question")

    @cached_property
    def taught(self) -> dict[str | None, Lesson]:
        return self._system.memory.taught_by(self.turn) if self.turn else {}

    def overruled_by(self, lesson: Lesson) -> Lesson | None:
        """This turn's correction of an answer that the lesson gave, if both stand. The person knows which holds."""
        standing = [new for new in self.taught.values() if (new.status, new.reach) == ("active", "question")]
        own = self._system.store.lessons().get(lesson.id) if standing else None
        return next((new for new in standing if own and own.status == "active" and agreement.overrules(new, own)), None)

    def status(self, lesson: Lesson) -> str:
        current = self._system.store.lessons().get(lesson.id) or self._system.memory.shared().get(lesson.id)
        return current.status if current else "retired"

    def record(self, lesson: Lesson) -> Evidence:
        return self._evidence.get(lesson.id, Evidence())

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        """Counting reads every conversation, which is too slow for each frame of a stream."""
        return self._system.memory.evidence.latest if self.runs else self._system.memory.evidence()

    def shown(self, turn: Turn) -> Attempt | None:
        """The attempt being written, else the best."""
        working = self.runs.get(turn.id)
        if working and working.part != "reflection" and (attempt := turn.attempt(working.attempt_id)):
            return attempt
        return turn.best if turn.attempts else None

    def draft(self, turn: Turn, attempt: Attempt | None, part: str) -> str | None:
        """The text so far, if this part of this attempt is under way."""
        working = self.runs.get(turn.id)
        wanted = attempt.id if attempt else None, part
        if working and working.part == "step" and attempt and working.attempt_id == attempt.id:
            return "" if part == ("answer" if attempt.finish == "interrupted" else "score") else None
        return working.text if working and (working.attempt_id, working.part) == wanted else None

    def step(self, turn: Turn, attempt: Attempt, part: str) -> Working | None:
        """The step under way in this part of this attempt."""
        working = self.runs.get(turn.id)
        return working if working and working.part == "step" and self.draft(turn, attempt, part) == "" else None

    def activity(self, turn: Turn) -> str:
        if turn.id not in self.runs:
            return ""
        working = self.runs[turn.id]
        return working.title or ACTIVITIES[working.part] if working else "Working"

    def number(self, turn: Turn, attempt_id: str) -> int:
        return [attempt.id for attempt in turn.attempts].index(attempt_id) + 1

    def offers_correction(self, turn: Turn) -> bool:
        if len(self.turns) < 2 or turn.id != self.turns[-1].id or any(attempt.feedback for attempt in turn.attempts):
            return False
        answer = self.turns[-2].answer
        return bool(answer) and reads_as_correction(turn.question, answer)


class FinishedView(View):
    """One turn of an experiment, for the board. It is in nobody's store."""

    takes_feedback = False

    def __init__(self, turn: Turn) -> None:
        self.page = Page(unfolded={attempt.id for attempt in turn.attempts})
        self.turn, self.runs, self.taught = turn, {}, {}

    def status(self, lesson: Lesson) -> str:
        return lesson.status

    def record(self, lesson: Lesson) -> Evidence:
        return Evidence()
