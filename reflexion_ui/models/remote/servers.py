"""What each kind of server can tell and do beyond OpenAI's API."""

import contextlib
from collections.abc import Generator
from dataclasses import dataclass
from typing import Literal

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.protocol import Piece, Report
from reflexion_ui.models.remote.connection import Connection, Json, Refused
from reflexion_ui.models.waiting import note, wait_for


@dataclass(frozen=True)
class Server:
    kind: Literal["llama.cpp", "vLLM", "Ollama", "other"]
    model: str
    context: int | None = None
    routed: frozenset[str] = frozenset()
    """Behind a router such as OpenRouter, the fields that at least one of the model's providers takes."""

    def limit(self, context: int) -> int:
        """The context that is asked for, or the server's own if that is shorter."""
        return min(context, self.context or context)

    @property
    def continues(self) -> bool:
        """Whether it goes on from an unfinished reply."""
        return self.kind in ("llama.cpp", "vLLM")

    @property
    def parses_reasoning(self) -> bool:
        return self.kind in ("llama.cpp", "Ollama")


def choose(connection: Connection, name: str | None) -> Generator[Piece, None, tuple[str, Json]]:
    """The named model, or else the server's only one, and what its list says of it."""
    try:
        listing = yield from connection.ask("models")
        offered = {str(model["id"]): model for model in listing.get("data") or []}
    except Refused:
        if not name:
            raise
        offered = {}
    except (LookupError, TypeError) as error:
        raise connection.unusable() from error
    if not name and len(offered) != 1:
        names = one_line(", ".join(offered) or "no models")
        raise ModelError(f"{connection.name} offers {names}. Choose one with {connection.flags.model}.")
    name = name or next(iter(offered))
    return name, offered.get(name, {})


def identify(connection: Connection, name: str | None, report: Report) -> Server:
    """Tells the kind of server from what only that kind replies."""

    def tell(status: str) -> None:
        note(status)
        if status:
            report(status, None)

    def ask(path: str, body: Json | None = None) -> Json:
        return wait_for(connection.ask(path, body), tell)

    name, listed = wait_for(choose(connection, name), tell)
    with contextlib.suppress(LookupError, TypeError, ValueError):
        return Server("vLLM", name, int(listed["max_model_len"]))
    with contextlib.suppress(LookupError, TypeError):
        return Server("other", name, routed=frozenset(listed["supported_parameters"]))
    with contextlib.suppress(LookupError, TypeError, ValueError):
        return Server("llama.cpp", name, int(connection.peek("/props")["default_generation_settings"]["n_ctx"]))
    if "models" not in connection.peek("/api/ps"):
        return Server("other", name)
    # Ollama silently drops what exceeds its context, and tells that only of a loaded model. This loads it.
    with contextlib.suppress(Refused):
        ask("/api/generate", {"model": name})
    loaded = {str(model.get("name")).lower(): model for model in ask("/api/ps").get("models") or []}
    found = loaded.get(name.lower()) or loaded.get(f"{name.lower()}:latest") or {}
    return Server("Ollama", name, found.get("context_length"))
