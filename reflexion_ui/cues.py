"""Tells whether a chat message reads as a correction. A wrong guess costs little: it only leads to an offer."""

import re

from reflexion_ui import words

POLITE = re.compile(
    r"no[ ,]+(thanks|thank you|problem|worries|idea|one|matter|need)\b|nein,? danke|non,? merci|no,? gracias"
)
OPENING = re.compile(
    r"""(no|nope|nah|not|wrong|incorrect|false|untrue|actually|correction|nein|falsch|non|faux|incorrecto|não|errado|нет)\b
    | 不对 | 違う
    | (that|this|it|you)('?s|'?re|\ is|\ are|\ was)(n'?t|(\ \w+)?\ (not|wrong|incorrect|false|mistaken|outdated))\b
    | (it|that|the\ answer)\ (should|must)\ (be|say)\b
    | the\ (right|correct|real)\ \w+\ is\b
    | you\ (forgot|missed|left\ out|got\ (it|that)\ wrong|made\ a\ mistake)\b
    | (right|yes|true|close|almost|ok|okay),?\ but\b
    | (das\ )?(stimmt\ nicht|ist\ falsch) | c'est\ faux
    """,
    re.VERBOSE,
)
FILLER = re.compile(r"^\W*((hmm+|um+|uh+|oh|oops|well|sorry|wait)\W+)*")


def reads_as_correction(message: str, answer: str) -> bool:
    """`answer` is the one that the message follows."""
    text = FILLER.sub("", message.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).strip()
    if POLITE.match(text) or (text.endswith("?") and not re.search(r"[.!]\s", text)):
        return False
    if OPENING.match(text):
        return True
    # A short statement with another figure: "It's 37 months."
    figures = words.figures(text) - words.figures(answer)
    units = {unit for _, unit in words.quantities(text)} & {unit for _, unit in words.quantities(answer)}
    restates = units or re.match(r"(it|that)('?s| is| was)\b", text)
    return bool(figures and restates) and len(text.split()) <= 10
