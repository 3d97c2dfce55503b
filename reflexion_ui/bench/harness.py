"""What the benchmarks share: a system in a temporary folder, and ways to ask it no more than a figure needs."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm import tqdm

from reflexion_ui.agent import dry_run
from reflexion_ui.core.events import Answered, Event, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Settings
from reflexion_ui.core.turns import Turn
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextlib.contextmanager
def scratch_system(settings: Settings | None = None, /, **changes: Any) -> Iterator[ReflexionSystem]:
    """A system with an empty data folder, which is deleted afterwards."""
    chosen = settings.model_dump(exclude_unset=True, exclude={"data_dir"}) if settings else {}
    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder, **chosen | changes) as system:
        yield system


def greedy_system(settings: Settings, answer_tokens: int) -> contextlib.AbstractContextManager[ReflexionSystem]:
    """A scratch system whose answers are greedy, and short unless the person has set their length."""
    if "max_tokens" in settings.model_fields_set:
        answer_tokens = settings.max_tokens
    return scratch_system(settings, temperature=0, memory=True, max_tokens=answer_tokens)


def answer_with(system: ReflexionSystem, question: str, lessons: Sequence[Lesson] = (), **options: Any) -> str:
    """The first answer with just these lessons in the prompt. It is neither scored nor saved."""
    request = Request.of(question, system.options.changed(**options), lessons=lessons)
    return "".join(system.engine.do(system.settings.user, dry_run.answering, request)).strip()


def first_answer(system: ReflexionSystem, question: str) -> Turn:
    """Asks by a method that reflects on a correction before it retries, so that a run can stop between the two."""
    return until(system.ask_stream(question, method="single"), Answered)


def until(run: Run, last: type[Event]) -> Turn:
    """Stops the run at its first event of that type, since scores and retries cost time and change no lesson."""
    for event in run:
        if isinstance(event, last):
            run.stop()
    return run.turn


def until_reflection(run: Run) -> None:
    """Stops a correction's run when its reflection begins. The lesson has been saved by then."""
    for event in run:
        if isinstance(event, Working) and event.part == "reflection":
            run.stop()


def each(work: Callable[[Item], Result], items: Sequence[Item], jobs: int, label: str = "") -> list[Result]:
    """Maps `work` over the items on `jobs` threads, with a progress bar."""
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(tqdm(pool.map(work, items), label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
