"""Language models and the small encoders. Importing this package does not import torch."""

from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType

from reflexion_ui.models.protocol import Encoder, Message, Model, ModelInfo, Models, Piece, Prompt, Report
from reflexion_ui.settings import Settings

__all__ = [
    "Encoder",
    "Message",
    "Model",
    "ModelInfo",
    "Models",
    "Piece",
    "Prompt",
    "Report",
    "describe",
    "load_encoder",
    "load_model",
]


BACK_ENDS: dict[str, Callable[[Settings], object]] = {
    "remote": lambda settings: settings.base_url,
    "weights": lambda _: True,
}
"""Modules here with a `load` and a `describe`. The first that the settings call for is imported, and no other."""


def load_model(settings: Settings, report: Report) -> Model:
    report("Preparing the model", None)
    return _back_end(settings).load(settings, report)


def load_encoder(settings: Settings, report: Report) -> Encoder:
    report("Loading the memory's models", None)
    from reflexion_ui.models.encoder import LocalEncoder

    return LocalEncoder(settings.embedder, report)


def describe(settings: Settings) -> Iterator[str]:
    """What `load_model` would use, without loading it."""
    yield from _back_end(settings).describe(settings)


def _back_end(settings: Settings) -> ModuleType:
    return import_module(f"{__name__}.{next(name for name, suits in BACK_ENDS.items() if suits(settings))}")
