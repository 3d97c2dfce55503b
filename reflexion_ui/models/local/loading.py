"""Loads a model's weights, quantizing them once."""

import contextlib
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from reflexion_ui.errors import ModelError, ReflexionError, one_line
from reflexion_ui.models import hardware, hub
from reflexion_ui.models.int8 import Int8Linear, fastest, to_int8
from reflexion_ui.models.local import LocalModel, explained_memory_errors
from reflexion_ui.models.protocol import ModelInfo, Report
from reflexion_ui.settings import Device, Settings

DEVICE_NAMES = {"cuda": "GPU", "mps": "Apple GPU", "cpu": "CPU"}


def describe(settings: Settings) -> Iterator[str]:
    found = hardware.detect()
    yield f"Hardware: {found.label}"
    plan = _plan(settings, found)
    where = "on disk" if hub.on_disk(plan.model) else "downloaded at first use"
    yield f"Model: {plan.model}, {plan.precision} on {plan.device}, {where}"
    if found.advice:
        raise ModelError(found.advice)


def load(settings: Settings, report: Report) -> LocalModel:
    transformers.logging.disable_progress_bar()
    found = hardware.detect()
    plan = _plan(settings, found)
    folder = hub.fetch(plan.model, report)
    report(f"Loading {plan.model}", None)
    try:
        with explained_memory_errors():
            tokenizer = AutoTokenizer.from_pretrained(folder)
            if not tokenizer.chat_template:
                raise ModelError(f"{plan.model} has no chat template. Choose its Instruct or Chat version.")
            network = _load_network(folder, plan, settings.cache_dir, report)
    except ReflexionError:
        raise
    except Exception as error:
        raise ModelError(f"{plan.model} cannot be loaded: {one_line(error)}. Choose another with --model.") from error

    info = ModelInfo(
        name=plan.model,
        precision=_precision_of(network),
        device=DEVICE_NAMES[plan.device],
        context=min(settings.context, getattr(network.config, "max_position_embeddings", settings.context)),
        advice=found.advice or hardware.stepped_down(settings, plan),
    )
    return LocalModel(network, tokenizer, info)


def _plan(settings: Settings, found: hardware.Hardware) -> hardware.Plan:
    return hardware.plan(settings, found, lambda device: hardware.remembered_speeds(device, settings.cache_dir))


def _load_network(folder: Path, plan: hardware.Plan, cache_dir: Path, report: Report) -> Any:
    config = AutoConfig.from_pretrained(folder)
    half = _half_precision(plan.device)

    def read(source: Path, dtype: torch.dtype | str = half, **extra: Any) -> Any:
        return AutoModelForCausalLM.from_pretrained(source, dtype=dtype, device_map=plan.device, **extra).eval()

    if quantized := getattr(config, "quantization_config", None):
        if "bnb_4bit_compute_dtype" in quantized:  # the checkpoint's choice may be one that this card lacks
            quantized["bnb_4bit_compute_dtype"] = str(half).removeprefix("torch.")
        return read(folder, config=config)
    if plan.precision == "int8":
        form = f"rotated integers up to {fastest().LARGEST_WEIGHT}"
        return _in_8_bits(read(folder, "auto"), cache_dir / "quantized" / _fingerprint(folder, form))
    if plan.precision != "4bit":
        return read(folder, getattr(torch, plan.precision))
    if plan.device == "cpu" and not _suits_cpu_kernel(config):
        return read(folder, torch.float32)

    saved = cache_dir / "quantized" / _fingerprint(folder, half)
    if saved.exists():
        try:
            with explained_memory_errors():
                return read(saved)
        except ReflexionError:
            raise
        except Exception:  # a damaged copy is made again
            shutil.rmtree(saved, ignore_errors=True)
    report(f"Quantizing {plan.model} to 4 bits. This happens once", None)
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype=half
    )
    network = read(folder, quantization_config=nf4)
    _keep(network.save_pretrained, saved)  # now, because the first forward pass on a CPU repacks the weights
    return network


def _in_8_bits(network: Any, saved: Path) -> Any:
    with contextlib.suppress(Exception):  # a copy that is missing or damaged is made again
        return to_int8(network, torch.load(saved, mmap=True))
    made: dict[str, torch.Tensor] = {}
    network = to_int8(network, made)
    _keep(partial(torch.save, made), saved)
    return network


def _precision_of(network: Any) -> str:
    if getattr(network, "is_loaded_in_4bit", False):
        return "4-bit"
    if any(isinstance(module, Int8Linear) for module in network.modules()):
        return "8-bit"
    return str(network.dtype).removeprefix("torch.")


def _half_precision(device: Device) -> torch.dtype:
    old_card = device == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if old_card or device == "mps" else torch.bfloat16


def _suits_cpu_kernel(config: Any) -> bool:
    """bitsandbytes' CPU kernel crashes on layers whose widths are not whole blocks."""
    return all((getattr(config, width, None) or 0) % 64 == 0 for width in ("hidden_size", "intermediate_size"))


def _fingerprint(folder: Path, form: torch.dtype | str) -> str:
    files = [(str(file.resolve()), file.stat().st_mtime_ns) for file in sorted(folder.glob("*.safetensors"))]
    return hashlib.sha256(repr((files, form)).encode()).hexdigest()[:16]


def _keep(save: Callable[[Path], object], place: Path) -> None:
    """Save whole or not at all. Failing costs only time at the next start."""
    with contextlib.suppress(Exception):  # safetensors has its own error for a full disk
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent) as scratch:
            save(Path(scratch, "model"))
            Path(scratch, "model").replace(place)
