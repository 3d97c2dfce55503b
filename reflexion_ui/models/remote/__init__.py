"""A model behind an OpenAI-compatible server."""

from collections.abc import Iterator

from reflexion_ui.core.settings import Settings
from reflexion_ui.models.protocol import ModelInfo, Report
from reflexion_ui.models.remote import servers
from reflexion_ui.models.remote.connection import Address, Connection
from reflexion_ui.models.remote.model import RemoteModel


def load(settings: Settings, report: Report) -> RemoteModel:
    report("Connecting to the model's server", None)
    address = _address(settings)
    connection = Connection(f"The server at {address}", lambda: address)
    server = servers.identify(connection, settings.model, report)
    context = min(settings.context, server.context or settings.context)
    return RemoteModel(connection, server, ModelInfo(server.model, "", "server", context))


def describe(settings: Settings) -> Iterator[str]:
    info = load(settings, lambda *_: None).info
    yield f"Model: {info.name} on the server at {_address(settings)}, with a context of {info.context:,} tokens"


def _address(settings: Settings) -> Address:
    # Never OPENAI_API_KEY: that key must not travel to whichever server is named here.
    return Address.of(settings.base_url or "", settings.api_key.get_secret_value() if settings.api_key else "")
