"""Loads a model in transformers' format, in the precision that the plan calls for."""

import contextlib
import json
import logging
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from reflexion_ui.core.settings import Device, Settings
from reflexion_ui.errors import ModelError, ReflexionError, one_line
from reflexion_ui.models import hub
from reflexion_ui.models.choice import WORKING_MEMORY, Plan
from reflexion_ui.models.hardware import Hardware
from reflexion_ui.models.local import card_memory, quantizing
from reflexion_ui.models.local.int8 import Int8Linear, Track
from reflexion_ui.models.local.model import LocalModel, explained_memory_errors
from reflexion_ui.models.protocol import ModelInfo, Report

DEVICE_NAMES = {"cuda": "GPU", "mps": "Apple GPU", "cpu": "CPU"}
LEAST_SHARE_OF_FILES = {"4bit": 0.26, "int8": 0.5}  # of their size, that 16-bit weights take in memory


def load(plan: Plan, settings: Settings, hardware: Hardware, report: Report) -> LocalModel:
    transformers.logging.disable_progress_bar()
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # it warns of an optional kernel, though its own serves
    if plan.device != "cpu":  # loading in threads escapes ZeroGPU's emulation of CUDA, and hangs on Apple's GPU
        os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"
    memory = hardware.card.free if plan.device == "cuda" else hardware.memory
    folder = hub.fetch(plan.model, report, memory, LEAST_SHARE_OF_FILES.get(plan.precision, 1))
    report(f"Loading {plan.model}", None)
    claimed = card_memory.claim() if plan.device == "cuda" else 0
    try:
        with explained_memory_errors():
            tokenizer = AutoTokenizer.from_pretrained(folder)
            if not tokenizer.chat_template:
                raise ModelError(f"{plan.model} has no chat template. Choose its Instruct or Chat version.")
            network = _load_network(folder, plan, settings.cache_dir, report)
            fitting = _tracker(report, f"Fitting {plan.model} to this CPU. This happens once")
            quantizing.repack(network, folder, settings.cache_dir, fitting)
    except ReflexionError:
        raise
    except (SafetensorError, json.JSONDecodeError) as error:
        raise ModelError(f"{plan.model} is damaged. Delete it from {folder}, and download it again.") from error
    except Exception as error:
        raise ModelError(f"{plan.model} cannot be loaded: {one_line(error)}. Choose another with --model.") from error

    context = min(settings.context, getattr(network.config, "max_position_embeddings", settings.context))
    info = ModelInfo(plan.model, _precision_of(network), DEVICE_NAMES[plan.device], context, plan.advice)
    room = card_memory.left(claimed) if plan.device == "cuda" else memory // 3
    return LocalModel(network, tokenizer, info, kv_tokens(network, room))


def kv_tokens(network: Any, room: float) -> float:
    """How many tokens' keys and values fit in so many bytes, beside a pass."""
    config = network.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    width = getattr(config, "head_dim", None) or config.hidden_size // heads
    kv_heads = getattr(config, "num_key_value_heads", None) or heads
    return (room - WORKING_MEMORY) / (2 * config.num_hidden_layers * kv_heads * width * network.dtype.itemsize)


def _load_network(folder: Path, plan: Plan, cache_dir: Path, report: Report) -> Any:
    config = AutoConfig.from_pretrained(folder)
    half = half_precision(plan.device)

    loading = _tracker(report, f"Loading {plan.model}")

    def read(source: Path, dtype: torch.dtype | str = half, track: Track = loading, **extra: Any) -> Any:
        options = {"dtype": dtype, "device_map": plan.device, "use_kernels": False}  # kernels are fetched at each start
        with _weights_tracked(track):
            return AutoModelForCausalLM.from_pretrained(source, **options, **extra).eval()

    def quantizing_to(bits: int) -> Track:
        return _tracker(report, f"Quantizing {plan.model} to {bits} bits. This happens once")

    if quantized := getattr(config, "quantization_config", None):
        if "bnb_4bit_compute_dtype" in quantized:  # the checkpoint's choice may be one that this card lacks
            quantized["bnb_4bit_compute_dtype"] = str(half).removeprefix("torch.")
        return _all_in(half, read(folder, config=config))
    if plan.precision == "int8":
        return quantizing.in_8_bits(read(folder, "auto"), folder, cache_dir, quantizing_to(8))
    if plan.precision != "4bit":
        return read(folder, getattr(torch, plan.precision))
    if plan.device == "cpu" and not _suits_cpu_kernel(config):
        return read(folder, torch.float32)
    return quantizing.in_4_bits(read, folder, half, cache_dir, quantizing_to(4))


def _tracker(report: Report, step: str) -> Track:
    def track(items: Collection[Any]) -> Iterator[Any]:
        for done, item in enumerate(items):
            report(step, done / len(items))
            yield item

    return track


@contextlib.contextmanager
def _weights_tracked(track: Track) -> Iterator[None]:
    """Puts `track` in place of the progress bar that transformers shows while it reads weights."""

    def hook(bar: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return track(*arguments) if options.get("desc") == "Loading weights" else bar(*arguments, **options)

    before = transformers.logging.set_tqdm_hook(hook)
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(before)


def _all_in(half: torch.dtype, network: Any) -> Any:
    """Converts a pre-quantized checkpoint's other weights, which transformers leaves in their saved type."""
    for weight in network.parameters():
        if state := getattr(weight, "quant_state", None):
            state.dtype = half
        elif weight.dtype == torch.bfloat16 and half != torch.bfloat16:
            weight.data = weight.data.to(half)
    return network


def _precision_of(network: Any) -> str:
    if getattr(network, "is_loaded_in_4bit", False):
        return "4-bit"
    if any(isinstance(module, Int8Linear) for module in network.modules()):
        return "8-bit"
    return str(network.dtype).removeprefix("torch.")


def half_precision(device: Device) -> torch.dtype:
    old_card = device == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if old_card or device == "mps" else torch.bfloat16


def _suits_cpu_kernel(config: Any) -> bool:
    """bitsandbytes' CPU kernel crashes on layers whose widths are not whole blocks."""
    return all((getattr(config, width, None) or 0) % 64 == 0 for width in ("hidden_size", "intermediate_size"))
