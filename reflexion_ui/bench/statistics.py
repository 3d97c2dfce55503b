"""Shares with their uncertainty."""

import math
from collections.abc import Sequence

Z = 1.96


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike the textbook one, it holds near 0 and 1."""
    centre = hits + Z**2 / 2
    spread = Z * math.sqrt(hits * (total - hits) / total + Z**2 / 4)
    return max((centre - spread) / (total + Z**2), 0), (centre + spread) / (total + Z**2)


def share(outcomes: Sequence[bool]) -> str:
    hits, total = sum(outcomes), len(outcomes)
    low, high = wilson(hits, total)
    return f"{hits} of {total} ({low * 100:.0f}-{high:.0%})"
