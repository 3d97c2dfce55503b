"""Does the score tell right answers from wrong ones? With --fit, it writes the weights that ship instead.

    python -m reflexion_ui.bench.scores FOLDER [--fit] [--jobs N] [--rows GSM8K=50 …]

The folder holds nq-open.jsonl, xquad-en.jsonl and gsm8k.jsonl. The model is the one that the settings name. Its replies
are kept, so a second run costs little.
"""

import argparse
import itertools
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tqdm import tqdm

from reflexion_ui.agent import evaluators
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import judge, opinions, weights
from reflexion_ui.agent.evaluators.weights import Vote
from reflexion_ui.bench import score_sets
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.score_sets import GSM8K, NQ, OPEN, XQUAD, Question
from reflexion_ui.bench.statistics import auroc, calibration_error, share
from reflexion_ui.core.events import Scored, apply
from reflexion_ui.core.records import Attempt, Turn
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Signal
from reflexion_ui.system import ReflexionSystem

ROWS = 100
PUBLIC = (NQ, XQUAD, GSM8K)
OPINION_ALONE = [
    f"Is {one}? Reply Yes or No." for one in ("the answer correct", "the answer complete", "this a good answer")
]
"""The baseline is the mean log-odds of Yes to these. It passes what it says Yes to."""
PASSING = 0.695  # the least chance that rounds to a score of 7
SLOPES, SPREAD = {"stated": 2.5, "unbacked": 0}, 0.7
"""The prior: other slopes are 1. A small model is too vague on what a text states to show what that is worth."""
VOTES, DRAWS = (0, 20, 50), 30


class Row(NamedTuple):
    request: Request
    attempt: Attempt
    right: bool
    evidence: Sequence[Signal]
    """As the app gathers it; for fitting, all that can be had."""
    opinion: float

    @property
    def chance(self) -> float:
        return weights.chance(self.evidence)


def answered(
    system: ReflexionSystem, sets: dict[str, list[Question]], fitting: bool, jobs: int
) -> dict[str, list[Row]]:
    models = system.engine.models()
    calibrations = system.engine.calibrations()

    def answer(question: Question) -> Row:
        attempt = Attempt()
        request = Request(
            turn=Turn(conversation_id="", question=question.text, attempts=(attempt,)),
            options=system.options,
            passages=question.passages,
            kind=system.memory.reader().kind_of_question(question.text),
            calibrations=calibrations,
        )
        for event in direct.act(models, request, attempt):
            request = request.but(turn=apply(request.turn, event))
        attempt = request.turn[attempt.id]
        events = judge.evaluate(models, request, attempt, thorough=fitting)
        evidence = next((event.score.evidence for event in events if isinstance(event, Scored)), ())
        opinion = [0.0] if fitting or not question.gold else opinions.ask(models.judge, request, attempt, OPINION_ALONE)
        return Row(request, attempt, question.is_answered_by(attempt.text), evidence, mean(opinion or [0]))

    # Those that share a passage follow each other, so that it is read once.
    questions = itertools.chain(*sets.values())
    groups = [list(group) for _, group in itertools.groupby(questions, lambda one: one.passages or one.text)]
    with ThreadPoolExecutor(jobs) as pool:
        done = tqdm(pool.map(lambda group: list(map(answer, group)), groups), total=len(groups))
        rows = iter([row for group in done for row in group])
    return {name: list(itertools.islice(rows, len(sets[name]))) for name in sets}


def fit(sets: dict[str, list[Row]]) -> None:
    """Each row also counts without its dear signals, since the app often stops short of them."""
    votes = [Vote(row.evidence, row.right) for rows in sets.values() for row in rows]
    dear = ("correct", "program")
    stages = [
        Vote([one for one in evidence if one.name not in left_out], accepted)
        for evidence, accepted in votes
        for left_out in (dear, dear[-1:], ())
    ]
    names = dict.fromkeys(one.name for vote in votes for one in vote.evidence if one.name not in weights.CHOSEN)
    found = weights.fit(stages, [1 / 3] * len(stages), {name: (0, SLOPES.get(name, 1)) for name in names}, SPREAD)
    rounded = {name: [round(one, 2) for one in pair] for name, pair in sorted(found.items())}
    Path(str(resources.files(evaluators) / "weights.json")).write_text(json.dumps(rounded) + "\n")
    print(rounded)


def report(sets: dict[str, list[Row]]) -> Iterator[str]:
    yield "| set | right | scored by | AUROC | right answers that pass | wrong ones | calibration error |"
    yield "|---" * 7 + "|"
    for name in (*PUBLIC, "all"):
        rows = sets.get(name) or [row for one in PUBLIC for row in sets[one]]
        right, chances = [row.right for row in rows], [row.chance for row in rows]
        start = f"| {name} | {sum(right)} of {len(rows)}"
        yield f"{start} | evidence | {_parted(chances, right, PASSING)} | {calibration_error(chances, right):.2f} |"
        yield f"{start} | opinion alone | {_parted([row.opinion for row in rows], right, 0)} | |"
    yield f"\nOf the open-ended replies, {share([row.chance >= PASSING for row in sets[OPEN]])} pass.\n"
    for name in (one for one in PUBLIC if len(sets[one]) > max(VOTES)):
        errors = ", ".join(f"{_error_after(count, sets[name]):.2f} after {count}" for count in VOTES)
        yield f"Calibration error on {name}, by votes: {errors}."


def _parted(scores: Sequence[float], right: Sequence[bool], least: float) -> str:
    passed = [[score >= least for score, was in zip(scores, right, strict=True) if was == side] for side in (1, 0)]
    return " | ".join([auroc(scores, right), *map(share, passed)])


def _error_after(count: int, rows: Sequence[Row]) -> float:
    """On the rows that were not voted on. They are the same for each count."""
    errors = []
    for seed in range(DRAWS):
        drawn = random.Random(seed).sample(rows, len(rows))
        refitted, rest = weights.refitted([Vote(row.evidence, row.right) for row in drawn[:count]]), drawn[max(VOTES) :]
        errors.append(
            calibration_error([weights.chance(row.evidence, refitted) for row in rest], [row.right for row in rest])
        )
    return mean(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--rows", nargs="+", default=[], metavar="SET=N")
    args = parser.parse_args()
    most = {name: int(count) for name, count in (one.split("=") for one in args.rows)}
    with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder, temperature=0) as system:
        model = keep_replies(system)
        found = score_sets.read(args.folder, "tuning" if args.fit else "test")
        sets = answered(system, {name: found[name][: most.get(name, ROWS)] for name in found}, args.fit, args.jobs)
        if args.fit:
            fit(sets)
        else:
            print(f"Model: {model.info.label}.\n", *report(sets), sep="\n")


if __name__ == "__main__":
    main()
