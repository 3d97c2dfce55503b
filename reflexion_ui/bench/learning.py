"""Does it learn? People's questions come to an empty memory, and a person corrects each wrong or declined answer."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from tqdm import tqdm

from reflexion_ui.bench import words
from reflexion_ui.bench.cases import Split
from reflexion_ui.bench.recall import Entry, Faq, Query, rows_of
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.events import Working
from reflexion_ui.core.record import Record
from reflexion_ui.core.settings import Settings
from reflexion_ui.system.reflexion_system import ReflexionSystem

MEMORY, COSINE, NO_MEMORY = "reflexion-ui", "plain cosine cut-off", "no memory"
CUT_OFFS = np.linspace(0, 1, 101)

Verdict = Literal["right", "wrong", "declined"]


class Reply(Record, frozen=True):
    question: str
    answer: str | None
    verdict: Verdict
    corrections: int
    """How many had been given before it."""
    known: bool
    """Whether one of those had its answer."""


class Desk(Protocol):
    def answer(self, question: str) -> str | None:
        """None if it declines."""

    def correct(self, question: str, answer: str) -> None: ...


class Assistant:
    def __init__(self, system: ReflexionSystem) -> None:
        self._system = system
        self._attempts: dict[str, str] = {}

    def answer(self, question: str) -> str | None:
        turn = self._system.ask(question)
        self._attempts[question] = turn.best.id
        return turn.answer if turn.outcome == "answered" else None

    def correct(self, question: str, answer: str) -> None:
        run = self._system.feedback_stream(self._attempts[question], better_answer=answer)
        for event in run:
            if isinstance(event, Working) and event.part == "reflection":
                run.stop()  # the reflection is only for the person to read
        self._system.memory.consolidate()


class Nearest:
    """What other products do: the answer that was given to the nearest question, if that is near enough."""

    def __init__(self, vector: Callable[[str], np.ndarray], cut_off: float) -> None:
        self._vector, self._cut_off = vector, cut_off
        self._answers: dict[str, str] = {}

    def answer(self, question: str) -> str | None:
        cosines = {known: self._vector(known) @ self._vector(question) for known in self._answers}
        nearest = max(cosines, key=cosines.__getitem__, default=None)
        return self._answers[nearest] if nearest and cosines[nearest] >= self._cut_off else None

    def correct(self, question: str, answer: str) -> None:
        self._answers[question] = answer


def measure(settings: Settings, faq: Faq, split: Split, jobs: int) -> dict[str, list[Reply]]:
    """Every question is asked, and those of the split count. The cut-off is the best one for the tuning half."""
    with tempfile.TemporaryDirectory() as folder:
        given = settings.model_copy(update={"data_dir": Path(folder), "temperature": 0, "grounded": True})
        with ReflexionSystem.of(given.model_copy(update={"memory": True, "parallel": jobs})) as system:
            keep_replies(system, spends=True)
            forgetful = ReflexionSystem.of(given.model_copy(update={"user": "other", "memory": False}), system.engine)
            desks: dict[str, Desk] = {
                MEMORY: Assistant(system),
                COSINE: _tuned(system, faq, jobs),
                NO_MEMORY: Assistant(forgetful),
            }
            with forgetful:
                return {name: replay(desk, faq, jobs, name)[rows_of(split)] for name, desk in desks.items()}


def replay(desk: Desk, faq: Faq, jobs: int, label: str | None = None) -> list[Reply]:
    """`jobs` questions come at once, and then the person reads the replies. What the FAQ lacks, they cannot correct."""
    entries = {entry.id: entry for entry in faq.lessons}
    replies: list[Reply] = []
    taught: list[str] = []
    with ThreadPoolExecutor(jobs) as pool:
        for at in tqdm(range(0, len(faq.queries), jobs), label, disable=not label):
            queries = faq.queries[at : at + jobs]
            answers = pool.map(desk.answer, [query.text for query in queries])
            replies += [_graded(one, text, entries, taught) for one, text in zip(queries, answers, strict=True)]
            for query, reply in zip(queries, replies[at:], strict=True):
                if query.lesson and reply.verdict != "right":
                    desk.correct(query.text, entries[query.lesson].answer)
                    taught.append(query.lesson)
    return replies


def report(results: dict[str, list[Reply]]) -> str:
    lines = ["| | right | wrong | declined | right, once its answer was taught |", "|---" * 5 + "|"]
    for name, replies in results.items():
        shares = [share([one.verdict == verdict for one in replies]) for verdict in ("right", "wrong", "declined")]
        known = [one.verdict == "right" for one in replies if one.known]
        lines.append(f"| {' | '.join([name, *shares, share(known) if known else ''])} |")
    return "\n".join(lines)


def _tuned(system: ReflexionSystem, faq: Faq, jobs: int) -> Nearest:
    questions = [query.text for query in faq.queries]
    vector = dict(zip(questions, system.memory.index().vectors(questions), strict=True)).__getitem__

    def gain(cut_off: float) -> int:
        verdicts = [one.verdict for one in replay(Nearest(vector, cut_off), faq, jobs)[rows_of("tuning")]]
        return verdicts.count("right") - verdicts.count("wrong")

    return Nearest(vector, max(CUT_OFFS, key=gain))


def _graded(query: Query, answer: str | None, entries: dict[str, Entry], taught: Sequence[str]) -> Reply:
    """An answer is right if it has most of the words, and all the figures, that its entry adds to the question."""
    verdict: Verdict = "declined" if answer is None else "wrong"
    if answer and query.lesson:
        due, said = words.terms(entries[query.lesson].answer), words.terms(answer)
        due = due - words.terms(query.text) or due
        if 2 * len(due & said) > len(due) and not any(map(words.is_number, due - said)):
            verdict = "right"
    known = query.lesson in taught
    return Reply(question=query.text, answer=answer, verdict=verdict, corrections=len(taught), known=known)
