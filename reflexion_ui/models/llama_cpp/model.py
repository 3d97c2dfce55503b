"""A model in llama.cpp's server: the remote model, with slots and memory shared out from here."""

import copy
from collections.abc import Generator, Sequence
from typing import Any

from reflexion_ui.models.kv_budget import KVBudget
from reflexion_ui.models.llama_cpp.process import Process
from reflexion_ui.models.llama_cpp.slots import Slots
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt
from reflexion_ui.models.remote.connection import Connection
from reflexion_ui.models.remote.model import RemoteModel
from reflexion_ui.models.remote.servers import Server
from reflexion_ui.models.waiting import wait_for

LIKELIEST = 100


class LlamaCppModel:
    def __init__(self, process: Process, connection: Connection, info: ModelInfo, slots: int, kv_tokens: int) -> None:
        self.info = info
        self.process = process
        self._remote = RemoteModel(connection, Server("llama.cpp", info.name, info.context), info)
        self._slots = Slots(slots)
        self._budget = KVBudget(kv_tokens)
        self._user = ""
        self._options: dict[str, Any] = {"top_k": 50, "top_p": 1, "min_p": 0, "return_progress": True}
        """It samples as the transformers back end does."""

    def private_to(self, user: str) -> "LlamaCppModel":
        view = copy.copy(self)
        view._user = user
        return view

    def ignoring_eos(self) -> "LlamaCppModel":
        view = copy.copy(self)
        view._options = self._options | {"ignore_eos": True}
        return view

    def count(self, prompt: Prompt) -> int:
        return self._remote.count(prompt)

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        def write() -> Generator[Piece, None, None]:
            with self._slots.take(self._user, prompt, replies) as slot:
                options = self._options | slot
                yield from self._remote.stream(
                    prompt, max_tokens=max_tokens, temperature=temperature, replies=replies, seed=seed, **options
                )

        yield from self._budget.within(self.count(prompt) + max_tokens * replies, write())

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        def read() -> Generator[Piece, None, list[list[float]] | None]:
            rows = []
            for prompt in prompts:
                with self._slots.take(self._user, prompt) as slot:
                    row = yield from self._remote.weighing([prompt], choices, top_logprobs=LIKELIEST, **slot)
                if row is None:
                    return None
                rows += row
            return rows

        return wait_for(self._budget.within(max(map(self.count, prompts)) + 1, read()))
