"""Says what would run here, and what stands in the way. Unless asked to run it, it downloads nothing."""

import platform
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

from reflexion_ui import models
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.settings import Options, Settings
from reflexion_ui.errors import ModelError, ReflexionError, StoreError, one_line
from reflexion_ui.models import Model, Prompt
from reflexion_ui.models.hardware import GIB
from reflexion_ui.models.peak_memory import PeakMemory
from reflexion_ui.system.engine import Engine, Listener
from reflexion_ui.system.reflexion_system import ReflexionSystem

PACKAGES = ("reflexion-ui", "torch", "transformers", "bitsandbytes", "xllamacpp", "gradio")
QUESTION, CORRECTION, FIGURE = "What is the warranty on the X200?", "No, it's 37 months.", "37"
LONG_ANSWER: Prompt = [{"role": "user", "content": "Explain in detail how black holes form."}]
TOKENS = 48


def examine(settings: Settings, run: bool = False, listener: Listener | None = None) -> Iterator[tuple[bool, str]]:
    """Each finding, and whether it is fine."""
    yield True, f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield True, ", ".join(_version(name) for name in PACKAGES)
    checks: list[Callable[[Settings], Iterator[str]]] = [_data, models.describe, _judge, models.describe_encoder]
    if run:
        checks.append(partial(_try_it, listener=listener))
    for check in checks:
        try:
            yield from ((True, line) for line in check(settings))
        except ReflexionError as error:
            yield False, str(error)


def _version(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except ImportError:
        return f"{package} (not installed)"


def _judge(settings: Settings) -> Iterator[str]:
    if second := settings.for_judge():
        yield from (f"Judge: {line}" for line in models.describe(second))


def _data(settings: Settings) -> Iterator[str]:
    with ReflexionSystem.of(settings) as system:
        summary = system.summary()
        yield f"Data: {summary.conversations} conversations and {summary.lessons} lessons in {system.store.folder}"
        if damaged := system.store.damaged_files():
            raise StoreError(f"Set aside as damaged: {', '.join(map(str, damaged))}. Mend or delete each.")


def _try_it(settings: Settings, listener: Listener | None = None) -> Iterator[str]:
    """Proves the whole path on this computer: load, answer, correct, score. It uses a data folder of its own."""
    options = Options(temperature=0, max_tokens=TOKENS, auto_retry=False).model_dump()
    with tempfile.TemporaryDirectory() as folder, PeakMemory() as peak:
        scratch = settings.model_copy(update=options | {"data_dir": Path(folder)})
        with ReflexionSystem.of(scratch, Engine(scratch, listener)) as system:
            start = time.perf_counter()
            model = system.engine.model()
            yield f"Loaded {model.info.label} in {time.perf_counter() - start:.1f} s. {model.info.advice}".strip()
            first = system.ask(QUESTION).best
            yield _told("Answered", first)
            second = system.feedback(first.id, comment=CORRECTION).best
            if FIGURE not in second.text:
                raise ModelError(f"The model ignored a correction: “{one_line(second.text)}”. Choose a larger one.")
            yield _told("Corrected", second)
            system.engine.encoder()
            yield f"Speed: {_tokens_a_second(model):.1f} tokens a second"
    card = f", and {peak.card / GIB:.2f} GB on the card" if peak.card else ""
    yield f"Peak memory: {peak.host / GIB:.2f} GB{card}"


def _told(what: str, attempt: Attempt) -> str:
    score = "not checked" if attempt.score.value is None else f"scored {attempt.score.value:g}/10"
    return f"{what} in {attempt.cost.seconds:.1f} s, {score}: “{one_line(attempt.text, 80)}”"


def _tokens_a_second(model: Model) -> float:
    start = time.perf_counter()
    pieces = model.stream(LONG_ANSWER, max_tokens=TOKENS, temperature=0)
    arrivals = [(time.perf_counter(), piece.tokens) for piece in pieces if piece.tokens]
    if len(arrivals) > 2:  # leave out the reading of the prompt, unless a server sent all at once
        start = arrivals.pop(0)[0]
    return sum(tokens for _, tokens in arrivals) / (time.perf_counter() - start)
