"""A transformers model in this process."""

import contextlib
import copy
import math
import os
import random
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from reflexion_ui.errors import ModelError
from reflexion_ui.models import reasoning
from reflexion_ui.models.kv_budget import KVBudget
from reflexion_ui.models.local.batching import Batcher
from reflexion_ui.models.local.chat_format import ChatFormat
from reflexion_ui.models.local.passes import Chunk, Prediction
from reflexion_ui.models.local.prefix_cache import SPARE, KVCache, PrefixCache, common_prefix
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt
from reflexion_ui.models.waiting import wait_for

T = TypeVar("T")
Sampled = list[tuple[int, float]]
"""Tokens, each with its log-probability."""

CPU_CHUNK, GPU_CHUNK = 64, 512  # tokens of a prompt read between two chances to stop
CACHED_CONTEXTS = 2.5  # a full chat, and the examples of the other prompts
SHORTEST_MATCH, LONGEST_DRAFT = 3, 10  # tokens, in prompt-lookup decoding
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
    decode: Callable[[int], str]
    written: int = 0
    filter: reasoning.ReasoningFilter = field(default_factory=reasoning.ReasoningFilter)


class LocalModel:
    def __init__(self, network: Any, tokenizer: Any, info: ModelInfo, kv_tokens: float = math.inf) -> None:
        self.info = info
        self.network = network
        self.tokenizer = tokenizer
        self.format = ChatFormat(tokenizer)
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

    def ignoring_eos(self) -> "LocalModel":
        view = copy.copy(self)
        view.stop_tokens = set()
        return view

    def count(self, prompt: Prompt) -> int:
        return len(self.format.encode(prompt))

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        tokens, dice = self.format.encode(prompt), random.Random(seed)

        def write() -> Generator[Piece, None, None]:
            with self._cached(prompt) as kv:
                yield from self._prefill(kv, tokens[:-1], whole=replies > 1)
                caches = [kv, *(self._computed(lambda: kv.copy(len(kv.tokens))) for _ in range(replies - 1))]
                going = [
                    _Reply(number, own, tokens[len(own.tokens) :], max_tokens, self.format.decoder(tokens[-1]))
                    for number, own in enumerate(caches)
                ]
                while going:
                    for reply, new in self._decode(going, temperature, dice):
                        has_ended = yield from self._pieces(reply, new, len(tokens))
                        if has_ended:
                            going.remove(reply)

        yield from self._budget.within((len(tokens) + max_tokens + SPARE) * replies, write())

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]]:
        starts = [self.format.plain(choice)[0] for choice in choices]

        def read(prompt: Prompt) -> Generator[Piece, None, list[float]]:
            tokens = self.format.encode(prompt)
            with self._cached(prompt) as kv:
                yield from self._prefill(kv, tokens[:-1], whole=False)
                [[prediction]] = self._forward([Chunk(kv, tokens[len(kv.tokens) :], choices=starts)])
            return [prediction[token] for token in starts]

        return [wait_for(self._budget.within(self.count(prompt) + SPARE, read(prompt))) for prompt in prompts]

    def _pieces(self, reply: _Reply, new: Sampled, prompt_length: int) -> Generator[Piece, None, bool]:
        """Yields the new tokens as pieces, and returns whether the reply has ended."""
        for token, logprob in new:
            ended = token in self.stop_tokens
            room = min(reply.left + reasoning.ALLOWANCE, self.info.context - prompt_length)
            if reply.filter.inside and reply.written >= room:
                raise reasoning.never_ended()
            if ended or not (reply.left or reply.filter.inside):
                yield reply.filter(Piece(cut_off=not ended, reply=reply.number), last=True)
                return True
            reply.written += 1
            piece = reply.filter(Piece(reply.decode(token), tokens=1, reply=reply.number, logprobs=(logprob,)))
            is_reasoning = reply.filter.inside or piece.reasoning
            if reply.left > 0 and not is_reasoning:
                reply.left -= 1
            yield piece
        return False

    def _decode(
        self, replies: Sequence[_Reply], temperature: float, dice: random.Random
    ) -> list[tuple[_Reply, Sampled]]:
        """Each reply's next token, and more where they were drafted. A drafted token counts only if it is sampled."""
        drafts = [self._draft(reply) for reply in replies]
        chunks = [Chunk(r.kv, r.unread + draft, 1 + len(draft)) for r, draft in zip(replies, drafts, strict=True)]

        def accept(reply: _Reply, draft: list[int], predictions: list[Prediction]) -> tuple[_Reply, Sampled]:
            sampled = []
            for drafted, prediction in zip([*draft, None], predictions, strict=True):
                token = _sample(prediction, temperature, dice)
                sampled.append((token, prediction[token]))
                if token != drafted:
                    break
            reply.kv.crop(len(reply.kv.tokens) - len(predictions) + len(sampled))
            reply.unread = [token]
            return reply, sampled

        return list(map(accept, replies, drafts, self._forward(chunks)))

    def _draft(self, reply: _Reply) -> list[int]:
        if not self._batcher.passes.packs or not reply.written:
            return []
        return prompt_lookup(reply.kv.tokens + reply.unread)[: reply.left]

    @contextlib.contextmanager
    def _cached(self, prompt: Prompt) -> Iterator[KVCache]:
        """Lends the longest cached prefix of the prompt, and keeps what has been read unless the work fails."""
        tokens = self.format.encode(prompt)[:-1]  # the last has to be read anew, for its prediction
        kv = self._computed(lambda: self._prefix_cache.take(self._user, tokens, self._budget.spare))
        kv.expected, kv.examples = len(tokens), self.format.examples_in(prompt)
        try:
            yield kv
        except GeneratorExit:  # stopped, which spoils nothing
            self._prefix_cache.put(self._user, kv)
            raise
        self._prefix_cache.put(self._user, kv)

    def _prefill(self, kv: KVCache, tokens: list[int], whole: bool) -> Iterator[Piece]:
        """Read these tokens, pausing before each chunk. Unless `whole`, the last is left for the caller's own pass."""
        size = CPU_CHUNK if self.network.device.type == "cpu" else GPU_CHUNK
        left_over = 0 if whole else size
        while len(tokens) - len(kv.tokens) > left_over:
            yield Piece()
            self._forward([Chunk(kv, tokens[len(kv.tokens) :][:size])])

    def _forward(self, chunks: Sequence[Chunk]) -> list[list[Prediction]]:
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


def prompt_lookup(tokens: Sequence[int]) -> list[int]:
    """Drafts the next tokens from what followed the longest earlier match of the last ones.

    A revision mostly copies the old answer. Wrong tokens cost time, so a short match drafts few.
    """
    end = tokens[-LONGEST_DRAFT:][::-1]
    matches = [
        (common_prefix(end, tokens[max(at - LONGEST_DRAFT, 0) : at][::-1]), at)
        for at in range(1, len(tokens))
        if tokens[at - 1] == end[0]
    ]
    length, at = max(matches, default=(0, 0))
    return list(tokens[at : at + length - 1]) if length >= SHORTEST_MATCH else []


def _sample(prediction: Prediction, temperature: float, dice: random.Random) -> int:
    tokens, logprobs = list(prediction), list(prediction.values())
    if temperature < 0.01:
        return tokens[0]
    return dice.choices(tokens, [math.exp((logprob - logprobs[0]) / temperature) for logprob in logprobs])[0]
