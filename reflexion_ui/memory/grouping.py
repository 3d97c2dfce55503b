"""Sorts questions into groups that one answer would serve. Each is embedded and placed once."""

import contextlib
import hashlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from reflexion_ui.memory.index import Index
from reflexion_ui.store.store import Store
from reflexion_ui.text import lexical

ALIKE = 0.6  # a question's mean similarity to those of the group that it joins
LONGEST = 1000  # characters of a question that count
FILE = "groups.npz"


class Grouping:
    def __init__(self, store: Store, index: Callable[[], Index]) -> None:
        self._store, self._index = store, index
        self._probe, self._placed = self._load()
        """By a question's digest, its group and its vector."""

    def groups(self, questions: Sequence[str], most_new: int | None = None) -> dict[str, str | None]:
        """Each question's group, or None while it waits its turn. Whatever is no longer asked about is forgotten."""
        texts = {_digest(question): question for question in questions}
        new = [key for key in texts if key not in self._placed] if len(texts) > 1 else []
        if new and not self._index().has_made(self._probe):
            self._probe, self._placed, new = self._index().probe, {}, list(texts)
        gone = self._placed.keys() - texts.keys()
        for key in gone:
            del self._placed[key]
        if due := new[:most_new]:
            self._place(due, texts)
        if due or gone:
            self._save()
        alone = None if new else ""
        return {one: found[0] if (found := self._placed.get(_digest(one))) else alone for one in questions}

    def _place(self, new: Sequence[str], texts: dict[str, str]) -> None:
        index = self._index()
        members: dict[str, list[str]] = defaultdict(list)
        for key, (group, _) in self._placed.items():
            members[group].append(key)
        vectors, names = index.encoder.embed([texts[key][:LONGEST] for key in new]), list(members)
        means = np.zeros((len(names) + len(new), vectors.shape[1]), np.float32)
        for row, name in enumerate(names):
            means[row] = np.mean([self._placed[key][1] for key in members[name]], axis=0)
        for key, vector in zip(new, vectors, strict=True):
            similarity = index.similarity(np.einsum("ij,j->i", means[: len(names)], vector))
            near = (row for row in np.argsort(-similarity)[:5] if similarity[row] >= ALIKE)
            fitting = (row for row in near if not lexical.ask_about_others(texts[members[names[row]][0]], texts[key]))
            if (row := next(fitting, len(names))) == len(names):
                names.append(key if key not in members else f"{key}{len(names)}")
            members[names[row]].append(key)
            means[row] += (vector - means[row]) / len(members[names[row]])
            self._placed[key] = names[row], vector.astype(np.float16)

    def _save(self) -> None:
        content = io.BytesIO()
        groups, vectors = [one[0] for one in self._placed.values()], [one[1] for one in self._placed.values()]
        np.savez(content, probe=self._probe, keys=list(self._placed), groups=groups, vectors=vectors)
        self._store.cache(FILE, content.getvalue())

    def _load(self) -> tuple[np.ndarray, dict[str, tuple[str, np.ndarray]]]:
        with contextlib.suppress(ValueError, LookupError, EOFError, zipfile.BadZipFile):
            saved = np.load(io.BytesIO(self._store.cached(FILE) or b""))
            placed = zip(saved["groups"].tolist(), saved["vectors"], strict=True)
            return saved["probe"], dict(zip(saved["keys"].tolist(), placed, strict=True))
        return np.zeros(0), {}


@lru_cache(maxsize=2**14)
def _digest(question: str) -> str:
    return hashlib.sha256(" ".join(question.casefold().split()).encode()).hexdigest()[:16]
