"""The Progress tab."""

from typing import Any

import gradio as gr

from reflexion_ui.ui import charts, html
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.wiring import QUIET


def build(desk: Desks, tab: gr.Tab) -> None:
    cards = html.region("summary")
    chart = gr.Plot(elem_id="trajectories", show_label=False)
    axis = gr.Radio(["By turn", "By date"], value="By turn", label="Time axis", show_label=False, container=False)

    def draw(axis: str) -> tuple[str, Any]:
        system = desk().system
        figure = charts.trajectories(system.store.turns(), by_date=axis == "By date")
        return html.render("summary", summary=system.summary()), figure

    gr.on([tab.select, axis.input], draw, axis, [cards, chart], **QUIET)
