"""Reads the examples of the commonest Yes or Nos into the prefix cache, while nobody is waiting for the model."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from reflexion_ui.agent import verdicts
from reflexion_ui.models import Model, Prompt
from reflexion_ui.models.waiting import TICK

TEXTS = {"agrees": 3, "answers": 4, "corrects": 3}
"""By template, in the order in which a new chat needs them, how many texts it takes."""


def run(model: Model, busy: Callable[[], bool]) -> None:
    for template, texts in TEXTS.items() if verdicts.cut_offs(model) else ():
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
