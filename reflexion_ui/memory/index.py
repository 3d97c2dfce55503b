"""Finds the few lessons worth a closer look, by meaning and by rare words."""

import contextlib
import hashlib
import io
import math
import zipfile
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from reflexion_ui import words
from reflexion_ui.models import Encoder
from reflexion_ui.store import Store

SAVE_EVERY = 64
# Embedders differ in how alike they find unrelated texts. These set the zero.
UNRELATED = ["When does the shop open?", "Explain photosynthesis.", "Who won the match?", "My laptop will not boot."]


class Index:
    """Texts only ever gain a row. The vectors are a cache, kept apart for each embedder."""

    def __init__(self, encoder: Encoder, store: Store) -> None:
        self.encoder = encoder
        self._store = store
        self._file = f"vectors-{_digest(encoder.name)}.npz"
        probes = encoder.embed(UNRELATED)
        self._zero = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
        self._saved = self._load(probes)
        self._unsaved = 0
        self._rows: dict[str, int] = {}
        self._matrix = np.empty((0, probes.shape[1]), np.float32)
        self._with_term: dict[str, list[int]] = defaultdict(list)
        self._add(UNRELATED, probes)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        rows = self._rows_of(texts)
        return self._matrix[rows]

    def similarity(self, cosine: np.ndarray) -> np.ndarray:
        """1 for the same meaning, and about 0 for unrelated texts."""
        return (cosine - self._zero) / (1 - self._zero)

    def search(self, query: str, vector: np.ndarray, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """For each text, its similarity to the query, and the share of the query's rarer words that it has."""
        rows = self._rows_of(texts)
        count = len(self._rows)
        shared, total = np.zeros(count), 0.0
        for term in words.terms(query):
            if holders := self._with_term.get(term):
                rarity = math.log(1 + count / len(holders))
                shared[holders] += rarity
                total += rarity
        # Not `@`: that wakes numpy's own threads, which then spin and halve the speed of torch's.
        cosines = np.einsum("ij,j->i", self._matrix[:count], vector)
        return self.similarity(cosines)[rows], shared[rows] / (total or 1)

    def save(self) -> None:
        if self._unsaved:
            kept = self._saved | {_digest(text): self._matrix[row] for text, row in self._rows.items()}
            content = io.BytesIO()
            np.savez(content, keys=list(kept), vectors=np.stack(list(kept.values())))
            self._store.cache(self._file, content.getvalue())
            self._unsaved = 0

    def _rows_of(self, texts: Sequence[str]) -> list[int]:
        if new := list(dict.fromkeys(text for text in texts if text not in self._rows)):
            if unknown := sorted((text for text in new if _digest(text) not in self._saved), key=len):
                self._saved.update(zip(map(_digest, unknown), self.encoder.embed(unknown), strict=True))
                self._unsaved += len(unknown)
            self._add(new, np.stack([self._saved.pop(_digest(text)) for text in new]))
            if self._unsaved >= SAVE_EVERY:
                self.save()
        return [self._rows[text] for text in texts]

    def _add(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        start, end = len(self._rows), len(self._rows) + len(texts)
        if end > len(self._matrix):
            self._matrix = np.resize(self._matrix, (2 * end, self._matrix.shape[1]))
        self._matrix[start:end] = vectors
        for row, text in enumerate(texts, start):
            self._rows[text] = row
            for term in words.terms(text):
                self._with_term[term].append(row)

    def _load(self, probes: np.ndarray) -> dict[str, np.ndarray]:
        with contextlib.suppress(ValueError, LookupError, EOFError, zipfile.BadZipFile):
            saved = np.load(io.BytesIO(self._store.cached(self._file) or b""))
            vectors = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))
            # Other weights may have come to stand under the same name.
            if np.allclose(vectors[_digest(UNRELATED[0])], probes[0], atol=1e-3):
                return vectors
        return {}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
