"""Times a few linear layers, to tell how large a model this computer can stream."""

import os
import time
from collections.abc import Callable
from functools import partial

import torch

from reflexion_ui.core.settings import Device, Precision
from reflexion_ui.models.local import int8

PROMPT_SPEEDUP = 3  # prompts are longer than answers, so they must be read this much faster


def measure(device: Device) -> dict[Precision, float]:
    precisions: list[Precision] = ["float16"] if device == "mps" else ["int8", "float32", "bfloat16"]
    return {precision: _weights_a_second(device, precision) for precision in precisions}


def _weights_a_second(device: Device, precision: Precision) -> float:
    rows, columns = 4096, 2048
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)

    def layer() -> Callable[[torch.Tensor], torch.Tensor]:
        weight = torch.full((rows, columns), 0.01, dtype=dtype, device=device)
        if precision == "int8":
            return int8.fastest()(*int8.quantized(weight))
        return partial(torch.nn.functional.linear, weight=weight)

    layers = [layer() for _ in range(16)]  # together larger than the processor's cache, as a model is

    # The first start shares the computer with a browser that is opening, so time spent waiting must not count.
    clock = time.thread_time if device == "cpu" and os.name != "nt" else time.perf_counter  # Windows' is too coarse

    def tokens_a_second(tokens: int, depth: int) -> float:
        inputs = torch.ones(tokens, columns, dtype=dtype, device=device)
        times = []
        for _ in range(5):
            start = clock()
            outputs = [apply(inputs) for apply in layers[:depth]]
            outputs[-1][0, 0].item()  # waits for a GPU
            times.append(clock() - start)
        return tokens * depth * rows * columns / min(times)

    # Many processors write fast in bfloat16 but read a prompt very slowly in it.
    return min(tokens_a_second(1, len(layers)), tokens_a_second(64, 1) / PROMPT_SPEEDUP)
