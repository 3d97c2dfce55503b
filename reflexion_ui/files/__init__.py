"""Reads files as people save them. Here, the bytes and their encoding."""

import codecs
import re
from pathlib import Path

import charset_normalizer

from reflexion_ui.errors import InputError

BOMS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read_text(path: Path, remedy: str = "Save it as CSV (UTF-8), xlsx or JSON.") -> str:
    content = read_bytes(path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path.name} is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    text = _decode(content)
    if text is None or "\0" in text:
        raise InputError(f"{path.name} is not text in a known encoding. {remedy}")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, most: int | None = None) -> bytes:
    try:
        if most and (size := path.stat().st_size) > most:
            raise InputError(
                f"{path.name} has {size / 2**20:.1f} MB, and the limit is {most / 2**20:g} MB. Split it up."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _decode(content: bytes) -> str | None:
    encodings = [name for bom, name in BOMS.items() if content.startswith(bom)][:1]
    if not encodings and b"\0" in content:
        encodings = ["utf-16-le" if content[1::2].count(0) > content[::2].count(0) else "utf-16-be"]
    try:
        return content.decode(encodings[0] if encodings else "utf-8")
    except UnicodeDecodeError:
        if encodings:
            return None
    # Detection guesses badly on a few accents, and those nearly always mean Western Windows.
    western = content.decode("cp1252", "replace")
    if "\ufffd" not in western and not re.search(r"[^\x00-\x7f]{4}", western):
        return western
    guess = charset_normalizer.from_bytes(content).best()
    return str(guess) if guess else None
