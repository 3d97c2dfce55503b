"""Does the default method mend answers, and hand over what it cannot answer? The answer that is shown is graded.

    python -m evals.acting FOLDER sums|advice|paragraphs|messages [--split tuning] [--rows N] [--jobs N]

The folder is that of `evals.scores`. The model is the one that the settings name. Its replies are kept for the day.
"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from evals import score_sets, trials
from evals.score_sets import CASES, GSM8K, XQUAD, Question
from evals.trials import Trial
from reflexion_ui.agent import grading
from reflexion_ui.agent.actors import direct
from reflexion_ui.bench.cases import read_rows
from reflexion_ui.bench.statistics import paired_interval, points, share
from reflexion_ui.core.attempts import Attempt, Cost
from reflexion_ui.core.documents import Document
from reflexion_ui.core.request import Request
from reflexion_ui.core.turns import Turn
from reflexion_ui.files.tables import read_table
from reflexion_ui.models.meter import Meter, Metered
from reflexion_ui.system import importing
from reflexion_ui.system.reflexion_system import ReflexionSystem

SAMPLING = 0.7  # the baseline's temperature
MOST_VOTES = 3
BUSINESSES = {"tuning": ["pool", "kennels"], "test": ["campsite"]}


def sums(trial: Trial) -> Iterator[str]:
    questions = trial.questions(GSM8K)
    turns: list[Turn] = trial.each(lambda one: trial.system.ask(one.text), questions)
    votes = trial.each(lambda turn: _voted(trial.system, turn), turns)
    first = _graded(questions, [turn.attempts[0].text for turn in turns])
    yield "| answer | right | points over the first attempt | mended | broken | tokens in, out |\n" + "|---" * 6 + "|"
    yield f"| first attempt | {share(first)} | | | | |"
    results = {"majority vote": votes, "`reflexion`": [(turn.answer, turn.cost) for turn in turns]}
    for name, given in results.items():
        right = _graded(questions, [text for text, _ in given])
        yield f"| {name} | {_against(right, first)} | {_tokens([cost for _, cost in given])} |"


def advice(trial: Trial) -> Iterator[str]:
    """After each batch of `jobs` questions, a person approves the retries that are right."""
    questions, learner = trial.questions(GSM8K), trial.newcomer()
    without = trial.each(lambda one: trial.system.ask(one.text).attempts[0].text, questions)
    turns: list[Turn] = []
    for at in range(0, len(questions), trial.jobs):
        turns += trial.each(lambda one: learner.ask(one.text), questions[at : at + trial.jobs])
        for question, turn in zip(questions[at:], turns[at:], strict=False):
            if turn.best.follows and question.is_answered_by(turn.answer):
                learner.feedback(turn.best.id, "up")
    before, after = _graded(questions, without), _graded(questions, [turn.attempts[0].text for turn in turns])
    advised = [at for at, turn in enumerate(turns) if any(lesson.step for lesson in turn.lessons)]
    yield f"Advice was recalled for {len(advised)} of {len(turns)} questions."
    if advised:
        before, after = ([side[at] for at in advised] for side in (before, after))
        yield f"Their first attempts: {share(before)} right without it. With it: {_against(after, before)}"


def paragraphs(trial: Trial) -> Iterator[str]:
    def ask(group: list[Question]) -> list[Turn]:
        reader = trial.newcomer(grounded=True)
        reader.store.save_document(Document(name=group[0].passages[0].document, passages=group[0].passages))
        return [reader.ask(question.text) for question in group]

    questions = trial.questions(XQUAD)
    groups = [list(group) for _, group in itertools.groupby(questions, lambda one: one.passages)]
    asked = list(zip(questions, itertools.chain(*trial.each(ask, groups)), strict=True))
    stated = [(one, turn) for one, turn in asked if one.answerable]
    yield f"Unanswerable, declined: {share([turn.outcome == 'declined' for one, turn in asked if not one.answerable])}."
    yield f"Answerable, right: {share([one.is_answered_by(turn.answer) for one, turn in stated])}."
    yield f"Answerable, declined: {share([turn.outcome == 'declined' for _, turn in stated])}."
    yield f"Tokens in, out: {_tokens([turn.cost for _, turn in asked])}."


def messages(trial: Trial) -> Iterator[str]:
    for name in BUSINESSES[trial.split]:
        yield from _at_the_desk(trial, CASES / name)


def _at_the_desk(trial: Trial, business: Path) -> Iterator[str]:
    """Patterns grade a reply only roughly, so each is printed."""
    desk = trial.newcomer(grounded=True)
    desk.attach(*business.glob("*.md"))
    importing.teach_rows(desk, read_table(business / "faq.csv").rows)
    cases = read_rows(business / "messages.jsonl")[: trial.rows]
    first = desk.ask(cases[0]["message"])  # alone, so that the material is read once
    turns: list[Turn] = [first, *trial.each(lambda case: desk.ask(case["message"]), cases[1:])]
    right = [_suits(turn, case) for turn, case in zip(turns, cases, strict=True)]
    for turn, suits in zip(turns, right, strict=True):
        yield f"{'right' if suits else 'WRONG'}: {turn.question}\n    {turn.outcome}: {turn.answer}"
    yield f"Right, or rightly handed over: {share(right)}. Tokens in, out: {_tokens([turn.cost for turn in turns])}."


def _suits(turn: Turn, case: dict[str, Any]) -> bool:
    if turn.outcome != "answered":
        return turn.outcome == "declined" and "may_decline" in case
    return score_sets.fits(turn.answer, case)


def _voted(system: ReflexionSystem, turn: Turn) -> tuple[str, Cost]:
    """The baseline: the same first answer, then samples until two agree. A tie goes to the first."""
    meter = Meter(system.options.token_budget)
    model = Metered(system.engine.model(), meter)
    fitted, _ = direct.prepare(model, Request(turn=turn.but(attempts=()), options=system.options), Attempt())
    replies: list[str] = []
    figures: list[object] = []
    for seed in range(MOST_VOTES):
        temperature = SAMPLING if seed else 0
        pieces = model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=temperature, seed=seed)
        replies.append("".join(piece.text for piece in pieces))
        figure = grading.final_number(replies[-1], turn.question)
        if figure in figures:
            return replies[figures.index(figure)], meter.take()
        figures.append(figure)
    return replies[0], meter.take()


def _graded(questions: Sequence[Question], texts: Sequence[str]) -> list[bool]:
    return [question.is_answered_by(text) for question, text in zip(questions, texts, strict=True)]


def _against(right: Sequence[bool], before: Sequence[bool]) -> str:
    gains = np.array(right, int) - before
    return f"{share(right)} | {points(gains.mean(), *paired_interval(gains))} | {sum(gains > 0)} | {sum(gains < 0)}"


def _tokens(costs: Sequence[Cost]) -> str:
    total = sum(costs, Cost())
    return f"{total.read / len(costs):,.0f}, {total.written / len(costs):,.0f}"


if __name__ == "__main__":
    trials.main(__doc__, {one.__name__: one for one in (sums, advice, paragraphs, messages)})
