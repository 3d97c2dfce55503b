import pytest

from reflexion_ui.core.attempts import Attempt, Feedback, Seen
from reflexion_ui.core.scores import Score, Signal
from reflexion_ui.core.turns import Turn
from reflexion_ui.system.summary import summarize
from reflexion_ui.ui import charts, markdown


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "[a](javascript:alert(1))",
        "![a](http://127.0.0.1/a.png)",
        r"$\text{<img src=x onerror=alert(1)>}$",
        r"$$\href{javascript:alert(1)}{x}$$",
        "```<img src=x>\n<img src=x>\n```",
        "$$a$$ (<img/src=x>)",
    ],
)
def test_no_text_becomes_live_markup(text):
    for drawn in (markdown.to_html(text), markdown.changes("", text)):
        assert not any(live in drawn for live in ("<script", "<img", 'href="javascript'))


@pytest.mark.parametrize("text", ["$x^2$", r"\(x^2\)", "$$x^2$$", "\\[\nx^2\n\\]", "so $$x^2$$ holds"])
def test_maths_in_each_spelling(text):
    assert "<msup>" in markdown.to_html(text)


def test_changes_are_by_word():
    assert markdown.changes("It is one year.", "It is 37 months.") == "It is <del>one year</del> <ins>37 months</ins>."


@pytest.mark.parametrize(
    "text",
    [
        "$$a\n\n" * 4000,
        "[a]: http://" + "b" * 10_000 + "\n\n" + "[a]" * 3000,
        ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 12,
        "*a* " * 20_000,
    ],
    ids=["formulas", "references", "empty cells", "long"],
)
def test_past_a_bound_text_is_shown_plain(text):
    drawn = markdown.to_html(f"<b>\n\n{text}")
    assert "&lt;b&gt;" in drawn
    assert len(drawn) < 3 * len(text)


def test_a_formula_or_code_that_is_too_costly_stays_as_written():
    assert "<math" not in markdown.to_html(r"$\def\a{x}\def\b{\a\a}\b$")
    assert "<span" not in markdown.to_html(f"```c\na{' ' * 9000}!\n```")
    assert "<span" in markdown.to_html("```c\nint a;\n```")


def test_changes_that_are_too_costly_to_find_are_not_marked():
    assert markdown.changes("a " * 2000, "a < " * 2000) == "a &lt; " * 2000


def test_doubtful_words_are_marked_whole_and_only_in_prose():
    drawn = markdown.to_html("**Ada** & <Adam> pay $1,800 `Ada`", ("Ada", "1800", "amp", "strong"))
    assert drawn.replace(' title="Doubtful"', "") == (
        "<p><strong><mark>Ada</mark></strong> &amp; &lt;Adam&gt; pay $<mark>1,800</mark> <code>Ada</code></p>\n"
    )


EVIDENCE = (Signal(name="fact", supports=True),)


def turn(first, final, rating=None, evidence=EVIDENCE):
    scores = [Score(value=value, source="judge", reason="", evidence=evidence) for value in (first, final)]
    attempts = [Attempt(finish="complete", scores=(score,)) for score in scores]
    attempts[1] = attempts[1].but(feedback=Feedback(rating=rating) if rating else None)
    made = Turn(conversation_id="", question="<b>?")
    return made.but(created_at=attempts[0].created_at, attempts=tuple(attempts))


def drawn(figure):
    return {trace.name: list(trace.y) for trace in figure.data if trace.name}


def corrected(score):
    made = turn(score, 9)
    return made.with_attempt(made.attempts[0].but(feedback=Feedback(comment="No.")))


def approved():
    made = turn(9, 9)
    return made.but(attempts=(made.attempts[0].but(feedback=Feedback(rating="up")),))


def test_the_share_accepted_counts_corrections_as_failures_and_leaves_unrated_answers_out():
    figure = charts.acceptance([corrected(9), turn(9, 9), approved(), corrected(9), approved()], by_date=False)
    assert drawn(figure)["share accepted"] == pytest.approx([0, 1 / 2, 1 / 3, 1 / 2])
    assert list(figure.data[0].x) == [1, 3, 4, 5]


def test_a_correction_is_drawn_as_0_whatever_the_judge_gave():
    turns = [corrected(9), turn(4, 8, "up")]
    lines = drawn(charts.trajectories(turns, False))
    assert (lines["first attempt"], lines["final"]) == ([0, 4], [9, 10])
    marks = drawn(charts.conversation_scores(charts.points_of(turns), 7))
    assert marks == {"scored": [9, 4], "you corrected it": [0], "you approved it": [10]}


def test_scores_on_an_earlier_versions_scale_are_not_drawn():
    assert drawn(charts.trajectories([turn(9, 10, evidence=()), turn(3, 4)], False))["final"] == [4]


def test_the_judges_verdicts_are_set_against_the_persons():
    turns = [turn(1, 9, "up"), turn(1, 8, "down"), turn(1, 3, "down"), turn(1, 2, "down")]
    saw = Seen(model="", settings={"threshold": 7})
    judged = [
        one.but(attempts=tuple(a.but(saw=saw, scores=(a.scores[0].but(evaluator="judge"),)) for a in one.attempts))
        for one in turns
    ]
    agreed, missed = charts.agreement(summarize(judged, []).judge).data
    assert (agreed.text, missed.text) == (("it doubted 2", "it passed 1"), ("it passed 1", ""))


@pytest.mark.parametrize("by_date", [False, True])
def test_ten_thousand_turns_make_a_small_figure(by_date):
    figure = charts.trajectories([turn(n % 7, 8) for n in range(10_000)], by_date)
    assert [len(points) for points in drawn(figure).values()] == [charts.MOST_POINTS] * 4


def test_a_question_stays_text_in_the_chart():
    assert charts.points_of([turn(2, 8)])[0].question == "&lt;b&gt;?"


def test_code_without_a_fence_is_shown_as_code_and_prose_is_not():
    assert "<pre" in markdown.to_html("def area(a, b, c):\n    return a *b* c")
    assert "<pre" not in markdown.to_html("Bring these:\n  a *warm* coat")
