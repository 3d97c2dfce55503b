"""Loads or describes the model and the embedder. Each back end is slow to import, so only the one in use is."""

from collections.abc import Iterator

from reflexion_ui.core.settings import Settings
from reflexion_ui.models.protocol import TRANSFORMERS_LOCK, Encoder, Model, Report


def load_model(settings: Settings, report: Report) -> Model:
    report("Preparing the model", None)
    if settings.base_url:
        from reflexion_ui.models.remote import model as remote

        return remote.load(settings, report)
    from reflexion_ui.models import on_device

    return on_device.load(settings, report)


def load_encoder(settings: Settings, report: Report) -> Encoder:
    report("Loading the embedder", None)
    if settings.embedder_base_url:
        from reflexion_ui.models.remote.encoder import RemoteEncoder

        return RemoteEncoder(settings)
    with TRANSFORMERS_LOCK:
        from reflexion_ui.models.local.encoder import LocalEncoder

        return LocalEncoder(settings.embedder, report)


def describe(settings: Settings) -> Iterator[str]:
    """Says what `load_model` would use, without loading it."""
    if settings.base_url:
        from reflexion_ui.models.remote import model as remote

        yield remote.describe(settings)
    else:
        from reflexion_ui.models import on_device

        yield from on_device.describe(settings)


def describe_encoder(settings: Settings) -> Iterator[str]:
    """Says what `load_encoder` would use, without loading it. A server is asked for one embedding."""
    if settings.embedder_base_url:
        from reflexion_ui.models.remote.encoder import RemoteEncoder

        encoder = RemoteEncoder(settings)
        yield f"Embedder: {encoder.name}, with {encoder.dimensions:,} dimensions"
    else:
        from reflexion_ui.models import hub

        yield f"Embedder: {settings.embedder}, {hub.whereabouts(settings.embedder)}"
