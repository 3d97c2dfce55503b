"""How sure the model was as it began its answer. Later words mostly follow from the first, or add asides."""

from collections.abc import Sequence
from re import Match

from reflexion_ui.core import values
from reflexion_ui.core.scores import Confidence
from reflexion_ui.models import Piece

OPENING = 30  # tokens
KEPT = 4


def read(pieces: Sequence[Piece], question: str) -> Confidence | None:
    """None if the pieces came without probabilities."""
    text, asked = "".join(piece.text for piece in pieces), set(values.tokens(question))
    tokens = _placed(pieces)[:OPENING]
    if not tokens:
        return None
    carrying = {
        word[0]: max(own)
        for word in values.TOKEN.finditer(text)
        if _is_a_value(word) and not asked.issuperset(values.tokens(word[0]))
        if (own := [surprisal for start, end, surprisal in tokens if start < word.end() and word.start() < end])
    }
    least_sure = sorted(carrying.items(), key=lambda one: -one[1])[:KEPT]
    return Confidence(surprisal=max(surprisal for *_, surprisal in tokens), least_sure=tuple(least_sure))


def _placed(pieces: Sequence[Piece]) -> list[tuple[int, int, float]]:
    """Each token's start and end in the text, and its surprisal. One without text is part of the next character."""
    tokens, start = [], 0
    for piece in pieces:
        tokens += [(start, start + (len(piece.text) or 1), round(-logprob, 2)) for logprob in piece.logprobs]
        start += len(piece.text)
    return tokens


def _is_a_value(word: Match[str]) -> bool:
    """A figure or a name, which could not be put otherwise."""
    before = word.string[max(word.start() - 20, 0) : word.start()]
    inside_a_sentence = before.rstrip(" *\"'(-")[-1:] not in ("", *".!?:\n")
    is_a_name = inside_a_sentence and word[0][0].isupper() and len(word[0]) > 1
    return is_a_name or values.kind(word[0]) in ("number", "date", "identifier")
