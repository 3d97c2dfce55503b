import json

import pytest

from evals import amendments, fifty_visitors, inbox, memory_speed, messages, stream
from reflexion_ui.bench.cases.faq import Faq
from tests.bench.test_corrections import CASE
from tests.bench.test_learning import faq
from tests.conftest import CORRECTION, REWORDED, WARRANTY


def test_an_amended_fact_and_a_neighbour_are_counted_apart(model, tmp_path, capsys):
    pair = {"question": WARRANTY, "answer": "12 months.", "later_question": REWORDED, "later_answer": CORRECTION}
    pairs = [pair | {"truth": truth, "old": "12", "new": "37"} for truth in ("changed", "both hold")]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    amendments.main(tmp_path / "pairs.jsonl")
    assert "new answer in 1 of 1 (21-100%). A neighbour keeps its own in 0 of 1" in capsys.readouterr().out


def test_messages_are_counted_with_the_model_and_without(system):
    _, with_model, alone = messages.measure(system, "test")
    assert all(" of 13 " in row and " of 29 " in row for row in (with_model, alone))


def test_the_second_half_of_each_shuffle_of_a_stream_counts(system, tmp_path):
    (tmp_path / "bot_train.csv").write_text(f"sentence,label\n{WARRANTY},warranty\n")
    (tmp_path / "bot_test.csv").write_text(f"sentence,label\n{REWORDED},warranty\n{WARRANTY},warranty\n")
    *_, at_own_cut_offs = stream.measure(system, tmp_path, "bot")
    assert "right 4 of 4 (51-100%), wrong 0 of 4" in at_own_cut_offs


def test_large_data_is_timed_at_a_small_size(model, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(memory_speed, "LESSONS", 3)
    monkeypatch.setattr(memory_speed, "CONVERSATIONS", 3)
    (tmp_path / "cases.jsonl").write_text(json.dumps(CASE))
    memory_speed.main(tmp_path / "cases.jsonl")
    assert "saved vote: median" in capsys.readouterr().out
    assert "after a change" in inbox.opening([WARRANTY, REWORDED, "Who wrote Emma?"], turns=20)


@pytest.mark.real
def test_visitors_teach_and_ask_in_a_real_app(monkeypatch, capsys):
    monkeypatch.setattr(fifty_visitors, "VISITORS", 2)
    monkeypatch.setattr(fifty_visitors, "ROUNDS", 1)
    fifty_visitors.main(Faq.model_validate(faq(REWORDED)))
    assert capsys.readouterr().out.startswith("median wait")
