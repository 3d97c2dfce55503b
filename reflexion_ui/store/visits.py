"""When each anonymous visitor was last here, so that their data can expire."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from reflexion_ui.core.inbox import Entry
from reflexion_ui.errors import ReflexionError
from reflexion_ui.store import outboxes
from reflexion_ui.store.folder import Folder, Value, folder_name
from reflexion_ui.store.record_file import RecordFile
from reflexion_ui.store.store import Store

FILE = "visit"


def note(store: Store) -> None:
    store.hold_values(FILE, {"at": time.time()})  # in the file, since a restored file's own time is new
    store.save_held(FILE)


def noted(data_dir: Path) -> list[Path]:
    """The folders of the visitors whose visit was noted."""
    return [mark.parent for mark in data_dir.glob(f"users/*/{FILE}.json")]


def expire(folder: Path, seconds: float, present: Iterable[str], is_needed: Callable[[Entry], bool]) -> None:
    """Clear the folder of a visitor who has been away for longer than `seconds`, and is not among those `present`."""
    with contextlib.suppress(OSError, ValueError, ReflexionError):
        visit = next(iter(RecordFile(folder / f"{FILE}.json", Value).read().values()), None)
        if visit and time.time() - visit.value > seconds and folder.name not in map(folder_name, present):
            clear(folder, is_needed)


def clear(folder: Path, is_needed: Callable[[Entry], bool]) -> None:
    """Delete a visitor's data, but for what the team has yet to deal with."""
    files = Folder(folder)
    entries = files.records(outboxes.NAME, Entry).values()
    settled = [one.id for one in entries if not is_needed(one)]
    if len(settled) == len(entries):
        shutil.rmtree(folder)
        return
    if settled:
        files.save_records(outboxes.NAME, Entry, drop=settled)
    files.erase(but_for=[outboxes.NAME, FILE])
