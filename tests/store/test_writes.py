"""Each thing that happens is written once, whatever else is stored, and a disk that fails loses nothing."""

import contextlib
import errno
import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem, cli
from reflexion_ui.server.sessions import Sessions, visitor
from reflexion_ui.store import damage, record_file
from reflexion_ui.store.backup import Backup
from reflexion_ui.system.exports import export
from tests.conftest import CORRECTION, REWORDED, WARRANTY, correct, texts
from tests.store.test_durability import posix, read_only


@pytest.fixture
def written(monkeypatch):
    counts, replace = Counter(), os.replace

    def counting(source, target):
        if "cache" not in target.parts:
            counts["conversation" if target.parent.name == "conversations" else target.name] += 1
        replace(source, target)

    monkeypatch.setattr(os, "replace", counting)
    return counts


@contextlib.contextmanager
def no_room_for(name=""):
    """For the files whose paths hold that name."""
    write = record_file.write_atomically

    def failing(path, content):
        if name in str(path.relative_to(path.parents[1])):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_file, "write_atomically", failing)
        yield


def test_a_question_is_written_when_it_is_asked_and_when_it_is_answered(system, written):
    system.teach(WARRANTY, "24 months")
    written.clear()
    system.ask(REWORDED)
    assert written == {"conversation": 2}


def test_a_correction_writes_the_lessons_once_and_its_chat_for_the_words_their_reading_and_the_retry(system, written):
    system.teach(WARRANTY, "24 months")
    attempt = system.ask(REWORDED).best
    written.clear()
    system.feedback(attempt.id, comment=CORRECTION)
    assert (written["conversation"], written["lessons.json"], written["lessons.spare"]) == (3, 1, 1)
    assert ReflexionSystem().store.lessons() == system.store.lessons()


def test_a_question_and_its_correction_look_at_no_other_conversation(system, monkeypatch):
    person = visitor(system, "cy")
    person.system.teach(WARRANTY, "24 months")
    others = {person.system.ask(f"Question {number}").conversation_id for number in range(3)}
    person.system.chats.all()
    looked_at, stamp_of = set(), record_file.stamp_of
    monkeypatch.setattr(record_file, "stamp_of", lambda path: looked_at.add(path.stem) or stamp_of(path))
    monkeypatch.setattr(Path, "rglob", None)
    person.admit(adds=0)
    correct(person.system, WARRANTY, CORRECTION)
    assert len(person.system.chats.search("", most=2)) == 2
    assert (len(looked_at) > 0, looked_at & others) == (True, set())


def test_what_another_program_writes_is_listed_counted_and_found(system):
    lesson = system.teach(WARRANTY, "24 months")
    system.ask(WARRANTY)
    other = ReflexionSystem()
    turn = other.ask(REWORDED)
    assert (system.chats.all()[0].id, system.memory.usage()[lesson.id].uses) == (turn.conversation_id, 2)
    assert system.store.size() == sum(path.stat().st_size for path in system.store.folder.rglob("*.json"))
    other.chats.delete(turn.conversation_id)
    assert (len(system.chats.all()), system.memory.usage()[lesson.id].uses) == (1, 2)


def test_a_lesson_that_another_program_teaches_during_a_retry_is_kept_beside_the_correction(system):
    other = ReflexionSystem()
    run = system.feedback_stream(system.ask(WARRANTY).best.id, comment=CORRECTION)
    next(run)
    other.teach("When do we open?", "At nine")
    run.finish()
    assert sorted(texts(other.lessons())) == ["At nine", CORRECTION]


def test_with_no_room_for_the_lessons_a_correction_holds_the_app_opens_and_the_server_mends_itself(system):
    attempt, file = system.ask(WARRANTY).best, system.store.folder / "lessons.json"
    with contextlib.closing(Sessions(system)) as sessions:
        with no_room_for("lessons"):
            system.feedback(attempt.id, comment=CORRECTION)
            assert ["37" in one.ask(REWORDED).answer for one in (system, ReflexionSystem())] == [True, True]
            with pytest.raises(ReflexionError, match="Free some space"):
                system.chats.delete(system.chats.attempt(attempt.id)[0].conversation_id)
        assert not file.exists()
        sessions.sweep()
        assert CORRECTION in file.read_text()


def test_an_answer_that_finds_no_room_is_saved_once_there_is(system):
    run = system.ask_stream(WARRANTY)
    with no_room_for(), pytest.raises(ReflexionError, match="Free some space"):
        run.finish()
    system.chats.catch_up()
    assert "12 months" in ReflexionSystem().turn(run.turn.id).answer


