"""Reads the examples of the commonest Yes or Nos into the prefix cache, while nobody is waiting for the model."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from reflexion_ui.agent import verdicts
from reflexion_ui.models import Model, Prompt
from reflexion_ui.models.waiting import TICK

TEXTS = {"agrees": 3, "answers": 4, "corrects": 3}
"""How many texts each template takes. They stand in the order in which a new chat needs them."""


def run(model: Model, busy: Callable[[], bool]) -> None:
    if not verdicts.cut_offs(model):
        return
    for template, texts in TEXTS.items():
        prompt = verdicts.asking(template, [""] * texts)
        while verdicts.fits(model, prompt) and not _is_done(model, prompt, busy):
            time.sleep(TICK)


def _is_done(model: Model, prompt: Prompt, busy: Callable[[], bool]) -> bool:
    """It gives way between two chunks, and what it has read by then stays cached."""
    if busy():
        return False
    with closing(model.stream(prompt, max_tokens=1, temperature=0)) as pieces:
        for _ in pieces:
            if not threading.main_thread().is_alive():  # the app is ending, and would wait for this
                return True
            if busy():
                return False
    return True
