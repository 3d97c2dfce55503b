"""The search by words. A word counts for more the fewer texts have it."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from reflexion_ui.text import lexical


class WordIndex:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._size = 0
        self._rows_with: dict[str, list[int]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        for term in lexical.search_terms(text):
            self._rows_with[term].append(self._size)
        self._size += 1

    def scores(self, query: str) -> np.ndarray:
        """For each text, in the order in which they were added, its share of the query's words, from 0 to 1."""
        found, total = np.zeros(self._size), 0.0
        for term in lexical.search_terms(query):
            rows = self._rows_with.get(term, [])
            rarity = math.log(1 + self._size / (len(rows) or 1))
            found[rows] += rarity
            total += rarity
        return found / (total or 1)
