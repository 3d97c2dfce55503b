"""The experiments' files as texts, for an archive."""

import re
from collections.abc import Mapping
from pathlib import Path

from reflexion_ui.store.record_file import write_atomically

FOLDERS = ("experiments", "experiment-tasks")
PATH = re.compile(rf"({'|'.join(FOLDERS)})/[^/\\:\0]{{1,200}}\.jsonl?")


def read(data_dir: Path) -> dict[str, str]:
    paths = {f"{folder}/{path.name}": path for folder in FOLDERS for path in sorted(data_dir.glob(f"{folder}/*"))}
    # A crash may have cut the last line within a letter.
    return {name: path.read_bytes().decode(errors="replace") for name, path in paths.items() if PATH.fullmatch(name)}


def add(data_dir: Path, files: Mapping[str, str]) -> None:
    """Write the files that the data folder lacks. Those that it has stay as they are."""
    for name, text in files.items():
        if not (data_dir / name).exists():
            write_atomically(data_dir / name, text.encode())
