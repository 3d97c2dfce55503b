"""Chooses the model, back end, precision and device that suit this computer."""

import contextlib
import json
import math
import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NamedTuple

from reflexion_ui.core.settings import Device, Precision, Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import hub
from reflexion_ui.models.hardware import GIB, Hardware

Form = Precision | Literal["gguf"]
Speeds = dict[Form, float]
"""For each form of the weights, the tokens a second that a model of one parameter would write."""


class CardModel(NamedTuple):
    name: str
    """The repository of the 16-bit weights. That of the NF4 weights has `-bnb-4bit` after it."""
    parameters: float
    nf4_bytes: float
    kv_bytes: int
    """The KV cache's size for each token, in 16 bits."""


class CpuModel(NamedTuple):
    name: str
    gguf: str
    parameters: float
    kv_bytes: int


FOR_CARDS = (
    CardModel("unsloth/Meta-Llama-3.1-8B-Instruct", 8.03e9, 5.31 * GIB, 128 << 10),
    CardModel("unsloth/Llama-3.2-3B-Instruct", 3.21e9, 2.09 * GIB, 112 << 10),
)
FOR_CPUS = (
    CpuModel("HuggingFaceTB/SmolLM3-3B", "bartowski/HuggingFaceTB_SmolLM3-3B-GGUF:Q4_0", 3.08e9, 72 << 10),
    CpuModel("HuggingFaceTB/SmolLM2-1.7B-Instruct", "bartowski/SmolLM2-1.7B-Instruct-GGUF:Q4_0", 1.71e9, 192 << 10),
    CpuModel("HuggingFaceTB/SmolLM2-360M-Instruct", "bartowski/SmolLM2-360M-Instruct-GGUF:Q8_0", 0.36e9, 40 << 10),
    CpuModel("HuggingFaceTB/SmolLM2-135M-Instruct", "bartowski/SmolLM2-135M-Instruct-GGUF:Q8_0", 0.135e9, 23 << 10),
)
BYTES_A_WEIGHT: dict[Form, float] = {"gguf": 0.6, "4bit": 0.7, "int8": 1.35, "bfloat16": 2, "float16": 2, "float32": 4}
WORKING_MEMORY = 0.5 * GIB  # on a card: one pass, the CUDA graphs' tensors, and the allocator's slack
CUDA_MEMORY = 0.25 * GIB  # what CUDA takes besides, once kernels and graphs are in use
READING_SPEED = 5  # tokens a second
GGUF_OVER_INT8 = 2  # llama.cpp's decoding in Q4_0 against ours in 8 bits, as measured with AVX2


@dataclass(frozen=True)
class Plan:
    model: str
    precision: Form
    device: Device
    advice: str = ""


def full_contexts(settings: Settings) -> int:
    """How many KV caches must fit at their fullest. Unless --parallel is given, more share what room there is."""
    return settings.parallel if "parallel" in settings.model_fields_set else 1


def plan(settings: Settings, hardware: Hardware, speeds: Callable[[Device], Speeds]) -> Plan:
    """Fill in whatever the settings leave open."""
    card = hardware.card
    if settings.model and hub.is_gguf(settings.model):
        if not hardware.llama_cpp:
            raise ModelError("A GGUF model needs the xllamacpp package, and AVX2 on x86. Serve it with --base-url.")
        usual_device: Device = "mps" if hardware.apple_gpu else "cpu"
        return Plan(settings.model, "gguf", settings.device or usual_device)
    devices = _devices(hardware)
    device = settings.device or devices[0]
    if device not in devices:
        raise ModelError(f"There is no {device} device that torch can use. {card.advice or 'Leave out --device.'}")
    if settings.precision == "int8" and device != "cpu":
        raise ModelError("The int8 precision is for CPUs. Choose another, or add --device cpu.")
    advice = "" if settings.device else card.advice
    if device == "cuda":
        if chosen := _for_card(settings, card.free):
            return chosen
        advice = (
            f"The card has only {card.free / GIB:.1f} GB free, too little for a model and its KV caches. "
            "Close other programs, or lower --context or --parallel."
        )
        if settings.device:
            raise ModelError(advice)
        device = "cpu"
    measured = _speeds(settings, hardware, device, speeds)
    if settings.model:
        return Plan(settings.model, next(iter(measured)), device, advice)
    return _for_cpu(settings, hardware, device, measured, advice)


