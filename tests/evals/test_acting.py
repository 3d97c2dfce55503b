from evals import acting, score_sets
from evals.score_sets import GSM8K, Question
from tests.agent.test_remedies import SUM, miscalculates


def test_the_answer_that_is_shown_is_graded_beside_a_vote(system, model, monkeypatch, tmp_path):
    monkeypatch.setattr(score_sets, "read", lambda *_: {GSM8K: [Question(SUM, ("1620",), by_final_figure=True)]})
    miscalculates(model)
    model.answers("It costs $1,700.", "It costs $1,620.", "It costs $1,700.")
    *_, first, vote, reflexion = acting.sums(acting.Trial(system, tmp_path, "test", rows=1, jobs=1))
    assert ["0 of 1" in first, "0 of 1" in vote, "1 of 1 (21-100%) | +100" in reflexion] == [True] * 3
