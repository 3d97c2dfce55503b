"""Data from earlier releases opens whole, and with no model."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.system import archive
from tests.conftest import REWORDED, WARRANTY, texts
from tests.system.test_sharing import join

FIXTURES = Path(__file__).parents[1] / "fixtures"


def copy(version, tmp_path):
    shutil.copytree(FIXTURES / version / "data", tmp_path / "data")
    return next((tmp_path / "data" / "users").glob("owner-*"))


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_opening_loads_no_model_and_gives_the_same_before_and_after_a_write(monkeypatch, tmp_path, version):
    for load in ("load_encoder", "load_model"):
        monkeypatch.setattr(models, load, lambda *_: pytest.fail("No model is needed."))
    folder, system = copy(version, tmp_path), ReflexionSystem()
    before = archive.pack(system)
    system.store.save_lessons([])
    assert json.loads((folder / "lessons.json").read_bytes())["meta"]["1"] == {"format": 3}
    assert (archive.pack(ReflexionSystem()), system.store.damaged_files()) == (before, [])


def test_format_2_keeps_its_pins_edits_publication_keys_and_inbox(model, tmp_path):
    copy("format-2", tmp_path)
    system = ReflexionSystem()
    system.teach("Who wrote Emma?", "Jane Austen.")
    system = ReflexionSystem()
    assert texts(one for one in system.lessons() if one.pinned) == ["No, it's 37 months."]
    assert texts(join(system, "di").sharing.lessons()) == ["Half an hour.", "At 8:30. 🦙", "No, it's 37 months."]
    assert [key.name for key in system.keys.all()] == ["shop"]
    assert {item.question for item in system.inbox()} == {
        "Do you repair scooters?",
        "Do you ship to France?",
        "What does delivery cost?",
    }
    assert [one.question for own in system.curation.wordings().values() for one in own] == [REWORDED]
    system.ask(WARRANTY)
    assert "it's 37 months. (It is covered for 37 months.)" in model.last("actor")


def test_the_guesses_of_format_1_are_undone_and_the_persons_choices_stay(system):
    shutil.copy(FIXTURES / "guesses" / "lessons.json", system.store.folder)
    for _ in range(2):
        opened = ReflexionSystem()
        opened.recall("Hello")
        assert sorted((one.question, one.text) for one in opened.lessons()) == [
            ("How cold is the store room?", "-20 °C"),
            ("How much does the kettle cost?", "$20"),
            ("How much does the kettle weigh?", "2 kg"),
            (WARRANTY, "37 months"),
            ("Where do I put my bike?", "In the shed."),
            ("cancel my order", "Email us."),
            ("cancel my subscription", "Email us."),
            ("pause my subscription", "Email us."),
            ("who teaches C#", "Bo"),
            ("who teaches C++", "Ann"),
        ]
        assert sorted(map(texts, opened.curation.conflicts())) == [["2 kg", "$20"], ["Bo", "Ann"]]


def test_an_objection_that_was_stored_with_its_retry_keeps_its_place(model, tmp_path):
    file = copy("format-1", tmp_path) / "lessons.json"
    stored = json.loads(file.read_bytes())
    lesson = next(one for one in stored["records"].values() if one["comment"] == "No, it's 37 months.")
    source, retry = lesson["sources"][0], "It is covered for 37 months."
    joined = repr((source["attempt_id"], "person", lesson["comment"], retry))
    source |= {"id": hashlib.sha256(joined.encode()).hexdigest()[:16], "text": f"{lesson['comment']}\n{retry}"}
    lesson |= {"answer": retry, "pinned": True}
    file.write_text(json.dumps(stored))
    assert [(one.id, one.answer, one.pinned) for one in ReflexionSystem().recall(WARRANTY)] == [
        (lesson["id"], retry, True)
    ]


def test_a_lesson_that_had_not_been_compared_is_compared(model, tmp_path):
    file = copy("format-2", tmp_path) / "lessons.json"
    stored = json.loads(file.read_bytes())
    for lesson in (one for one in stored["records"].values() if one["question"] == WARRANTY):
        lesson |= {"rivals": None, "status": "active"}
    file.write_text(json.dumps(stored))
    assert texts(one for one in ReflexionSystem().recall(WARRANTY) if one.is_fact) == ["No, it's 37 months."]


@pytest.mark.parametrize(("chosen", "reach"), [(False, "person"), (True, "always")])
def test_a_fact_about_the_person_is_no_longer_a_rule_unless_they_made_it_one(model, tmp_path, chosen, reach):
    file = copy("format-2", tmp_path) / "lessons.json"
    stored = json.loads(file.read_bytes())
    lesson = next(one for one in stored["records"].values() if one["comment"] == "No, it's 37 months.")
    lesson |= {"comment": "i live in Leeds", "claim": "i live in Leeds", "reach": "always", "reach_known": chosen}
    file.write_text(json.dumps(stored))
    system = ReflexionSystem()
    system.recall("Hello")
    assert [one.reach for one in system.lessons() if one.id == lesson["id"]] == [reach]
