"""The correction box: a comment, a better answer, or both. Its script keeps each draft with its attempt."""

from collections.abc import Iterable
from typing import Any

import gradio as gr

from reflexion_ui.core.records import Feedback
from reflexion_ui.core.text import title_from
from reflexion_ui.ui import html
from reflexion_ui.ui.view import View


def box() -> gr.HTML:
    markup = html.render("correction")
    return gr.HTML(
        elem_id="correction", html_template=markup, js_on_load=html.script("correction"), apply_default_css=False
    )


def value(view: View, receipts: Iterable[str]) -> dict[str, Any]:
    turn, attempts = view.turn, []
    for number, attempt in enumerate(turn.attempts if turn else (), 1):
        said = attempt.feedback or Feedback()
        known = {"id": attempt.id, "number": number, "text": attempt.text, "approved": attempt.approved}
        attempts.append(known | {"comment": said.comment, "better": said.better_answer})
    return {
        "question": turn and title_from(turn.question),
        "attempts": attempts,
        "suggested": view.target and view.target.id,
        "receipts": list(receipts),
    }
