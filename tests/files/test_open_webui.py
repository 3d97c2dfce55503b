"""Open WebUI's feedback goes to the inbox: a real export, and model-written records in its shape."""

import json
from pathlib import Path

import pytest

from reflexion_ui import cli
from reflexion_ui.errors import InputError
from reflexion_ui.files.tables import parse_table
from reflexion_ui.system import importing
from tests.conftest import CORRECTION, REWORDED, WARRANTY, texts

EXPORT = Path(__file__).parents[1] / "fixtures/open-webui/feedback.json"


def record(number, question, rating=-1, comment=None, **changes):
    messages = {
        "q": {"role": "user", "content": question, "parentId": None},
        "a": {"role": "assistant", "content": "Twelve months.", "parentId": "q"},
    }
    return {
        "id": f"feedback-{number}",
        "user_id": "u",
        "type": "rating",
        "created_at": 1_760_000_000 + number,
        "data": {"rating": rating, "comment": comment, "reason": None, "details": {"rating": 9}},
        "meta": {"chat_id": "c", "message_id": "a"},
        "snapshot": {"chat": {"chat": {"history": {"messages": messages}}}},
    } | changes


def read(records, encoding="utf-8"):
    return parse_table("feedback.json", json.dumps(records, ensure_ascii=False).encode(encoding)).feedback


def test_a_real_export_teaches_its_comment_and_leaves_nobody_waiting_for_a_reply(system):
    assert cli.main(["import", str(EXPORT)]) == 0
    entries = {one.question: one for item in system.inbox() for one in item.entries}
    assert {question: (one.reason, one.comment, one.is_follow_up) for question, one in entries.items()} == {
        WARRANTY: ("voted down", CORRECTION, False),
        "Write a short paragraph about why people like bicycles.": ("voted up", "Good, keep it this short.", False),
        "And how many people live there?": ("voted down", "", True),
    }
    assert ("24-month" in entries[WARRANTY].answer, entries[WARRANTY].note) == (True, "not factually correct")
    system.triage.approve(entries[WARRANTY].key)
    assert texts(system.recall(REWORDED)) == [CORRECTION]
    assert [entry.waits(handled) for entry, handled in system.triage.handled()] == [False]


def test_a_later_question_that_stands_alone_is_no_follow_up(system):
    later = record(1, WARRANTY)
    later["snapshot"]["chat"]["chat"]["history"]["messages"]["q"]["parentId"] = "earlier"
    importing.add_feedback(system, read([later]).entries, "feedback.json")
    assert [entry.is_follow_up for entry in system.inbox()[0].entries] == [False]


def test_its_csv_is_refused_with_the_remedy():
    header = b"id,user_id,chat_id,model_id,sibling_model_ids,rating,reason,comment,created_at,updated_at"
    with pytest.raises(InputError, match="Export it as JSON"):
        parse_table("feedback.csv", header + b"\n1,2,3,reflexion-ui,,-1,,Wrong,1,1")


def test_votes_and_comments_wait_in_the_inbox_and_come_only_once(system, tmp_path, capsys):
    records = [record(1, WARRANTY, comment=CORRECTION), record(2, REWORDED, "-1"), record(3, "Hi", data=None)]
    (file := tmp_path / "feedback-history-export.json").write_text(json.dumps(records))
    for added in (2, 0):
        assert cli.main(["import", str(file), "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == {"added": added, "known": 2 - added, "skipped": 1}
    (item,) = system.inbox()
    assert (item.count, system.lessons()) == (2, [])
    system.triage.approve(item.entries[1].key)
    assert (texts(system.recall(REWORDED)), system.inbox()) == ([CORRECTION], [])


@pytest.mark.parametrize(
    ("given", "reason", "question"),
    [
        (record(1, WARRANTY, 1), "voted up", WARRANTY),
        (record(1, WARRANTY, None, "Hm"), "commented on", WARRANTY),
        (record(1, WARRANTY, comment="Wrong", snapshot=None), "voted down", ""),
        (record(1, WARRANTY, comment="Wrong", meta=None, created_at=10**30), "voted down", ""),
        (record(1, [{"type": "text", "text": WARRANTY}, {"type": "image_url"}]), "voted down", WARRANTY),
    ],
)
def test_parts_may_be_missing(given, reason, question):
    assert [(entry.reason, entry.question) for entry in read([given]).entries] == [(reason, question)]


def test_what_says_nothing_is_named():
    assert read([record(1, WARRANTY, snapshot=None)]).skipped == [
        "record 1: it has a vote, but not the chat that was voted on"
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_reads_the_same_however_it_was_saved(encoding):
    records = [record(1, "Wie groß ist es?")]
    assert read(records, encoding) == read(records)
