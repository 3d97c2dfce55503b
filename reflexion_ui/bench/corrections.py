"""Does a correction carry over to the same question in other words, and stay out of a different one?"""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm import tqdm

from reflexion_ui.agent import dry_run
from reflexion_ui.bench.cases import Case, mentions
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.events import Answered, Event, Reflected
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Settings
from reflexion_ui.core.turns import Turn
from reflexion_ui.memory.editor import taught, valid_reach
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run

T = TypeVar("T")
Result = dict[str, Any]

MEMORY, NO_MEMORY, RECENT = "this memory", "no memory", "five most recent"
REFLECTION, CEILING = "reflection alone", "right lesson forced in"
CONDITIONS = (MEMORY, NO_MEMORY, RECENT, REFLECTION, CEILING)
ANSWER_TOKENS = 40
OTHER_LESSONS = 1000


@contextlib.contextmanager
def scratch_system(
    settings: Settings, others: Sequence[Case], answer_tokens: int = ANSWER_TOKENS
) -> Iterator[ReflexionSystem]:
    """A system in a temporary folder, which already knows the other cases."""
    with tempfile.TemporaryDirectory() as folder:
        given: dict[str, Any] = {"max_tokens": answer_tokens, **settings.model_dump(exclude_unset=True)}
        given |= {"data_dir": folder, "temperature": 0, "memory": True}
        with ReflexionSystem(**given) as system:
            waiting = list(others)
            while waiting and (short := OTHER_LESSONS - len(system.lessons())):  # some supersede others
                with system.memory.editing() as editor:
                    for other in waiting[:short]:
                        editor.add(taught(other.question, other.expect))
                del waiting[:short]
                system.memory.consolidate()
            yield system


def measure(system: ReflexionSystem, cases: Sequence[Case], conditions: Sequence[str], jobs: int) -> list[Result]:
    """Every case is corrected first. Then each is asked about in new conversations, under each condition."""
    keep_replies(system)

    def correct(case: Case) -> Lesson:
        if REFLECTION not in conditions:  # only that needs the wrong answer
            return system.curation.keep(_commented(case.question, case.comment))
        turn = first_answer(system, case.question)
        run = system.feedback_stream(turn.best.id, comment=case.comment)
        turn = until(run, Reflected).turn
        return next(iter(system.memory.taught_by(turn)), Lesson(question=case.question))

    lessons = each(correct, cases, jobs, "correcting")
    recalled = each(lambda case: [system.recall(case.reworded), system.recall(case.near_miss)], cases, 1, "recalling")

    def answer(question: str, given: Sequence[Lesson]) -> str:
        return "".join(
            system.engine.do(
                system.settings.user, dry_run.answering, Request.of(question, system.options, lessons=given)
            )
        )

    def ask(number: int) -> Result:
        case, lesson = cases[number], lessons[number]
        fixed = {
            NO_MEMORY: [],
            # At its best: as if asked right after the correction.
            RECENT: [lessons[(number - back) % len(lessons)] for back in range(min(5, len(lessons)))],
            REFLECTION: [Lesson(question=case.question, answer=lesson.reflection)],
            CEILING: [lesson],
        }
        answers, leaks = {}, {}
        for name in conditions:
            for_rewording, for_near_miss = (fixed.get(name, found) for found in recalled[number])
            # With no lesson, the near miss gets the very answer that it gets without memory.
            strayed = answer(case.near_miss, for_near_miss) if for_near_miss else ""
            answers[name] = [answer(case.reworded, for_rewording), strayed]
            leaks[name] = mentions(strayed, case.expect) and not mentions(answer(case.near_miss, []), case.expect)
        own = [lesson.id in {other.id for other in found} for found in recalled[number]]
        return vars(case) | {
            "reflection": lesson.reflection,
            "recalled": own,
            "answers": answers,
            "leaks": leaks,
        }

    return each(ask, range(len(cases)), jobs, "asking")


def model_label(system: ReflexionSystem) -> str:
    return system.engine.model().info.label


def report(results: Sequence[Result]) -> str:
    lines = ["| the actor is given | transfer (95% interval) | leak (95% interval) |", "|---|---|---|"]
    for name in (name for name in CONDITIONS if name in results[0]["answers"]):
        transfer = [mentions(result["answers"][name][0], result["expect"]) for result in results]
        leak = [result["leaks"][name] for result in results]
        lines.append(f"| {name} | {share(transfer)} | {share(leak)} |")
    reworded, near_miss = zip(*(result["recalled"] for result in results), strict=True)
    lines += [
        "",
        f"The lesson was recalled for the rewording in {share(reworded)}, for the near miss in {share(near_miss)}.",
    ]
    return "\n".join(lines)


def measure_applying(system: ReflexionSystem, rows: Sequence[dict[str, Any]]) -> list[Result]:
    """Recall alone, for questions that use a lesson without repeating its question."""
    with system.memory.editing() as editor:
        ids = [
            {
                editor.add(_commented(one["question"], one["comment"], one.get("reach"))).sources[-1].id
                for one in row["lessons"]
            }
            for row in rows
        ]

    def sources(question: str) -> set[str]:
        return {source.id for lesson in system.recall(question) for source in lesson.sources}

    return [
        row
        | {
            "recalled": own <= sources(row["question"]),
            "strayed": [bool(own & sources(q)) for q in row.get("unrelated", [])],
        }
        for row, own in zip(rows, ids, strict=True)
    ]


def _commented(question: str, comment: str, reach: str | None = None) -> Lesson:
    known = {"reach": valid_reach(reach), "reach_known": True} if reach else {}
    return taught(question, "", comment=comment, **known)


def report_applying(results: Sequence[Result]) -> str:
    lines = [f"All the right lessons were recalled in {share([result['recalled'] for result in results])}."]
    if strayed := [hit for result in results for hit in result["strayed"]]:
        lines.append(f"They were also recalled for {share(strayed)} questions that they do not bear on.")
    return "\n".join(lines)


def first_answer(system: ReflexionSystem, question: str) -> Turn:
    """In a method that reflects on a correction before it retries, so that the run can be stopped between the two."""
    return until(system.ask_stream(question, method="single"), Answered).turn


def until(run: Run, last: type[Event]) -> Run:
    """Scores and retries cost time and change no lesson."""
    for event in run:
        if isinstance(event, last):
            run.stop()
    return run


def each(work: Callable[[Any], T], items: Sequence[Any], jobs: int, label: str) -> list[T]:
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(tqdm(pool.map(work, items), label, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
