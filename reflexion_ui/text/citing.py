"""Tells which of the texts that an answer was given it draws on, by the words that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from reflexion_ui import thresholds
from reflexion_ui.text import lexical

FILLER = lexical.long_terms(" ".join(lexical.FUNCTION_WORDS))


def drawn_on(answer: str, sources: Iterable[tuple[str, str]]) -> list[str]:
    """The names of the sources that a sentence of the answer draws on. Each source is a name and a text."""
    sentences = [lexical.long_terms(sentence) - FILLER for sentence in lexical.sentences(answer)]
    shared = defaultdict[str, set[str]](set)  # several passages may stand under one heading
    for name, text in sources:
        terms = lexical.long_terms(text)
        for sentence in sentences:
            if len(sentence & terms) >= thresholds.CITED_SHARE * len(sentence):
                shared[name] |= sentence & terms
    # A term that several sources have is divided among them.
    holders = Counter(term for terms in shared.values() for term in terms)
    weights = {name: sum(1 / holders[term] for term in terms) for name, terms in shared.items() if terms}
    return strongest(weights)


def strongest(weights: dict[str, float]) -> list[str]:
    """The names that weigh at least half as much as the heaviest."""
    return [name for name, weight in weights.items() if 2 * weight >= max(weights.values())]
