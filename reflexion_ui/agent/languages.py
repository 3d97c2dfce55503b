"""Asks the model which language a text is in. Detectors that count letters fail on short messages with typos."""

import re

from reflexion_ui.agent import prompts
from reflexion_ui.models import Model

ENOUGH = 200  # characters


def named(model: Model, text: str) -> str:
    """In English. Empty if the reply's first clause is not one word."""
    pieces = model.stream(prompts.chat("language", text=text[:ENOUGH]), max_tokens=4, temperature=0)
    name = re.split(r"[.,(\n]", "".join(piece.text for piece in pieces).strip())[0].strip()
    return name.title() if name.isalpha() else ""
