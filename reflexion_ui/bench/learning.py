"""Does it learn? People's questions come to an empty memory, and a person corrects each wrong or declined answer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, Protocol

import numpy as np
from tqdm import tqdm

from reflexion_ui.bench.cases import Split
from reflexion_ui.bench.cases.faq import QUERIES_OF, Entry, Faq, Query
from reflexion_ui.bench.grading import conveys
from reflexion_ui.bench.harness import scratch_system, until_reflection
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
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
    """How many corrections had been given before this reply."""
    known: bool
    """Whether one of those corrections had this question's answer."""


class Desk(Protocol):
    """A help desk: this product, or a baseline."""

    def answer(self, question: str) -> str | None:
        """The reply, or None if it declines."""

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
        until_reflection(self._system.feedback_stream(self._attempts[question], better_answer=answer))
        self._system.memory.consolidate()


class Nearest:
    """What other products do: the answer that was given to the nearest question, if that is near enough."""

    def __init__(self, vectors: dict[str, np.ndarray], cut_off: float) -> None:
        self._vectors, self._cut_off = vectors, cut_off
        self._answers: dict[str, str] = {}

    def answer(self, question: str) -> str | None:
        if not self._answers:
            return None
        cosines = {known: self._vectors[known] @ self._vectors[question] for known in self._answers}
        nearest = max(cosines, key=lambda known: cosines[known])
        return self._answers[nearest] if cosines[nearest] >= self._cut_off else None

    def correct(self, question: str, answer: str) -> None:
        self._answers[question] = answer


def measure(settings: Settings, faq: Faq, split: Split, jobs: int) -> dict[str, list[Reply]]:
    """Every question is asked, and those of the split count."""
    with scratch_system(settings, temperature=0, grounded=True, memory=True, parallel=jobs) as system:
        keep_replies(system, spends=True)
        without_memory = system.settings.model_copy(update={"user": "other", "memory": False})
        with ReflexionSystem.of(without_memory, system.engine) as forgetful:
            desks: dict[str, Desk] = {
                MEMORY: Assistant(system),
                COSINE: _tuned(system, faq, jobs),
                NO_MEMORY: Assistant(forgetful),
            }
            return {name: play(desk, faq, jobs, name)[QUERIES_OF[split]] for name, desk in desks.items()}


def play(desk: Desk, faq: Faq, jobs: int, label: str | None = None) -> list[Reply]:
    """Asks `jobs` questions at once, and then corrects each reply that is not right, if the FAQ has its answer."""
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
        shares.append(share(known) if known else "")
        lines.append(f"| {name} | {' | '.join(shares)} |")
    return "\n".join(lines)


def _tuned(system: ReflexionSystem, faq: Faq, jobs: int) -> Nearest:
    """The baseline at the cut-off that is best for the tuning half."""
    questions = [query.text for query in faq.queries]
    vectors = dict(zip(questions, system.memory.index().vectors(questions), strict=True))

    def gain(cut_off: float) -> int:
        verdicts = [one.verdict for one in play(Nearest(vectors, cut_off), faq, jobs)[QUERIES_OF["tuning"]]]
        return verdicts.count("right") - verdicts.count("wrong")

    return Nearest(vectors, max(CUT_OFFS, key=gain))


def _graded(query: Query, answer: str | None, entries: dict[str, Entry], taught: Sequence[str]) -> Reply:
    verdict: Verdict
    if answer is None:
        verdict = "declined"
    elif query.lesson and conveys(answer, entries[query.lesson].answer, query.text):
        verdict = "right"
    else:
        verdict = "wrong"
    known = query.lesson in taught
    return Reply(question=query.text, answer=answer, verdict=verdict, corrections=len(taught), known=known)
