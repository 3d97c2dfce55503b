"""What the benchmarks of the score and of the loop share: one model that keeps its replies, and their command line."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evals import score_sets
from evals.score_sets import Question
from reflexion_ui.bench.cases import Split
from reflexion_ui.bench.harness import each, scratch_system
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.core.record import new_id
from reflexion_ui.system.reflexion_system import ReflexionSystem


@dataclass(frozen=True)
class Trial:
    system: ReflexionSystem
    folder: Path
    split: Split
    rows: int
    jobs: int

    def questions(self, name: str) -> list[Question]:
        return score_sets.read(self.folder, self.split)[name][: self.rows]

    def each(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return each(work, items, self.jobs)

    def newcomer(self, temperature: float = 0, **settings: Any) -> ReflexionSystem:
        """A new user's system, with the same models and nothing taught."""
        data = self.system.settings.data_dir
        return ReflexionSystem(
            data_dir=data, user=new_id(), engine=self.system.engine, temperature=temperature, **settings
        )


def main(description: str, trials: Mapping[str, Callable[[Trial], Iterator[str]]]) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trials", nargs="+", choices=trials)
    parser.add_argument("--split", choices=["tuning", "test"], default="test")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=8)
    args = parser.parse_args()
    with scratch_system(temperature=0, parallel=args.jobs) as system:
        print(f"Model: {keep_replies(system, spends=True).info.label}.")
        for name in args.trials:
            print("", *trials[name](Trial(system, args.folder, args.split, args.rows, args.jobs)), sep="\n", flush=True)
