from evals import acting, score_sets
from evals.score_sets import GSM8K, Question
from reflexion_ui.bench.replay import Replay
from tests.agent.test_remedies import SUM, miscalculates

HI = [{"role": "user", "content": "Hi"}]


def test_the_answer_that_is_shown_is_graded_beside_a_vote(system, model, monkeypatch, tmp_path):
    monkeypatch.setattr(score_sets, "read", lambda *_: {GSM8K: [Question(SUM, ("1620",), by_final_figure=True)]})
    miscalculates(model)
    model.answers("It costs $1,700.", "It costs $1,620.", "It costs $1,700.")
    *_, first, vote, reflexion = acting.sums(acting.Trial(system, tmp_path, "test", rows=1, jobs=1))
    assert ["0 of 1" in first, "0 of 1" in vote, "1 of 1 (21-100%) | +100" in reflexion] == [True] * 3


def test_a_reply_that_was_read_in_part_is_replayed_and_then_completed(model, tmp_path):
    def reply():
        return Replay(model, tmp_path / "replies").stream(HI, max_tokens=9, temperature=0)

    model.answers("One two three", "One two three")
    for _ in range(2):
        stream = reply()
        assert next(stream).text == "One"
        stream.close()
    assert len(model.prompts["actor"]) == 1
    assert ["".join(piece.text for piece in reply()) for _ in range(2)] == ["One two three"] * 2
    assert len(model.prompts["actor"]) == 2
