"""A transformers model in this process."""

import contextlib
import copy
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import jinja2
import torch

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models import lookup
from reflexion_ui.models.passes import Part, Passes
from reflexion_ui.models.prefixes import Prefixes, Text, shared_length
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt

T = TypeVar("T")

CPU_CHUNK, GPU_CHUNK = 64, 512  # tokens of a prompt read between two chances to stop
END_OF_TURN = ("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|im_end|>")  # early Llama 3 configs list only one

if hasattr(os, "register_at_fork"):  # a forked worker would wait for ever on its parent's pool of threads
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def _is_out_of_memory(error: Exception) -> bool:
    signs = ("out of memory", "allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error) for sign in signs)


@contextlib.contextmanager
def explained_memory_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not _is_out_of_memory(error):
            raise
        raise ModelError(
            "Out of memory. Close other programs, lower --context, or choose a smaller model with --model."
        ) from error


@dataclass(eq=False)
class _Reply:
    number: int
    text: Text
    unread: list[int]
    written: list[int] = field(default_factory=list)
    sent: str = ""


class LocalModel:
    def __init__(self, network: Any, tokenizer: Any, info: ModelInfo) -> None:
        self.info = info
        self.network = network
        self.tokenizer = tokenizer
        self._lock = threading.Lock()  # a tokenizer is not safe for threads
        self._passes = Passes(network)
        self._prefixes = Prefixes(most_tokens=info.context * 3 // 2)  # a full chat, and the reflector's prompts
        self._user = ""

        configured = network.generation_config.eos_token_id
        special = tokenizer.get_added_vocab()
        self.stop_tokens = {
            tokenizer.eos_token_id,
            *(configured if isinstance(configured, list) else [configured]),
            *(special.get(token) for token in END_OF_TURN),
        } - {None}
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def private_to(self, user: str) -> "LocalModel":
        view = copy.copy(self)
        view._user = user
        return view

    def encode(self, prompt: Prompt) -> list[int]:
        if prompt[-1]["role"] == "assistant":
            return self.encode(prompt[:-1]) + self._plain(prompt[-1]["content"])
        try:
            with self._lock:
                encoded = self.tokenizer.apply_chat_template(
                    list(prompt), add_generation_prompt=True, sanitize_control_tokens=True, enable_thinking=False
                )
        except jinja2.TemplateError as error:
            if prompt[0]["role"] != "system":
                raise ModelError(f"The model's chat template failed: {one_line(error)}. Choose another.") from error
            system, first, *rest = prompt  # some templates know no system role
            return self.encode([{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest])
        return list(encoded["input_ids"])

    def count(self, prompt: Prompt) -> int:
        return len(self.encode(prompt))

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        tokens = self.encode(prompt)
        chance = None if seed is None else torch.Generator().manual_seed(seed)
        with self._text_for(tokens[:-1]) as text:
            for _ in self._catch_up(text, tokens[:-1], whole=replies > 1):
                yield Piece()
            texts = [text, *(self._with_room(lambda: text.copy(len(text.tokens))) for _ in range(replies - 1))]
            going = [_Reply(number, own, tokens[len(own.tokens) :]) for number, own in enumerate(texts)]
            while going:
                for reply, new in self._step(going, max_tokens, temperature, chance):
                    for token in new:
                        ended = token in self.stop_tokens
                        if ended or len(reply.written) == max_tokens:
                            going.remove(reply)
                            yield Piece(cut_off=not ended, reply=reply.number)
                            break
                        reply.written.append(token)
                        before, reply.sent = reply.sent, self._decoded(tokens[-1], reply.written)
                        yield Piece(reply.sent[len(before) :], tokens=1, reply=reply.number)

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]]:
        """What the prompts share is read once, and their ends in one pass."""
        encoded = [self.encode(prompt) for prompt in prompts]
        shared = encoded[0][: min(shared_length(encoded[0], tokens[:-1]) for tokens in encoded)]
        with self._text_for(shared) as text:
            list(self._catch_up(text, shared, whole=len(prompts) > 1))
            logits = self._read([Part(text, tokens[len(text.tokens) :], aside=len(prompts) > 1) for tokens in encoded])
        return torch.cat(logits).log_softmax(-1)[:, [self._plain(choice)[0] for choice in choices]].tolist()

    def _step(
        self, replies: Sequence[_Reply], max_tokens: int, temperature: float, chance: torch.Generator | None
    ) -> list[tuple[_Reply, list[int]]]:
        """Each reply's next token, and more where it was foreseen. A guess counts only if it is also sampled."""
        guesses = [
            lookup.guess(reply.text.tokens + reply.unread)[: max_tokens - len(reply.written)]
            if self._passes.packs and reply.written
            else []
            for reply in replies
        ]
        parts = [Part(r.text, r.unread + guess, 1 + len(guess)) for r, guess in zip(replies, guesses, strict=True)]
        new = []
        for reply, guess, logits in zip(replies, guesses, self._read(parts), strict=True):
            sampled = _sample(logits, temperature, chance)
            right = shared_length(guess, sampled)
            reply.text.cut(len(reply.text.tokens) - len(guess) + right)
            reply.unread = [sampled[right]]
            new.append((reply, sampled[: right + 1]))
        return new

    @contextlib.contextmanager
    def _text_for(self, tokens: Sequence[int]) -> Iterator[Text]:
        text = self._with_room(lambda: self._prefixes.take(self._user, tokens))
        text.expected = len(tokens)
        try:
            yield text
        except GeneratorExit:  # stopped, which spoils nothing
            self._prefixes.keep(self._user, text)
            raise
        self._prefixes.keep(self._user, text)

    def _catch_up(self, text: Text, tokens: list[int], whole: bool) -> Iterator[None]:
        """Read these tokens, pausing before each chunk. Unless `whole`, the last is left for the caller's own pass."""
        size = CPU_CHUNK if self.network.device.type == "cpu" else GPU_CHUNK
        while len(tokens) - len(text.tokens) > (0 if whole else size):
            yield
            self._read([Part(text, tokens[len(text.tokens) :][:size])])

    def _read(self, parts: Sequence[Part]) -> list[torch.Tensor]:
        return self._with_room(lambda: self._passes.read(parts))

    def _with_room(self, work: Callable[[], T]) -> T:
        """When memory runs out, let go of what is only kept for speed, and try once more."""
        try:
            return work()
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
        self._prefixes.clear()
        torch.cuda.empty_cache()
        with explained_memory_errors():
            return work()

    def _plain(self, text: str) -> list[int]:
        with self._lock:
            return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def _decoded(self, before: int, tokens: Sequence[int]) -> str:
        """Some tokenizers drop the space that a text starts with, so the token before it is decoded too."""
        with self._lock:
            start, whole = self.tokenizer.batch_decode(
                [[before], [before, *tokens]], skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        return whole.removeprefix(start).rstrip("\N{REPLACEMENT CHARACTER}")  # a character may span several tokens


def _sample(logits: torch.Tensor, temperature: float, chance: torch.Generator | None) -> list[int]:
    if temperature < 0.01:
        return logits.argmax(-1).tolist()
    values, tokens = (found.cpu() for found in (logits / temperature).topk(50))
    return tokens.gather(1, torch.multinomial(values.softmax(-1), 1, generator=chance))[:, 0].tolist()
