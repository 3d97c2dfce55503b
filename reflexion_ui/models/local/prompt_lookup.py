"""Guesses a reply's next tokens from the text before it. A revision mostly copies its draft."""

from collections.abc import Sequence

from reflexion_ui.models.prefixes import shared_length

SHORTEST_MATCH, LONGEST_GUESS = 3, 10


def guess(tokens: Sequence[int]) -> list[int]:
    """What followed the longest earlier match of the end. Wrong tokens cost time, so a short match guesses few."""
    end = tokens[: -LONGEST_GUESS - 1 : -1]
    matches = [
        (shared_length(end, tokens[max(at - LONGEST_GUESS, 0) : at][::-1]), at)
        for at in range(1, len(tokens))
        if tokens[at - 1] == end[0]
    ]
    length, at = max(matches, default=(0, 0))
    return list(tokens[at : at + length - 1]) if length >= SHORTEST_MATCH else []
