"""Does a correction hold on new requests of its kind, and stay out of others? All are given to one memory."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import permutations
from typing import Any

from reflexion_ui.bench.cases.carry_over import Cases, Correction, Holds
from reflexion_ui.bench.grading import has
from reflexion_ui.bench.harness import answer_with, each, first_answer, until
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.events import Reflected
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory.editor import taught
from reflexion_ui.system.reflexion_system import ReflexionSystem

ANSWER_TOKENS = 96
COSINE_CUT_OFF = 0.45  # of the baseline, set on the tuning cases

Answerer = Callable[[str], str]
Note = Callable[[dict[str, Any]], None]
"""Receives each graded answer, so that a person can read them."""


class Trial:
    """Call `teach` first. Each other public method is a part of the report, as `--only` names them."""

    def __init__(self, system: ReflexionSystem, cases: Cases, jobs: int, note: Note) -> None:
        self._system, self._cases, self._jobs, self._note = system, cases, jobs, note
        self._recalling = threading.Lock()  # one check at a time finds its examples cached
        self._answer = partial(answer_with, system)
        self._holds = [holds for case in cases.corrections for holds in case.holds]
        self._not_for = [request for case in cases.corrections for request in case.not_for]

    def teach(self) -> None:
        """Gives every correction and edit as a person would, with no click after it."""
        system = self._system
        edits = [edit for manner in self._cases.manners for edit in manner.edits]
        questions = [case.question for case in self._cases.corrections] + [edit.question for edit in edits]
        turns = each(lambda one: first_answer(system, one), questions, self._jobs, "asking")
        answered = {turn.question: turn.best.id for turn in turns}
        runs = [system.feedback_stream(answered[one.question], comment=one.comment) for one in self._cases.corrections]
        for edit in edits:
            system.feedback_stream(answered[edit.question], better_answer=edit.better_answer).close()
        until(runs[0], Reflected)  # the others then find the checks' examples cached
        each(lambda run: until(run, Reflected), runs[1:], self._jobs, "reflecting")
        system.memory.consolidate()

    def memory(self) -> Iterator[str]:
        yield "| the actor is given | holds | holds, two at once | shows where it should not |\n|---|---|---|---|"
        yield self._row("this memory", self._remembering)
        for kind in dict.fromkeys(case.kind for case in self._cases.corrections):
            own = [holds for case in self._cases.corrections if case.kind == kind for holds in case.holds]
            held = [holds.is_met_by(self._remembering(holds.ask)) for holds in own]
            yield f"| of that, {kind} | {share(held)} | | |"

    def baselines(self) -> Iterator[str]:
        yield "| a baseline is given | holds | holds, two at once | shows where it should not |\n|---|---|---|---|"
        yield self._row("no memory", self._answer)
        yield self._row("the nearest by cosine, above a floor", lambda ask: self._answer(ask, self._nearest(ask)))
        notes = "\n".join(f'- On "{one.question}": {one.text}' for one in self._comments)
        every = f"{self._system.options.system_prompt}\nFollow these corrections where they apply:\n{notes}"
        self._answer(self._not_for[0], system_prompt=every)  # the others then find its start cached
        yield self._row("every correction in every prompt", lambda ask: self._answer(ask, system_prompt=every))

    def edits(self) -> Iterator[str]:
        asked = [(manner, holds) for manner in self._cases.manners for holds in manner.holds]
        follows = self._held("edits", self._remembering, [holds for _, holds in asked])
        copies = [has(manner.content, self._remembering(holds.ask)) for manner, holds in asked]
        yield f"A new request follows two edits in {share(follows)}, and takes their content in {share(copies)}."

    def reflection(self) -> Iterator[str]:
        """Compares lessons with and without their reflections. A correction's own question stands for its retry."""
        conventions = [case for case in self._cases.corrections if case.kind != "person"]
        later = [holds for case in conventions for holds in case.holds]
        again = [Holds(ask=case.question, says=[case.again or case.sign]) for case in conventions]

        def without(ask: str) -> str:
            return self._answer(ask, [lesson.but(reflection="") for lesson in self._recall(ask)])

        yield "| the reflection is | the retry holds | later answers hold |\n|---|---|---|"
        for name, answer in (("in the prompt", self._remembering), ("left out", without)):
            retried, held = (share(self._held(f"reflection {name}", answer, asked)) for asked in (again, later))
            yield f"| {name} | {retried} | {held} |"

    def refusals(self) -> Iterator[str]:
        """Each lesson that a request wrongly gets is refused for a like request, and the refusal then taken back."""
        system = self._system
        before = {request: system.recall(request) for request in self._not_for}
        after = {}
        for first, second in (pair for case in self._cases.corrections for pair in permutations(case.not_for)):
            for lesson in before[second]:
                system.memory.wordings.add(lesson.id, [first], source_id="bench", confirms=False)
            after[second] = system.recall(second)
            system.memory.wordings.take_back(["bench"])
        yield self._strays("Before a refusal", before)
        yield self._strays("After a refusal for the like request", after)

    def _strays(self, name: str, given: Mapping[str, Sequence[Lesson]]) -> str:
        recalled = share([bool(lessons) for lessons in given.values()])
        leaks = share(self._leaked(name, lambda request: self._answer(request, given[request])))
        return f"{name}, a lesson is wrongly recalled in {recalled}, and shows in {leaks}."

    def _row(self, name: str, answer: Answerer) -> str:
        held, both = (share(self._held(name, answer, asked)) for asked in (self._holds, self._cases.two_at_once))
        return f"| {name} | {held} | {both} | {share(self._leaked(name, answer))} |"

    def _held(self, name: str, answer: Answerer, asked: Sequence[Holds]) -> list[bool]:
        def holds(one: Holds) -> bool:
            text = answer(one.ask)
            met = one.is_met_by(text)
            self._note({"given": name, "request": one.ask, "answer": text, "holds": met})
            return met

        return each(holds, asked, self._jobs, name)

    def _leaked(self, name: str, answer: Answerer) -> list[bool]:
        """Whether each answer has the sign of any lesson, where the answer without memory does not."""

        def leaks(request: str) -> bool:
            text = answer(request)
            signs = [one for one in self._cases.signs if has(one, text) and not has(one, self._answer(request))]
            self._note({"given": name, "request": request, "answer": text, "leaks": signs})
            return bool(signs)

        return each(leaks, self._not_for, self._jobs, name)

    def _remembering(self, request: str) -> str:
        return self._answer(request, self._recall(request))

    def _recall(self, request: str) -> list[Lesson]:
        with self._recalling:
            return self._system.recall(request)

    def _nearest(self, request: str) -> list[Lesson]:
        [similarities] = self._system.memory.index().similarities([request], [one.question for one in self._comments])
        return [self._comments[similarities.argmax()].but(reach="kind")] if similarities.max() >= COSINE_CUT_OFF else []

    @cached_property
    def _comments(self) -> list[Lesson]:
        return [lesson for lesson in self._system.lessons() if lesson.comment]


def instructions(system: ReflexionSystem, corrections: Sequence[Correction], jobs: int, note: Note) -> str:
    """Reports on IFEval's instructions. They contradict each other, so each is alone in the memory."""
    given = []
    for case in corrections:
        lesson = system.curation.keep(taught(case.question, "", comment=case.comment))
        given.append((case.holds[0], lesson.reach, system.recall(case.holds[0].ask)))
        system.curation.take_back([source.id for source in lesson.sources])

    def held(row: tuple[Holds, str, list[Lesson]]) -> tuple[bool, bool]:
        holds, reach, lessons = row
        without, text = answer_with(system, holds.ask), answer_with(system, holds.ask, lessons)
        note({"given": f"IFEval, {reach}", "request": holds.ask, "answer": text, "holds": holds.is_met_by(text)})
        return holds.is_met_by(without), holds.is_met_by(text)

    without, with_it = zip(*each(held, given, jobs, "IFEval"), strict=True)
    recalled = share([bool(lessons) for *_, lessons in given])
    return f"An instruction is recalled in {recalled}, and holds in {share(with_it)}. Without memory: {share(without)}."
