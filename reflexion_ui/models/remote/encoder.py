"""An embedder behind an OpenAI-compatible server."""

from collections.abc import Sequence

import numpy as np

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models.remote import servers
from reflexion_ui.models.remote.connection import Connection, Flags, Refused
from reflexion_ui.models.waiting import wait_for

LONGEST = 1000  # characters of a text that count, which is about what the built-in embedder reads
SURELY_FITS = 100  # characters; a text this short is not refused for its length
BATCH = 32
FLAGS = Flags("The embedder's server", "--embedder-base-url", "--embedder", "REFLEXION_EMBEDDER_API_KEY")


class RemoteEncoder:
    def __init__(self, settings: Settings) -> None:
        self._connection = Connection.to(settings.embedder_base_url, settings.embedder_api_key, FLAGS)
        if "embedder" in settings.model_fields_set:
            self._model = settings.embedder
        else:
            self._model, _ = wait_for(servers.choose(self._connection, None))
        self.name = f"{self._model} on a server"
        self.dimensions = self._ask(["Hello"]).shape[1]

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        cut = [text[:LONGEST].strip() or "." for text in texts]  # some servers refuse an empty text
        return np.concatenate([self._fitted(cut[start : start + BATCH]) for start in range(0, len(cut), BATCH)])

    def _fitted(self, texts: list[str]) -> np.ndarray:
        """Servers do not tell their limits. So a refused batch is halved, and then a refused text."""
        try:
            vectors = self._ask(texts)
        except Refused:
            if half := len(texts) // 2:
                return np.concatenate([self._fitted(texts[:half]), self._fitted(texts[half:])])
            if len(texts[0]) <= SURELY_FITS:
                raise
            return self._fitted([texts[0][: len(texts[0]) // 2]])
        if vectors.shape[1] != self.dimensions:
            raise ModelError(f"{self._connection.name} now runs another model. Start reflexion-ui again.")
        return vectors

    def _ask(self, texts: list[str]) -> np.ndarray:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        reply = wait_for(self._connection.ask("embeddings", body))
        try:
            rows = {row.get("index", place): row["embedding"] for place, row in enumerate(reply["data"])}
            vectors = np.array([rows[place] for place in range(len(texts))], np.float32)
            with np.errstate(all="ignore"):
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise self._connection.unusable() from error
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise self._connection.unusable()
        return vectors
