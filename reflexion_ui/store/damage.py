"""Sets a damaged file aside, and puts its spare in the place of one that is damaged or missing."""

import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from reflexion_ui.core.record import new_id
from reflexion_ui.store.record_file import E, RecordFile, write_atomically

log = logging.getLogger(__name__)

# What happened is in the name of the file that is left behind, so that it is still known after a restart.
NOTICES = {
    "restored": "{name}.json was damaged, and is set aside as {aside}. Its last good version was put back.",
    "missing": "{name}.json was missing. Its last good version was put back. Delete {aside} to clear this notice.",
    "spare": "The spare copy of {name}.json was damaged too, and is set aside as {aside}. Restore an archive or a "
    "backup, if you have one.",
    "lost": "{name}.json was damaged, and is set aside as {aside}. What it held is missing.",
}


def recover(file: RecordFile[E]) -> Mapping[str, E]:
    """The records of a damaged or missing file, from its spare. In a read-only folder, nothing is moved."""
    spare = file.spare if file.spare and file.spare.exists() else None
    spared = file.read_spare() if spare else None
    try:
        if file.path.exists():
            _set_aside(file.path, "lost" if spared is None else "restored")
        elif spared is not None:
            mark = _aside(file.path, "missing")
            mark.touch()
            log.warning(notice(mark))
        if spare and spared is None:
            _set_aside(spare, "spare")
        elif spare:
            spare.rename(file.path)
    except OSError:
        if spared is None:
            raise
        log.warning("%s is damaged or missing, so its last good version is read.", file.path)
        return spared
    return file.read()


def notice(aside: Path) -> str:
    """What to tell the person about a file that was set aside."""
    outcome = aside.suffixes[-2].lstrip(".") if len(aside.suffixes) > 1 else "lost"
    return NOTICES.get(outcome, NOTICES["lost"]).format(name=aside.name.partition(".")[0], aside=aside.name)


def replace_in(aside: Path, texts: Iterable[str], replacement: str) -> None:
    """Erase texts from a damaged file, byte for byte. It may be all that is left of other records, so it stays."""
    content = aside.read_bytes()
    for text in sorted(texts, key=len, reverse=True):
        content = content.replace(json.dumps(text, ensure_ascii=False)[1:-1].encode(), replacement.encode())
    write_atomically(aside, content)


def _set_aside(path: Path, outcome: str) -> None:
    log.warning(notice(path.rename(_aside(path, outcome))))


def _aside(path: Path, outcome: str) -> Path:
    return path.with_suffix(f".{new_id()}.{outcome}.damaged")
