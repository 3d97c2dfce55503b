"""The Progress tab: is it getting better?"""

from collections.abc import Sequence

import gradio as gr

from reflexion_ui.server import Server
from reflexion_ui.system.summary import Agreement, Summary, corrections, first_answer_accepted
from reflexion_ui.ui import charts, html
from reflexion_ui.ui.wiring import QUIET, Frame

SCORERS = {"human": "By your votes", "check": "By checks", "judge": "By the judge"}
AXES = [("By question", "question"), ("By date", "date")]
FEWEST_TO_COMPARE = 6


class ProgressTab:
    def __init__(self, server: Server, tab: gr.Tab) -> None:
        self._server = server
        with gr.Column(elem_id="progress"):
            self._axis = gr.Radio(AXES, value="question", show_label=False, container=False)
            self._trend, self._accepted = _card(
                "accepted",
                "Is it getting better?",
                f"The line is the share of first answers that you accepted, among the last {charts.WINDOW} "
                "that you rated. A correction counts as a failure, and higher is better.",
            )
            self._retries, self._scores = _card(
                "trajectories",
                "First attempt against final",
                f"A ring is the first score, a dot the final one, and a line the mean of {charts.WINDOW}. "
                "A correction counts as 0. Click a point to open its chat.",
            )
            with gr.Column(elem_classes="card"):
                html.heading("Corrections that were needed again", "Each is on something that you had taught before.")
                self._repeats = html.region("repeats")
            self._agreed, self._agreement = _card(
                "agreement",
                "How often the judge agrees with you",
                "The judge is the model scoring its own answers. Green is where it saw what you saw.",
            )
        drawn = [self._trend, self._accepted, self._retries, self._scores, self._repeats, self._agreed, self._agreement]
        gr.on([tab.select, self._axis.input], self._draw, self._axis, drawn, **QUIET)

    def _draw(self, axis: str) -> Frame:
        system, by_date = self._server.session().system, axis == "date"
        turns = sorted((turn for chat in system.chats.all() for turn in chat.turns), key=lambda turn: turn.created_at)
        verdicts = [verdict for verdict in map(first_answer_accepted, turns) if verdict is not None]
        summary = system.summary()
        return {
            self._trend: _trend(verdicts),
            self._accepted: charts.acceptance(turns, by_date),
            self._retries: _retries(summary),
            self._scores: charts.trajectories(turns, by_date),
            self._repeats: html.render("repeats", corrections=corrections(turns, system.curation.all())),
            self._agreed: _agreed(summary.judge),
            self._agreement: charts.agreement(summary.judge),
        }


def _trend(verdicts: Sequence[bool]) -> str:
    """The latest verdicts on first answers, against as many before them."""
    if not verdicts:
        return "Rate or correct some answers to find out."
    if len(verdicts) < FEWEST_TO_COMPARE:
        return f"You accepted **{sum(verdicts)} of {len(verdicts)}** first answers. That is too few to show a trend."
    size = min(charts.WINDOW, len(verdicts) // 2)
    latest, before = sum(verdicts[-size:]), sum(verdicts[-2 * size : -size])
    return f"You accepted **{latest} of the last {size}** first answers, and {before} of the {size} before them."


def _card(name: str, title: str, how_to_read: str) -> tuple[gr.Markdown, gr.Plot]:
    with gr.Column(elem_classes="card"):
        html.heading(title, how_to_read)
        return gr.Markdown(elem_id=f"{name}-in-words"), gr.Plot(elem_id=name, show_label=False)


def _retries(summary: Summary) -> str:
    if not summary.turns:
        return "Scores will appear here once you have asked something."
    counts = f"Questions: {summary.turns:,}. Reflections: {summary.reflections:,}. Lessons in use: {summary.lessons:,}."
    effects = [
        f"{SCORERS[source]}, a retry fixed **{effect.fixed} of {effect.retries}** answers, and broke {effect.broke}."
        for source, effect in summary.reflection.items()
        if effect.retries
    ]
    return " ".join([counts, *effects])


def _agreed(judge: Agreement) -> str:
    if not judge.votes:
        return "Rate an answer that has a score to see this."
    said = f"It agreed with **{judge.agreed} of your {judge.votes}** verdicts. Chance would give {judge.by_chance:.0f}."
    if judge.no_better_than_chance:
        return f"{said} That is no better than chance, so rely on checks and your own votes, or use a stronger judge."
    return said
