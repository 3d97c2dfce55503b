"""Parts of the page that are drawn on the server. Templates escape everything that they are given."""

from pathlib import Path
from typing import Any

import gradio as gr
import jinja2

from reflexion_ui.ui import markdown

STATIC = Path(__file__).parent / "static"

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("reflexion_ui.ui"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(markdown=markdown.to_html, changes=markdown.changes)


def render(name: str, **values: Any) -> str:
    return _templates.get_template(f"{name}.html").render(values)


def script(name: str) -> str:
    return (STATIC / f"{name}.js").read_text(encoding="utf-8")


def region(name: str, *scripts: str) -> gr.HTML:
    """Its buttons and forms reach Python as one `click` event that carries their `data-` attributes."""
    return gr.HTML(elem_id=name, js_on_load="".join(map(script, ["region", *scripts])), apply_default_css=False)


def heading(title: str, remark: str = "", level: int = 2) -> gr.HTML:
    text = f"<h{level}>{title}</h{level}>" + (f"<p class='muted'>{remark}</p>" if remark else "")
    return gr.HTML(text, js_on_load=None, apply_default_css=False)


def box(name: str, label: str, placeholder: str, **options: Any) -> gr.Textbox:
    return gr.Textbox(
        "",
        elem_id=name,
        label=label,
        placeholder=placeholder,
        show_label=False,
        container=False,
        max_lines=6,
        **options,
    )


def button(text: str, variant: Any = "secondary") -> gr.Button:
    return gr.Button(text, variant=variant, size="md", scale=0, min_width=0)
