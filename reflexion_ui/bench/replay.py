"""A model that remembers its replies in a file, so that a benchmark resumes and never asks the same thing twice."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

from reflexion_ui.models import Model, Piece, Prompt


class Replay:
    """Sound only at temperature 0."""

    def __init__(self, model: Model, file: Path) -> None:
        self.info = model.info
        self.count = model.count
        self._model = model
        self._file = file
        self._lock = threading.Lock()
        self._replies: dict[str, Any] = {}
        for line in file.read_text().splitlines() if file.exists() else []:
            with contextlib.suppress(ValueError):  # a crash may have cut the last one
                self._replies.update(json.loads(line))

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        def ask() -> tuple[str, bool]:
            pieces = list(self._model.stream(prompt, max_tokens=max_tokens, temperature=temperature))
            return "".join(piece.text for piece in pieces), any(piece.cut_off for piece in pieces)

        yield Piece(*self._once((prompt, max_tokens), ask))

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        weights: list[list[float]] | None = self._once((prompts, choices), lambda: self._model.weigh(prompts, choices))
        return weights

    def _once(self, request: object, ask: Callable[[], Any]) -> Any:
        key = hashlib.sha256(json.dumps([self.info.label, request]).encode()).hexdigest()
        if key not in self._replies:
            self._replies[key] = ask()
            with self._lock, self._file.open("a") as file:
                file.write("\n" + json.dumps({key: self._replies[key]}))
        return self._replies[key]
