"""Writes GGUF files for llama.cpp and Ollama: of a SmolLM2 checkpoint, and of a tiny network that recites a script."""

import itertools
import json
import string

import gguf
import numpy as np

from reflexion_ui.models import hub

SHAPE = {
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "block_count": "num_hidden_layers",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
}
TEMPLATE = """\
{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}\
{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}\
{{ m.content + '<|im_end|>\\n' }}{% endfor %}\
{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}\
{% if OBEYS and enable_thinking is false %}<think></think>{% endif %}{% endif %}"""
SCRIPT = ["Ċ", "<think>", "Hmm", "</think>", "Yes", "ĠParis", "<|im_end|>"]


def smollm2(name, file):
    from safetensors.torch import load_file

    folder = hub.fetch(name, lambda *_: None)
    config, tokenizer = (json.loads((folder / f"{part}.json").read_bytes()) for part in ("config", "tokenizer"))
    tokens = [token for token, _ in sorted(tokenizer["model"]["vocab"].items(), key=lambda item: item[1])]
    writer = _writer(file, config, tokens, {added["content"] for added in tokenizer["added_tokens"]})
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)

    head = config["hidden_size"] // config["num_attention_heads"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {}
    for key, tensor in load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        if key.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp rotates neighbouring rows, not halves
            values = values[np.arange(len(values)).reshape(-1, 2, head // 2).swapaxes(1, 2).ravel()]
        tensors[names.get_name(key, [".weight"])] = values
    return _finish(writer, tensors, file)


def thinker(file, obeys=True):
    """Each token calls for the next of SCRIPT. Unless it `obeys`, its reasoning cannot be turned off."""
    tokens = list(dict.fromkeys([*SCRIPT, "<|im_start|>", "No", "Ġ", "ab", *string.printable[:94]]))
    size = 128
    config = dict(zip(SHAPE.values(), (8192, size, 1, size, 2, 2), strict=True), rope_theta=1e4, rms_norm_eps=1e-5)
    writer = _writer(file, config, tokens, {"<|im_start|>", "<|im_end|>"})
    writer.add_token_merges(["a b"])
    writer.add_bos_token_id(tokens.index("<|im_start|>"))
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    writer.add_chat_template(TEMPLATE.replace("OBEYS", str(obeys).lower()))

    follows = np.zeros((len(tokens), size))
    follows[tokens.index("Yes")], follows[tokens.index("No")] = 0.5, 0.4
    for before, after in itertools.pairwise(map(tokens.index, SCRIPT)):
        follows[after, before] = 1
    for before, after in itertools.pairwise(map(tokens.index, ["ĠParis", *"123"])):  # if it may not stop
        follows[after, before] = 0.8
    tensors = {"token_embd": np.eye(len(tokens), size), "output": follows, "output_norm": np.ones(size)}
    tensors |= {f"blk.0.{name}_norm": np.ones(size) for name in ("attn", "ffn")}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = np.zeros((size, size))
    return _finish(writer, {f"{name}.weight": values for name, values in tensors.items()}, file)


def _writer(file, config, tokens, controls):
    writer = gguf.GGUFWriter(file, "llama")
    for key, source in SHAPE.items():
        writer.add_uint32(f"llama.{key}", config[source])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    kinds = dict.fromkeys(("<think>", "</think>"), gguf.TokenType.USER_DEFINED)
    kinds |= dict.fromkeys(controls, gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    return writer


def _finish(writer, tensors, file):
    for name, values in tensors.items():
        writer.add_tensor(name, values.astype(np.float16 if values.ndim > 1 else np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file
