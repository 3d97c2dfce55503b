"""Says what would run here, and what stands in the way. Unless asked to run it, it downloads nothing."""

import platform
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version

from reflexion_ui import models
from reflexion_ui.core.errors import ReflexionError, StoreError
from reflexion_ui.core.settings import Settings
from reflexion_ui.system import ReflexionSystem, trial_run
from reflexion_ui.system.engine import Listener

PACKAGES = ("reflexion-ui", "torch", "transformers", "bitsandbytes", "xllamacpp", "gradio")


def examine(settings: Settings, run: bool = False, listener: Listener | None = None) -> Iterator[tuple[bool, str]]:
    """Each finding, and whether it is fine."""
    yield True, f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield True, ", ".join(_version(name) for name in PACKAGES)
    checks: list[Callable[[Settings], Iterator[str]]] = [_data, models.describe, models.describe_encoder]
    if run:
        checks.append(partial(trial_run.run, listener=listener))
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


def _data(settings: Settings) -> Iterator[str]:
    with ReflexionSystem.of(settings) as system:
        summary = system.summary()
        yield f"Data: {summary.conversations} conversations and {summary.lessons} lessons in {system.store.folder}"
        if damaged := system.store.damaged_files():
            raise StoreError(f"Set aside as damaged: {', '.join(map(str, damaged))}. Mend or delete each.")
