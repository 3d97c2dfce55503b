"""The Plotly figures. They are transparent, and the style sheet colours their text, so both themes suit them."""

import html
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from reflexion_ui.bench.comparison import Standing
from reflexion_ui.bench.learning import Reply
from reflexion_ui.bench.results import BASELINE
from reflexion_ui.bench.statistics import wilson
from reflexion_ui.core.records import Attempt, Turn
from reflexion_ui.core.scores import SOURCES, ScoreSource
from reflexion_ui.system.summary import Band

EARLIER = "earlier"
"""The judge's scores from before they had evidence. They are another scale, so no line joins the two."""
SCALES = (*SOURCES, EARLIER)
NAMES = {"human": "you", "check": "check", "judge": "judge", EARLIER: "earlier judge"}
TITLES = {"human": "Your votes", "check": "Checks", "judge": "The judge", EARLIER: "The judge, on its earlier scale"}
COLOURS = {"human": "#d97706", "check": "#059669", "judge": "#6366f1", EARLIER: "#8b93a1"}
SYMBOLS = {"human": "diamond", "check": "square", "judge": "circle", EARLIER: "triangle-up"}
GREY, GRID = "#8b93a1", "rgba(128,128,128,0.18)"
METHOD_COLOURS = ["#6366f1", "#059669", "#d97706", "#db2777", "#0891b2", "#9333ea"]
MOST_POINTS = 300
LEARNING_WINDOW = 40  # questions


