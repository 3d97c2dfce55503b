"""How does Llama 3 8B in NF4 fit a card, and how fast is it? Run `python -m evals.gpu_fit [GIB]`.

Without a card, it times the same 32 layers at almost no width, which shows what a step costs in Python.
"""

import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

from evals import random_llama
from reflexion_ui.core.record import new_id
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import hardware
from reflexion_ui.models.hardware import GIB
from reflexion_ui.models.local import card_memory
from reflexion_ui.models.local.baseline import PlainModel
from reflexion_ui.models.local.model import LocalModel

WRITTEN, SHORT_PROMPT, VISITORS, ROUNDS = 64, 200, 8, 3


def measure(context: int, card_gib: float) -> Iterator[str]:
    yield f"Medians of {ROUNDS} rounds, with answers of {WRITTEN} tokens."
    if not hardware.detect(ask_torch=True).card.name:
        yield "There is no card, so these are the 32 layers at almost no width, on the CPU."
        yield from _speeds(random_llama.narrow(context), [SHORT_PROMPT])
        return
    with card_memory.as_small_as(card_gib * GIB) as peaks:
        model = random_llama.on_card(context)
        yield f"{model.info.label}, held to {card_gib:g} GiB. Loaded: {peaks()}."
        for line in _speeds(model, [SHORT_PROMPT, context - WRITTEN]):
            yield f"{line} Peak: {peaks()}."


def _speeds(model: LocalModel, lengths: list[int]) -> Iterator[str]:
    for length in lengths:
        yield f"Prompts of {length:,} tokens, `generate`: {_one_by_one(PlainModel(model), length)}."
    model = model.ignoring_eos()
    for length in lengths:
        yield f"Prompts of {length:,} tokens, this app: {_one_by_one(model, length)}."
        speed = median(_at_once(model, length) for _ in range(ROUNDS))
        yield f"The same from {VISITORS} visitors at once: {speed:.0f} tokens a second in all, prompts included."


def _arrivals(model: Any, length: int) -> list[float]:
    """When each token came. It samples, since a random network's greedy answer is a loop that is easy to draft."""
    prompt = [{"role": "user", "content": " ".join(map(str, random.choices(range(1000), k=length)))}]
    start, pieces = time.perf_counter(), model.stream(prompt, max_tokens=WRITTEN, temperature=1)
    return [time.perf_counter() - start for piece in pieces if piece.tokens]


def _one_by_one(model: Any, length: int) -> str:
    try:
        rounds = [_arrivals(model, length) for _ in range(ROUNDS)]
    except ModelError:
        return "out of memory"
    first, step = median(one[0] for one in rounds), median((one[-1] - one[0]) / (WRITTEN - 1) for one in rounds)
    return f"the first token in {first:.2f} s, and each later one in {step * 1000:.1f} ms"


def _at_once(model: LocalModel, length: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(VISITORS) as pool:
        list(pool.map(lambda _: _arrivals(model.private_to(new_id()), length), range(VISITORS)))
    return VISITORS * WRITTEN / (time.perf_counter() - start)


if __name__ == "__main__":
    for line in measure(Settings.load().context, card_gib=float(sys.argv[1]) if sys.argv[1:] else 8):
        print(line)
