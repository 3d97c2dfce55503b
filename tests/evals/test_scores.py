from evals import score_sets, scores
from evals.score_sets import NQ, Question
from evals.trials import Trial


def test_the_baseline_passes_as_many_answers_as_the_score(system, model, monkeypatch, tmp_path):
    questions = [Question("Who wrote Emma?", ("Austen",)), Question("Who wrote Dracula?", ("Stoker",))]
    monkeypatch.setattr(score_sets, "read", lambda *_: {NQ: questions})
    model.answers("By Austen", "By Austen", "By Wilde", "By Wilde")
    model.logprobs = {"Wilde": -3}
    report = list(scores.public(NQ, Trial(system, tmp_path, "test", rows=2, jobs=1)))
    assert report[0] == "wrong, ('Wilde',): 'By Wilde'"
    assert [row.split(" | ", 2)[2] for row in report[2:5]] == [
        "1.00 (1.00-1.00) | 1 of 1 (21-100%) | 0 of 1 (0-79%) |"
    ] * 3
