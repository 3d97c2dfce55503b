"""Models behind OpenAI-compatible servers."""

from collections.abc import Iterator

from pydantic import SecretStr

from reflexion_ui.core.settings import Settings
from reflexion_ui.models.protocol import ModelInfo, Report
from reflexion_ui.models.remote import servers
from reflexion_ui.models.remote.connection import CHAT_FLAGS, Address, Connection, Flags
from reflexion_ui.models.remote.embeddings import RemoteEncoder
from reflexion_ui.models.remote.model import RemoteModel
from reflexion_ui.models.waiting import wait_for

EMBEDDER_FLAGS = Flags("--embedder-base-url", "--embedder", "REFLEXION_EMBEDDER_API_KEY")


def load(settings: Settings, report: Report) -> RemoteModel:
    report("Connecting to the model's server", None)
    address = _address(settings.base_url, settings.api_key)
    connection = Connection(f"The server at {address}", lambda: address)
    server = servers.identify(connection, settings.model, report)
    context = min(settings.context, server.context or settings.context)
    return RemoteModel(connection, server, ModelInfo(server.model, "", "server", context))


def describe(settings: Settings) -> Iterator[str]:
    info = load(settings, lambda *_: None).info
    address = _address(settings.base_url, settings.api_key)
    yield f"Model: {info.name} on the server at {address}, with a context of {info.context:,} tokens"


def load_encoder(settings: Settings) -> RemoteEncoder:
    address = _address(settings.embedder_base_url, settings.embedder_api_key, EMBEDDER_FLAGS)
    connection = Connection(f"The embedder's server at {address}", lambda: address, flags=EMBEDDER_FLAGS)
    named = settings.embedder if "embedder" in settings.model_fields_set else None
    return RemoteEncoder(connection, named or wait_for(servers.choose(connection, None))[0])


def _address(url: str | None, key: SecretStr | None, flags: Flags = CHAT_FLAGS) -> Address:
    # Never OPENAI_API_KEY: that key must not travel to whichever server is named here.
    return Address.of(url or "", key.get_secret_value() if key else "", flags)
