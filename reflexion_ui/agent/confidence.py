"""How sure the model was of the words that carry its answer."""

from bisect import bisect_right
from collections.abc import Sequence
from re import Match

from reflexion_ui.core import values
from reflexion_ui.core.scores import Confidence
from reflexion_ui.models import Piece

KEPT = 4


def carrying(answer: str, question: str) -> list[Match[str]]:
    """The figures, names and longer words that the question did not give. Failing any, all words."""
    words = [word for word in values.TOKEN.finditer(answer) if word[0][-1].isalnum()]
    asked = values.search_terms(question) | set(values.tokens(question))
    new = [word for word in words if not values.search_terms(word[0]) <= asked]
    return [word for word in new if is_particular(word) or len(word[0]) > 3 or not word[0].isascii()] or words


def is_particular(word: Match[str]) -> bool:
    """A figure or a name, which could not be put otherwise."""
    inside_a_sentence = word.string[: word.start()].rstrip(" *\"'(")[-1:] not in ("", *".!?:\n")
    return values.kind(word[0]) != "word" or (word[0][0].isupper() and inside_a_sentence)


def read(pieces: Sequence[Piece], question: str) -> Confidence | None:
    """None if the pieces came without probabilities."""
    words = carrying("".join(piece.text for piece in pieces), question)
    if not words or not any(piece.logprobs for piece in pieces):
        return None
    ends, surprisals, written = [word.end() for word in words], [0.0] * len(words), 0
    for piece in pieces:
        place = bisect_right(ends, written)
        written += len(piece.text)
        # A piece without text is part of the character that follows.
        if place < len(words) and words[place].start() < written + (not piece.text):
            surprisals[place] -= sum(piece.logprobs)
    ranked = sorted(zip(words, surprisals, strict=True), key=lambda one: -one[1])
    least_sure = tuple((word[0], round(surprisal, 2)) for word, surprisal in ranked[:KEPT])
    return Confidence(surprisal=round(sum(surprisals) / len(words), 3), least_sure=least_sure)
