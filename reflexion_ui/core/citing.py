"""Tells which of the passages that an answer was given it draws on."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from reflexion_ui.core import values, words
from reflexion_ui.core.documents import Passage

SHARE = 1 / 3  # of a sentence's terms; any two texts have a word or two in common
FILLER = values.long_terms(" ".join(words.FUNCTION_WORDS))


def drawn_on(answer: str, passages: Iterable[Passage]) -> list[str]:
    """The citations of those that a sentence draws on, unless others give far more."""
    sentences = [values.long_terms(sentence) - FILLER for sentence in values.sentences(answer)]
    shared = defaultdict[str, set[str]](set)  # several passages may stand under one heading
    for passage in passages:
        own = values.long_terms(passage.text)
        for said in sentences:
            if len(said & own) >= SHARE * len(said):
                shared[passage.citation] |= said & own
    holders = Counter(term for terms in shared.values() for term in terms)
    drawn = {name: sum(1 / holders[term] for term in terms) for name, terms in shared.items()}
    return [name for name, much in drawn.items() if much and 2 * much >= max(drawn.values())]
