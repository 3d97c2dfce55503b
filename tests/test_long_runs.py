"""No text holds up the others. Time is the processor's, and is set against that for a shorter or an ordinary text."""

import random
import re
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.agent import confidence, grading
from reflexion_ui.agent.evaluators import recomputation
from reflexion_ui.models import Piece
from reflexion_ui.server.quotas import MESSAGE
from reflexion_ui.text import dates, lexical
from reflexion_ui.ui import markdown
from tests import patterns
from tests.conftest import WARRANTY
from tests.encoders import WordEncoder
from tests.fakes import ScriptedModel
from tests.patterns import Run, Use, seconds

SHORT, TIMES = 3000, 8  # so that linear work grows 8 times, and quadratic work 64 times
NOT_ON_ANY_TEXT = (
    '(?: *+"(',  # its line always ends in the delimiter
    '("[^"]*"|\\[',  # a spreadsheet's number format, which Excel holds to 255 characters
)
USES = [use for use in patterns.uses() if not str(use.pattern.pattern).startswith(NOT_ON_ANY_TEXT)]
UNITS = [*".( \n$", "1,", "\u0301\u0316"]


def grows_too_fast(work, run):
    """A run that seems to is measured again, so that one pause of the machine does not count."""

    def seems_to():
        short = seconds(work, run.text(SHORT))
        return short > 0.002 and seconds(work, run.text(TIMES * SHORT)) > 3 * TIMES * short

    return all(seems_to() for _ in range(3))


def slow_run(use):
    return next((run for run in patterns.runs(use.pattern, 120) if grows_too_fast(use.run, run)), None)


def test_no_pattern_in_the_package_is_slow_on_a_long_run():
    assert {"memory/comments.py", "agent/grading/figures.py"} <= {use.place.partition(":")[0] for use in USES}
    assert {use.place: run for use in USES if (run := slow_run(use))} == {}


def test_a_pattern_that_is_slow_only_after_its_opening_is_found():
    assert slow_run(Use("", re.compile(r"ab-+-*c"), "match"))


READERS = {
    "tokens": lexical.tokens,
    "figure": lambda text: grading.matches(text, "12", "How many?"),
    "phrase": lambda text: grading.matches(text, text[: len(text) // 2] + " z", "Which?"),
    "confidence": lambda text: confidence.read([Piece(text, logprobs=(-1,))], "Why?"),
}


@pytest.mark.parametrize("name", READERS)
def test_reading_a_text_takes_time_in_step_with_its_length(name, monkeypatch):
    monkeypatch.setattr(grading.formulas, "are_equal", lambda *_: None)  # that runs in a process of its own
    runs = [Run(f"{name} ", unit, "a") for unit in ("(", "1,", "\u0301\u0316")]
    assert [run for run in runs if grows_too_fast(READERS[name], run)] == []


def test_a_day_is_found_in_a_long_text_of_which_little_is_searched(monkeypatch):
    import dateparser.search

    searched, search = [], dateparser.search.search_dates
    monkeypatch.setattr(
        dateparser.search, "search_dates", lambda text, **more: searched.append(text) or search(text, **more)
    )
    padding = "The work goes on. " * 1000
    _, day = dates.dated(f"{padding}We are closed until 9 March 2031.", datetime(2031, 3, 1, tzinfo=UTC))
    assert day == date(2031, 3, 9)
    assert dates.dated("1 May " * 3000, datetime(2031, 3, 1, tzinfo=UTC))[1] is None
    assert recomputation.compare("2031-03-09", f"{padding}It is due on 9 March 2031. {padding}", "When?").supports
    assert not recomputation.compare("2031-03-09", padding, "When?").supports
    assert max(map(len, searched)) <= 500


def test_a_visitors_longest_texts_cost_little_more_than_prose(monkeypatch, tmp_path):
    """The visitor sends each as a question, a comment and a better answer, and the model echoes it."""
    model, folders = ScriptedModel(), (tmp_path / str(number) for number in range(100))
    model.info = replace(model.info, context=200_000)
    monkeypatch.setattr(models, "load_model", lambda *_: model)
    monkeypatch.setattr(models, "load_encoder", lambda *_: WordEncoder())

    def visit(text):
        model.replies["actor"] = [text] * 3
        with ReflexionSystem(data_dir=next(folders)) as system:
            answer = system.ask(text, max_attempts=1).best
            system.feedback(answer.id, comment=text)
            system.feedback(answer.id, better_answer=text + "b")
        markdown.to_html(text, ("12",))
        markdown.changes(text, text[::-1])

    prose = seconds(visit, " ".join(random.Random(0).choices(WARRANTY.split(), k=MESSAGE))[:MESSAGE])
    spent = {unit: seconds(visit, Run("Wrong", unit, "a").text(MESSAGE)) for unit in UNITS}
    assert {unit: time for unit, time in spent.items() if time > 8 * prose} == {}
