"""The Plotly figures. They are transparent, and the style sheet colours their text, so both themes suit them."""

import html
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from reflexion_ui.bench.comparison import Standing
from reflexion_ui.bench.results import BASELINE
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.turns import Turn
from reflexion_ui.system.summary import Agreement, first_answer_accepted

BLUE, GREEN, RED, AMBER = "#6366f1", "#059669", "#dc2626", "#d97706"
GREY, GRID = "#8b93a1", "rgba(128,128,128,0.18)"
METHOD_COLOURS = [BLUE, GREEN, AMBER, "#db2777", "#0891b2", "#9333ea"]
KEY = f'<b style="color:{BLUE}">●</b> scored <b class="low">✕</b> you corrected <b class="high">◆</b> you approved'
MOST_POINTS = 300
WINDOW = 10  # answers, in a rolling mean


class Mark(NamedTuple):
    """How one kind of point is named and drawn."""

    label: str
    color: str
    symbol: str


SCORED = Mark("scored", BLUE, "circle")
CORRECTED, APPROVED = Mark("you corrected it", RED, "x"), Mark("you approved it", GREEN, "diamond")
NOT_ACCEPTED, ACCEPTED = Mark("not accepted", RED, "x"), Mark("accepted", GREEN, "diamond")
FIRST, FINAL = Mark("first attempt", AMBER, "circle-open"), Mark("final", BLUE, "circle")


class Point(NamedTuple):
    """An attempt's score, where a correction counts as 0."""

    place: Any
    score: float
    mark: Mark
    question: str
    conversation_id: str
    turn_id: str


def points_of(turns: Sequence[Turn]) -> list[Point]:
    """A turn's attempts stand close together, around its number."""
    points = []
    for number, turn in enumerate(turns, 1):
        by_model = [attempt for attempt in turn.attempts if attempt.author == "model"]
        for at, attempt in enumerate(by_model):
            points.append(_point(number + 0.7 * ((at + 0.5) / len(by_model) - 0.5), turn, attempt))
    return [point for point in points if point]


