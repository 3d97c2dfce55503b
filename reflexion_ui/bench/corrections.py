"""Does a correction carry over to the same question in other words, and stay out of a different one?"""

from collections.abc import Sequence
from typing import Any

from reflexion_ui.bench.cases.corrections import ApplyingCase, Case, Comment
from reflexion_ui.bench.grading import mentions
from reflexion_ui.bench.harness import answer_with, each, first_answer, until
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.events import Reflected
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory.editor import taught, valid_reach
from reflexion_ui.system.reflexion_system import ReflexionSystem

Result = dict[str, Any]

MEMORY, NO_MEMORY, RECENT = "this memory", "no memory", "five most recent"
REFLECTION, CEILING = "reflection alone", "right lesson forced in"
CONDITIONS = (MEMORY, NO_MEMORY, RECENT, REFLECTION, CEILING)
ANSWER_TOKENS = 40
OTHER_LESSONS = 1000


def fill(system: ReflexionSystem, others: Sequence[Case]) -> None:
    """Teaches the other cases until enough lessons are in use. That takes rounds, since some supersede others."""
    waiting = list(others)
    while waiting and (missing := OTHER_LESSONS - len(system.lessons())):
        with system.memory.editing() as editor:
            for other in waiting[:missing]:
                editor.add(taught(other.question, other.expect))
        del waiting[:missing]
        system.memory.consolidate()


def measure(system: ReflexionSystem, cases: Sequence[Case], conditions: Sequence[str], jobs: int) -> list[Result]:
    """Every case is corrected first. Then each is asked about in new conversations, under each condition."""

    def correct(case: Case) -> Lesson:
        if REFLECTION not in conditions:  # no other condition needs the wrong answer
            return system.curation.keep(taught(case.question, "", comment=case.comment))
        turn = first_answer(system, case.question)
        turn = until(system.feedback_stream(turn.best.id, comment=case.comment), Reflected)
        return next(iter(system.memory.taught_by(turn)), Lesson(question=case.question))

    lessons = each(correct, cases, jobs, "correcting")
    recalled = each(lambda case: [system.recall(case.reworded), system.recall(case.near_miss)], cases, 1, "recalling")

    def ask(number: int) -> Result:
        case, lesson = cases[number], lessons[number]
        baselines = {
            NO_MEMORY: [],
            # At its best: as if asked right after the correction.
            RECENT: [lessons[number - back] for back in range(min(5, len(lessons)))],
            REFLECTION: [Lesson(question=case.question, answer=lesson.reflection)],
            CEILING: [lesson],
        }
        answers, leaks = {}, {}
        for name in conditions:
            for_rewording, for_near_miss = recalled[number] if name == MEMORY else (baselines[name], baselines[name])
            # With no lesson, the near miss gets the very answer that it gets without memory.
            near_miss = answer_with(system, case.near_miss, for_near_miss) if for_near_miss else ""
            answers[name] = [answer_with(system, case.reworded, for_rewording), near_miss]
            leaks[name] = mentions(near_miss, case.expect) and not _says_it_untaught(system, case)
        was_recalled = [any(other.id == lesson.id for other in found) for found in recalled[number]]
        return vars(case) | {
            "reflection": lesson.reflection,
            "recalled": was_recalled,
            "answers": answers,
            "leaks": leaks,
        }

    return each(ask, range(len(cases)), jobs, "asking")


def report(results: Sequence[Result]) -> str:
    lines = ["| the actor is given | transfer (95% interval) | leak (95% interval) |", "|---|---|---|"]
    for name in results[0]["answers"]:
        transfer = [mentions(result["answers"][name][0], result["expect"]) for result in results]
        leak = [result["leaks"][name] for result in results]
        lines.append(f"| {name} | {share(transfer)} | {share(leak)} |")
    reworded, near_miss = map(share, zip(*(result["recalled"] for result in results), strict=True))
    lines += ["", f"The lesson was recalled for the rewording in {reworded}, for the near miss in {near_miss}."]
    return "\n".join(lines)


def measure_applying(system: ReflexionSystem, cases: Sequence[ApplyingCase]) -> list[Result]:
    """Measures recall alone. A lesson is known by its source, since equal lessons are merged."""
    with system.memory.editing() as editor:
        own_sources = [{editor.add(_lesson(one)).sources[-1].id for one in case.lessons} for case in cases]

    def recalled_sources(question: str) -> set[str]:
        return {source.id for lesson in system.recall(question) for source in lesson.sources}

    results = []
    for case, own in zip(cases, own_sources, strict=True):
        recalled = own <= recalled_sources(case.question)
        strayed = [bool(own & recalled_sources(question)) for question in case.unrelated]
        results.append(case.model_dump(exclude_unset=True) | {"recalled": recalled, "strayed": strayed})
    return results


def report_applying(results: Sequence[Result]) -> str:
    lines = [f"All the right lessons were recalled in {share([result['recalled'] for result in results])}."]
    if strayed := [hit for result in results for hit in result["strayed"]]:
        lines.append(f"They were also recalled for {share(strayed)} questions that they do not bear on.")
    return "\n".join(lines)


def _says_it_untaught(system: ReflexionSystem, case: Case) -> bool:
    return mentions(answer_with(system, case.near_miss), case.expect)


def _lesson(given: Comment) -> Lesson:
    if given.reach:
        return taught(given.question, "", comment=given.comment, reach=valid_reach(given.reach), reach_known=True)
    return taught(given.question, "", comment=given.comment)
