"""Times a person's waits in this version and in another, turn about.

    python -m evals.waits FOLDER

The folder is a checkout of the other version. Settings come from the environment.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from evals import processes
from reflexion_ui.core.settings import Settings

PASSED_ON = set("model precision device context embedder embedder_base_url data_dir cache_dir user".split())
ROUNDS = 3
SECOND_START = "a second start: launch to the first token"


def measure(other: Path) -> Iterator[str]:
    played = [[_play(version, number) for version in (other, processes.CHECKOUT)] for number in range(ROUNDS)]
    yield f"| medians of {ROUNDS} rounds, in seconds | {other.name} | this version | ratio |\n|---|---|---|---|"
    for wait in played[0][0]:
        theirs, ours = (median(times[wait] for times in side) for side in zip(*played, strict=True))
        yield f"| {wait} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} |"


def _play(version: Path, number: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", str(Path(__file__).with_name("one_visit.py")), folder, str(number)]
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(version)})
        return json.loads(printed) | {SECOND_START: _seconds_to_first_token(version, folder)}


def _seconds_to_first_token(version: Path, folder: str) -> float:
    chosen = Settings.load(data_dir=folder).model_dump(include=PASSED_ON)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in chosen.items() if value]
    start = time.perf_counter()
    with processes.app(*flags, "--max-tokens=1", "--no-auto-reflect", checkout=version) as app:
        processes.call(app.url, "ask", ["Hello!", None, None, "1", None, None])  # an expected figure spares the judge
        return time.perf_counter() - start


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1]).resolve()):
        print(line)
