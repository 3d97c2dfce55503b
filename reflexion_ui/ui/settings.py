"""The Settings tab. Each change is saved at once."""

from functools import partial
from html import escape
from typing import Any

import gradio as gr

from reflexion_ui.errors import ReflexionError
from reflexion_ui.settings import Options
from reflexion_ui.ui.desks import Desks
from reflexion_ui.ui.wiring import LATEST, QUIET

RETRIES = {"By the model": None, "On": True, "Off": False}
WIDTH = 240  # so that a phone has one control in each row
ROLE = """# For example:
[editor]
job = "shortens and simplifies"
prompt = "You are an editor. Say how the answer can be put most plainly."
examples = ["Explain tides to a child."]"""


def build(desk: Desks, tab: gr.Tab) -> None:
    def slider(name: str, low: float, high: float, step: float, label: str, info: str) -> gr.Slider:
        usual = getattr(Options(), name)
        return gr.Slider(low, high, usual, step=step, label=label, info=info, buttons=[], min_width=WIDTH)

    controls: dict[str, Any] = {}
    with gr.Column(elem_id="settings"):
        with gr.Row():
            controls["threshold"] = slider("threshold", 0, 10, 0.5, "Threshold", "A lower score is sent back.")
            controls["max_attempts"] = slider(
                "max_attempts", 1, 10, 1, "Most attempts", "For each question or correction."
            )
        with gr.Row():
            controls["temperature"] = slider(
                "temperature", 0, 2, 0.1, "Temperature", "Higher gives more varied answers."
            )
            controls["max_tokens"] = slider("max_tokens", 1, 8192, 1, "Answer length", "The most tokens in an answer.")
        with gr.Row():
            controls["max_steps"] = slider("max_steps", 1, 50, 1, "Most steps", "Tool calls or moves in an attempt.")
            controls["token_budget"] = gr.Number(
                label="Token budget",
                info="The most tokens written for a question or a correction.",
                precision=0,
                min_width=WIDTH,
            )
        with gr.Row():
            controls["memory"] = gr.Checkbox(
                label="Memory", info="Off: no lesson is recalled. Corrections are still saved."
            )
            controls["auto_reflect"] = gr.Checkbox(
                label="Automatic reflection", info="Off: only your feedback starts a reflection and a retry."
            )
        controls["auto_retry"] = gr.Radio(
            list(RETRIES),
            label="Retry on the judge's word alone",
            info="Off: a low score gets its reflection, and you start the retry. By the model: off for SmolLM2.",
        )
        controls["system_prompt"] = gr.Textbox(label="System prompt", lines=3)
        controls["roles"] = gr.Textbox(
            label="More roles for the team", info="Saved when you leave the box.", placeholder=ROLE, lines=4
        )
        reset = gr.Button("Restore the defaults", size="md")

    def save(name: str, value: Any) -> None:
        value = RETRIES[value] if name == "auto_retry" else value
        try:
            if value != getattr(desk().system.options, name):  # showing a setting also counts as a change
                desk().system.configure(**{name: value})
        except ReflexionError as error:
            if value is not None:  # a number being typed is empty for a moment
                gr.Warning(escape(str(error)))

    def current() -> list[Any]:
        values = desk().system.options.model_dump()
        values["auto_retry"] = next(label for label, value in RETRIES.items() if value is values["auto_retry"])
        return [values[name] for name in controls]

    def restore() -> list[Any]:
        usual = Options() if desk().is_owner else desk.owner.options
        desk().system.configure(**usual.model_dump(exclude={"rubric", "roles"}))
        return current()

    for name, control in controls.items():
        (control.blur if name == "roles" else control.change)(partial(save, name), control, **LATEST)
    tab.select(current, outputs=list(controls.values()), **QUIET)
    reset.click(restore, outputs=list(controls.values()), **QUIET)
