"""The chart of `bench learning`: how the right and the wrong answers add up as questions come in."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from reflexion_ui.bench.learning import COSINE, MEMORY, NO_MEMORY, Reply

PANELS = {"right": "<b>Right answers</b>, running total", "wrong": "<b>Wrong answers</b>, running total"}
LINES = {
    MEMORY: {"color": "#4f46e5", "width": 4},
    COSINE: {"color": "#d97706", "width": 2.5},
    NO_MEMORY: {"color": "#6b7280", "width": 2, "dash": "dot"},
}
LABEL_GAP = 0.07  # of the axis, so that the labels of lines that end together do not overlap


def draw(results: Mapping[str, Sequence[Reply]]) -> go.Figure:
    figure = make_subplots(cols=2, shared_yaxes=True, subplot_titles=list(PANELS.values()), horizontal_spacing=0.07)
    figure.update_annotations(font_size=17)
    totals = {
        verdict: {name: _running_total(replies, verdict) for name, replies in results.items()} for verdict in PANELS
    }
    top = max(1, *(total[-1] for panel in totals.values() for total in panel.values()))
    for column, panel in enumerate(totals.values(), 1):
        for rank, (name, total) in enumerate(panel.items()):
            line = {"name": name, "line": LINES[name], "legendgroup": name, "showlegend": column == 1}
            figure.add_scatter(y=total, mode="lines", zorder=-rank, row=1, col=column, **line)
        _label_ends(figure, panel, column, LABEL_GAP * top)
    figure.update_xaxes(
        title="Questions graded", showgrid=False, zeroline=False, range=[0, 1.08 * len(results[MEMORY])]
    )
    figure.update_yaxes(range=[-0.04 * top, 1.08 * top], zeroline=False, showticklabels=True, ticksuffix=" ")
    return figure.update_layout(
        template="plotly_white",
        title={
            "text": "<b>Learning from corrections</b>",
            "subtitle": {"text": "The memory starts empty. A simulated person teaches each answer that was missed."},
            "x": 0.04,
            "y": 0.93,
        },
        font={"family": "system-ui, sans-serif", "size": 15, "color": "#1f2937"},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": -0.2},
        hovermode="x unified",
        margin={"l": 50, "r": 20, "t": 130, "b": 100},
        width=1100,
        height=540,
    )


def _running_total(replies: Sequence[Reply], verdict: str) -> list[int]:
    return list(accumulate((reply.verdict == verdict for reply in replies), initial=0))


def _label_ends(figure: go.Figure, totals: Mapping[str, list[int]], column: int, gap: float) -> None:
    """Writes each line's last value beside its end."""
    height = -gap
    for name, total in sorted(totals.items(), key=lambda item: item[1][-1]):
        height = max(total[-1], height + gap)
        label = {"text": f"<b>{total[-1]}</b>", "font": {"color": LINES[name]["color"], "size": 17}}
        figure.add_annotation(
            label, x=len(total) - 1, y=height, xanchor="left", xshift=4, showarrow=False, row=1, col=column
        )