def conversation_scores(turns: Sequence[Turn], threshold: float) -> go.Figure:
    """Every attempt in order, labelled by its question and its number."""
    rows = [
        (f"Q{t} #{a}", turn, attempt) for t, turn in enumerate(turns, 1) for a, attempt in enumerate(turn.attempts, 1)
    ]
    figure = go.Figure()
    for source in SCALES:
        scores = [_value(attempt, source) for _, _, attempt in rows]
        if source in ("human", "judge") or any(score is not None for score in scores):
            figure.add_scatter(
                x=list(range(len(rows) or 1)),
                y=scores or [None],
                text=[f"{label}: {_plain(turn.question)}" for label, turn, _ in rows],
                name=TITLES[source].lower(),
                mode="markers" if source == "human" else "lines+markers",
                marker={"color": COLOURS[source], "symbol": SYMBOLS[source], "size": 10},
                hovertemplate="%{y:.1f} · %{text}",
            )
    # A comment carries no score, so it is marked above the scale.
    if corrected := [x for x, (_, _, a) in enumerate(rows) if a.rejected and a.score.value is None]:
        marker = {"color": COLOURS["human"], "symbol": "x", "size": 9}
        figure.add_scatter(
            x=corrected, y=[11.3] * len(corrected), name="corrected", mode="markers", marker=marker, hoverinfo="name"
        )
    ends = [-0.5, max(len(rows), 2) - 0.5]
    line = {"color": GREY, "dash": "dash", "width": 1}
    figure.add_scatter(
        x=ends, y=[threshold] * 2, name=f"passes at {threshold:g}", mode="lines", line=line, hoverinfo="skip"
    )
    ticks = list(range(0, len(rows), len(rows) // 8 + 1))
    figure.update_xaxes(range=ends, tickvals=ticks, ticktext=[rows[x][0] for x in ticks], showgrid=False)
    figure.update_yaxes(range=[-1, 12.2], tickvals=sorted({0, threshold, 10}))
    return _styled(figure)


def trajectories(turns: Sequence[Turn], by_date: bool) -> go.Figure:
    """First attempt against final, in one panel for each source of scores."""
    answered = sorted((turn for turn in turns if turn.attempts), key=lambda turn: turn.created_at)
    places = (
        [turn.created_at.astimezone().replace(tzinfo=None) for turn in answered]
        if by_date
        else range(1, len(answered) + 1)
    )
    stages = {"first attempt": [turn.attempts[0] for turn in answered], "final": [_final(turn) for turn in answered]}
    sources = [s for s in SCALES if any(_value(a, s) is not None for attempts in stages.values() for a in attempts)]
    if not sources:
        return _empty("Scores will appear here<br>once you have asked something.")

    window = max(5, len(answered) // 20)
    figure = make_subplots(
        len(sources), shared_xaxes=True, subplot_titles=[TITLES[source] for source in sources], vertical_spacing=0.12
    )
    for row, source in enumerate(sources, 1):
        for stage, attempts in stages.items():
            points = [(x, y) for x, a in zip(places, attempts, strict=True) if (y := _value(a, source)) is not None]
            for trace in _series(points, stage, source, window):
                figure.add_trace(trace, row=row, col=1)
    figure.update_yaxes(range=[-0.8, 10.8], tickvals=[0, 5, 10])
    figure.update_xaxes(dtick=1 if len(answered) < 12 and not by_date else None)
    figure.update_xaxes(
        title=f"{'Date' if by_date else 'Turn'} (lines: mean of the last {window} scores)", row=len(sources)
    )
    return _styled(figure).update_layout(legend_y=1.06)


def reliability(bands: Sequence[Band]) -> go.Figure:
    """Scores mean what they say where the points lie on the diagonal."""
    if not (votes := sum(band.votes for band in bands)):
        return _empty("Rate some answers to see<br>how well the scores foretell your votes.")
    low, high = np.transpose([wilson(round(band.accepted * band.votes), band.votes) for band in bands])
    accepted = [band.accepted for band in bands]
    figure = go.Figure().add_scatter(
        x=[band.predicted for band in bands],
        y=accepted,
        error_y={"array": (high - accepted).tolist(), "arrayminus": (accepted - low).tolist(), "thickness": 1},
        text=[band.votes for band in bands],
        name=f"from {votes:,} vote{'s' * (votes > 1)} (bars: 95%)",
        mode="markers",
        marker={"color": COLOURS["judge"], "size": 11},
        hovertemplate="%{y:.0%} of %{text}",
    )
    line = {"color": GREY, "dash": "dash", "width": 1}
    figure.add_scatter(x=[0, 1], y=[0, 1], name="a perfect judge", mode="lines", line=line, hoverinfo="skip")
    figure.update_xaxes(range=[-0.04, 1.04], tickformat=".0%", title="The judge's score, as a share of 10")
    return _styled(figure.update_yaxes(range=[-0.04, 1.04], tickformat=".0%", title="You accepted"))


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


def learning(results: dict[str, list[Reply]]) -> go.Figure:
    """This product comes first, and then its two baselines."""
    figure = make_subplots(cols=2, shared_yaxes=True, subplot_titles=["Answered rightly", "Answered wrongly"])
    lines = [{"color": COLOURS["judge"], "width": 3}, {"color": COLOURS["human"]}, {"color": GREY, "dash": "dash"}]
    for (name, replies), line in zip(results.items(), lines, strict=True):
        for column, verdict in enumerate(("right", "wrong"), 1):
            shares = _rolling_mean([one.verdict == verdict for one in replies], LEARNING_WINDOW).tolist()
            named = {"name": name, "legendgroup": name, "showlegend": column == 1}
            latest = dict(zip((one.corrections for one in replies), shares, strict=True))
            figure.add_scatter(
                x=list(latest), y=list(latest.values()), mode="lines", line=line, row=1, col=column, **named
            )
    figure.update_xaxes(title="Corrections given").update_yaxes(tickformat=".0%")
    figure.update_yaxes(title=f"Share of the last {LEARNING_WINDOW} questions", col=1)
    return _styled(figure).update_layout(legend_y=1.08, margin_b=60)


def _rolling_mean(values: Sequence[float], window: int) -> np.ndarray:
    return np.convolve(values, np.ones(window))[: len(values)] / np.minimum(np.arange(1, len(values) + 1), window)


def _series(points: list[tuple[Any, float]], stage: str, source: str, window: int) -> list[go.Scatter]:
    if not points:
        return []
    places, scores = zip(*points, strict=True)
    means = _rolling_mean(scores, window)
    kept = np.linspace(0, len(scores) - 1, min(len(scores), MOST_POINTS)).round().astype(int)
    first = stage == "first attempt"
    name = f"{NAMES[source]}, {stage}"
    common = {"name": name, "legendgroup": name, "hovertemplate": "%{y:.1f}"}
    line = {"color": COLOURS[source], "dash": "dot" if first else "solid"}
    traces = [go.Scatter(x=[places[i] for i in kept], y=means[kept].tolist(), mode="lines", line=line, **common)]
    if len(scores) <= MOST_POINTS:  # more would only be a smear
        marker = {"color": COLOURS[source], "symbol": "circle-open" if first else "circle", "size": 11 if first else 6}
        traces.append(go.Scatter(x=places, y=scores, mode="markers", marker=marker, showlegend=False, **common))
    return traces


def _value(attempt: Attempt, scale: str) -> float | None:
    source: ScoreSource = next((source for source in SOURCES if source == scale), "judge")
    own_scale = source != "judge" or (scale == EARLIER) == (attempt.estimate is None)
    return attempt.value_from(source) if own_scale else None


def _empty(text: str) -> go.Figure:
    figure = go.Figure().add_annotation(text=text, showarrow=False)
    return _styled(figure.update_xaxes(visible=False).update_yaxes(visible=False))


def _final(turn: Turn) -> Attempt:
    """An answer that the person wrote is no credit to the model."""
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
