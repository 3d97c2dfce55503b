"""Llama 3's tokens and templates, and ways to drive a tiny network. A GPU is used if there is one."""

import torch

from reflexion_ui import models
from reflexion_ui.core.settings import Settings
from reflexion_ui.models.local.chat_format import ChatFormat

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BOS, END_OF_TEXT, START_HEADER, END_OF_MESSAGE, END_OF_TURN = 128000, 128001, 128006, 128008, 128009
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n{{ m.content | trim }}"
    "<|eot_id|>{% endfor %}{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
)
# As Llama 3.1 and 3.2 do, it always writes a system message, dated by `date_string` or else by its own default.
DATED_TEMPLATE = (
    "{{ bos_token }}<|start_header_id|>system<|end_header_id|>\n\nCutting Knowledge Date: December 2023\n"
    "Today Date: {{ date_string | default(DEFAULT) }}\n\n"
    "{{ messages[0].content | trim if messages[0].role == 'system' }}<|eot_id|>"
) + TEMPLATE.removeprefix("{{ bos_token }}").replace("in messages", "in messages if m.role != 'system'")
TEMPLATE_3_1 = DATED_TEMPLATE.replace("DEFAULT", "'26 Jul 2024'")
TEMPLATE_3_2 = DATED_TEMPLATE.replace("DEFAULT", "strftime_now('%d %b %Y')")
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
    tokens = torch.tensor([llama.format.encode(prompt)])
    written = network.generate(tokens, max_new_tokens=length, do_sample=False)[0, tokens.shape[1] :]
    return whole_characters(llama, written)


def whole_characters(llama, tokens):
    text = llama.tokenizer.decode(tokens)
    return whole_characters(llama, tokens[:-1]) if text.endswith("\ufffd") else text


def recording(llama, monkeypatch):
    """For each pass through the network, the tokens that each chunk had."""
    sizes = []
    llama._prefix_cache.clear()
    before_each_pass(llama, monkeypatch, lambda chunks: sizes.append([len(chunk.tokens) for chunk in chunks]))
    return sizes


def before_each_pass(llama, monkeypatch, see):
    run = llama._batcher.passes.run

    def seen(chunks):
        see(chunks)
        return run(chunks)

    monkeypatch.setattr(llama._batcher.passes, "run", seen)


def use_template(llama, monkeypatch, template):
    monkeypatch.setattr(llama.tokenizer, "chat_template", template)
    monkeypatch.setattr(llama, "format", ChatFormat(llama.tokenizer))
