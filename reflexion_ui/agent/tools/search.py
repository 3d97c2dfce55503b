"""Finds passages by their words. It needs no model, so it runs wherever the loop does."""

from collections.abc import Sequence

from reflexion_ui.core.documents import Passage
from reflexion_ui.text import lexical
from reflexion_ui.text.search import WordIndex

MOST = 2


def search(library: Sequence[Passage], query: str, most: int = MOST) -> list[Passage]:
    """The best first. A passage that shares only words such as "the" is not found."""
    words = " ".join(token for token in query.split() if not lexical.FUNCTION_WORDS.issuperset(lexical.tokens(token)))
    scores = WordIndex(f"{passage.citation} {passage.text}" for passage in library).scores(words)
    best = sorted(range(len(library)), key=lambda row: scores[row], reverse=True)[:most]
    return [library[row] for row in best if scores[row] > 0]


def quoted(passages: Sequence[Passage]) -> str:
    return "\n".join(f"[{passage.citation}] {passage.text}" for passage in passages) or "Nothing was found."
