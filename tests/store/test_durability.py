"""Nothing acknowledged is lost: not to a kill, a full disk, a restart of a Space, or a later version."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem
from reflexion_ui.server.sessions import visitor
from reflexion_ui.store.backup import Backup
from reflexion_ui.system import archive
from tests.conftest import CORRECTION, REWORDED, WARRANTY

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")
FIXTURES = Path(__file__).parents[1] / "fixtures"

# A fresh process forks each voter, since this one has threads.
KILLER = """
import os, random, signal, sys, time
from reflexion_ui import ReflexionSystem
ReflexionSystem()
random.seed(0)
for life in range(100):
    heard, told = os.pipe()
    if not (voter := os.fork()):
        system = ReflexionSystem()
        for number in range(10**6):
            attempt = sys.argv[1 + number % len(sys.argv[1:])]
            system.feedback_stream(attempt, "up", f"{life * 10**6 + number}")
            os.write(told, f"{attempt} {life * 10**6 + number}\\n".encode())
    os.close(told)
    with os.fdopen(heard) as acknowledged:
        lines = [acknowledged.readline()]
        time.sleep(random.uniform(0, 0.02))
        os.kill(voter, signal.SIGKILL)
        os.waitpid(voter, 0)
        lines += acknowledged
    system = ReflexionSystem()
    for attempt, comment in map(str.split, lines):
        saved = system.store.attempt(attempt)[1].feedback.comment
        assert int(saved) >= int(comment)
        assert saved in [lesson.comment for lesson in system.lessons()]
    assert not system.store.damaged_files()
    with system.memory.editing() as editor:
        system.store.save_lessons([], [one.id for one in editor.lessons.values() if one.status == "retired"])
    print(life)
"""


@posix
@pytest.mark.slow
def test_a_hundred_kills_during_writes_lose_no_acknowledged_vote(system):
    attempts = [system.ask(f"Question {number}").best.id for number in range(3)]
    done = subprocess.run([sys.executable, "-c", KILLER, *attempts], capture_output=True, text=True, timeout=300)
    assert (done.stderr, done.stdout.split()[-1:]) == ("", ["99"])


@posix
def test_a_full_disk_is_named_and_the_vote_can_be_given_again(system):
    import resource

    attempt = system.ask(WARRANTY).best
    before, limits = archive.pack(system), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(ReflexionError, match="Free some space"):
            system.feedback(attempt.id, comment=CORRECTION)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert archive.pack(system) == archive.pack(ReflexionSystem()) == before
    assert "37" in system.feedback(attempt.id, comment=CORRECTION).answer


@contextlib.contextmanager
def read_only(folder):
    paths, me = [Path(folder), *Path(folder).rglob("*")], os.geteuid()
    for path in paths:
        path.chmod(0o555)
    os.seteuid(me or 65534)  # root may write anywhere
    try:
        yield
    finally:
        os.seteuid(me)
        for path in paths:
            path.chmod(0o755)


@posix
def test_a_read_only_folder_is_named_and_left_as_it_is(model):
    with tempfile.TemporaryDirectory() as folder:
        ReflexionSystem(data_dir=folder).teach("Kept?", "Yes.")
        with read_only(folder), pytest.raises(ReflexionError, match=r"Permission denied.*--data-dir"):
            ReflexionSystem(data_dir=folder).teach("New?", "No.")
        assert [lesson.text for lesson in ReflexionSystem(data_dir=folder).lessons()] == ["Yes."]


def test_a_bucket_brings_everything_back_even_if_its_newest_copy_is_torn(system, tmp_path):
    data, bucket = system.settings.data_dir, tmp_path / "bucket"
    with Backup(data, bucket) as backup:
        system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION)
        (leaver := visitor(system, "leaver").system).teach("Secret?", "Yes.")
        backup.copy()
        earlier = archive.pack(system)
        leaver.store.erase()
        system.ask(REWORDED)
    latest = archive.pack(system)
    spare, newest = sorted(bucket.rglob("*.zip"))
    assert spare.name.startswith("owner")

    for expected in (latest, earlier):
        shutil.rmtree(data)
        with Backup(data, bucket):
            assert archive.pack(ReflexionSystem()) == expected
        newest.write_bytes(newest.read_bytes()[: random.Random(0).randrange(200)])


def test_a_bucket_that_fails_is_reported_and_tried_again(system, tmp_path):
    with Backup(system.settings.data_dir, tmp_path / "bucket") as backup:
        system.teach("Kept?", "Yes.")
        (tmp_path / "bucket").rename(tmp_path / "away")
        backup.copy()
        assert backup.failing
        (tmp_path / "away").rename(tmp_path / "bucket")
    assert (backup.failing, len(list((tmp_path / "bucket").rglob("*.zip")))) == (False, 1)


def holds(now, then):
    """Later versions may add fields, and must keep every one that there was."""
    if isinstance(then, dict):
        if then.get("rivals", []) is None:  # a migration turns that into "compared"
            then = then | {"rivals": [], "compared": False}
        return all(key in now and holds(now[key], value) for key, value in then.items() if key != "format")
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("version", sorted(path.name for path in FIXTURES.glob("format-*")))
def test_data_from_every_released_format_opens_whole(model, tmp_path, version):
    then = json.loads((FIXTURES / version / "archive.json").read_text(encoding="utf-8"))
    shutil.copytree(FIXTURES / version / "data", tmp_path / "old")
    opened, imported = ReflexionSystem(data_dir=tmp_path / "old"), ReflexionSystem()
    archive.unpack(imported, archive.read(FIXTURES / version / "archive.json"))
    for system in (opened, imported):
        assert holds(archive.pack(system).model_dump(mode="json"), then)
        assert "37" in system.ask(REWORDED).answer


def test_a_file_of_format_1_is_left_alone_until_it_is_written_and_then_has_the_new_number(model, tmp_path):
    shutil.copytree(FIXTURES / "format-1" / "data", tmp_path / "data")
    system = ReflexionSystem()
    (file, *_) = (system.store.folder / "conversations").glob("*.json")
    before, first = file.read_bytes(), system.store.conversation(file.stem)
    system.inbox()
    assert file.read_bytes() == before
    system.ask("And the X300?", conversation_id=first.id)
    assert [one["format"] for one in json.loads(file.read_bytes())["meta"].values()] == [3]
    assert ReflexionSystem().store.conversation(first.id).turns[:-1] == first.turns
