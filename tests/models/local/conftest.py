"""A tiny Llama 3, with Meta's real vocabulary and random weights."""

from importlib import resources

import pytest
import torch
from llama_models.llama3.tokenizer import Tokenizer
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)
from transformers.convert_slow_tokenizer import TikTokenConverter

from tests.models.local.tiny_llama import BOS, END_OF_TEXT, TEMPLATE_3_1, load, recording


@pytest.fixture(scope="session")
def meta():
    return Tokenizer.get_instance()


@pytest.fixture(scope="session")
def folder(meta, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "Tiny-Llama-3-Instruct"
    vocabulary = str(resources.files("llama_models.llama3") / "tokenizer.model")
    special = sorted(meta.special_tokens, key=meta.special_tokens.get)
    converted = TikTokenConverter(vocabulary, pattern=meta.pat_str, extra_special_tokens=special).converted()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=converted, bos_token="<|begin_of_text|>", eos_token="<|end_of_text|>", add_bos_token=True
    )
    tokenizer.chat_template = TEMPLATE_3_1
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape["num_key_value_heads"] = 1
    config = LlamaConfig(vocab_size=128256, bos_token_id=BOS, eos_token_id=END_OF_TEXT, initializer_range=0.2, **shape)
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def llama(folder):
    return load(folder, precision="float32")


@pytest.fixture(scope="module")
def plain(folder):
    return LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32, use_kernels=False)


@pytest.fixture
def passes(llama, monkeypatch):
    return recording(llama, monkeypatch)
