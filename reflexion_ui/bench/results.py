"""An experiment's file: its setup on the first line, then one outcome on each line, added as they come."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from reflexion_ui.bench.tasks import Task
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.record import Record
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.files import read_bytes

FORMAT = 1
BASELINE = "retry"
_TASKS = TypeAdapter(list[Task])


class Plan(Record, frozen=True):
    """What a person chooses for an experiment."""

    methods: tuple[str, ...] = (BASELINE, "reflexion")
    attempts: int = 3
    stop: Literal["check", "judge"] = "check"
    seed: int = 0
    share_lessons: bool = False


class Setup(Record, frozen=True):
    format: int = FORMAT
    name: str
    tasks: int
    digest: str
    """A hash of the tasks."""
    stopped_by: str
    plan: Plan
    model: str
    judge: str
    settings: dict[str, Any]


class Outcome(Record, frozen=True):
    task: str
    method: str
    right: tuple[bool | None, ...]
    """Whether each attempt was right, or None where the sandbox could not run its code."""
    turn: Turn
    first: Attempt | None = None
    """The attempt that all methods started from, before any of them scored it."""

    def solved(self, attempts: int) -> bool:
        """Whether the answer that is shown after so many attempts is right."""
        so_far = self.turn.but(attempts=self.turn.attempts[:attempts])
        if not so_far.attempts:
            return False
        return self.right[so_far.attempts.index(so_far.best)] is True


def read(path: Path) -> tuple[Setup, list[Outcome]]:
    first, *lines = read_bytes(path, most=None).split(b"\n")
    try:
        setup = Setup.model_validate_json(first.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise InputError(f"{path.name} holds something other than an experiment. Choose another file.") from None
    if setup.format > FORMAT:
        raise InputError(f"{path.name} was written by a newer reflexion-ui. Upgrade to open it.")
    outcomes = {}
    for line in lines:
        with contextlib.suppress(ValidationError):  # a crash cut it, and its task is run again
            outcome = Outcome.model_validate_json(line)
            outcomes[outcome.task, outcome.method] = outcome
    return setup, list(outcomes.values())


def progress(path: Path) -> tuple[Setup, int] | None:
    """The setup and the number of outcomes, without parsing those. None for a file that is no experiment."""
    with contextlib.suppress(OSError, ValidationError), path.open("rb") as file:
        return Setup.model_validate_json(file.readline()), sum(line.endswith(b"}\n") for line in file)
    return None


def keep_tasks(path: Path, tasks: Sequence[Task]) -> None:
    """Saves the tasks, so that the run can go on without the file that they came from."""
    with contextlib.suppress(OSError):
        _tasks_file(path).parent.mkdir(exist_ok=True)
        _tasks_file(path).write_bytes(_TASKS.dump_json(list(tasks)))


def kept_tasks(path: Path) -> list[Task]:
    try:
        return _TASKS.validate_json(_tasks_file(path).read_bytes())
    except (OSError, ValidationError):
        raise InputError("That run's tasks were not kept. Run the same task set with the same choices.") from None


def append(path: Path, record: Setup | Outcome) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # a crash cut the last line
                    file.write(b"\n")
            file.write(record.model_dump_json().encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def _tasks_file(path: Path) -> Path:
    return path.parent.with_name("experiment-tasks") / f"{path.stem}.json"
