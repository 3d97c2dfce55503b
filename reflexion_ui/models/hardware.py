"""Chooses the model, precision and device that suit this computer."""

import contextlib
import json
import logging
import os
import platform
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import torch

from reflexion_ui.errors import ModelError
from reflexion_ui.models import int8
from reflexion_ui.settings import Device, Precision, Settings

LLAMA_8B = "unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit"
LLAMA_3B = "unsloth/Llama-3.2-3B-Instruct-bnb-4bit"
SMOL_PARAMETERS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 1.71e9,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 0.36e9,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 0.135e9,
}
EIGHT_GB = 7.5 * 2**30  # a card sold as 8 GB reports a little less
READING_SPEED = 5  # tokens a second
PROMPT_SPEEDUP = 3  # prompts are longer than answers, so they must be read this much faster
CUDA_INDEX = "https://download.pytorch.org/whl/cu130"

Speeds = dict[Precision, float]
"""For each precision, the tokens a second that a model of one parameter would write."""


@dataclass(frozen=True)
class Hardware:
    memory: int
    cuda_memory: int = 0
    apple_gpu: bool = False
    fast_4bit: bool = False
    advice: str = ""

    @property
    def label(self) -> str:
        gpu = (
            f"a CUDA card of {self.cuda_memory / 2**30:.0f} GB"
            if self.cuda_memory
            else "Apple's GPU"
            if self.apple_gpu
            else "no GPU"
        )
        return f"{self.memory / 2**30:.0f} GB of memory, {gpu}, a CPU with{'' if self.fast_4bit else 'out'} fast 4-bit"


@dataclass(frozen=True)
class Plan:
    model: str
    precision: Precision
    device: Device


def detect() -> Hardware:
    cuda = torch.cuda.is_available()
    return Hardware(
        memory=psutil.virtual_memory().total,
        cuda_memory=torch.cuda.get_device_properties(0).total_memory if cuda else 0,
        apple_gpu=torch.backends.mps.is_available(),
        fast_4bit=_has_fast_4bit(),
        advice="" if cuda else _unused_card_advice(),
    )


def _has_fast_4bit() -> bool:
    # Its import warns when an optional kernel is absent, though the bundled one serves.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    if hasattr(torch.cpu, "get_capabilities") and not torch.cpu.get_capabilities().get("avx512_bf16"):
        return False  # which spares a slow import
    from bitsandbytes.functional import has_avx512bf16

    return bool(has_avx512bf16())


def _unused_card_advice() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    if torch.version.cuda:
        return (
            f"An NVIDIA card seems present, but torch cannot use it. Update its driver to one for CUDA "
            f"{torch.version.cuda} (nvidia-smi shows the version), and check CUDA_VISIBLE_DEVICES."
        )
    return (
        "An NVIDIA card seems present, but this torch was built without CUDA. "
        f"To use the card, run: pip install --force-reinstall torch --index-url {CUDA_INDEX}"
    )


def plan(settings: Settings, hardware: Hardware, speeds: Callable[[Device], Speeds]) -> Plan:
    """Fill in whatever the settings leave open."""
    present: dict[Device, bool] = {"cuda": hardware.cuda_memory > 0, "mps": hardware.apple_gpu, "cpu": True}
    device = settings.device or next(name for name in present if present[name])
    if not present[device]:
        raise ModelError(f"torch finds no {device} device. {hardware.advice or 'Leave out --device.'}")
    if settings.precision == "int8" and device != "cpu":
        raise ModelError("The int8 precision is for CPUs. Choose another, or add --device cpu.")
    if device == "cuda":
        llama = LLAMA_8B if hardware.cuda_memory >= EIGHT_GB else LLAMA_3B
        return Plan(settings.model or llama, settings.precision or "4bit", device)

    sizes = list(SMOL_PARAMETERS)
    if settings.precision or (device == "cpu" and hardware.fast_4bit):
        return Plan(settings.model or sizes[0], settings.precision or "4bit", device)

    measured = speeds(device)
    fastest_first = sorted(measured, key=measured.__getitem__, reverse=True)
    if settings.model:
        return Plan(settings.model, fastest_first[0], device)
    for model, parameters in SMOL_PARAMETERS.items():
        for precision in fastest_first:
            fits = parameters * getattr(torch, precision).itemsize < hardware.memory / 2
            if fits and measured[precision] / parameters >= READING_SPEED:
                return Plan(model, precision, device)
    return Plan(sizes[-1], fastest_first[0], device)


def stepped_down(settings: Settings, chosen: Plan) -> str:
    """What to say if a smaller model was chosen for this computer's sake."""
    largest, *smaller = SMOL_PARAMETERS
    if settings.model or chosen.model not in smaller:
        return ""
    return (
        "A very small model answers, to keep up with your reading on this computer. It follows corrections less well. "
        f"For better and slower answers, start with --model {largest}."
    )


def remembered_speeds(device: Device, cache_dir: Path) -> Speeds:
    """Measured once, so that a busy moment never swaps the model for another download."""
    file = cache_dir / f"speeds-{platform.machine()}-{device}-torch-{torch.__version__}.json"
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(file.read_text()))
    precisions: list[Precision] = ["float16"] if device == "mps" else ["int8", "float32", "bfloat16"]
    speeds = {precision: _measure(device, precision) for precision in precisions}
    with contextlib.suppress(OSError):
        cache_dir.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(speeds))
    return speeds


def _measure(device: Device, precision: Precision) -> float:
    rows, columns = 4096, 2048
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)

    def layer() -> Callable[[torch.Tensor], torch.Tensor]:
        weight = torch.full((rows, columns), 0.01, dtype=dtype, device=device)
        return (
            int8.fastest()(*int8.quantized(weight))
            if precision == "int8"
            else partial(torch.nn.functional.linear, weight=weight)
        )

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
