"""Sorts questions into groups that one answer would serve. Each is embedded and placed once."""

import contextlib
import hashlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reflexion_ui import thresholds
from reflexion_ui.memory.index import Index
from reflexion_ui.store.store import Store
from reflexion_ui.text import lexical

MOST_TRIED = 5  # groups, for one question
LONGEST = 1000  # characters of a question that count
FILE = "groups.npz"


class Placed(NamedTuple):
    group: str
    vector: np.ndarray


class Grouping:
    def __init__(self, store: Store, index: Callable[[], Index]) -> None:
        self._store, self._index = store, index
        self._probe, self._placed = self._load()
        """The questions are known by their digests."""

    def groups(self, questions: Sequence[str], most_new: int | None = None) -> dict[str, str | None]:
        """Each question's group, or None while it waits its turn. Whatever is no longer asked about is forgotten."""
        texts = {_digest(question): question for question in questions}
        new = [key for key in texts if key not in self._placed]
        if len(texts) == 1:
            new = []  # a lone question needs no embedder
        if new and not self._index().has_made(self._probe):
            self._probe, self._placed, new = self._index().probe, {}, list(texts)
        gone = self._placed.keys() - texts.keys()
        for key in gone:
            del self._placed[key]
        if due := new[:most_new]:
            self._place(due, texts)
        if due or gone:
            self._save()
        groups = {key: placed.group for key, placed in self._placed.items()}
        return {question: groups.get(_digest(question), None if new else "") for question in questions}

    def _place(self, new: Sequence[str], texts: dict[str, str]) -> None:
        """Puts each question in the nearest group that fits it, or else in a new one."""
        index = self._index()
        members: dict[str, list[str]] = defaultdict(list)
        for key, placed in self._placed.items():
            members[placed.group].append(key)
        names = list(members)
        vectors = index.encoder.embed([texts[key][:LONGEST] for key in new])
        means = np.zeros((len(names) + len(new), vectors.shape[1]), np.float32)
        for row, name in enumerate(names):
            means[row] = np.mean([self._placed[key].vector for key in members[name]], axis=0)
        for key, vector in zip(new, vectors, strict=True):
            similarity = index.compare(means[: len(names)], vector)
            for row in np.argsort(-similarity)[:MOST_TRIED]:
                first = texts[members[names[row]][0]]
                is_near = similarity[row] >= thresholds.SAME_GROUP_SIMILARITY
                if is_near and not lexical.ask_about_others(first, texts[key]):
                    break
            else:
                row = len(names)
                names.append(f"{key}{row}" if key in members else key)
            members[names[row]].append(key)
            means[row] += (vector - means[row]) / len(members[names[row]])
            self._placed[key] = Placed(names[row], vector.astype(np.float16))

    def _save(self) -> None:
        content = io.BytesIO()
        groups = [one.group for one in self._placed.values()]
        vectors = [one.vector for one in self._placed.values()]
        np.savez(content, probe=self._probe, keys=list(self._placed), groups=groups, vectors=vectors)
        self._store.cache(FILE, content.getvalue())

    def _load(self) -> tuple[np.ndarray, dict[str, Placed]]:
        with contextlib.suppress(ValueError, LookupError, EOFError, zipfile.BadZipFile):
            saved = np.load(io.BytesIO(self._store.cached(FILE) or b""))
            placed = map(Placed, saved["groups"].tolist(), saved["vectors"])
            return saved["probe"], dict(zip(saved["keys"].tolist(), placed, strict=True))
        return np.zeros(0), {}


@lru_cache(maxsize=2**14)
def _digest(question: str) -> str:
    return hashlib.sha256(" ".join(question.casefold().split()).encode()).hexdigest()[:16]
