import pytest

from reflexion_ui.records import Attempt, Feedback, Score, Turn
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


def turn(first, final, rating=None):
    attempts = [Attempt(finish="complete", scores=(Score(value=v, source="judge", reason=""),)) for v in (first, final)]
    attempts[1] = attempts[1].but(feedback=Feedback(rating=rating) if rating else None)
    made = Turn(conversation_id="", question="<b>?")
    return made.but(created_at=attempts[0].created_at, attempts=tuple(attempts))


def test_sources_are_never_blended_and_the_mean_rolls():
    figure = charts.trajectories([turn(2, 8, "up"), turn(4, 9)], by_date=False)
    lines = {trace.name: list(trace.y) for trace in figure.data if trace.mode == "lines"}
    assert lines == {"you, final": [10], "judge, first attempt": [2, 3], "judge, final": [8, 8.5]}


@pytest.mark.parametrize("by_date", [False, True])
def test_ten_thousand_turns_make_a_small_figure(by_date):
    figure = charts.trajectories([turn(n % 7, 8) for n in range(10_000)], by_date)
    assert [len(trace.y) for trace in figure.data] == [charts.MOST_POINTS] * 2


def test_a_question_stays_text_in_the_chart():
    assert charts.conversation_scores([turn(2, 8)], 7).data[0].text[0] == "Q1 #1: &lt;b&gt;?"
