"""Does the built-in llama.cpp write as fast as llama.cpp's own benchmark? `llama-bench` must be on the PATH.

REFLEXION_MODEL=MODEL.gguf python -m evals.llama_bench
"""

import json
import shutil
import subprocess
import sys
import time
from statistics import median

from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.bench.speed import ANSWER_TOKENS, QUESTIONS, prompt_for
from reflexion_ui.models import Model, Prompt, hardware
from reflexion_ui.models.llama_cpp.model import LlamaCppModel

PROGRAM = "llama-bench"
ROUNDS = 3


def main() -> None:
    if not shutil.which(PROGRAM):
        sys.exit(f"Put {PROGRAM} on the PATH.")
    with scratch_system() as system:
        model = system.engine.model()
        if not isinstance(model, LlamaCppModel):
            sys.exit("Set REFLEXION_MODEL to a GGUF file.")
        prompts = [prompt_for(question) for question in QUESTIONS[:ROUNDS]]
        speeds = [(_built_in(model.ignoring_eos(), prompt), _native(model, prompt)) for prompt in prompts]
    ours, native = map(median, zip(*speeds, strict=True))
    print(f"This app writes {ours:.2f} tokens a second, which is {ours / native:.2f} of llama-bench's {native:.2f}.")


def _built_in(model: Model, prompt: Prompt) -> float:
    pieces = model.stream(prompt, max_tokens=ANSWER_TOKENS, temperature=0)
    first, *later = (time.perf_counter() for piece in pieces for _ in range(piece.tokens))
    return len(later) / (later[-1] - first)


def _native(model: LlamaCppModel, prompt: Prompt) -> float:
    """Tokens a second after as long a prompt, on as many threads as the app uses."""
    flags = ["-m", model.process.file, "-t", hardware.detect().threads, "-d", model.count(prompt), "-n", ANSWER_TOKENS]
    printed = subprocess.check_output([PROGRAM, *map(str, flags), "-p", "0", "-r", "1", "-o", "json"])
    return float(json.loads(printed)[0]["avg_ts"])


if __name__ == "__main__":
    main()
