"""How a link, or text that is struck out, raised or lowered, is written as plain text. Every reader does it alike."""

from urllib.parse import quote

ORDINALS = ("st", "nd", "rd", "th")
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
UNSAFE_IN_ADDRESS = str.maketrans({sign: quote(sign) for sign in " ()"})


def link(text: str, address: str) -> str:
    """A Markdown link, or only the text if it spells out the address or the link stays within the file."""
    bare = address.removeprefix("mailto:").removeprefix("https://").removeprefix("http://").rstrip("/")
    if not text.strip() or address.startswith("#") or bare in text:
        return text
    return _around(text, "[", f"]({address.translate(UNSAFE_IN_ADDRESS)})")


def struck(text: str) -> str:
    return _around(text, "~~", "~~")


def raised(text: str) -> str:
    """The text after a caret, so that 10 to the power of 6 does not read as 106."""
    core = text.strip()
    if core in ORDINALS:
        return text
    return _around(text, "^", "") if len(core) == 1 or core.isalnum() else _around(text, "^(", ")")


def lowered(text: str) -> str:
    return text.translate(LOWERED) if text.strip().isdecimal() else _around(text, "_(", ")")


def _around(text: str, before: str, after: str) -> str:
    """Put marks around the text, and leave the spaces at its ends outside them."""
    core = text.strip()
    return text.replace(core, before + core + after, 1) if core else text
