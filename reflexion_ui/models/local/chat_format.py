"""Turns a prompt's messages into a model's tokens, and tokens into text."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jinja2

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models import reasoning
from reflexion_ui.models.local.prefix_cache import common_prefix
from reflexion_ui.models.protocol import Example, Prompt, chat_template_options

REMEMBERED = 64  # prompts, since each is counted before it is read


class ChatFormat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._lock = threading.Lock()  # a tokenizer is not safe for threads
        self._remembered = lru_cache(REMEMBERED)(self._templated)

    def encode(self, prompt: Prompt) -> list[int]:
        if prompt[-1]["role"] == "assistant":
            return self.encode(prompt[:-1]) + self.plain(prompt[-1]["content"])
        messages = tuple((message["role"], message["content"]) for message in prompt)
        return list(self._remembered(messages, **chat_template_options()))

    def plain(self, text: str) -> list[int]:
        with self._lock:
            return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def examples_in(self, prompt: Prompt) -> int:
        """How many tokens at the prompt's start hold only the app's own examples."""
        ends = [at for at, message in enumerate(prompt, 1) if isinstance(message["content"], Example)]
        if not ends:
            return 0
        return common_prefix(self.encode(prompt), self.encode([*prompt[: ends[-1]], {"role": "user", "content": ""}]))

    def decoder(self, before: int) -> Callable[[int], str]:
        """Gives the text that each token completes. Without the token `before`, some would drop an opening space."""
        said, pending = [before], list[int]()

        def step(token: int) -> str:
            nonlocal said, pending
            pending.append(token)
            start, whole = self._text(said), self._text(said + pending)
            if whole.endswith("\N{REPLACEMENT CHARACTER}"):  # a character may span several tokens
                return ""
            said, pending = pending, []
            return whole[len(start) :]

        return step

    def _text(self, tokens: list[int]) -> str:
        with self._lock:
            return self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def _templated(self, messages: tuple[tuple[str, str], ...], **options: bool | str) -> list[int]:
        chat = [{"role": role, "content": content} for role, content in messages]
        try:
            with self._lock:
                encoded = self._tokenizer.apply_chat_template(
                    chat, add_generation_prompt=True, sanitize_control_tokens=True, **options
                )
        except jinja2.TemplateError as error:
            if messages[0][0] != "system":
                raise ModelError(f"The model's chat template failed: {one_line(error)}. Choose another.") from error
            (_, instructions), (role, first), *rest = messages  # some templates know no system role
            return self._templated(((role, f"{instructions}\n\n{first}"), *rest), **options)
        tokens = list(encoded["input_ids"])
        with self._lock:  # some templates open the reasoning whatever they are told
            end = self._tokenizer.decode(tokens[-4:], clean_up_tokenization_spaces=False)
            if end.rstrip().endswith(reasoning.OPEN):
                tokens += self._tokenizer.encode(f"\n{reasoning.CLOSE}\n\n", add_special_tokens=False)
        return tokens
