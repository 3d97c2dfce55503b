"""A reply against an expected answer. None is "cannot tell"."""

import pytest

from reflexion_ui.agent import grading
from reflexion_ui.agent.grading import formulas


@pytest.mark.parametrize(
    ("question", "expected", "reply", "verdict"),
    [
        ("Which? A) steel B) wood", "B", "B) wood", True),
        ("Which? A) steel B) wood", "B", "A, B", False),
        ("Which vitamin is retinol?", "Vitamin A", "It is vitamin A.", True),
        ("Which blood group?", "A+", "A-", False),
        ("Pick A, B or C.", "A", "Option A", True),
        ("Pick A, B or C.", "B", "Option B", True),
        ("Total?", "70000", "\\boxed{\\$70,\\!000}", True),
        ("Total?", "18", "She earns $18 every 1 day.", None),
        ("Total?", "1200000", "1.2 million", True),
        ("Total?", "1.2", "1.2 million", False),
        ("Wie viel?", "5", "Es sind 3,5 Liter.", False),
        ("Total?", "2", "The answer is $\\sqrt{2}$.", False),
        ("Area?", "24", "The area is 24 m^2.", True),
        ("Area?", "24", "The area is $24 \\text{ cm}^2$.", True),
        ("Total?", "5", "twenty-five", False),
        ("Total?", "1000", "1 000", True),
        ("Solve.", "x > 3", "x < 3", False),
        ("Solve.", "x >= 3", "x = 3", False),
        ("Price?", "$40", "€40", False),
        ("Share?", "5%", "$5", False),
        ("Simplify.", "2a", "2", False),
        ("Complexity?", "O(n!)", "O(n)", False),
        ("Simplify.", "x + 1", "x - 1", False),
        ("Simplify.", "x + 1", "1 + x", True),
        ("Simplify.", "(x+1)^2", "x+1^2", False),
        ("Simplify.", "(x+1)^2", "It is $x^2 + 2x + 1$.", True),
        ("Simplify.", "x + 1", "It is not $x + 1$.", None),
        ("Solve.", "x > 3", "3 < x", True),
        ("Solve.", "3", "x >= 3", False),
        ("Solve.", "3", "x = 3", True),
        ("Solve.", "1", "x + 1", False),
        ("Solve.", "2", "2x", False),
        ("Solve.", "2", "\\boxed{\\sqrt{4}}", True),
        ("Solve.", "2", "√2", False),
        ("Solve.", "2", "2³", False),
        ("Solve.", "x^2", "x²", True),
        ("Which group?", "O+", "O-", False),
        ("Which group?", "O", "O-", False),
        ("Which group?", "O+", "It is O+.", True),
        ("Which? A) steel B) wood", "B", "B) steel", False),
        ("Which? A) steel B) wood", "B", "**B**", True),
        ("Which? A) steel B) wood", "B", "A and B", False),
        ("Which? A) steel B) wood", "A", "A good choice is wood.", False),
        ("Which? A) steel B) wood", "B", "The answer is (B).", True),
        ("Which vitamin?", "Vitamin A", "a vitamin", False),
        ("Craig or Doherty?", "Craig", "Doherty, Craig", False),
        ("Price?", "$40", "40 dollars", True),
        ("Price?", "$40", "40 euros", False),
        ("Price?", "$40", "40", True),
        ("Price?", "£1.50", "£150", False),
        ("Change?", "-5", "-$5", True),
        ("Change?", "5", "-$5", False),
        ("Length?", "24 m", "24 cm", None),
        ("Length?", "24 m", "It is 24 m long.", True),
        ("Area?", "24", "24 m²", True),
        ("Area?", "2", "24 m²", False),
        ("Weight?", "5", "5kg", True),
        ("Total?", "25", "twenty-five", True),
        ("Wie viel?", "3.5", "Es sind 3,5 Liter.", True),
        ("Total?", "18", "17-18", False),
        ("Total?", "18", "First 18, and in the end 20.", None),
        ("Which?", "5", "1,5.3", False),
        ("When?", "2027-03-04", "2020", False),
        ("When?", "3:00", "3:30", False),
        ("Total?", "1/2", "½", True),
        pytest.param("Total?", "5", "1" * 5000, None, id="huge"),
        ("Is it?", "no", "Yes, no doubt.", False),
    ],
)
def test_a_right_answer_passes_and_a_wrong_one_never_does(question, expected, reply, verdict):
    assert grading.matches(reply, expected, question) is verdict


@pytest.mark.slow
def test_a_formula_that_would_never_end_cannot_be_told(monkeypatch):
    monkeypatch.setattr(formulas, "SECONDS", 4)
    assert not grading.matches("9^{9^{9^{9}}} + x", "x + 1", "Simplify.")


@pytest.mark.parametrize(
    ("picked", "passed"), [("$18", True), ("1", False), ("?", None), ("19", None), ("$18 every 1 day", None)]
)
def test_where_code_cannot_tell_the_model_picks_the_answer_or_it_is_not_checked(system, model, picked, passed):
    model.answers("She earns $18 every 1 day.")
    model.replies["in_short"].append(picked)
    check = system.ask("Total?", expected=18, method="single").best.score_from("check")
    assert (check.passed, check.reason.startswith("Could not check")) == (passed, passed is None)


def test_the_model_cannot_pick_a_figure_out_of_a_formula(system, model):
    model.answers("The side is √2 metres long.")
    model.replies["in_short"].append("2")
    assert system.ask("How long?", expected=2, method="single").best.score_from("check").passed is None
