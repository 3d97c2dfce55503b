"""Small classifiers on the embedder: kernel ridge regression on the examples in `examples.toml`."""

import tomllib
from collections.abc import Sequence
from importlib import resources
from weakref import WeakKeyDictionary

import numpy as np

from reflexion_ui import thresholds
from reflexion_ui.memory.index import Index
from reflexion_ui.models import Encoder
from reflexion_ui.text import lexical

EXAMPLES = tomllib.loads((resources.files(__package__) / "examples.toml").read_text(encoding="utf-8"))

Example = tuple[np.ndarray, str]
"""A text's vector, with its class."""
Fit = tuple[np.ndarray, np.ndarray]
"""The examples' vectors, and their weights."""

_fitted: WeakKeyDictionary[Encoder, dict[str, Fit]] = WeakKeyDictionary()
"""Each embedder's fits, by table. An experiment opens a memory for each task, and all share these."""


class Classifiers:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._fitted = _fitted.setdefault(index.encoder, {})

    def prepare(self) -> None:
        """Embeds the examples in the background, so that the first comment need not wait for that."""
        self._index.fill([text for table in EXAMPLES for text in _examples(table)])

    def classify(self, table: str, text: str, own: Sequence[Example] = ()) -> dict[str, float]:
        """A score for each class; they add up to about 1. `own` are one person's further examples, for this call."""
        if table not in self._fitted:
            self._fitted[table] = self._fit(table, self._index.vectors(_examples(table)), own=())
        known, weights = self._fitted[table]
        if own:
            known, weights = self._fit(table, known, own)
        scores = self._kernel(self._index.query_vectors([plain(text)]), known) @ weights
        return dict(zip(EXAMPLES[table], scores[0].tolist(), strict=True))

    def _fit(self, table: str, shipped: np.ndarray, own: Sequence[Example]) -> Fit:
        classes = list(EXAMPLES[table])
        names = [name for name in classes for _ in EXAMPLES[table][name]] + [name for _, name in own]
        known = np.vstack([shipped, *(vector for vector, _ in own)])
        labels = np.eye(len(classes))[list(map(classes.index, names))]
        return known, np.linalg.solve(
            self._kernel(known, known) + thresholds.CLASSIFIER_RIDGE * np.eye(len(known)), labels
        )

    def _kernel(self, vectors: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.exp(self._index.compare(vectors, known) - 1)


def plain(text: str) -> str:
    """The text as it is classified. Which figure it has says nothing of its kind, and embedders make much of it."""
    return lexical.without_figures(text).strip(" ,;\n")


def _examples(table: str) -> list[str]:
    return [plain(one) for examples in EXAMPLES[table].values() for one in examples]
