import pytest

from reflexion_ui.core.records import Attempt, Feedback, Turn
from reflexion_ui.core.scores import Score, Signal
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


def test_sources_are_never_blended_and_the_mean_rolls():
    figure = charts.trajectories([turn(2, 8, "up"), turn(4, 9)], by_date=False)
    lines = {trace.name: list(trace.y) for trace in figure.data if trace.mode == "lines"}
    assert lines == {"you, final": [10], "judge, first attempt": [2, 3], "judge, final": [8, 8.5]}


def test_no_line_joins_scores_on_the_earlier_scale_to_later_ones():
    turns = [turn(9, 10, evidence=()), turn(3, 4)]
    lines = {trace.name: list(trace.y) for trace in charts.trajectories(turns, False).data if trace.mode == "lines"}
    assert (lines["earlier judge, final"], lines["judge, final"]) == ([10], [4])
    drawn = [list(trace.y) for trace in charts.conversation_scores(turns, 7).data[1:3]]
    assert drawn == [[None, None, 3, 4], [9, 10, None, None]]


def test_predicted_acceptance_is_drawn_against_actual_with_the_number_of_votes():
    turns = [turn(1, 9, "up"), turn(1, 8, "down"), turn(1, 3, "down"), turn(1, 9, "up", evidence=())]
    points = charts.reliability(summarize(turns, []).reliability).data[0]
    assert (points.x, points.y) == (pytest.approx((0.3, 0.85)), (0, 0.5))
    assert "from 3 votes" in points.name


@pytest.mark.parametrize("by_date", [False, True])
def test_ten_thousand_turns_make_a_small_figure(by_date):
    figure = charts.trajectories([turn(n % 7, 8) for n in range(10_000)], by_date)
    assert [len(trace.y) for trace in figure.data] == [charts.MOST_POINTS] * 2


def test_a_question_stays_text_in_the_chart():
    assert charts.conversation_scores([turn(2, 8)], 7).data[0].text[0] == "Q1 #1: &lt;b&gt;?"


def test_code_without_a_fence_is_shown_as_code_and_prose_is_not():
    assert "<pre" in markdown.to_html("def area(a, b, c):\n    return a *b* c")
    assert "<pre" not in markdown.to_html("Bring these:\n  a *warm* coat")
