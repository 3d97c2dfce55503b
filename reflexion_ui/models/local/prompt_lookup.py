"""Prompt-lookup decoding: drafts the next tokens from those before them. A revision mostly copies the old answer."""

from collections.abc import Sequence

from reflexion_ui.models.local.prefix_cache import common_prefix

SHORTEST_MATCH, LONGEST_DRAFT = 3, 10


def draft(tokens: Sequence[int]) -> list[int]:
    """What followed the longest earlier match of the end. Wrong tokens cost time, so a short match drafts few."""
    end = tokens[: -LONGEST_DRAFT - 1 : -1]
    matches = [
        (common_prefix(end, tokens[max(at - LONGEST_DRAFT, 0) : at][::-1]), at)
        for at in range(1, len(tokens))
        if tokens[at - 1] == end[0]
    ]
    length, at = max(matches, default=(0, 0))
    return list(tokens[at : at + length - 1]) if length >= SHORTEST_MATCH else []
