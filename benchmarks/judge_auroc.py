"""Picks the judge's wording for each criterion by AUROC, and reports it on pairs that took no part in the picking.

    python benchmarks/judge_auroc.py LLMBAR-NATURAL.json

The model is the one that the settings name. Replies are kept, so a second run resumes.
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
from tqdm import tqdm

from reflexion_ui import models
from reflexion_ui.bench.cases import read_rows
from reflexion_ui.bench.replay import Replay
from reflexion_ui.evaluators import criteria, judge
from reflexion_ui.settings import Settings

CANDIDATES = {
    "accuracy": ["Is the answer correct?", "Is everything in the answer true?"],
    "completeness": ["Does the answer do all that was asked?", "Is the answer complete?"],
    "helpfulness": ["Is the answer correct and helpful?", "Is this a good answer?"],
}
TUNING_SHARE = 0.4


def auroc(scores):
    """Each row has the better answer's score, and the worse one's."""
    return np.mean(np.sign(scores[:, :1] - scores[:, 1]) / 2 + 0.5)


def interval(scores):
    rows = np.random.default_rng(0).integers(len(scores), size=(2000, len(scores)))
    return "-".join(f"{end:.2f}" for end in np.percentile([auroc(scores[one]) for one in rows], [2.5, 97.5]))


def main(llmbar):
    settings = Settings.load()
    model = Replay(models.load_model(settings, lambda *_: None), settings.cache_dir / "bench-replies.jsonl")
    sets = {
        "right against wrong": [
            (row["question"], row["right"], row["wrong"])
            for row in read_rows(Path(__file__).parent / "cases/right-and-wrong.jsonl")
        ],
        "LLMBar Natural": [
            (row["input"], row[f"output_{row['label']}"], row[f"output_{3 - row['label']}"])
            for row in json.loads(llmbar.read_text())
        ],
    }

    def weigh(pairs, wordings):
        """By pair, answer and wording."""
        return np.array(
            [
                [judge.log_odds(model, [judge.prompt(question, a, w) for w in wordings]) for a in answers]
                for question, *answers in tqdm(pairs)
            ]
        )

    wordings = [f"{wording} Reply Yes or No." for group in CANDIDATES.values() for wording in group]
    cut = {name: round(TUNING_SHARE * len(pairs)) for name, pairs in sets.items()}
    tuning = [weigh(pairs[: cut[name]], wordings) for name, pairs in sets.items()]
    for column, wording in enumerate(wordings):
        print("tuning", *(f"{auroc(odds[..., column]):.2f}" for odds in tuning), wording)
    trios = itertools.product(*np.arange(len(wordings)).reshape(len(CANDIDATES), -1))
    best = max(trios, key=lambda trio: sum(auroc(odds[..., trio].mean(-1)) for odds in tuning))
    picked = [wordings[column] for column in best]
    print("Picked:", picked, "(in use)" if picked == [one.question for one in criteria.GENERAL] else "(NOT in use)")

    for name, pairs in sets.items():
        scores = weigh(pairs[cut[name] :], picked).mean(-1)
        ordered = (scores[:, 0] > scores[:, 1]).sum()
        print(f"{name}: AUROC {auroc(scores):.2f} ({interval(scores)}); {ordered} of {len(scores)} pairs in order")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
