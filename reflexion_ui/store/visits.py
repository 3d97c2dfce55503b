"""When each anonymous visitor was last here, so that their data can expire."""

import contextlib
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from reflexion_ui.core.errors import ReflexionError
from reflexion_ui.store import Store, Value, folder_name
from reflexion_ui.store.record_file import RecordFile


def note(store: Store) -> None:
    store.save_values("visit", {"at": time.time()})  # in the file, since a restored file's own time is new


def noted(data_dir: Path) -> list[Path]:
    return [mark.parent for mark in data_dir.glob("users/*/visit.json")]


def expire(folder: Path, seconds: float, present: Iterable[str]) -> None:
    with contextlib.suppress(OSError, ValueError, ReflexionError):
        visit = next(iter(RecordFile(folder / "visit.json", Value).read().values()), None)
        if visit and time.time() - visit.value > seconds and folder.name not in map(folder_name, present):
            shutil.rmtree(folder)
