"""A transformers model in this process."""

import contextlib
import copy
import math
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import jinja2
import torch

from reflexion_ui.core.errors import ModelError, one_line
from reflexion_ui.models import reasoning
from reflexion_ui.models.kv_budget import KVBudget
from reflexion_ui.models.local import prompt_lookup
from reflexion_ui.models.local.batching import Batcher, Chunk
from reflexion_ui.models.local.prefix_cache import KVCache, PrefixCache, common_prefix
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt
from reflexion_ui.models.waiting import wait_for

T = TypeVar("T")
Sampled = list[tuple[int, float]]
"""Tokens, each with its log-probability."""

CPU_CHUNK, GPU_CHUNK = 64, 512  # tokens of a prompt read between two chances to stop
CACHED_CONTEXTS = 1.5  # a full chat, and the reflector's prompts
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
    kv: KVCache
    unread: list[int]
    left: int
    """Tokens that it may still write, not counting reasoning."""
    written: list[int] = field(default_factory=list)
    sent: str = ""
    filter: reasoning.ReasoningFilter = field(default_factory=reasoning.ReasoningFilter)


class LocalModel:
    def __init__(self, network: Any, tokenizer: Any, info: ModelInfo, kv_tokens: float = math.inf) -> None:
        self.info = info
        self.network = network
        self.tokenizer = tokenizer
        self._lock = threading.Lock()  # a tokenizer is not safe for threads
        self._batcher = Batcher(network)
        self._prefix_cache = PrefixCache(most_tokens=int(info.context * CACHED_CONTEXTS))
        self._budget = KVBudget(kv_tokens)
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
        tokens = list(encoded["input_ids"])
        with self._lock:  # some templates open the reasoning whatever they are told
            if self.tokenizer.decode(tokens[-4:], clean_up_tokenization_spaces=False).rstrip().endswith(reasoning.OPEN):
                tokens += self.tokenizer.encode(f"\n{reasoning.CLOSE}\n\n", add_special_tokens=False)
        return tokens

    def ignoring_eos(self) -> "LocalModel":
        view = copy.copy(self)
        view.stop_tokens = set()
        return view

    def count(self, prompt: Prompt) -> int:
        return len(self.encode(prompt))

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        tokens = self.encode(prompt)
        generator = None if seed is None else torch.Generator().manual_seed(seed)

        def write() -> Generator[Piece, None, None]:
            with self._cached(tokens[:-1]) as kv:
                yield from self._prefill(kv, tokens[:-1], whole=replies > 1)
                caches = [kv, *(self._computed(lambda: kv.copy(len(kv.tokens))) for _ in range(replies - 1))]
                going = [_Reply(n, own, tokens[len(own.tokens) :], max_tokens) for n, own in enumerate(caches)]
                while going:
                    for reply, new in self._decode(going, temperature, generator):
                        if (yield from self._pieces(reply, new, tokens)):
                            going.remove(reply)

        yield from self._budget.within((len(tokens) + max_tokens) * replies, write())

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]]:
        """The prompts' common prefix is read once, and their ends in one pass."""
        encoded, several = [self.encode(prompt) for prompt in prompts], len(prompts) > 1
        prefix = encoded[0][: min(common_prefix(encoded[0], tokens[:-1]) for tokens in encoded)]

        def read() -> Generator[Piece, None, list[torch.Tensor]]:
            with self._cached(prefix) as kv:
                yield from self._prefill(kv, prefix, whole=several)
                return self._forward([Chunk(kv, tokens[len(kv.tokens) :], transient=several) for tokens in encoded])

        logits = wait_for(self._budget.within(max(map(len, encoded)), read()))
        starts = [self._plain(choice)[0] for choice in choices]
        return self._computed(lambda: torch.cat(logits).log_softmax(-1)[:, starts].tolist())

    def _pieces(self, reply: _Reply, new: Sampled, prompt: list[int]) -> Generator[Piece, None, bool]:
        """Returns whether the reply has ended."""
        for token, logprob in new:
            ended = token in self.stop_tokens
            room = min(reply.left + reasoning.ALLOWANCE, self.info.context - len(prompt))
            if reply.filter.inside and len(reply.written) >= room:
                raise reasoning.never_ended()
            if ended or not (reply.left or reply.filter.inside):
                yield reply.filter(Piece(cut_off=not ended, reply=reply.number), last=True)
                return True
            reply.written.append(token)
            before, reply.sent = reply.sent, self._decoded(prompt[-1], reply.written)
            piece = reply.filter(Piece(reply.sent[len(before) :], tokens=1, reply=reply.number, logprobs=(logprob,)))
            reply.left -= not (reply.filter.inside or piece.reasoning) and reply.left > 0
            yield piece
        return False

    def _decode(
        self, replies: Sequence[_Reply], temperature: float, generator: torch.Generator | None
    ) -> list[tuple[_Reply, Sampled]]:
        """Each reply's next token, and more where they were drafted. A drafted token counts only if it is sampled."""
        drafts = [
            prompt_lookup.draft(reply.kv.tokens + reply.unread)[: reply.left]
            if self._batcher.packs and reply.written
            else []
            for reply in replies
        ]
        chunks = [Chunk(r.kv, r.unread + draft, 1 + len(draft)) for r, draft in zip(replies, drafts, strict=True)]

        def accept(reply: _Reply, draft: list[int], logits: torch.Tensor) -> tuple[_Reply, Sampled]:
            sampled = _sample(logits, temperature, generator)
            accepted = common_prefix(draft, sampled)
            reply.kv.crop(len(reply.kv.tokens) - len(draft) + accepted)
            reply.unread = [sampled[accepted]]
            logprobs = logits.log_softmax(-1)[range(accepted + 1), sampled[: accepted + 1]].tolist()
            return reply, list(zip(sampled, logprobs, strict=False))

        logits = self._forward(chunks)
        return self._batcher.compute(lambda: list(map(accept, replies, drafts, logits)))

    @contextlib.contextmanager
    def _cached(self, tokens: Sequence[int]) -> Iterator[KVCache]:
        kv = self._computed(lambda: self._prefix_cache.take(self._user, tokens))
        kv.expected = len(tokens)
        try:
            yield kv
        except GeneratorExit:  # stopped, which spoils nothing
            self._prefix_cache.put(self._user, kv)
            raise
        self._prefix_cache.put(self._user, kv)

    def _prefill(self, kv: KVCache, tokens: list[int], whole: bool) -> Iterator[Piece]:
        """Read these tokens, pausing before each chunk. Unless `whole`, the last is left for the caller's own pass."""
        size = CPU_CHUNK if self.network.device.type == "cpu" else GPU_CHUNK
        while len(tokens) - len(kv.tokens) > (0 if whole else size):
            yield Piece()
            self._forward([Chunk(kv, tokens[len(kv.tokens) :][:size])])

    def _forward(self, chunks: Sequence[Chunk]) -> list[torch.Tensor]:
        return self._with_room(lambda: self._batcher.forward(chunks))

    def _computed(self, work: Callable[[], T]) -> T:
        return self._with_room(lambda: self._batcher.compute(work))

    def _with_room(self, work: Callable[[], T]) -> T:
        """When memory runs out, let go of what is only kept for speed, and try once more."""
        try:
            return work()
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
        self._prefix_cache.clear()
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


def _sample(logits: torch.Tensor, temperature: float, generator: torch.Generator | None) -> list[int]:
    if temperature < 0.01:
        return logits.argmax(-1).tolist()
    values, tokens = (found.cpu() for found in (logits / temperature).topk(50))
    return tokens.gather(1, torch.multinomial(values.softmax(-1), 1, generator=generator))[:, 0].tolist()
