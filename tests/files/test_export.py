"""Data on its way out, and back in."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from reflexion_ui import ReflexionSystem, cli
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.inbox import Entry
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.files import reports
from reflexion_ui.system import archive
from reflexion_ui.system.exports import export
from tests.conftest import CORRECTION, REWORDED, WARRANTY


def rows(system, name):
    return [json.loads(line) for line in export(system, name).splitlines()]


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return [{"role": "assistant", "content": text}]


def test_training_rows_hold_peoples_signals_and_the_plain_conversation(system, model):
    model.answers("A year.", "37 months.", "Blue.")
    turn = system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION)
    assert rows(system, "sft") == rows(system, "dpo") == []  # a comment is no answer, and the judge is no person
    system.feedback(turn.best.id, rating="up")
    colour = system.ask("Which colours do we sell?", conversation_id=turn.conversation_id)
    system.feedback(colour.best.id, better_answer="Red\u2028only.")

    first, second = [user(WARRANTY)], [user(WARRANTY), *reply("37 months."), user(colour.question)]
    pairs = [(first, "37 months.", "A year."), (second, "Red\u2028only.", "Blue.")]
    assert rows(system, "sft") == [{"prompt": prompt, "completion": reply(good)} for prompt, good, _ in pairs]
    assert rows(system, "dpo") == [
        {"prompt": p, "chosen": reply(good), "rejected": reply(bad)} for p, good, bad in pairs
    ]
    assert [(row["completion"][0]["content"], row["label"]) for row in rows(system, "kto")] == [
        (text, label) for _, good, bad in pairs for text, label in ((good, True), (bad, False))
    ]


def test_withdrawn_votes_identical_pairs_and_checks_are_left_out(system, model):
    system.preferences.change(max_attempts=1)
    model.answers("Same.", "Same.", "Old.", "4")
    turn = system.feedback(system.ask("One?").best.id, rating="down")
    system.feedback(turn.attempts[1].id, rating="up")
    old = system.ask("Two?").best
    system.feedback(old.id, better_answer="New.")
    system.withdraw(old.id)
    system.ask("Three?", expected=4)
    assert rows(system, "dpo") == []
    assert rows(system, "kto") == [{"prompt": [user("One?")], "completion": reply("Same."), "label": True}]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", 'a,"b"\nc'])
def test_text_stays_text_in_the_csv(system, model, text):
    model.answers(text)
    system.feedback(system.ask(text).best.id, rating="up", comment=text)
    (row,) = csv.DictReader(io.StringIO(export(system, "csv")))
    assert {row[name] for name in ("question", "answer", "comment")} == {text if text[0] == "a" else f"'{text}"}
    assert (row["vote"], row["human_score"], row["check_score"]) == ("up", "10.0", "")


def test_the_csv_has_the_judges_score_where_there_is_one(system):
    for question in ("Who wrote Emma?", "Write a poem."):
        system.ask(question)
    assert {row["judge_score"] for row in csv.DictReader(io.StringIO(export(system, "csv")))} == {"8.9", ""}


def test_text_stays_text_in_markdown(system, model):
    live = "![x](http://x.test/a.png) <img src=x>"
    model.answers(f"**Bold** {live} `a<b`\n```html\n<b>open", f"\\` {live} `")
    turn = system.feedback(system.ask(f"# One\n- {live}\n===").best.id, comment=live)
    page = MarkdownIt().render(export(system, "markdown", turn.conversation_id))
    assert "<img" not in page
    assert (page.count("<h1>"), page.count("<h2>")) == (1, 1 + len(turn.attempts))
    for kept in ("<strong>Bold</strong>", "<code>a&lt;b</code>", "&lt;b&gt;open", "# One"):
        assert kept in page


@pytest.mark.parametrize(("finish", "mark"), [("interrupted", "stopped"), ("cut off", "cut off"), ("complete", "")])
def test_an_unfinished_answer_is_marked_in_markdown(finish, mark):
    turn = Turn(conversation_id="a", question="Why?", attempts=(Attempt(text="Since", finish=finish),))
    written = reports.markdown(Conversation(title="Why?", turns=(turn,)))
    assert (f"**Unfinished:** It was {mark}" in written) == bool(mark)


@pytest.fixture
def packed(system, tmp_path):
    (tmp_path / "notes.md").write_text("We sell bikes.")
    system.feedback(system.ask(WARRANTY, documents=[tmp_path / "notes.md"]).best.id, comment=CORRECTION)
    system.chats.delete(system.ask(WARRANTY, method="react").conversation_id)
    system.feedback(system.ask(REWORDED).best.id, "up")
    system.chats.delete(system.chats.all()[0].id)
    system.forget(system.teach("Größe?", "🦙").id)
    system.preferences.change(threshold=6, rubric="Be kind.")
    system.triage.add([Entry(reason="voted down", question="Open on Sunday?", imported=True)])
    system.triage.dismiss(system.inbox()[0].id)
    (system.settings.data_dir / "experiments").mkdir()
    (system.settings.data_dir / "experiments" / "sums.jsonl").write_text("{}")
    assert cli.main(["export", "--format", "archive", "-o", str(tmp_path / "all.json")]) == 0
    return tmp_path / "all.json"


@pytest.mark.parametrize("saved", [str.encode, lambda text: json.dumps(json.loads(text), indent=2).encode("utf-16")])
def test_an_archive_round_trips_everything_and_a_second_import_adds_nothing(system, packed, capsys, saved):
    packed.write_bytes(saved(packed.read_text(encoding="utf-8")))
    for added in ({"turns": 1, "lessons": 2, "documents": 1}, {"turns": 0, "lessons": 0, "documents": 0}):
        assert cli.main(["import", str(packed), "--user", "new", "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == added
        assert archive.pack(ReflexionSystem(user="new")) == archive.pack(system)
    assert all(vars(archive.pack(system)).values())


def test_an_archive_may_have_any_size_and_order_and_a_table_that_quotes_one_is_none(packed, saved):
    content = json.loads(packed.read_bytes())
    assert archive.read(saved("large.json", json.dumps(content, sort_keys=True) + " " * 2**25)) == archive.read(packed)
    assert archive.read(saved("faq.tsv", 'Q\tA\nWhich?\t"kind": "reflexion-ui archive"')) is None


def test_an_old_archive_undoes_nothing(system, packed):
    system.withdraw(system.store.turns()[0].attempts[0].id)
    system.preferences.change(threshold=9)
    before = archive.pack(system)
    cli.main(["import", str(packed)])
    assert archive.pack(system) == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-200], "not valid JSON"),
        (lambda text: text.replace('"format":3', '"format":9'), "newer"),
        (lambda text: text.replace('"turns":[', '"turns":[3,'), "at conversations.0.turns.0"),
        (lambda text: text.replace('"documents":[{"id":"', '"documents":[{"id":"../'), "damaged"),
        (lambda text: text.replace('Z"', '"'), "damaged"),
    ],
)
def test_a_faulty_archive_changes_nothing(packed, capsys, spoil, message):
    packed.write_text(spoil(packed.read_text(encoding="utf-8")), encoding="utf-8")
    assert cli.main(["import", str(packed), "--user", "new"]) == 1
    assert message in capsys.readouterr().err
    assert list(ReflexionSystem(user="new").store.folder.rglob("*.json")) == []


def test_export_says_when_there_is_nothing_and_names_the_formats(model, capsys):
    assert cli.main(["export", "--format", "dpo"]) == 0
    assert (lambda shown: (shown.out, "nothing to export" in shown.err))(capsys.readouterr()) == ("", True)
    assert cli.main(["export", "--format", "xml"]) == 1
    assert "sft, dpo, kto" in capsys.readouterr().err
