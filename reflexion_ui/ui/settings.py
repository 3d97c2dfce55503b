"""The Settings tab. A change is saved when its field is left."""

from functools import partial
from typing import Any

import gradio as gr

from reflexion_ui.core.settings import Options
from reflexion_ui.server import Server
from reflexion_ui.ui import html
from reflexion_ui.ui.wiring import LATEST, ONCE, QUIET, Frame, warning_of_errors

RETRY_CHOICES = [("If there is something new to go on", "auto"), ("Always", "always"), ("Never", "never")]
RETRIES = {"auto": None, "always": True, "never": False}
TEXTS = ("system_prompt", "hand_over", "roles")  # one that cannot be used is kept as a draft
SAVED = "Saved when you leave the box."
UNSAVED = "**Not in force yet.** It is kept, and is tried when you leave the box."
NOT_RESET = {"rubric", "roles", "grounded"}
WIDTH = 240  # so that a phone has one control in each row
ROLE = """# For example:
[editor]
job = "shortens and simplifies"
prompt = "You are an editor. Say how the answer can be put most plainly."
examples = ["Explain tides to a child."]"""


def build(server: Server, app: gr.Blocks, tab: gr.Tab) -> None:
    def slider(name: str, low: float, high: float, step: float, label: str, info: str) -> gr.Slider:
        usual = getattr(Options(), name)
        return gr.Slider(low, high, usual, step=step, label=label, info=info, buttons=[], min_width=WIDTH)

    controls: dict[str, Any] = {}
    with gr.Column(elem_id="settings"):
        with gr.Row():
            controls["threshold"] = slider("threshold", 0, 10, 0.5, "Pass mark", "A lower score leads to a reflection.")
            controls["max_attempts"] = slider(
                "max_attempts", 1, 10, 1, "Most attempts", "For each question or correction."
            )
        with gr.Row():
            controls["temperature"] = slider(
                "temperature", 0, 2, 0.1, "Temperature", "Higher gives more varied answers."
            )
            controls["max_tokens"] = slider(
                "max_tokens", 1, 8192, 1, "Longest answer", "In tokens. A token is about 3/4 of a word."
            )
        with gr.Row():
            controls["max_steps"] = slider("max_steps", 1, 50, 1, "Most steps", "Tool calls or moves in an attempt.")
            controls["token_budget"] = gr.Number(
                label="Most writing for one question",
                info="In tokens, over all its attempts and reflections.",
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
            RETRY_CHOICES,
            label="Retry after a low score",
            info="Otherwise the score gets its reflection, and you start the retry.",
        )
        controls["system_prompt"] = gr.Textbox(label="Instructions for the model (its system prompt)", lines=3)
        controls["hand_over"] = gr.Textbox(label="What it says when your lessons and documents have no answer", lines=2)
        controls["roles"] = gr.Textbox(label="More roles for the method “team”", placeholder=ROLE, lines=4)
        with gr.Row(elem_classes="controls"):
            reset = html.button("Restore the defaults")
            undo = gr.Button("Undo that", size="md", scale=0, visible=False)
    # By name, what this tab last showed. It saves only what it has changed, and redraws only what others have.
    seen, before_reset = gr.State({}), gr.State({})

    def save(name: str, shown: dict[str, Any], value: Any) -> Any:
        session = server.session()
        value = RETRIES[value] if name == "auto_retry" else value
        has_draft = name in TEXTS and session.system.preferences.drafts().get(name) == value
        if name in shown and shown[name] == value and not has_draft:
            return gr.skip()
        shown[name] = value
        with warning_of_errors(session):
            session.configure(**{name: value})
        if name not in TEXTS:
            return gr.skip() if value == getattr(session.system.options, name) else catch_up(shown)[controls[name]]
        keep_draft(name, value)
        return gr.update(info=SAVED if value == getattr(session.system.options, name) else UNSAVED)

    def keep_draft(name: str, text: str) -> None:
        session = server.session()
        session.keep_drafts(**{name: None if text == getattr(session.system.options, name) else text})

    def stored() -> dict[str, Any]:
        """The options in force, but for texts that have a draft."""
        system = server.session().system
        drafts = {
            name: text for name, text in system.preferences.drafts().items() if name in TEXTS and text is not None
        }
        return system.options.model_dump(include=set(controls)) | drafts

    def catch_up(shown: dict[str, Any]) -> Frame:
        options, frame = server.session().system.options, {seen: shown}
        for name, value in stored().items():
            if name in shown and shown[name] == value:
                continue
            shown[name] = value
            if name in TEXTS:
                value = gr.update(value=value, info=SAVED if value == getattr(options, name) else UNSAVED)
            elif name == "auto_retry":
                value = next(choice for choice, meaning in RETRIES.items() if meaning is value)
            frame[controls[name]] = value
        return frame

    def restore_defaults(shown: dict[str, Any], before: dict[str, Any]) -> Frame:
        preferences = server.session().system.preferences
        defaults = preferences.defaults.model_dump(exclude=NOT_RESET)
        replaced = {name: old for name, old in preferences.options if defaults.get(name, old) != old}
        preferences.change(**defaults)
        return catch_up(shown) | {before_reset: before | replaced, undo: gr.Button(visible=True)}

    def undo_restoring(shown: dict[str, Any], before: dict[str, Any]) -> Frame:
        """A setting that has been changed since stays as it is."""
        preferences = server.session().system.preferences
        options, defaults = dict(preferences.options), dict(preferences.defaults)
        preferences.change(**{name: old for name, old in before.items() if options[name] == defaults[name]})
        return catch_up(shown) | {before_reset: {}, undo: gr.Button(visible=False)}

    for name, control in controls.items():
        done = {gr.Slider: "release", gr.Number: "blur", gr.Textbox: "blur"}.get(type(control), "input")
        getattr(control, done)(partial(save, name), [seen, control], control, **LATEST)
        if name in TEXTS:
            control.input(partial(keep_draft, name), control, **LATEST)
    redrawn = [*controls.values(), seen]
    gr.on([app.load, tab.select], catch_up, seen, redrawn, **QUIET)
    reset.click(restore_defaults, [seen, before_reset], [*redrawn, before_reset, undo], **ONCE)
    undo.click(undo_restoring, [seen, before_reset], [*redrawn, before_reset, undo], **ONCE)
