"""The Progress tab."""

from typing import Any

import gradio as gr

from reflexion_ui.server import Server
from reflexion_ui.ui import charts, html
from reflexion_ui.ui.wiring import QUIET


def build(server: Server, tab: gr.Tab) -> None:
    cards = html.region("summary")
    chart = gr.Plot(elem_id="trajectories", show_label=False)
    axis = gr.Radio(["By turn", "By date"], value="By turn", label="Time axis", show_label=False, container=False)
    reliability = gr.Plot(elem_id="reliability", show_label=False)

    def draw(axis: str) -> tuple[str, Any, Any]:
        system = server.session().system
        figure = charts.trajectories(
            [turn for chat in system.chats.all() for turn in chat.turns], by_date=axis == "By date"
        )
        summary = system.summary()
        return html.render("summary", summary=summary), figure, charts.reliability(summary.reliability)

    gr.on([tab.select, axis.input], draw, axis, [cards, chart, reliability], **QUIET)
