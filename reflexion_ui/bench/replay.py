"""A model that remembers its replies in a file, so that a benchmark resumes and never asks the same thing twice."""

import contextlib
import hashlib
import itertools
import json
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reflexion_ui.models import Model, Piece, Prompt
from reflexion_ui.system.reflexion_system import ReflexionSystem


class Replay:
    """A sampled reply is the same for the same seed. Replies count against the token budget only with `spends`."""

    def __init__(self, model: Model, file: Path, spends: bool = False) -> None:
        self._spends = spends
        self.info = model.info
        self.count = model.count
        self._model = model
        self._file = file
        self._lock = threading.Lock()
        file.parent.mkdir(parents=True, exist_ok=True)
        self._replies: dict[str, Any] = {}
        file.touch()
        for line in file.read_text().splitlines():
            with contextlib.suppress(ValueError):  # a crash may have cut the last one
                self._replies.update(json.loads(line))

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        """A reply is kept as far as it was read. If more is read later, the model writes it again to go on."""
        key = self._key("reply", prompt, max_tokens, (temperature, seed) if temperature else 0)
        kept, whole = self._replies.get(key, ([], False))
        kept = list(kept)
        yield from map(self._piece, kept)
        if whole:
            return
        stream = self._model.stream(prompt, max_tokens=max_tokens, temperature=temperature, seed=seed)
        pieces = (piece for piece in stream if piece != Piece())
        try:
            for piece in itertools.islice(pieces, len(kept), None):
                kept.append((piece.text, piece.cut_off, piece.tokens, piece.logprobs))
                yield self._piece(kept[-1])
            whole = True
        finally:
            stream.close()
            self._keep(key, (kept, whole))

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        key = self._key(prompts, choices)
        if key not in self._replies:
            self._keep(key, self._model.weigh(prompts, choices))
        return self._replies[key]

    def _piece(self, fields: Sequence[Any]) -> Piece:
        text, cut_off, tokens, logprobs = fields
        return Piece(text, cut_off, tokens if self._spends else 0, logprobs=tuple(logprobs))

    def _key(self, *request: object) -> str:
        return hashlib.sha256(json.dumps([self.info.label, request]).encode()).hexdigest()

    def _keep(self, key: str, reply: object) -> None:
        self._replies[key] = reply
        with self._lock, self._file.open("a") as file:
            file.write("\n" + json.dumps({key: reply}))


def keep_replies(system: ReflexionSystem, spends: bool = False) -> Replay:
    """Load the system's model, and have it remember its replies from now on."""
    with ThreadPoolExecutor(1) as loader:  # its OpenMP pool ends with it
        model = loader.submit(system.engine.model).result()
    system.engine.model.value = replay = Replay(model, system.settings.cache_dir / "bench-replies.jsonl", spends)
    return replay
