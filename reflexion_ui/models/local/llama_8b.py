"""Llama 3 8B's shape with random NF4 weights, to learn its memory and speed without its licence or its download."""

import copy
import time
from typing import Any, NamedTuple

import bitsandbytes as bnb
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from reflexion_ui.models.local import torch_thread
from reflexion_ui.models.local.batching import Batcher, Chunk
from reflexion_ui.models.local.model import CACHED_CONTEXTS, GPU_CHUNK
from reflexion_ui.models.local.prefix_cache import KVCache

LAYERS, DECODED = 32, 64
SHAPE = {
    "vocab_size": 128256,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}


class Footprint(NamedTuple):
    """In bytes, at a full context."""

    weights: int
    kv_cache: int
    """Of one answer."""
    prefix_cache: int
    one_pass: int


class Trial(NamedTuple):
    peak: int
    reads: float
    writes: float
    """Tokens a second."""


def computed(context: int) -> Footprint:
    """From one layer, run on the CPU."""
    network = _build(1, "cpu")
    heads, width = network.config.num_key_value_heads, network.config.head_dim
    kv, earlier = KVCache(), torch.zeros(1, heads, max(context - GPU_CHUNK, 0), width, dtype=network.dtype)
    kv.expected = context
    kv.update(0, earlier, earlier)
    kv.tokens = [1] * earlier.shape[2]
    profile = torch.profiler.profile(profile_memory=True)
    torch_thread.run(profile.start)  # it sees only its own thread
    Batcher(network).forward([Chunk(kv, [1] * min(GPU_CHUNK, context))])
    torch_thread.run(profile.stop)
    events = profile.profiler.kineto_results.events()
    changes = sorted((event.start_ns(), event.nbytes()) for event in events if event.name() == "[memory]")
    one_pass = torch.tensor([change for _, change in changes]).cumsum(0).max().item()
    weights, cache = _size(network) + (LAYERS - 1) * _size(network.model.layers[0]), LAYERS * kv.layers[0].nbytes
    return Footprint(weights, cache, int(CACHED_CONTEXTS * cache), one_pass)


def tried(context: int, device: str = "cuda") -> Trial:
    """The whole network fills a context, beside a full prefix cache."""
    batcher, kv = Batcher(_build(LAYERS, device)), KVCache()
    kv.expected = context

    def rate(size: int, tokens: int) -> float:
        start = time.perf_counter()
        for done in range(0, tokens, size):
            batcher.forward([Chunk(kv, [1] * min(size, tokens - done))])[0].argmax().item()
        return tokens / (time.perf_counter() - start)

    reads, writes = rate(GPU_CHUNK, context - DECODED), rate(1, DECODED)
    prefix_cache = [kv.copy(context), kv.copy(int((CACHED_CONTEXTS - 1) * context))]
    kv.crop(max(context - GPU_CHUNK, 0))
    rate(GPU_CHUNK, context - len(kv.tokens))
    del prefix_cache
    return Trial(torch.cuda.max_memory_reserved(), reads, writes)


def _build(layers: int, device: str) -> Any:
    old_card = device == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    half = torch.float16 if old_card else torch.bfloat16
    network = AutoModelForCausalLM.from_config(LlamaConfig(num_hidden_layers=1, **SHAPE), dtype=half)
    unquantized = network.model.layers.pop(0)
    for number in range(layers):
        layer = copy.deepcopy(unquantized)
        layer.self_attn.layer_idx = number
        for name, linear in [(name, one) for name, one in layer.named_modules() if type(one) is torch.nn.Linear]:
            small = bnb.nn.Linear4bit(*linear.weight.shape[::-1], False, half, True, "nf4", device="meta")
            small.weight = bnb.nn.Params4bit(linear.weight.data, False, quant_type="nf4", module=small)
            layer.set_submodule(name, small.to(device))
        network.model.layers.append(layer)
    network.config.num_hidden_layers = layers
    return network.to(device).eval()


def _size(module: Any) -> int:
    return sum(tensor.nbytes for tensor in module.state_dict().values())
