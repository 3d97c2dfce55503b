"""Files in and out: tables and documents as people save them, and reports and training data."""

from reflexion_ui.files.reading import (
    ENCODINGS,
    MB,
    OLD_OFFICE,
    ZIP,
    decode,
    read_bytes,
    read_text,
    room,
    unpacks_too_far,
)

__all__ = ["ENCODINGS", "MB", "OLD_OFFICE", "ZIP", "decode", "read_bytes", "read_text", "room", "unpacks_too_far"]