def conversation_scores(points: Sequence[Point], threshold: float) -> go.Figure | None:
    if not points:
        return None
    figure, last = go.Figure(), round(points[-1].place)
    _join(figure, [list(own) for _, own in itertools.groupby(points, key=lambda point: point.turn_id)])
    for mark in (SCORED, CORRECTED, APPROVED):
        _mark(figure, [point for point in points if point.mark is mark], mark, size=10)
    figure.add_hline(threshold, line={"color": GREY, "dash": "dash", "width": 1})
    figure.update_xaxes(range=[0.5, max(last, 3) + 0.5], showgrid=False, tickangle=0)
    numbers = list(range(1, last + 1, last // 4 + 1))
    figure.update_xaxes(tickvals=numbers, ticktext=[f"Question {number}" for number in numbers])
    figure.update_yaxes(range=[-2, 12], tickvals=[threshold], ticktext=[f"passes at {threshold:g}"])
    figure.update_yaxes(side="right", showgrid=False)
    return _styled(figure).update_layout(showlegend=False, margin={"l": 0, "t": 0, "b": 18})


def acceptance(turns: Sequence[Turn], by_date: bool) -> go.Figure | None:
    """The share of first answers that the person accepted, among those that they rated or corrected."""
    verdicts = [(place, turn, first_answer_accepted(turn)) for place, turn in _placed(turns, by_date)]
    points = [
        Point(place, float(accepted), ACCEPTED if accepted else NOT_ACCEPTED, *_names(turn))
        for place, turn, accepted in verdicts
        if accepted is not None
    ]
    if not points:
        return None
    figure, latest = go.Figure(), points[-MOST_POINTS:]
    _mean(figure, points, "share accepted", {"color": BLUE, "width": 3})
    for mark in (ACCEPTED, NOT_ACCEPTED):
        _mark(figure, [point for point in latest if point.mark is mark], mark, size=9, scored=False)
    figure.update_yaxes(range=[-0.06, 1.06], tickformat=".0%", dtick=0.25)
    return _over_time(figure, len(turns), by_date)


def trajectories(turns: Sequence[Turn], by_date: bool) -> go.Figure | None:
    """First attempt against final, for turns that are given oldest first."""
    pairs = [
        (_point(place, turn, turn.attempts[0]), _point(place, turn, _final(turn)))
        for place, turn in _placed(turns, by_date)
        if turn.attempts
    ]
    firsts, finals = [first for first, _ in pairs if first], [final for _, final in pairs if final]
    if not (firsts or finals):
        return None
    figure = go.Figure()
    _join(figure, [[first, final] for first, final in pairs[-MOST_POINTS:] if first and final], GREY)
    _mark(figure, firsts[-MOST_POINTS:], FIRST, size=12)
    _mark(figure, finals[-MOST_POINTS:], FINAL, size=7)
    _mean(figure, firsts, "mean of first attempts", {"color": AMBER, "dash": "dot"})
    _mean(figure, finals, "mean of final ones", {"color": BLUE})
    return _over_time(figure.update_yaxes(range=[-0.8, 10.8], tickvals=[0, 5, 10]), len(turns), by_date)


def agreement(judge: Agreement) -> go.Figure | None:
    if not judge.votes:
        return None
    rated = [judge.votes - judge.approved, judge.approved]
    agreed = [judge.agreed - judge.approved_and_passed, judge.approved_and_passed]
    missed = [every - some for every, some in zip(rated, agreed, strict=True)]
    figure = go.Figure()
    for counts, verdicts, colour in ((agreed, ("doubted", "passed"), GREEN), (missed, ("passed", "doubted"), RED)):
        texts = [f"it {verdict} {count}" if count else "" for verdict, count in zip(verdicts, counts, strict=True)]
        figure.add_bar(x=counts, y=["You rejected ", "You approved "], text=texts, orientation="h", marker_color=colour)
    figure.update_traces(textposition="inside", textfont_color="white", hovertemplate="%{text}<extra></extra>")
    figure.update_xaxes(visible=False).update_yaxes(showgrid=False)
    return _styled(figure).update_layout(barmode="stack", showlegend=False, margin_b=0)


def solved(standings: Sequence[Standing]) -> go.Figure:
    """A method is ahead beyond chance where its bar clears the baseline."""
    figure, colours = go.Figure(), itertools.cycle(METHOD_COLOURS)
    for place, one in enumerate(standings):
        low, high = np.abs(np.array(one.intervals).T - one.leads).tolist()
        aside = 0.03 * (place - (len(standings) - 1) / 2)  # so that no bar hides another
        figure.add_scatter(
            x=[number + aside for number in range(1, len(one.solved) + 1)],
            y=one.solved,
            error_y={"array": high, "arrayminus": low, "thickness": 1, "visible": one.method != BASELINE},
            name=one.method,
            mode="lines+markers",
            line={"color": GREY, "dash": "dash"} if one.method == BASELINE else {"color": next(colours)},
            hovertemplate="%{y:.0%}",
        )
    figure.update_xaxes(dtick=1, showgrid=False, title="Attempt (bars: lead over retry, 95%)")
    return _styled(figure.update_yaxes(range=[-0.04, 1.04], tickformat=".0%", title="Solved"))


def _point(place: Any, turn: Turn, attempt: Attempt) -> Point | None:
    """None without a score, or with one that an earlier version's judge gave on another scale."""
    score = attempt.score
    if attempt.rejected or attempt.not_for:
        return Point(place, 0, CORRECTED, *_names(turn))
    if score.value is None or (score.source == "judge" and not attempt.estimate):
        return None
    return Point(place, score.value, APPROVED if attempt.approved else SCORED, *_names(turn))


def _names(turn: Turn) -> tuple[str, str, str]:
    return _plain(turn.question), turn.conversation_id, turn.id


def _placed(turns: Sequence[Turn], by_date: bool) -> list[tuple[Any, Turn]]:
    if by_date:
        return [(turn.created_at.astimezone().replace(tzinfo=None), turn) for turn in turns]
    return list(enumerate(turns, 1))


def _mark(figure: go.Figure, points: Sequence[Point], mark: Mark, size: int, scored: bool = True) -> None:
    """Draws points. A click on one opens its turn."""
    figure.add_scatter(
        x=[point.place for point in points],
        y=[point.score for point in points],
        text=[f"{point.question}<br>{point.mark.label}" for point in points],
        customdata=[[point.conversation_id, point.turn_id] for point in points],
        name=mark.label,
        mode="markers",
        marker={"color": mark.color, "symbol": mark.symbol, "size": size},
        hovertemplate="%{text}: %{y:.1f}<extra></extra>" if scored else "%{text}<extra></extra>",
    )


def _join(figure: go.Figure, groups: Sequence[Sequence[Point]], colour: str = BLUE) -> None:
    """A line through each group's points."""
    path = [point for group in groups if len(group) > 1 for point in (*group, None)]
    places = [point.place if point else None for point in path]
    scores = [point.score if point else None for point in path]
    line = {"color": colour, "width": 1}
    figure.add_scatter(x=places, y=scores, mode="lines", line=line, hoverinfo="skip", showlegend=False)


def _mean(figure: go.Figure, points: Sequence[Point], name: str, line: dict[str, Any]) -> None:
    """Draws the rolling mean of the scores."""
    if len(points) > 1:
        sums = np.convolve([point.score for point in points], np.ones(WINDOW))[: len(points)]
        means = sums / np.minimum(np.arange(1, len(points) + 1), WINDOW)
        kept = np.linspace(0, len(points) - 1, min(len(points), MOST_POINTS)).round().astype(int)
        places = [points[at].place for at in kept]
        figure.add_scatter(x=places, y=means[kept].tolist(), name=name, mode="lines", line=line, hoverinfo="skip")


def _over_time(figure: go.Figure, questions: int, by_date: bool) -> go.Figure:
    if not by_date:
        figure.update_xaxes(title="Question", range=[0.5, questions + 0.5], dtick=1 if questions < 12 else None)
    return _styled(figure.update_xaxes(showgrid=False)).update_layout(showlegend=True)


def _final(turn: Turn) -> Attempt:
    """The best attempt, or the model's last if the person wrote the best one."""
    by_model = [attempt for attempt in turn.attempts if attempt.author == "model"]
    return turn.best if turn.best.author == "model" else by_model[-1]


def _plain(text: str) -> str:
    return html.escape(" ".join(text.split())[:50], quote=False)  # Plotly reads some tags


def _styled(figure: go.Figure) -> go.Figure:
    axis = {"gridcolor": GRID, "zeroline": False, "fixedrange": True, "automargin": True}
    return (
        figure.update_xaxes(axis)
        .update_yaxes(axis)
        .update_layout(
            template="none",
            paper_bgcolor="rgba(0,0,0,0)",
            plot_bgcolor="rgba(0,0,0,0)",
            margin={"l": 30, "r": 10, "t": 10, "b": 24},
            font={"family": "system-ui, sans-serif", "size": 12},
            legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        )
    )
