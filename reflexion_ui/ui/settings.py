"""The Settings tab. A change is saved when its field is left."""

from functools import partial
from html import escape
from typing import Any

import gradio as gr

from reflexion_ui.core.errors import ReflexionError
from reflexion_ui.core.settings import Options
from reflexion_ui.server import Server
from reflexion_ui.ui.wiring import LATEST, ONCE, QUIET, Frame

RETRIES = {"By the evidence": None, "On": True, "Off": False}
TEXTS = ("system_prompt", "hand_over", "roles")  # one that cannot be used is kept as a draft
SAVED, UNSAVED = (
    "Saved when you leave the box.",
    "**Not in force yet.** It is kept, and is tried when you leave the box.",
)
RESET = "Restore the defaults"
WIDTH = 240  # so that a phone has one control in each row
ROLE = """# For example:
[editor]
job = "shortens and simplifies"
prompt = "You are an editor. Say how the answer can be put most plainly."
examples = ["Explain tides to a child."]"""


def build(server: Server, tab: gr.Tab) -> None:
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
            info="Off: a low score gets its reflection, and you start the retry. By the evidence: if a step can help.",
        )
        controls["system_prompt"] = gr.Textbox(label="System prompt", lines=3)
        controls["hand_over"] = gr.Textbox(label="Hand-over text, for what your material does not answer", lines=2)
        controls["roles"] = gr.Textbox(label="More roles for the team", placeholder=ROLE, lines=4)
        reset = gr.Button(RESET, size="md")
    before_reset = gr.State({})

    def save(name: str, value: Any) -> Any:
        session = server.session()
        value = RETRIES[value] if name == "auto_retry" else value
        try:
            if value != getattr(session.system.options, name):
                session.configure(**{name: value})
        except ReflexionError as error:
            gr.Warning(escape(session.told(error)))
            if name not in TEXTS:
                return shown()[controls[name]]
        if name not in TEXTS:
            return gr.skip()
        keep_draft(name, value)
        return gr.update(info=SAVED if value == getattr(session.system.options, name) else UNSAVED)

    def keep_draft(name: str, text: str) -> None:
        session = server.session()
        session.keep_drafts(**{name: None if text == getattr(session.system.options, name) else text})

    def shown() -> Frame:
        system = server.session().system
        values, drafts = system.options.model_dump(), system.preferences.drafts()
        values["auto_retry"] = next(label for label, value in RETRIES.items() if value is values["auto_retry"])
        for name in TEXTS:
            text = values[name] if drafts.get(name) is None else drafts[name]
            values[name] = gr.update(value=text, info=SAVED if text == values[name] else UNSAVED)
        return {control: values[name] for name, control in controls.items()}

    def restore(undone: dict[str, Any]) -> Frame:
        """The defaults, or on the next click what they replaced."""
        session, kept = server.session(), {"rubric", "roles", "grounded"}
        before = {} if undone else session.system.options.model_dump(exclude=kept)
        session.system.preferences.change(**undone or session.system.preferences.defaults.model_dump(exclude=kept))
        return shown() | {before_reset: before, reset: "Undo that" if before else RESET}

    for name, control in controls.items():
        done = {gr.Slider: "release", gr.Number: "blur", gr.Textbox: "blur"}.get(type(control), "input")
        getattr(control, done)(partial(save, name), control, control, **LATEST)
        if name in TEXTS:
            control.input(partial(keep_draft, name), control, **LATEST)
    redrawn = [*controls.values(), before_reset, reset]
    tab.select(lambda: shown() | {before_reset: {}, reset: RESET}, outputs=redrawn, **QUIET)
    reset.click(restore, before_reset, redrawn, **ONCE)
