"""Llama 3's tokens and templates, and ways to drive a tiny network. A GPU is used if there is one."""

import torch

from reflexion_ui import models
from reflexion_ui.core.settings import Settings

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BOS, END_OF_TEXT, START_HEADER, END_OF_MESSAGE, END_OF_TURN = 128000, 128001, 128006, 128008, 128009
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n{{ m.content | trim }}"
    "<|eot_id|>{% endfor %}{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
)
THINKING_TEMPLATE = (
    "{% set empty = '' if enable_thinking | default(true) else '<think>\n\n</think>\n' %}"
    "Today: {{ strftime_now('%Y') }}. Mode: {{ '/no_think' if empty else '/think' }}\n"
    "{% for m in messages %}<|start_header_id|>{{ m.role }}\n{{ empty if m.role == 'assistant' }}"
    "{% generation %}{{ m.content }}{% endgeneration %}<|eot_id|>{% endfor %}<|start_header_id|>assistant\n{{ empty }}"
)


def user(text):
    return [{"role": "user", "content": text}]


def load(folder, **settings):
    return models.load_model(Settings.load(model=str(folder), **{"device": DEVICE} | settings), lambda *_: None)


def speak(llama, monkeypatch, tokens, max_tokens=20):
    script = iter(tokens)
    monkeypatch.setattr(llama, "_decode", lambda replies, *_: [(replies[0], [(next(script), -1.0)])])
    return list(llama.stream(user("Hi"), max_tokens=max_tokens, temperature=0))


def said(llama, prompt, **options):
    replies = {}
    for piece in llama.stream(prompt, **{"max_tokens": 6, "temperature": 0} | options):
        replies[piece.reply] = replies.get(piece.reply, "") + piece.text
    return list(replies.values())


def generated(llama, network, prompt, length=6):
    tokens = torch.tensor([llama.encode(prompt)])
    written = network.generate(tokens, max_new_tokens=length, do_sample=False)[0, tokens.shape[1] :]
    return llama.tokenizer.decode(written).rstrip("\ufffd")


def recording(llama, monkeypatch):
    """For each pass through the network, the tokens that each chunk had."""
    sizes, forward = [], llama.network.forward
    llama._prefix_cache.clear()

    def recorded(**given):
        sizes.append([len(chunk.tokens) for chunk in given["chunks"]])
        return forward(**given)

    monkeypatch.setattr(llama.network, "forward", recorded)
    return sizes
