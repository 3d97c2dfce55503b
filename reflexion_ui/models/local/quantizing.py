"""Quantizes a network's weights once, and keeps the result on disk for the next start."""

import contextlib
import hashlib
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from transformers import BitsAndBytesConfig

from reflexion_ui.errors import ReflexionError
from reflexion_ui.models.local import int8
from reflexion_ui.models.local.int8 import Track
from reflexion_ui.models.local.model import explained_memory_errors


def in_4_bits(read: Callable[..., Any], folder: Path, half: torch.dtype, cache_dir: Path, track: Track) -> Any:
    """`read` loads a folder's network. transformers quantizes the weights while it reads them."""
    saved = cache_dir / "quantized" / _fingerprint(folder, half)
    if saved.exists():
        try:
            with explained_memory_errors():
                return read(saved)
        except ReflexionError:
            raise
        except Exception:  # a damaged copy is made again
            shutil.rmtree(saved, ignore_errors=True)
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype=half
    )
    network = read(folder, track=track, quantization_config=nf4)
    _keep(network.save_pretrained, saved)  # now, before they are repacked for a CPU
    return network


def in_8_bits(network: Any, folder: Path, cache_dir: Path, track: Track) -> Any:
    saved = cache_dir / "quantized" / _fingerprint(folder, f"rotated integers up to {int8.fastest().LARGEST_WEIGHT}")
    with contextlib.suppress(Exception):  # a copy that is missing or damaged is made again
        return int8.to_int8(network, torch.load(saved, mmap=True))
    made: dict[str, torch.Tensor] = {}
    network = int8.to_int8(network, made, track)
    _keep(partial(torch.save, made), saved)
    return network


def repack(network: Any, folder: Path, cache_dir: Path, track: Track) -> None:
    """Reorders 4-bit weights for bitsandbytes' AVX512-BF16 kernel, which else does that slowly after each start."""
    layers = {name: one for name, one in network.named_modules() if getattr(one, "support_avx512bf16_for_cpu", False)}
    if network.device.type != "cpu" or not layers:
        return
    saved = cache_dir / "repacked" / _fingerprint(folder, version("bitsandbytes"))
    with contextlib.suppress(Exception):  # a copy that is missing or damaged is made again
        repacked = torch.load(saved, mmap=True)
        for name, layer in layers.items():
            layer.weight.data, layer.weight.quant_state.__dict__ = repacked[name]
        return
    with torch.no_grad():
        for name in track(list(layers)):  # a layer repacks its weight at its first use
            layers[name](torch.zeros(1, 1, layers[name].in_features, dtype=torch.bfloat16))
    repacked = {name: (layer.weight.data, vars(layer.weight.quant_state)) for name, layer in layers.items()}
    _keep(partial(torch.save, repacked), saved)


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
