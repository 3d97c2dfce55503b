"""Does Llama 3 8B in NF4 fit a card of 8 GB at the default context? It has the real shape and random weights.

    python benchmarks/gpu_fit.py

On a CUDA card, the whole network reads a full context, and the peak and the speed are measured. On a CPU that would
take long, so one layer runs, and the figures for all 32 are computed from it.
"""

import copy
import time

import bitsandbytes as bnb
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from reflexion_ui.models.local import GPU_CHUNK
from reflexion_ui.models.passes import Part, Passes
from reflexion_ui.models.prefixes import Text
from reflexion_ui.settings import Settings

LAYERS, GIB = 32, 2**30
SHAPE = {"hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32, "num_key_value_heads": 8}
CONTEXT = Settings.model_fields["context"].default
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
KEPT = 1.5  # contexts, as in LocalModel


def build(layers):
    config = LlamaConfig(vocab_size=128256, num_hidden_layers=1, max_position_embeddings=8192, **SHAPE)
    network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    unquantized = network.model.layers.pop(0)
    for number in range(layers):
        layer = copy.deepcopy(unquantized)
        layer.self_attn.layer_idx = number
        for name, linear in [(name, one) for name, one in layer.named_modules() if type(one) is torch.nn.Linear]:
            small = bnb.nn.Linear4bit(*linear.weight.shape[::-1], False, torch.bfloat16, True, "nf4", device="meta")
            small.weight = bnb.nn.Params4bit(linear.weight.data, False, quant_type="nf4", module=small)
            layer.set_submodule(name, small.to(DEVICE))
        network.model.layers.append(layer)
    network.config.num_hidden_layers = layers
    return network.to(DEVICE).eval()


def size(module):
    return sum(tensor.nbytes for tensor in module.state_dict().values())


def on_gpu():
    network = build(LAYERS)
    passes, text = Passes(network), Text()
    text.expected = CONTEXT

    def rate(chunk, count):
        start = time.perf_counter()
        for _ in range(count):
            passes.read([Part(text, [1] * chunk)])[0].argmax().item()
        return chunk * count / (time.perf_counter() - start)

    read, written = rate(GPU_CHUNK, CONTEXT // GPU_CHUNK - 1), rate(1, 64)
    kept = [text.copy(CONTEXT), text.copy(int((KEPT - 1) * CONTEXT))]
    rate(GPU_CHUNK - 64, 1)
    print(f"Measured on {torch.cuda.get_device_name()}: weights {size(network) / GIB:.2f} GiB,", end=" ")
    print(f"peak at full context with {len(kept)} kept texts {torch.cuda.max_memory_reserved() / GIB:.2f} GiB.")
    print(f"It reads {read:.0f} and writes {written:.1f} tokens a second.")


def on_cpu():
    network = build(1)
    weights = size(network) + (LAYERS - 1) * size(network.model.layers[0])
    text, earlier = Text(), torch.zeros(1, 8, CONTEXT - GPU_CHUNK, 128, dtype=torch.bfloat16)
    text.expected = CONTEXT
    text.followed_by(0, earlier, earlier)
    text.tokens = [1] * earlier.shape[2]
    with torch.profiler.profile(profile_memory=True) as profile:
        Passes(network).read([Part(text, [1] * GPU_CHUNK)])
    changes = sorted(
        (e.start_ns(), e.nbytes()) for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"
    )
    working = torch.tensor([change for _, change in changes]).cumsum(0).max().item()
    cache = LAYERS * text.layers[0].nbytes
    parts = {"weights": weights, "cache at full context": cache, "kept caches": KEPT * cache, "one pass": working}
    print("Computed from one layer on a CPU, without CUDA's own share:")
    for name, amount in (parts | {"peak": sum(parts.values())}).items():
        print(f"  {name}: {amount / GIB:.2f} GiB")


if __name__ == "__main__":
    on_gpu() if DEVICE == "cuda" else on_cpu()
