"""Times llama.cpp's own benchmark, as the mark that decoding is held to."""

import json
import shutil
import subprocess
from pathlib import Path

from reflexion_ui.errors import ReflexionError, one_line
from reflexion_ui.models import hardware

PROGRAM = "llama-bench"


def present() -> bool:
    return bool(shutil.which(PROGRAM))


def tokens_a_second(file: Path, depth: int, tokens: int) -> float:
    """After `depth` tokens of a prompt, on as many threads as the app uses."""
    flags = {"-m": file, "-t": hardware.detect().threads, "-d": depth, "-p": 0, "-n": tokens, "-r": 1, "-o": "json"}
    done = subprocess.run([PROGRAM, *(str(word) for flag in flags.items() for word in flag)], capture_output=True)
    if done.returncode:
        raise ReflexionError(f"{PROGRAM} failed: {one_line(done.stderr.decode(errors='replace'))}. Update it.")
    return float(json.loads(done.stdout)[0]["avg_ts"])
