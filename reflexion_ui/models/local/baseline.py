"""The plain way to run a local model, as the baseline of `bench speed`: `generate` for each call, and nothing kept."""

import contextlib
import itertools
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import torch

from reflexion_ui.models.local.model import LocalModel, explained_memory_errors
from reflexion_ui.models.protocol import Piece, Prompt

VERDICT_TOKENS = 40


class PlainModel:
    """It writes up to the limit. Use it only while the model that it borrows its network from is idle."""

    def __init__(self, model: LocalModel) -> None:
        self.info, self.count = model.info, model.count
        self._model = model
        self._one_at_a_time = threading.Lock()

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        streamer = _Streamer()

        def write() -> None:
            with contextlib.closing(streamer), explained_memory_errors():
                self._generate(prompt, max_tokens, streamer=streamer)

        with ThreadPoolExecutor(1) as writer:
            written = writer.submit(write)
            for token in itertools.islice(iter(streamer.tokens.get, None), 1, None):  # the first is the prompt
                yield Piece(
                    self._model.tokenizer.decode(token, skip_special_tokens=True, clean_up_tokenization_spaces=False),
                    tokens=1,
                )
        written.result()
        yield Piece(cut_off=True)

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]]:
        """One verdict is written out, and the score is read after it."""
        logits = self._generate(prompts[0], VERDICT_TOKENS + 1, output_logits=True).logits[-1][0]
        tokens = [self._model.tokenizer.encode(choice, add_special_tokens=False)[0] for choice in choices]
        return [logits.log_softmax(-1)[tokens].tolist()] * len(prompts)

    def _generate(self, prompt: Prompt, length: int, **options: Any) -> Any:
        network = self._model.network
        tokens = torch.tensor([self._model.format.encode(prompt)], device=network.device)
        with self._one_at_a_time, _stock_attention(network), torch.inference_mode():
            return network.generate(
                tokens,
                attention_mask=torch.ones_like(tokens),
                min_new_tokens=length,
                max_new_tokens=length,
                do_sample=False,
                use_cache=True,
                return_dict_in_generate=True,
                **options,
            )


@contextlib.contextmanager
def _stock_attention(network: Any) -> Iterator[None]:
    own = network.config._attn_implementation
    network.set_attn_implementation("sdpa")
    try:
        yield
    finally:
        network.set_attn_implementation(own)


class _Streamer:
    """transformers' own holds text back until a word is whole, which would count against the baseline."""

    def __init__(self) -> None:
        self.tokens: SimpleQueue[Any] = SimpleQueue()
        self.put = self.tokens.put

    def close(self) -> None:
        self.tokens.put(None)

    end = close
