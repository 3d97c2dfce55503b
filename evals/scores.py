"""Does the score tell right answers from wrong ones, and what does each signal add?

    python -m evals.scores FOLDER mixed|corrected|XQuAD|GSM8K|rules [--split tuning] [--rows N] [--jobs N]

The folder holds nq-open.jsonl, xquad-en.jsonl and gsm8k.jsonl. The model is the one that the settings name. Its replies
are kept for the day, so a second run costs little.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from statistics import mean
from typing import NamedTuple

import numpy as np

from evals import trials
from evals.score_sets import CASES, EVERYDAY, GSM8K, LONG, NQ, UNKNOWABLE, XQUAD, Question
from evals.trials import Trial
from reflexion_ui.agent import verdicts
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import judge
from reflexion_ui.agent.runner import Runner
from reflexion_ui.bench.cases import read_rows
from reflexion_ui.bench.statistics import RESAMPLES, share
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import Working
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Options
from reflexion_ui.core.turns import Turn

CORRECTIONS = 20
ADMITS = re.compile(
    r"\b(unable to|sorry|(don't|do not) have|not (a )?(known|recognized|real|specified|available|provided)|fictional"
    r"|no (specific |widely )?(information|record|known)|(couldn't|cannot|can't) (find|provide))",
    re.IGNORECASE,
)
"""A reply that says that it does not know has invented nothing."""


class Row(NamedTuple):
    question: Question
    attempt: Attempt
    mean_logprob: float

    @property
    def right(self) -> bool:
        return self.question.is_answered_by(self.attempt.text)


def mixed(trial: Trial) -> Iterator[str]:
    """Everyday questions, ones that no model can know, explanations and code, and NQ-open."""
    everyday, unknowable, long, hard = (_answered(trial, name) for name in (EVERYDAY, UNKNOWABLE, LONG, NQ))
    invented = [row for row in unknowable if not ADMITS.search(row.attempt.text)]
    yield from _marked([*everyday, *unknowable, *long, *hard])
    yield _unflagged([row.attempt for row in (*everyday, *long) if row.right])
    yield f"Invented answers that are flagged: {share([row.attempt.doubtful for row in invented])}."
    yield f"Wrong explanations and code: {[row.attempt.state for row in long if not row.right]}."
    yield from _compared({"short answers": [*everyday, *invented, *hard], NQ: hard})


def corrected(trial: Trial) -> Iterator[str]:
    """The same right answers at the default temperature, for a person who has only ever corrected."""
    person = trial.newcomer(temperature=Options().temperature, max_attempts=1, auto_reflect=False)
    cases = [*read_rows(CASES / "on-manner.jsonl"), *read_rows(CASES / "hard-test.jsonl")][:CORRECTIONS]
    firsts = trial.each(lambda case: person.ask(case["question"]).best, cases)
    for first, case in zip(firsts, cases, strict=True):
        with closing(person.feedback_stream(first.id, comment=case["comment"])) as run:
            next(event for event in run if isinstance(event, Working))  # the lesson is saved, and no retry is needed
    questions = [*trial.questions(EVERYDAY), *trial.questions(LONG)]
    answers = trial.each(lambda one: person.ask(one.text).best, questions)
    right = [answer for one, answer in zip(questions, answers, strict=True) if one.is_answered_by(answer.text)]
    yield from (f"{answer.score.reason} {answer.text!r}" for answer in right if answer.doubtful)
    yield _unflagged(right)


def public(name: str, trial: Trial) -> Iterator[str]:
    rows = _answered(trial, name)
    yield from _marked(rows)
    yield from _compared({name: rows})
    for state in sorted({row.attempt.state for row in rows}):
        yield f"Right, of those that are {state}: {share([row.right for row in rows if row.attempt.state == state])}."


def rules(trial: Trial) -> Iterator[str]:
    judging, cases = trial.system.engine.model(), read_rows(CASES / f"rules-{trial.split}.jsonl")
    for side in ("keeps", "breaks"):
        own = [(case["question"], case[side], case["rule"]) for case in cases if side in case]
        flagged = trial.each(lambda texts: bool(verdicts.breaks(judging, *texts)), own)
        yield f"Flagged, where the reply {side} the rule: {share(flagged)}."


def _answered(trial: Trial, name: str) -> list[Row]:
    system = trial.system
    models = system.engine.models()

    def answer(question: Question) -> Row:
        turn = Turn(conversation_id="", question=question.text)
        kind = system.memory.reader().kind_of_question(question.text)
        request = Request(turn=turn, options=system.options, passages=question.passages, kind=kind)
        runner = Runner(models, request)
        list(runner.start(None, direct.act, judge.evaluate))
        fitted, _ = direct.prepare(models.actor, request, Attempt())
        pieces = models.actor.stream(
            fitted.prompt, max_tokens=fitted.max_tokens, temperature=0
        )  # from the kept replies
        return Row(question, runner.newest, mean([one for piece in pieces for one in piece.logprobs] or [0]))

    # Those that share a passage follow each other, so that it is read once.
    groups = [
        list(group) for _, group in itertools.groupby(trial.questions(name), lambda one: one.passages or one.text)
    ]
    return list(itertools.chain(*trial.each(lambda group: list(map(answer, group)), groups)))


def _marked(rows: Sequence[Row]) -> Iterator[str]:
    """Lists the answers with marked words, since only a reader can tell whether the wrong value is among them."""
    for row in rows:
        if row.attempt.doubtful_words:
            yield f"{'right' if row.right else 'wrong'}, {row.attempt.doubtful_words}: {row.attempt.text[:200]!r}"


def _unflagged(right: Sequence[Attempt]) -> str:
    return f"Right everyday answers, explanations and code not flagged: {share([not one.doubtful for one in right])}."


def _compared(sets: dict[str, list[Row]]) -> Iterator[str]:
    """Each baseline passes as many answers as the score does. One that is not checked ranks at the threshold."""
    scorers: dict[str, Callable[[Row], float]] = {
        "the score": lambda row: row.attempt.threshold if row.attempt.score.value is None else row.attempt.score.value,
        "confidence alone": lambda row: -row.attempt.confidence.surprisal if row.attempt.confidence else 0,
        "mean log-probability": lambda row: row.mean_logprob,
    }
    yield "| set | scored by | AUROC | right answers that pass | wrong ones |\n" + "|---" * 5 + "|"
    for (name, rows), (scorer, score) in itertools.product(sets.items(), scorers.items()):
        ranked = sorted(rows, key=score, reverse=True)
        passing = sum(not row.attempt.doubtful for row in rows)
        right = [row.right for row in ranked]
        shares = [share([at < passing for at, was in enumerate(right) if was == side]) for side in (True, False)]
        yield f"| {name} | {scorer} | {_auroc(list(map(score, ranked)), right)} | {' | '.join(shares)} |"


def _auroc(scores: Sequence[float], right: Sequence[bool]) -> str:
    """The chance that a right answer outscores a wrong one, with its 95% bootstrap interval."""
    good, bad = np.array(scores)[np.array(right)], np.array(scores)[~np.array(right)]
    wins = np.sign(good[:, None] - bad) / 2 + 0.5  # a tie is half a win
    draw = np.random.default_rng(0).choice
    resampled = [wins[np.ix_(draw(len(good), len(good)), draw(len(bad), len(bad)))].mean() for _ in range(RESAMPLES)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"{wins.mean():.2f} ({low:.2f}-{high:.2f})"


if __name__ == "__main__":
    on_public = {name: partial(public, name) for name in (XQUAD, GSM8K)}
    trials.main(__doc__, {"mixed": mixed, "corrected": corrected, "rules": rules} | on_public)