def _devices(hardware: Hardware) -> list[Device]:
    """The devices that torch can use, the best first."""
    present: dict[Device, bool] = {"cuda": bool(hardware.card.name), "mps": hardware.apple_gpu, "cpu": True}
    return [device for device in present if present[device]]


def _for_card(settings: Settings, free: int) -> Plan | None:
    precision, tokens = settings.precision or "4bit", settings.context * full_contexts(settings)
    if settings.model:
        return Plan(settings.model, precision, "cuda")
    advice = ""
    for model in FOR_CARDS:
        if precision == "4bit":
            name, size = f"{model.name}-bnb-4bit", model.nf4_bytes + tokens * model.kv_bytes
        else:
            name, size = model.name, (model.parameters + tokens * model.kv_bytes / 2) * BYTES_A_WEIGHT[precision]
        needed = size + WORKING_MEMORY + CUDA_MEMORY
        if needed <= free:
            return Plan(name, precision, "cuda", advice)
        advice = (
            f"A smaller model answers: the larger needs {needed / GIB:.1f} GB with its KV caches, "
            f"and the card has {free / GIB:.1f} GB free."
        )
    return None


def _speeds(settings: Settings, hardware: Hardware, device: Device, speeds: Callable[[Device], Speeds]) -> Speeds:
    """The forms worth considering, the best first. Hardware that is always fast enough is not timed."""
    fast_4bit = device == "cpu" and "AVX512BF16" in hardware.cpu
    if precision := settings.precision:
        if settings.model or (fast_4bit and precision == "4bit"):
            return {precision: math.inf}
        measured = speeds(device)
        return {precision: measured.get(precision, min(measured.values()))}
    if fast_4bit:
        return {"4bit": math.inf}
    gguf = hardware.llama_cpp and not settings.model
    if gguf and hardware.apple_gpu:
        return {"gguf": math.inf}
    measured = dict(sorted(speeds(device).items(), key=lambda item: -item[1]))
    if not gguf or "AVX2" not in hardware.cpu:
        return measured
    # llama.cpp writes faster but reads slower, so it comes last: it serves where no other form streams fast enough.
    return measured | {"gguf": measured["int8"] * GGUF_OVER_INT8}


def _for_cpu(settings: Settings, hardware: Hardware, device: Device, speeds: Speeds, advice: str) -> Plan:
    tokens = settings.context * (full_contexts(settings) + 1)  # one more for the prefix cache
    suitable = (
        (model, form)
        for model in FOR_CPUS
        for form in speeds
        if model.parameters * BYTES_A_WEIGHT[form] + tokens * model.kv_bytes < hardware.memory / 2
        and speeds[form] / model.parameters >= READING_SPEED
    )
    model, form = next(suitable, (FOR_CPUS[-1], next(iter(speeds))))

    def name(model: CpuModel) -> str:
        return model.gguf if form == "gguf" else model.name

    place = FOR_CPUS.index(model)
    if place > 0 and not advice:
        advice = (
            "A smaller model answers, to suit this computer's speed and memory. "
            f"For better and slower answers, start with --model {name(FOR_CPUS[place - 1])}."
        )
    return Plan(name(model), form, device, advice)


def remembered_speeds(device: Device, cache_dir: Path) -> Speeds:
    """The speeds are measured only once, so that a busy moment never swaps the model for another download."""
    file = cache_dir / f"speeds-{platform.machine()}-{device}-torch-{version('torch')}.json"
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(file.read_text()))
    speeds = import_module("reflexion_ui.models.local.speeds").measure(device)
    with contextlib.suppress(OSError):
        cache_dir.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(speeds))
    return speeds
