"""A transformers model in this process."""

import contextlib
import copy
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import jinja2
import torch

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.prefixes import Prefixes, shared_length
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt

CPU_CHUNK, GPU_CHUNK = 64, 512  # tokens of a prompt read between two chances to stop
END_OF_TURN = ("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|im_end|>")  # early Llama 3 configs list only one

if hasattr(os, "register_at_fork"):  # a forked worker would wait for ever on its parent's pool of threads
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@contextlib.contextmanager
def explained_memory_errors(free: Callable[[], None] = lambda: None) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        signs = ("out of memory", "allocate memory", "not enough memory")
        if not isinstance(error, torch.OutOfMemoryError | MemoryError) and not any(s in str(error) for s in signs):
            raise
        free()
        torch.cuda.empty_cache()
        raise ModelError(
            "Out of memory. Close other programs, lower --context, or choose a smaller model with --model."
        ) from error


class LocalModel:
    def __init__(self, network: Any, tokenizer: Any, info: ModelInfo) -> None:
        self.info = info
        self._network = network
        self._tokenizer = tokenizer
        # Held for one step at a time, so that replies interleave and an abandoned stream blocks no one.
        self._lock = threading.Lock()
        self._prefixes = Prefixes(network.config, most_tokens=info.context)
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
                encoded = self._tokenizer.apply_chat_template(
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
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1
    ) -> Generator[Piece, None, None]:
        *known, last = tokens = self.encode(prompt)
        cache = self._prefixes.recall(self._user, known)
        try:
            for _ in self._read(known, cache):
                yield Piece()
            if replies > 1:
                self._prefixes.keep(self._user, known, cache)
                cache.batch_repeat_interleave(replies)
            written: dict[int, list[int]] = {reply: [] for reply in range(replies)}
            sent = [""] * replies
            latest = [last] * replies
            while written:
                latest = _sample(self._next_logits(input_ids=torch.tensor(latest)[:, None], cache=cache), temperature)
                tokens.append(latest[0])
                for reply, so_far in list(written.items()):
                    if latest[reply] in self.stop_tokens or len(so_far) == max_tokens:
                        del written[reply]
                        yield Piece(cut_off=latest[reply] not in self.stop_tokens, reply=reply)
                        continue
                    so_far.append(latest[reply])
                    text = self._text(last, so_far)
                    yield Piece(text[len(sent[reply]) :], tokens=1, reply=reply)
                    sent[reply] = text
        finally:
            if replies == 1:
                self._prefixes.keep(self._user, tokens, cache)

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]]:
        """What the prompts share is read once, and their ends as one batch."""
        encoded = [self.encode(prompt) for prompt in prompts]
        shared = encoded[0][: min(shared_length(encoded[0], tokens[:-1]) for tokens in encoded)]
        cache = self._prefixes.recall(self._user, shared)
        list(self._read(shared, cache))
        self._prefixes.keep(self._user, shared, cache)
        cache.batch_repeat_interleave(len(prompts))

        with self._lock:
            ends = [tokens[len(shared) :] for tokens in encoded]
            batch = self._tokenizer.pad({"input_ids": ends}, padding_side="left", return_tensors="pt")
        mask = torch.nn.functional.pad(batch["attention_mask"], (len(shared), 0), value=1)
        positions = (mask.cumsum(-1) - 1).clamp(min=0)[:, len(shared) :]
        logits = self._next_logits(
            input_ids=batch["input_ids"], attention_mask=mask, position_ids=positions, cache=cache
        )
        return logits.log_softmax(-1)[:, [self._plain(choice)[0] for choice in choices]].tolist()

    def _read(self, tokens: Sequence[int], cache: Any) -> Iterator[None]:
        """Bring the cache up to these tokens, pausing before each chunk."""
        size = CPU_CHUNK if self._network.device.type == "cpu" else GPU_CHUNK
        for start in range(cache.get_seq_length(), len(tokens), size):
            yield
            self._next_logits(input_ids=torch.tensor([tokens[start : start + size]]), cache=cache)

    def _plain(self, text: str) -> list[int]:
        with self._lock:
            return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def _text(self, before: int, tokens: Sequence[int]) -> str:
        """Some tokenizers drop the space that a text starts with, so the token before it is decoded too."""
        with self._lock:
            start, whole = self._tokenizer.batch_decode(
                [[before], [before, *tokens]], skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        return whole.removeprefix(start).rstrip("\N{REPLACEMENT CHARACTER}")  # a character may span several tokens

    def _next_logits(self, **inputs: Any) -> torch.Tensor:
        with self._lock, torch.inference_mode(), explained_memory_errors(self._prefixes.clear):
            device = self._network.device
            placed = {name: value.to(device) if torch.is_tensor(value) else value for name, value in inputs.items()}
            logits: torch.Tensor = self._network(**placed, logits_to_keep=1).logits
            return logits[:, -1].float()


def _sample(logits: torch.Tensor, temperature: float) -> list[int]:
    if temperature < 0.01:
        return logits.argmax(-1).tolist()
    likeliest = (logits / temperature).topk(50)
    return likeliest.indices.gather(1, torch.multinomial(likeliest.values.softmax(-1), 1))[:, 0].tolist()
