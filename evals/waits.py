"""Times a person's waits in this version and in another, turn about.

Run `python -m evals.waits FOLDER`, where the folder is a checkout of the other version. Settings come from
the environment.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from evals import startup
from reflexion_ui.core.settings import Settings

HERE = Path(__file__).resolve()
ROUNDS = 3
SECOND_START = "a second start: launch to the first token"


def measure(other: Path, rounds: int = ROUNDS) -> Iterator[str]:
    played = [[_play(version, number) for version in (other, HERE.parents[1])] for number in range(rounds)]
    yield f"| medians of {rounds} rounds, in seconds | {other.name} | this version | ratio |\n|---|---|---|---|"
    for wait in played[0][0]:
        theirs, ours = (median(times[wait] for times in side) for side in zip(*played, strict=True))
        yield f"| {wait} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} |"


def _play(version: Path, number: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", str(HERE.with_name("one_visit.py")), folder, str(number)]
        done = subprocess.run(
            command, env=os.environ | {"PYTHONPATH": str(version)}, stdout=subprocess.PIPE, check=True
        )
        _, first_token = startup.serve(Settings.load(data_dir=folder), version)
    return json.loads(done.stdout) | {SECOND_START: first_token}


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1]).resolve()):
        print(line)
