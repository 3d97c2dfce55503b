"""Embeds texts, caches their vectors, and compares them by meaning and by rare words."""

import contextlib
import hashlib
import io
import threading
import zipfile
from collections.abc import Callable, Sequence
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from reflexion_ui.errors import ReflexionError
from reflexion_ui.models import Encoder, background
from reflexion_ui.store.store import Store
from reflexion_ui.text.search import WordIndex

SAVE_EVERY = 64
AT_ONCE = 32  # texts that a question waits for; the rest are embedded in the background
IN_BACKGROUND = 8  # at a time, since a question's own embedding waits for that batch
RECENT = 256  # questions whose vectors are kept at hand
# Embedders differ in how alike they find texts that have nothing to do with each other.
UNRELATED = ["When does the shop open?", "Explain photosynthesis.", "Who won the match?", "My laptop will not boot."]

_probes: WeakKeyDictionary[Encoder, np.ndarray] = WeakKeyDictionary()
_recent: WeakKeyDictionary[Encoder, dict[str, np.ndarray]] = WeakKeyDictionary()


class Index:
    """One person's texts, each with its vector. The vectors are cached on disk, apart for each embedder."""

    def __init__(self, encoder: Encoder, store: Store, busy: Callable[[], bool] = bool) -> None:
        self.encoder = encoder
        self._store, self._busy = store, busy
        self._file = f"vectors-{_digest(encoder.name)}.npz"
        if encoder not in _probes:
            _probes[encoder] = encoder.embed(UNRELATED)
        probes, self._recent = _probes[encoder], _recent.setdefault(encoder, {})
        self._unrelated_cosine = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
        self.probe = probes[0]
        """A fixed text's vector. Saved with other vectors, it tells which embedder made them."""
        self._saved = self._load()
        self._rows: dict[str, int] = {}
        self._matrix = np.zeros((0, probes.shape[1]), np.float32)
        self._missing: dict[str, None] = {}
        """The texts that have a row, and no vector yet."""
        self._words = WordIndex()
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._filler: threading.Thread | None = None
        self._unsaved = 0
        self._forgotten: set[str] = set()
        self._saved.update(zip(map(_digest, UNRELATED), probes, strict=True))
        self._rows_of(UNRELATED)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        rows = self._rows_of(texts)
        self._embed(texts)
        return self._matrix[rows]

    def query_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Embeds texts without storing them. The latest are kept at hand, since a question is read several times."""
        recent = self._recent.copy()  # another thread may clear it
        found = {text: recent[text] for text in texts if text in recent}
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(new, self.encoder.embed(new), strict=True))
            if len(self._recent) > RECENT:
                self._recent.clear()
            self._recent.update(found)
        return np.stack([found[text] for text in texts])

    def compare(self, vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The similarity of each vector to one other, or to each of several: 1 for the same meaning, 0 for none."""
        # Not `@`: that wakes numpy's own threads, which then spin and halve the speed of torch's.
        cosines = np.einsum("ik,...k->i...", vectors, others)
        return (cosines - self._unrelated_cosine) / (1 - self._unrelated_cosine)

    def has_made(self, probe: np.ndarray | None) -> bool:
        """Whether this embedder made a saved probe. Its name would not tell, since the weights may have changed."""
        return probe is not None and probe.shape == self.probe.shape and bool(probe @ self.probe > 0.99)

    def similarities(self, texts: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """A matrix with a row for each text, and a column for each of the others."""
        return self.compare(self.vectors(texts), self.vectors(others))

    def search(self, query: str, vector: np.ndarray, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """For each text, its similarity to the query, and the share of the query's rarer words that it has.

        Of many new texts, only those that share the most words are embedded now. The others count as unrelated.
        """
        with self._lock:
            rows = self._rows_of(texts)
            shared = self._words.scores(query)
            new = [text for text in dict.fromkeys(texts) if text in self._missing] if self._missing else []
        self._embed(sorted(new, key=lambda text: -shared[self._rows[text]])[:AT_ONCE])
        self.fill()
        similarities = self.compare(self._matrix[: len(shared)], vector)
        return similarities[rows].clip(min=0), shared[rows]

    def share_embedded(self, texts: Sequence[str]) -> float:
        return 1 - sum(text in self._missing or text not in self._rows for text in texts) / (len(texts) or 1)

    @property
    def filling(self) -> bool:
        return self._filler is not None

    def fill(self, texts: Sequence[str] = ()) -> None:
        """Embeds these, and whatever else is missing, in the background."""
        with self._lock:
            self._rows_of(texts)
            if self._missing and not self._filler and not self._closed.is_set():
                self._filler = background.start(self._keep_filling)

    def forget(self, texts: Sequence[str]) -> None:
        """Takes their vectors off the disk, since a text can be guessed from its vector."""
        with self._lock:
            self._forgotten |= set(map(_digest, texts))
        forget_vectors(self._store, texts)

    def close(self) -> None:
        self._closed.set()
        if filler := self._filler:
            filler.join()
        self._save()

    def _keep_filling(self) -> None:
        while True:
            with self._lock:
                batch = list(islice(self._missing, IN_BACKGROUND))
                if not batch or self._closed.is_set():
                    self._filler = None
                    break
            try:
                if self._busy():
                    self._closed.wait(0.2)
                else:
                    self._embed(batch)
            except (ReflexionError, RuntimeError):  # the next search starts it again, and reports what is wrong
                self._filler = None
                return
        self._save()

    def _embed(self, texts: Sequence[str]) -> None:
        new = sorted({text for text in texts if text in self._missing}, key=len)
        if not new:
            return
        vectors = self.encoder.embed(new)
        with self._lock:
            self._matrix[[self._rows[text] for text in new]] = vectors
            for text in new:
                self._missing.pop(text, None)
            self._unsaved += len(new)
        if self._unsaved >= max(SAVE_EVERY, len(self._rows) // 4):  # each save writes them all
            self._save()

    def _rows_of(self, texts: Sequence[str]) -> list[int]:
        """Each text's row in the matrix. A new text is given one, with its cached vector if there is one."""
        with self._lock:
            with contextlib.suppress(KeyError):
                return [self._rows[text] for text in texts]
            new = [text for text in dict.fromkeys(texts) if text not in self._rows]
            if (short := len(self._rows) + len(new) - len(self._matrix)) > 0:
                self._matrix = np.pad(self._matrix, [(0, short + len(self._matrix) // 4), (0, 0)])
            for row, text in enumerate(new, len(self._rows)):
                self._rows[text] = row
                self._words.add(text)
                if (known := self._saved.pop(_digest(text), None)) is not None:
                    self._matrix[row] = known
                elif text:
                    self._missing[text] = None
            return [self._rows[text] for text in texts]

    def _save(self) -> None:
        with self._lock:
            if not self._unsaved:
                return
            embedded = {
                _digest(text): self._matrix[row] for text, row in self._rows.items() if text not in self._missing
            }
            kept = {key: vector for key, vector in (self._saved | embedded).items() if key not in self._forgotten}
            self._unsaved = 0
        _write(self._store, self._file, kept)

    def _load(self) -> dict[str, np.ndarray]:
        vectors = _read(self._store, self._file)
        return vectors if self.has_made(vectors.get(_digest(UNRELATED[0]))) else {}


def forget_vectors(store: Store, texts: Sequence[str]) -> None:
    """Removes these texts from the cache of every embedder."""
    keys = set(map(_digest, texts))
    for path in store.folder.glob("cache/vectors-*.npz"):
        _write(store, path.name, {key: one for key, one in _read(store, path.name).items() if key not in keys})


def _read(store: Store, file: str) -> dict[str, np.ndarray]:
    with contextlib.suppress(ValueError, LookupError, EOFError, zipfile.BadZipFile):
        saved = np.load(io.BytesIO(store.cached(file) or b""))
        return dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))
    return {}


def _write(store: Store, file: str, vectors: dict[str, np.ndarray]) -> None:
    content = io.BytesIO()
    np.savez(content, keys=list(vectors), vectors=np.array(list(vectors.values())))
    store.cache(file, content.getvalue())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
