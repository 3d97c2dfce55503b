"""A transformers model in this process."""

import contextlib
import threading
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import jinja2
import torch
from transformers import DynamicCache

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt

CPU_CHUNK, GPU_CHUNK = 64, 512  # tokens of a prompt read between two chances to stop
END_OF_TURN = ("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|im_end|>")  # early Llama 3 configs list only one


@contextlib.contextmanager
def explained_memory_errors() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        signs = ("out of memory", "allocate memory", "not enough memory")
        if not isinstance(error, torch.OutOfMemoryError | MemoryError) and not any(s in str(error) for s in signs):
            raise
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

        configured = network.generation_config.eos_token_id
        special = tokenizer.get_added_vocab()
        self.stop_tokens = {
            tokenizer.eos_token_id,
            *(configured if isinstance(configured, list) else [configured]),
            *(special.get(token) for token in END_OF_TURN),
        } - {None}
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def encode(self, prompt: Prompt) -> list[int]:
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

    def stream(self, prompt: Prompt, *, max_tokens: int, temperature: float) -> Generator[Piece, None, None]:
        cache = DynamicCache(config=self._network.config)
        size = CPU_CHUNK if self._network.device.type == "cpu" else GPU_CHUNK
        for chunk in torch.tensor([self.encode(prompt)]).split(size, dim=1):
            yield Piece()
            logits = self._next_logits(input_ids=chunk, cache=cache)

        tokens: list[int] = []
        sent = ""
        while (token := _sample(logits, temperature)) not in self.stop_tokens:
            if len(tokens) == max_tokens:
                yield Piece(cut_off=True)
                return
            tokens.append(token)
            with self._lock:
                text = self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            text = text.rstrip("\N{REPLACEMENT CHARACTER}")  # a character may span several tokens
            yield Piece(text[len(sent) :])
            sent = text
            logits = self._next_logits(input_ids=torch.tensor([[token]]), cache=cache)

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]]:
        encoded = [self.encode(prompt) for prompt in prompts]
        with self._lock:
            firsts = [self._tokenizer.encode(choice, add_special_tokens=False)[0] for choice in choices]
            batch = self._tokenizer.pad({"input_ids": encoded}, padding_side="left", return_tensors="pt")
        positions = (batch["attention_mask"].cumsum(-1) - 1).clamp(min=0)
        logits = self._next_logits(**batch, position_ids=positions, use_cache=False)
        return logits.log_softmax(-1)[:, firsts].tolist()

    def _next_logits(self, **inputs: Any) -> torch.Tensor:
        with self._lock, torch.inference_mode(), explained_memory_errors():
            device = self._network.device
            placed = {name: value.to(device) if torch.is_tensor(value) else value for name, value in inputs.items()}
            logits: torch.Tensor = self._network(**placed, logits_to_keep=1).logits
            return logits[:, -1].float()


def _sample(logits: torch.Tensor, temperature: float) -> int:
    if temperature < 0.01:
        return int(logits.argmax())
    likeliest = (logits[0] / temperature).topk(50)
    return int(likeliest.indices[torch.multinomial(likeliest.values.softmax(-1), 1)])
