"""Keeps a copy of the data on a mounted bucket, where files cannot be locked, synced or safely renamed.

Each user's folder is one numbered zip file, written once, and so are the experiments. The one before it stays, in case
the newest was torn, unless it holds a lesson that has been erased.
"""

import io
import logging
import re
import threading
import zipfile
from pathlib import Path

from reflexion_ui.errors import StoreError
from reflexion_ui.store.experiment_files import FOLDERS as EXPERIMENTS
from reflexion_ui.store.folder import folder_lock
from reflexion_ui.store.record_file import write_atomically
from reflexion_ui.store.store import ERASED

log = logging.getLogger(__name__)

EVERY_SECONDS = 5
SNAPSHOT = re.compile(r"([\w-]+)\.(\d{8})\.zip")

Stamps = list[tuple[Path, int, int]]


class Backup:
    def __init__(self, data_dir: Path, bucket: Path) -> None:
        self._users, self._bucket = data_dir / "users", bucket / "reflexion-ui"
        self._copied: dict[str, Stamps] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_copying, daemon=True)
        self.failing = False

    def __enter__(self) -> "Backup":
        """Bring back what this disk lacks, then copy each change."""
        try:
            self._bucket.mkdir(parents=True, exist_ok=True)
            for name, snapshots in self._snapshots().items():
                if not _stamp(self._folder(name)) and any(map(self._restore, reversed(snapshots))):
                    self._copied[name] = _stamp(self._folder(name))
        except OSError as error:
            raise StoreError(f"{self._bucket} cannot be used: {error.strerror}. Check --backup-dir.") from error
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.copy()

    def copy(self) -> None:
        try:
            names = {*self._copied, *EXPERIMENTS, *(path.name for path in self._users.glob("*") if path.is_dir())}
            changed = [name for name in names if _stamp(self._folder(name)) != self._copied.get(name, [])]
            snapshots = self._snapshots() if changed else {}
            for name in changed:
                self._snapshot(name, snapshots.get(name, []))
            self.failing = False
        except OSError as error:  # the next round tries again
            self.failing = True
            log.warning("The data could not be copied to %s: %s", self._bucket, error)

    def _folder(self, name: str) -> Path:
        return self._users.parent / name if name in EXPERIMENTS else self._users / name

    def _keep_copying(self) -> None:
        while not self._stop.wait(EVERY_SECONDS):
            self.copy()

    def _snapshot(self, name: str, older: list[Path]) -> None:
        folder, content = self._folder(name), io.BytesIO()
        stamp = _stamp(folder)
        if stamp:
            with folder_lock(folder), zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
                stamp = _stamp(folder)
                for path, *_ in stamp:
                    archive.write(path, path.relative_to(folder))
            number = int(older[-1].suffixes[0][1:]) + 1 if older else 1
            (self._bucket / f"{name}.{number:08}.zip").write_bytes(content.getvalue())
        has_erased = any(one[0].stem == ERASED and one not in self._copied.get(name, []) for one in stamp)
        spare = next((path for path in reversed(older) if stamp and not has_erased and zipfile.is_zipfile(path)), None)
        for path in older:
            if path != spare:
                path.unlink()
        self._copied[name] = stamp

    def _restore(self, snapshot: Path) -> bool:
        folder = self._folder(snapshot.name.partition(".")[0])
        try:
            with zipfile.ZipFile(snapshot) as archive:
                files = {name: archive.read(name) for name in archive.namelist()}
        except (zipfile.BadZipFile, EOFError):
            log.warning("%s is damaged, so the copy before it is used.", snapshot)
            return False
        for name, content in files.items():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                write_atomically(folder / name, content)
        return True

    def _snapshots(self) -> dict[str, list[Path]]:
        """Oldest first."""
        found: dict[str, list[Path]] = {}
        for path in sorted(self._bucket.iterdir()):
            if named := SNAPSHOT.fullmatch(path.name):
                found.setdefault(named[1], []).append(path)
        return found


def _stamp(folder: Path) -> Stamps:
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".json", ".jsonl", ".damaged"))
    return [(path, stat.st_mtime_ns, stat.st_ino) for path in files for stat in [path.stat()]]
