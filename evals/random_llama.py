"""Llama 3's 32 layers with random weights, to learn memory and speed without its licence or its download."""

from typing import Any

import bitsandbytes as bnb
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import WhitespaceSplit
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from reflexion_ui.models.local import card_memory, loading
from reflexion_ui.models.local.model import LocalModel
from reflexion_ui.models.protocol import ModelInfo

SHARED = {
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
}
FULL = {"vocab_size": 128256, "hidden_size": 4096, "intermediate_size": 14336}
NARROW = {"vocab_size": 1024, "hidden_size": 64, "intermediate_size": 64}


def narrow(context: int) -> LocalModel:
    """A network with next to nothing to compute, so that a step on the CPU shows the time that Python takes."""
    network = AutoModelForCausalLM.from_config(LlamaConfig(**SHARED, **NARROW)).eval()
    return LocalModel(network, _tokenizer(network), ModelInfo("32 narrow layers", "float32", "CPU", context))


def on_card(context: int) -> LocalModel:
    """The 8B shape in NF4, held to the card's memory as a real model is."""
    claimed = card_memory.claim()
    half = loading.half_precision("cuda")
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(LlamaConfig(**SHARED, **FULL), dtype=half)
    for name, module in list(network.model.named_modules()):
        if type(module) is torch.nn.Linear:
            small = bnb.nn.Linear4bit(module.in_features, module.out_features, False, half, True, "nf4", device="meta")
            small.weight = bnb.nn.Params4bit(_random(module.weight), False, quant_type="nf4", module=small)
            network.model.set_submodule(name, small.cuda())
        elif hasattr(module, "weight"):
            module.weight = _random(module.weight)
    network.lm_head.weight = _random(network.lm_head.weight)
    network.model.rotary_emb = type(network.model.rotary_emb)(network.config).cuda()
    torch.cuda.empty_cache()
    info = ModelInfo("Llama 3 8B's shape", "4-bit", torch.cuda.get_device_name(), context)
    return LocalModel(network.eval(), _tokenizer(network), info, loading.kv_tokens(network, card_memory.left(claimed)))


def _random(weight: torch.Tensor) -> torch.nn.Parameter:
    return torch.nn.Parameter(torch.empty_like(weight, device="cuda").normal_(std=0.02), requires_grad=False)


def _tokenizer(network: Any) -> Any:
    """Each token is written as its number."""
    numbers = Tokenizer(WordLevel({str(token): token for token in range(network.config.vocab_size)}))
    numbers.pre_tokenizer = WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=numbers, chat_template="{{ messages[-1].content }}")
