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
from reflexion_ui.store.record_file import Stamp, stamp_of, write_atomically
from reflexion_ui.store.store import ERASED

log = logging.getLogger(__name__)

EVERY_SECONDS = 5
SNAPSHOT = re.compile(r"([\w-]+)\.(\d{8})\.zip")

Stamps = dict[Path, Stamp | None]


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
                if not _stamps(self._folder(name)):
                    self._restore(name, snapshots)
        except OSError as error:
            raise StoreError(f"{self._bucket} cannot be used: {error.strerror}. Check --backup-dir.") from error
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.copy()

    def copy(self) -> None:
        """Take a snapshot of each folder that has changed since its last one."""
        try:
            names = {*self._copied, *EXPERIMENTS, *(path.name for path in self._users.glob("*") if path.is_dir())}
            changed = [name for name in names if _stamps(self._folder(name)) != self._copied.get(name, {})]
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
        """Write the folder's next snapshot, and delete all older ones but a spare. An empty folder keeps none."""
        stamps, spare = _stamps(self._folder(name)), None
        if stamps:
            stamps, content = _zipped(self._folder(name))
            number = int(older[-1].suffixes[0][1:]) + 1 if older else 1
            (self._bucket / f"{name}.{number:08}.zip").write_bytes(content)
        copied = self._copied.get(name, {})
        has_erased = any(path.stem == ERASED and stamp != copied.get(path) for path, stamp in stamps.items())
        if stamps and not has_erased:
            spare = next(filter(zipfile.is_zipfile, reversed(older)), None)
        for path in older:
            if path != spare:
                path.unlink()
        self._copied[name] = stamps

    def _restore(self, name: str, snapshots: list[Path]) -> None:
        """Unpack the newest snapshot that is whole."""
        folder = self._folder(name)
        for snapshot in reversed(snapshots):
            try:
                with zipfile.ZipFile(snapshot) as archive:
                    files = {folder / file: archive.read(file) for file in archive.namelist()}
            except (zipfile.BadZipFile, EOFError):
                log.warning("%s is damaged, so the copy before it is used.", snapshot)
                continue
            for path, content in files.items():
                if path.resolve().is_relative_to(folder.resolve()):
                    write_atomically(path, content)
            self._copied[name] = _stamps(folder)
            return

    def _snapshots(self) -> dict[str, list[Path]]:
        """The bucket's snapshots by the name of their folder, oldest first."""
        found: dict[str, list[Path]] = {}
        for path in sorted(self._bucket.iterdir()):
            if named := SNAPSHOT.fullmatch(path.name):
                found.setdefault(named[1], []).append(path)
        return found


def _zipped(folder: Path) -> tuple[Stamps, bytes]:
    content = io.BytesIO()
    with folder_lock(folder), zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        stamps = _stamps(folder)
        for path in stamps:
            archive.write(path, path.relative_to(folder))
    return stamps, content.getvalue()


def _stamps(folder: Path) -> Stamps:
    """The stamp of each file that is backed up."""
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".json", ".jsonl", ".damaged"))
    return {path: stamp_of(path) for path in files}
