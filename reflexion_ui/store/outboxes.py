"""What visitors have let the inbox see. It lies in their own folders, and so goes when they delete their data."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from reflexion_ui.core.inbox import Entry
from reflexion_ui.store.record_file import RecordFile

NAME = "outbox"  # the file of a visitor's entries
OWN = "inbox"  # the file of the owner's own entries
HANDLED = "handled"  # the file of what the team has done about any entry


class Outboxes:
    """Reads every visitor's outbox. It needs none of their locks, since a file is only ever replaced whole."""

    def __init__(self, users: Path) -> None:
        self._users = users
        self._files: dict[str, RecordFile[Entry]] = {}

    def read(self) -> list[Mapping[str, Entry]]:
        self._files = {
            folder: self._files.get(folder) or RecordFile(self._users / folder / f"{NAME}.json", Entry)
            for folder in os.listdir(self._users)
        }
        found = []
        for file in self._files.values():
            with contextlib.suppress(OSError, ValueError):  # gone meanwhile, or damaged, which its visitor is told
                found.append(file.read())
        return list(filter(None, found))
