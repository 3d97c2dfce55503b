"""Says what would run here, and what stands in the way. It downloads nothing."""

import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version

from reflexion_ui import models
from reflexion_ui.errors import ReflexionError, StoreError
from reflexion_ui.settings import Settings
from reflexion_ui.workspace import Workspace

PACKAGES = ("reflexion-ui", "torch", "transformers", "bitsandbytes", "gradio")


def examine(settings: Settings) -> Iterator[tuple[bool, str]]:
    """Each finding, and whether it is fine."""
    yield True, f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield True, ", ".join(_version(name) for name in PACKAGES)
    checks: list[Callable[[Settings], Iterator[str]]] = [_data, models.describe]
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
    with Workspace.of(settings) as system:
        summary = system.summary()
        yield f"Data: {summary.conversations} conversations and {summary.lessons} lessons in {system.store.folder}"
        if damaged := system.store.damaged_files():
            raise StoreError(f"Set aside as damaged: {', '.join(map(str, damaged))}. Mend or delete each.")
