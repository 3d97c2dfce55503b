"""How sure the model was as it began its answer, and where that turns into doubt.

Later words mostly follow from the first, or add asides. The line between sure and doubtful is a surprisal, and the
person's votes move it.
"""

import math
from collections.abc import Sequence
from re import Match

from reflexion_ui.core.scores import Confidence
from reflexion_ui.models import Piece
from reflexion_ui.text import lexical
from reflexion_ui.thresholds import DOUBTFUL_SURPRISAL, OPENING_TOKENS

MOST_WORDS = 4  # that are kept as the least sure
AT_THE_LINE = 7 / 9  # which scores 7
STEEPNESS = 2
LINES = [tenths / 10 for tenths in range(5, 41)]
INERTIA = 4  # the votes that a line has to win, for each unit that it lies from the usual one


def read(pieces: Sequence[Piece], question: str) -> Confidence | None:
    """None if the pieces came without probabilities."""
    text, asked = "".join(piece.text for piece in pieces), set(lexical.tokens(question))
    tokens = _placed(pieces)[:OPENING_TOKENS]
    if not tokens:
        return None
    by_word = {}
    for word in lexical.TOKEN.finditer(text):
        surprisals = [surprisal for start, end, surprisal in tokens if start < word.end() and word.start() < end]
        if surprisals and _is_a_value(word) and not asked.issuperset(lexical.tokens(word[0])):
            by_word[word[0]] = max(surprisals)
    least_sure = sorted(by_word.items(), key=lambda one: -one[1])[:MOST_WORDS]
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
    return is_a_name or lexical.kind(word[0]) in ("number", "date", "identifier")


def share(surprisal: float, line: float) -> float:
    """The confidence from 0 to 1."""
    log_odds = math.log(AT_THE_LINE / (1 - AT_THE_LINE)) + STEEPNESS * (line - surprisal)
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def line_for(right: Sequence[float], wrong: Sequence[float]) -> float:
    """The line that agrees best with the votes on answers with these surprisals.

    Most people only ever correct, so all the wrong answers together count for no more than the right ones.
    """
    worth = min(1, len(right) / len(wrong)) if wrong else 0

    def cost(line: float) -> float:
        false_alarms, misses = sum(one > line for one in right), sum(one <= line for one in wrong)
        return false_alarms + worth * misses + INERTIA * abs(line - DOUBTFUL_SURPRISAL)

    return min(LINES, key=cost)
