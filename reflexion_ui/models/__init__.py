"""Language models and the small encoders. Importing this package does not import torch."""

from collections.abc import Iterator

from reflexion_ui.errors import ModelError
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


def load_model(settings: Settings, report: Report) -> Model:
    if settings.base_url:
        from reflexion_ui.models.remote import RemoteModel

        report(f"Connecting to {settings.base_url}", None)
        return RemoteModel(settings)

    report("Looking at the hardware", None)
    from reflexion_ui.models.weights import load_local

    return load_local(settings, report)


def load_encoder(settings: Settings, report: Report) -> Encoder:
    report("Loading the memory's models", None)
    from reflexion_ui.models.encoder import LocalEncoder

    return LocalEncoder(settings.embedder, report)


def describe(settings: Settings) -> Iterator[str]:
    """What `load_model` would use, without loading it."""
    if settings.base_url:
        info = load_model(settings, lambda *_: None).info
        yield f"Model: {info.label}, with a context of {info.context:,} tokens"
        return

    from reflexion_ui.models import hardware, hub

    found = hardware.detect()
    yield f"Hardware: {found.label}"
    plan = hardware.plan(settings, found, lambda device: hardware.remembered_speeds(device, settings.cache_dir))
    where = "on disk" if hub.on_disk(plan.model) else "downloaded at first use"
    yield f"Model: {plan.model}, {plan.precision} on {plan.device}, {where}"
    if found.advice:
        raise ModelError(found.advice)