@posix
def test_a_read_only_folder_that_needs_mending_is_opened_listed_and_exported(model, capsys):
    with tempfile.TemporaryDirectory() as folder:
        system = ReflexionSystem(data_dir=folder)
        system.teach("When do we open?", "At nine")
        system.feedback_stream(system.ask(WARRANTY).best.id, comment=CORRECTION)  # its lesson is never written
        (system.store.folder / "lessons.json").write_text("{")
        cli.main(["lessons", "--data-dir", f"{folder}/for-the-imports"])
        with read_only(folder), ReflexionSystem(data_dir=folder) as opened:
            assert (texts(opened.lessons()), len(opened.chats.all())) == (["At nine", CORRECTION], 1)
            assert CORRECTION in export(opened, "archive")
            assert cli.main(["lessons", "--data-dir", folder]) == 0
    assert "At nine" in capsys.readouterr().out


def notices(system):
    return " ".join(map(damage.notice, system.store.damaged_files()))


@pytest.mark.parametrize("is_running", [False, True])
def test_a_missing_file_comes_back_from_its_spare_and_that_is_said(system, is_running):
    taught = [system.teach(WARRANTY, "37 months")]
    (system.store.folder / "lessons.json").unlink()
    opened = system if is_running else ReflexionSystem()
    assert opened.lessons() == ReflexionSystem().lessons() == taught
    assert "lessons.json was missing. Its last good version was put back" in notices(opened)


@pytest.mark.parametrize("is_missing", [False, True])
def test_when_the_spare_is_damaged_too_both_are_kept_and_the_loss_is_said(system, is_missing):
    system.teach(WARRANTY, "37 months")
    file = system.store.folder / "lessons.json"
    file.with_suffix(".spare").write_text("{spare")
    if is_missing:
        file.unlink()
    else:
        file.write_text("{file")
    assert ReflexionSystem().lessons() == []
    kept = {path.read_text() for path in system.store.damaged_files()}
    assert kept == ({"{spare"} if is_missing else {"{spare", "{file"})
    assert ["damaged too" in notices(system), "put back" in notices(system)] == [True, False]


@pytest.mark.parametrize("earlier", [None, "No, it's 24 months."])
def test_a_comment_that_is_refused_as_too_long_teaches_nothing_and_is_kept(system, earlier):
    attempt, comment = system.ask(WARRANTY).best.id, "No, it's 37 months." + " And so on." * 1500
    if earlier:
        system.feedback(attempt, comment=earlier)
    with pytest.raises(ReflexionError, match="Shorten it") as refusal:
        system.feedback(attempt, comment=comment)
    assert refusal.value.__notes__ == ["Your words are set aside, and teach nothing."]
    for opened in (system, ReflexionSystem()):
        _, saved = opened.chats.attempt(attempt)
        assert texts(opened.lessons()) == ([earlier] if earlier else [])
        assert comment not in texts(opened.curation.all().values())
        assert (saved.feedback and saved.feedback.comment, saved.set_aside[-1].comment) == (earlier, comment)


def test_experiments_are_in_the_owners_archive_and_the_bucket(system, tmp_path):
    data = system.settings.data_dir
    assert cli.main(["bench", "tasks", "arithmetic", "--tasks", "2"]) == 0
    files = {path.relative_to(data): path.read_bytes() for path in data.glob("experiment*/*")}
    (packed := tmp_path / "all.json").write_text(export(system, "archive"), encoding="utf-8")
    assert cli.main(["import", str(packed), "--data-dir", str(tmp_path / "moved")]) == 0
    for folder in (data, tmp_path / "restored"):
        with Backup(folder, tmp_path / "bucket"):
            pass
    for folder in ("moved", "restored"):
        assert {name: (tmp_path / folder / name).read_bytes() for name in files} == files
    assert (len(files), "arithmetic" in export(visitor(system, "cy").system, "archive")) == (2, False)


def test_an_archive_writes_no_experiment_outside_their_folder(system, tmp_path, capsys):
    spoilt = export(system, "archive").replace('"experiments":{}', '"experiments":{"experiments/../x.json":""}')
    (packed := tmp_path / "all.json").write_text(spoilt)
    assert (cli.main(["import", str(packed)]), "damaged" in capsys.readouterr().err) == (1, True)
