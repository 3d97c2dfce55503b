"""Correct it once and it stays corrected, and you can see why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reflexion_ui.errors import ReflexionError

if TYPE_CHECKING:
    from reflexion_ui.system.reflexion_system import ReflexionSystem

__all__ = ["ReflexionError", "ReflexionSystem"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `--help` is quick."""
    if name == "ReflexionSystem":
        return import_module("reflexion_ui.system.reflexion_system").ReflexionSystem
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
