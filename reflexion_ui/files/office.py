"""Office files, most of which are zipped."""

import io
import re
import zipfile

from reflexion_ui.errors import InputError
from reflexion_ui.files import MB, ZIP, room, unpacks_too_far

MOST_UNPACKED = 50 * MB
LINE_BREAK = re.compile(r"(?<=[^\s\\])\\(\n)(?=\S)")  # as Markdown writes one within a paragraph


def check_packing(name: str, content: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            size = sum(part.file_size for part in package.infolist())
    except Exception:  # whoever reads it says what is wrong with it
        return
    if size > (limit := room(content, MOST_UNPACKED)):
        raise unpacks_too_far(name, limit)


def is_workbook(content: bytes) -> bool:
    import anydoc

    return content.startswith(ZIP) and anydoc.format_from_bytes(content) == "xlsx"


def to_markdown(name: str, content: bytes) -> str:
    """Of a word processor's file."""
    import anydoc

    from reflexion_ui.files import word

    kind = anydoc.format_from_bytes(content)
    if kind not in ("docx", "doc", "odt", "rtf"):
        raise InputError(
            f"{name} is an archive, or an office file that is damaged, protected or of another kind. "
            "Save it as docx, xlsx or PDF, without a password."
        )
    try:
        if kind == "docx" or kind == "doc":
            return word.to_markdown(name, content, kind)
        return LINE_BREAK.sub(r"\1", anydoc.to_markdown_bytes(content, kind)).replace("<br>", " ")
    except InputError:
        raise
    except anydoc.ResourceLimitError:
        raise InputError(f"{name} is too large or too deeply nested. Attach the part that you need.") from None
    except Exception as error:  # a damaged file fails in many ways
        if "encrypted" in str(error).lower():
            raise InputError(f"{name} is protected by a password. Save a copy without one.") from None
        raise InputError(f"{name} is a damaged office file. Save it again.") from None
