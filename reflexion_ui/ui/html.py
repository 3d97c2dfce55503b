"""Parts of the page that are drawn on the server. Templates escape everything that they are given."""

from pathlib import Path
from typing import Any

import gradio as gr
import jinja2

from reflexion_ui.ui import markdown

STATIC = Path(__file__).parent / "static"
REACHES = {
    "question": "For this question",
    "kind": "For this kind of request",
    "always": "For every question",
    "person": "A fact about me",
    "example": "An example to follow",
}
STATUSES = {
    "active": "In use",
    "provisional": "Waiting for you",
    "superseded": "Replaced",
    "expired": "Expired",
    "stale": "Out of date",
    "disabled": "Disabled",
    "archived": "Archived",
    "deleted": "Deleted",
    "retired": "Taken back",
    "edited": "Edited",
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("reflexion_ui.ui"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(markdown=markdown.to_html, changes=markdown.changes)
_templates.globals.update(REACHES=REACHES, STATUSES=STATUSES)


def render(name: str, /, **values: Any) -> str:
    return _templates.get_template(f"{name}.html").render(values)


def script(name: str) -> str:
    return (STATIC / f"{name}.js").read_text(encoding="utf-8")


def region(name: str, *scripts: str) -> gr.HTML:
    """A part of the page that a template draws.

    Its buttons and forms reach Python as one `click` event, whose `fields` are their `data-` attributes.
    Its value may be a list of parts, of which a stream sends only those that have changed.
    """
    return gr.HTML(
        elem_id=name,
        elem_classes="region",
        html_template="${[value].flat().join('')}",
        js_on_load="".join(map(script, ["region", *scripts])),
        apply_default_css=False,
    )


def heading(title: str, remark: str = "", level: int = 2) -> gr.HTML:
    text = f"<h{level}>{title}</h{level}>" + (f"<p class='muted'>{remark}</p>" if remark else "")
    return gr.HTML(text, js_on_load=None, apply_default_css=False)


def box(name: str, label: str, placeholder: str, max_lines: int = 6, **options: Any) -> gr.Textbox:
    shown = {"label": label, "placeholder": placeholder, "max_lines": max_lines, **options}
    return gr.Textbox("", elem_id=name, show_label=False, container=False, **shown)


def choice(label: str, options: list[tuple[str, str]]) -> gr.Dropdown:
    return gr.Dropdown(options, value=options[0][1], label=label, show_label=False, container=False, filterable=False)


def upload_button(text: str, **options: Any) -> gr.UploadButton:
    return gr.UploadButton(text, size="md", scale=0, min_width=0, **options)


def button(text: str, variant: Any = "secondary") -> gr.Button:
    return gr.Button(text, variant=variant, size="md", scale=0, min_width=0)
