"""Language models and the embedder. Importing this package does not import torch."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from reflexion_ui.core.settings import Settings
from reflexion_ui.models.protocol import (
    TRANSFORMERS_LOCK,
    Encoder,
    Message,
    Model,
    ModelInfo,
    Models,
    Piece,
    Prompt,
    Report,
)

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
    "describe_encoder",
    "load_encoder",
    "load_model",
]


def load_model(settings: Settings, report: Report) -> Model:
    report("Preparing the model", None)
    return _source(settings).load(settings, report)


def load_encoder(settings: Settings, report: Report) -> Encoder:
    report("Loading the embedder", None)
    if settings.embedder_base_url:
        return import_module(f"{__name__}.remote").load_encoder(settings)
    with TRANSFORMERS_LOCK:
        from reflexion_ui.models.encoder import LocalEncoder

        return LocalEncoder(settings.embedder, report)


def describe(settings: Settings) -> Iterator[str]:
    """What `load_model` would use, without loading it."""
    yield from _source(settings).describe(settings)


def describe_encoder(settings: Settings) -> Iterator[str]:
    """A server is asked for one embedding. Nothing is loaded here."""
    if settings.embedder_base_url:
        encoder = import_module(f"{__name__}.remote").load_encoder(settings)
        yield f"Embedder: {encoder.name}, with {encoder.dimensions:,} dimensions"
    else:
        on_disk = import_module(f"{__name__}.hub").on_disk(settings.embedder)
        yield f"Embedder: {settings.embedder}, {'on disk' if on_disk else 'downloaded at first use'}"


def _source(settings: Settings) -> ModuleType:
    """Each is slow to import, so only the one in use is."""
    return import_module(f"{__name__}.{'remote' if settings.base_url else 'on_device'}")
