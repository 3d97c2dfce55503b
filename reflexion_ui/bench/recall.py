"""Does memory hold on people's words? It teaches a FAQ and asks its queries."""

import re
from collections.abc import Iterator

import numpy as np

from reflexion_ui.bench.cases.faq import Faq
from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.statistics import share
from reflexion_ui.core.settings import Settings
from reflexion_ui.memory.editor import taught
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.text.strings import same_question


def measure(settings: Settings, faq: Faq, check: bool) -> Iterator[str]:
    """The lines of the report. The chat model takes part only with `check`."""
    with scratch_system(settings) as system:
        if check:
            yield f"Checked by {keep_replies(system).info.label}."
        for entry in faq.lessons:  # one by one, since rows of one file are never listed against each other
            system.teach(entry.question, entry.answer)
        yield f"Of {len(faq.lessons)} rows, {len(faq.lessons) - len(system.lessons())} were put out of use."
        yield f"Pairs of rows listed as possible conflicts: {len(system.curation.conflicts())}."
        yield from _recall(system, faq, check)
        yield from _contradictions(system, faq)


def _recall(system: ReflexionSystem, faq: Faq, check: bool) -> Iterator[str]:
    questions = {entry.id: entry.question for entry in faq.lessons}
    right, strays = [], []
    for query in faq.queries:
        recalled = [lesson.question for lesson in system.recall(query.text, check)]
        if query.lesson is None:
            strays.append(bool(recalled))
        else:
            right.append(questions[query.lesson] in recalled)
    if right:
        yield f"The right lesson was recalled in {share(right)}."
        yield f"Plain cosine, at the same rate of strays: {share(_by_cosine(system, faq, sum(strays)))}."
    if strays:
        yield f"Something was recalled for a question with no lesson in {share(strays)}."


def _by_cosine(system: ReflexionSystem, faq: Faq, strays: int) -> list[bool]:
    """What other products do: the three nearest questions above a cut-off, which is set to give so many strays."""
    index = system.memory.index()
    entries = index.vectors([entry.question for entry in faq.lessons])
    cosines = list(zip(faq.queries, index.vectors([query.text for query in faq.queries]) @ entries.T, strict=True))
    unanswerable = sorted((row.max() for query, row in cosines if query.lesson is None), reverse=True)
    cut_off = unanswerable[strays] if strays < len(unanswerable) else -1
    right = []
    for query, row in cosines:
        if query.lesson is not None:
            nearest = [faq.lessons[at].id for at in np.argsort(-row)[:3] if row[at] > cut_off]
            right.append(query.lesson in nearest)
    return right


def _contradictions(system: ReflexionSystem, faq: Faq) -> Iterator[str]:
    """Offers each query as a lesson whose answer has another figure than its entry's."""
    entries = {entry.id: entry for entry in faq.lessons if re.search(r"\d", entry.answer)}
    caught = []
    for query in faq.queries:
        if entry := entries.get(query.lesson or ""):
            new = taught(query.text, re.sub(r"\d+", lambda figure: str(int(figure[0]) + 1), entry.answer, count=1))
            ((_, winner),) = system.memory.outright_winners([new])
            listed = winner is not None and system.memory.all()[winner].question == entry.question
            caught.append(listed or same_question(query.text, entry.question))
    if caught:
        yield f"A reworded contradiction was superseded or listed in {share(caught)}."
