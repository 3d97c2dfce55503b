"""How a link, or text that is struck out, raised or lowered, is written as plain text. Every reader does it alike."""

from urllib.parse import quote

ORDINALS = ("st", "nd", "rd", "th")
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
UNSAFE_IN_ADDRESS = str.maketrans({sign: quote(sign) for sign in " ()"})


def link(text: str, address: str) -> str:
    """As in Markdown. A place in the same file is no address, and one that the text spells out is not said twice."""
    bare = address.removeprefix("mailto:").removeprefix("https://").removeprefix("http://").rstrip("/")
    if not text.strip() or address.startswith("#") or bare in text:
        return text
    return _around(text, "[", f"]({address.translate(UNSAFE_IN_ADDRESS)})")


def struck(text: str) -> str:
    return _around(text, "~~", "~~")


def raised(text: str) -> str:
    """Or a million would read 106."""
    core = text.strip()
    if core in ORDINALS:
        return text
    return _around(text, "^", "") if len(core) == 1 or core.isalnum() else _around(text, "^(", ")")


def lowered(text: str) -> str:
    return text.translate(LOWERED) if text.strip().isdecimal() else _around(text, "_(", ")")


def _around(text: str, before: str, after: str) -> str:
    """Blank edges stay outside."""
    core = text.strip()
    return text.replace(core, before + core + after, 1) if core else text
