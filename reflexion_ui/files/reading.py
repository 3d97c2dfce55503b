"""Reads a file's bytes and decodes them, within the limits on its size."""

import codecs
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

from reflexion_ui.errors import InputError, one_line

MB = 2**20
MOST_BYTES = 20 * MB
MOST_UNPACKED = 50 * MB
ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files begin
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European (Windows)",
    "iso8859-2": "Central European (ISO)",
    "cp1251": "Cyrillic (Windows)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek (Windows)",
    "cp1254": "Turkish (Windows)",
    "cp1255": "Hebrew (Windows)",
    "cp1256": "Arabic (Windows)",
    "cp1257": "Baltic (Windows)",
    "cp1258": "Vietnamese (Windows)",
    "cp874": "Thai (Windows)",
    "gb18030": "Simplified Chinese (GB18030)",
    "cp950": "Traditional Chinese (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows)",
}
"""What the page offers. Any other of Python's codecs may be named too."""


class Decoded(NamedTuple):
    text: str
    encoding: str


def read_text(path: Path, most: int = MOST_BYTES) -> str:
    return decode(path.name, read_bytes(path, most)).text


def read_bytes(path: Path, most: int | None = MOST_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1 if most else -1)
        if most and len(content) > most:
            size = max(path.stat().st_size, most)  # a pipe has none
            raise InputError(f"{path.name} has {size / MB:.1f} MB, and the limit is {most / MB:g} MB. Split it up.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    return content


def decode(name: str, content: bytes, encoding: str | None = None, remedy: str = "Save it as UTF-8.") -> Decoded:
    """The text, in the given encoding or the detected one, with plain line ends."""
    import chardet

    used = encoding
    if not used:
        era = chardet.EncodingEra.MODERN_WEB  # the DOS and mainframe encodings only win wrongly, on short files
        used = chardet.detect(content, encoding_era=era, max_bytes=len(content) + 1, compat_names=False)["encoding"]
    if not used:
        raise InputError(f"{name} is not text in a known encoding. {remedy}")
    try:
        text, used = content.decode(used), codecs.lookup(used).name
    except UnicodeError:
        raise InputError(f"{name} is not text in {used}. Save it as UTF-8, or choose its encoding.") from None
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {one_line(used)!r}. Name one such as utf-8 or cp1252.") from None
    if "\0" in text:
        raise InputError(f"{name} is not text: read as {used}, it holds NUL characters. {remedy}")
    text = text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(text, used)


def room(packed: bytes, most: int = MOST_UNPACKED) -> int:
    """How many bytes a packed file may unpack to. No real one grows a hundredfold."""
    return min(most, 5 * MB + 100 * len(packed))


def check_packing(name: str, content: bytes) -> None:
    """Refuse a zipped office file that would unpack too far."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            size = sum(part.file_size for part in package.infolist())
    except Exception:  # its reader says what is wrong with it
        return
    if size > room(content):
        raise unpacks_too_far(name, room(content))


def too_many(name: str, most: int, what: str) -> InputError:
    return InputError(f"{name} has more than {most:,} {what}, which is the limit. Keep the part that you need.")


def unpacks_too_far(name: str, limit: int) -> InputError:
    return InputError(
        f"{name} unpacks to more than {limit / MB:.0f} MB, the limit for a file of its size. "
        "Copy the part that you need to a new file."
    )
