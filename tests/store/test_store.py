import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tinydb import TinyDB

from reflexion_ui import ReflexionSystem
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError, StoreError
from tests.conftest import CORRECTION, WARRANTY


def test_every_file_is_plain_tinydb_with_a_format_version(system):
    system.preferences.change(threshold=6)
    system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION)
    files = list(system.store.folder.rglob("*.json"))
    assert len(files) == 3
    for file in files:
        with TinyDB(file, encoding="utf-8") as database:
            assert database.table("meta").all() == [{"format": 3}]
            assert database.table("records").all()


def test_the_default_folder_is_the_users_own(monkeypatch):
    monkeypatch.delenv("REFLEXION_DATA_DIR")
    assert Settings.load().data_dir.name == "reflexion-ui"
    assert Settings.load().data_dir.is_absolute()


@pytest.mark.parametrize(("one", "other"), [("ana", "Ana"), ("../ana", "ana"), ("con", "山田")])
def test_users_are_kept_apart_inside_the_data_folder(model, tmp_path, one, other):
    first = ReflexionSystem(user=one)
    first.teach(WARRANTY, "37 months")
    assert ReflexionSystem(user=other).lessons() == []
    assert first.store.folder.resolve().parent == (tmp_path / "data" / "users").resolve()


def test_a_change_from_outside_is_seen_and_not_overwritten(system):
    run = system.ask_stream(WARRANTY)
    next(run)
    ReflexionSystem().chats.rename(run.turn.conversation_id, "Renamed")
    run.finish()
    assert [(one.title, one.turns[0].answer[-7:]) for one in system.store.conversations()] == [("Renamed", "months.")]


@pytest.mark.slow
def test_two_processes_lose_nothing(system):
    script = """import sys; from reflexion_ui import ReflexionSystem
store = ReflexionSystem().store
for n in range(40): store.save_values("counts", {sys.argv[1] + str(n): n})"""
    processes = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert len(system.store.values("counts")) == 80


def test_votes_from_many_threads_all_count(system):
    conversation = system.ask("Question").conversation_id
    attempts = [system.ask(f"Question {n}", conversation_id=conversation).best.id for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda attempt: system.feedback(attempt, "up"), attempts))
    assert ReflexionSystem().summary().first_tries_approved == 8


def test_a_crash_between_the_two_files_is_mended_on_opening(system):
    attempt = system.ask(WARRANTY).best.id
    file = system.store.folder / "lessons.json"
    system.feedback(attempt, comment=CORRECTION)
    file.unlink()
    assert [lesson.text for lesson in ReflexionSystem().lessons()] == [CORRECTION]

    before = file.read_bytes()
    system.withdraw(attempt)
    file.write_bytes(before)
    assert ReflexionSystem().lessons() == []


def test_deleting_a_conversation_keeps_its_lessons(system):
    turn = system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION)
    system.chats.delete(turn.conversation_id)
    assert (ReflexionSystem().summary().turns, len(ReflexionSystem().lessons())) == (0, 1)


def test_a_forgotten_lesson_does_not_come_back(system):
    system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION)
    system.forget(system.lessons()[0].id)
    assert ReflexionSystem().lessons() == []


def test_a_failed_write_changes_nothing(system, monkeypatch):
    system.teach(WARRANTY, "37 months")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(StoreError, match="No space left"):
            system.teach("When do we open?", "At nine.")
    assert len(system.lessons()) == len(ReflexionSystem().lessons()) == 1


@pytest.mark.parametrize("content", [b"", b'{"meta": {"1": {"form', b"[]", b"\xff\xfe\x00"])
def test_a_damaged_file_is_set_aside_and_the_rest_opens(system, content):
    damaged, whole = system.ask("One"), system.ask("Two")
    (system.store.folder / "conversations" / f"{damaged.conversation_id}.json").write_bytes(content)
    assert ReflexionSystem().store.turns() == [whole]
    assert [file.read_bytes() for file in system.store.damaged_files()] == [content]


def test_a_file_from_a_newer_version_is_left_alone(system):
    file = system.store.folder / "lessons.json"
    file.write_text(newer := json.dumps({"meta": {"1": {"format": 4}}}))
    with pytest.raises(StoreError, match="newer"):
        ReflexionSystem()
    assert file.read_text() == newer


def test_settings_are_remembered_and_flags_win(system, monkeypatch):
    system.preferences.change(threshold=5, max_attempts=2)
    monkeypatch.setenv("REFLEXION_MAX_ATTEMPTS", "4")
    assert (ReflexionSystem().options.threshold, ReflexionSystem().options.max_attempts) == (5, 4)
    assert ReflexionSystem(max_attempts=1).options.max_attempts == 1
    with pytest.raises(InputError, match="threshold cannot be 11"):
        system.preferences.change(threshold=11)


@pytest.mark.parametrize("written_by_an_older_version", [False, True])
def test_truncated_lessons_come_back_from_their_last_good_version(system, caplog, written_by_an_older_version):
    taught = [system.teach(f"Who owns locker {number}?", name) for number, name in enumerate(["Ana", "Bo"])]
    file = system.store.folder / "lessons.json"
    if written_by_an_older_version:
        file.with_suffix(".spare").unlink()
        ReflexionSystem()
    for _ in range(2):
        file.write_bytes(file.read_bytes()[:100])
        assert ReflexionSystem().lessons() == taught
    assert "last good version was put back" in caplog.text
