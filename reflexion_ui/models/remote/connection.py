"""Requests to a model's server. They say what they wait for, are retried, and can be dropped at any moment."""

import asyncio
import contextlib
import json
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import httpx2
from pydantic import SecretStr

from reflexion_ui.errors import Busy, ModelError, one_line
from reflexion_ui.models.protocol import Piece
from reflexion_ui.models.waiting import TICK

Json = dict[str, Any]

CONNECT_SECONDS = 5
NOTICE_SECONDS = 3  # the silence after which the wait is shown
# The silence after which a request is given up. It is not sent again, since that would only double the wait.
LIST_SECONDS, SILENT_SECONDS, OWN_SECONDS = 15, 120, 600
PAUSES = (0.5, 1, 2)  # before each retry, unless the server asks for another
LONGEST_PAUSE = 20
OVERFLOW = re.compile("too large to process|exceeds the available context")  # llama.cpp may send these with a 500


class Flags(NamedTuple):
    """What an error calls the server, and the settings that it tells the person to check."""

    server: str = "The server"
    url: str = "--base-url"
    model: str = "--model"
    key: str = "REFLEXION_API_KEY"


CHAT_FLAGS = Flags()


@dataclass(frozen=True, repr=False)
class Address:
    url: httpx2.URL
    key: str = ""

    @classmethod
    def of(cls, text: str, key: str, flags: Flags = CHAT_FLAGS) -> "Address":
        if not (key.isascii() and key.strip().isprintable()):
            raise ModelError(f"The server's key holds characters that no key has. Set {flags.key} again.")
        with contextlib.suppress(httpx2.InvalidURL):
            url = httpx2.URL(text)
            has_valid_port = url.port is None or 0 < url.port < 2**16
            if url.scheme in ("http", "https") and url.host and has_valid_port:
                return cls(url.copy_with(path=url.path.rstrip("/") or "/v1"), key.strip())
        raise ModelError(f"{flags.url} is not a server's address. Write it like http://localhost:8080/v1.")

    def __repr__(self) -> str:
        """The address without its key, password or query."""
        return f"{self.url.scheme}://{self.url.netloc.decode()}{self.url.path}"

    def at(self, path: str) -> httpx2.URL:
        """A path that starts with a slash lies beside the API, outside /v1."""
        if path.startswith("/"):
            return self.url.copy_with(path=self.url.path.removesuffix("/v1") + path)
        return self.url.copy_with(path=f"{self.url.path}/{path}")


class Refused(ModelError):
    """The server would not take the request as it was put."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class _Transient(ModelError):
    """A failure that is worth a retry. If no retry helps, the `lasting` error is raised."""

    def __init__(self, lasting: ModelError, status: str, pause: float = 0) -> None:
        super().__init__(str(lasting))
        self.lasting, self.status, self.pause = lasting, status, pause


class Connection:
    def __init__(self, name: str, locate: Callable[[], Address], own: bool = False, flags: Flags = CHAT_FLAGS) -> None:
        self.name = name
        """What errors call the server."""
        self.flags = flags
        self.locate = locate
        self._own = own
        """Whether the server is our child process, which needs no proxy, and is silent only on a slow computer."""

    @classmethod
    def to(cls, url: str | None, key: SecretStr | None, flags: Flags) -> "Connection":
        # Never OPENAI_API_KEY: that key must not travel to whichever server is named here.
        address = Address.of(url or "", key.get_secret_value() if key else "", flags)
        return cls(f"{flags.server} at {address}", lambda: address, flags=flags)

    def send(self, path: str, body: Json | None = None) -> Generator[Json | Piece, None, None]:
        """The reply, or each event of a streamed one, with empty pieces while waiting."""
        patience = SILENT_SECONDS if body else LIST_SECONDS
        if self._own:
            patience = OWN_SECONDS
        begun = False
        for retry, pause in enumerate([*PAUSES, None], 1):
            try:
                with contextlib.closing(self._once(path, body, patience)) as arrivals:
                    for arrival in arrivals:
                        begun = begun or not isinstance(arrival, Piece)
                        yield arrival
                return
            except _Transient as trouble:
                if begun:
                    raise self.broke_off() from trouble
                if pause is None or trouble.pause > LONGEST_PAUSE:
                    raise trouble.lasting from trouble.__cause__
                until = time.monotonic() + (trouble.pause or pause)
                while time.monotonic() < until:
                    yield Piece(status=f"The model {trouble.status}. Retry {retry} of {len(PAUSES)}")
                    time.sleep(TICK)

    def ask(self, path: str, body: Json | None = None) -> Generator[Piece, None, Json]:
        """Returns the whole reply, and yields empty pieces while waiting."""
        reply: Json = {}
        with contextlib.closing(self.send(path, body)) as arrivals:
            for arrival in arrivals:
                if isinstance(arrival, Piece):
                    yield arrival
                else:
                    reply = arrival
        return reply

    def peek(self, path: str, body: Json | None = None, patience: float = LIST_SECONDS) -> Json:
        """One try at something that the server may lack. Empty if it failed."""
        with contextlib.suppress(ModelError), contextlib.closing(self._once(path, body, patience)) as arrivals:
            return next((arrival for arrival in arrivals if not isinstance(arrival, Piece)), {})
        return {}

    def broke_off(self) -> ModelError:
        remedy = "Try again" if self._own else "Try again, or check its log"
        return ModelError(f"{self.name} broke off its answer. {remedy}.")

    def unusable(self) -> ModelError:
        return ModelError(f"{self.name} sent a reply that is not OpenAI's format. Check {self.flags.url}.")

    def _once(self, path: str, body: Json | None, patience: float) -> Generator[Json | Piece, None, None]:
        loop, client = _client(os.getpid(), self._own)
        arrivals: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        exchange = asyncio.run_coroutine_threadsafe(self._exchange(client, path, body, arrivals.put), loop)
        exchange.add_done_callback(lambda _: arrivals.put(None))
        heard = time.monotonic()
        try:
            while True:
                try:
                    arrival = arrivals.get(timeout=TICK)
                except queue.Empty:
                    silent = time.monotonic() - heard
                    if silent > patience:
                        raise ModelError(
                            f"{self.name} sent nothing for {patience:g} seconds. "
                            "Restart it; if it is only slow, lower --context or choose a smaller model."
                        ) from None
                    noticed = silent > NOTICE_SECONDS and not self._own
                    yield Piece(status=f"Waiting for the model's server: {silent:.0f} s" if noticed else "")
                    continue
                if arrival is None:
                    return exchange.result()
                yield arrival
                heard = time.monotonic()
        finally:
            exchange.cancel()  # closes the socket, which tells the server to stop

    async def _exchange(
        self, client: httpx2.AsyncClient, path: str, body: Json | None, put: Callable[[Json], None]
    ) -> None:
        address = await asyncio.to_thread(self.locate) if self._own else self.locate()  # a child may have to restart
        headers = {"Authorization": f"Bearer {address.key}"} if address.key else {}

        def take(data: str | bytes) -> None:
            reply = json.loads(data)
            if isinstance(reply, list):  # Together lists its models without the envelope
                reply = {"data": reply}
            if not isinstance(reply, dict):
                raise self.unusable()
            if reply.get("error"):  # some servers report a failure after they have said that all is well
                raise ModelError(self._reported(_reason(reply, address.key)))
            put(reply)

        try:
            async with client.stream("POST" if body else "GET", address.at(path), json=body, headers=headers) as reply:
                if reply.is_error:
                    await reply.aread()
                    raise self._explained(reply, address.key)
                if not reply.headers.get("content-type", "").startswith("text/event-stream"):
                    return take(await reply.aread())
                async for event in httpx2.EventSource(reply):
                    if event.data not in ("", "[DONE]"):
                        take(event.data)
        except httpx2.TransportError as error:
            remedy = "Try again" if self._own else f"Start it, or check {self.flags.url}"
            raise _Transient(ModelError(f"{self.name} does not answer. {remedy}."), "does not answer") from error
        except (ValueError, httpx2.HTTPError) as error:
            raise self.unusable() from error

    def _explained(self, reply: httpx2.Response, key: str) -> ModelError:
        code, pause = reply.status_code, 0.0
        reason = reply.reason_phrase or f"error {code}"
        with contextlib.suppress(ValueError):
            reason = _reason(reply.json(), key) or reason
        with contextlib.suppress(ValueError):
            pause = float(reply.headers.get("retry-after", 0))
        if code == 401:
            return ModelError(f"{self.name} refused the key. Set {self.flags.key}.")
        if code == 402:
            return ModelError(f"{self.name} says that the account's credits are spent. Add some, or use another.")
        if code == 404:
            remedy = f"Check {self.flags.model} and {self.flags.url}"
            return Refused(f"{self.name} has no such model or path. {remedy}.", reason)
        if code == 429:
            return _Transient(Busy(f"{self.name} is busy, or its quota is spent. Try again later."), "is busy", pause)
        if code == 408 or (code >= 500 and not OVERFLOW.search(reason)):
            return _Transient(ModelError(self._reported(reason)), "failed", pause)
        return Refused(self._reported(reason), reason)

    def _reported(self, reason: str) -> str:
        remedy = "Try again, or choose another model" if self._own else "Check its log, then try again"
        return f"{self.name} reported: {one_line(reason)}. {remedy}."


def _reason(body: Any, key: str) -> str:
    """The words in an error's body, however deeply a router has wrapped those of its provider."""
    if isinstance(body, list):
        return "; ".join(_reason(one, key) for one in body)
    if isinstance(body, str):
        with contextlib.suppress(ValueError):
            return _reason(json.loads(body), key)
        return body.replace(key, "[the key]") if key else body
    if not isinstance(body, dict):
        return ""
    inner = (body.get(name) for name in ("metadata", "raw", "error", "message", "detail", "msg"))
    words = next(filter(None, (_reason(one, key) for one in inner)), "")
    field = body.get("param") or ".".join(map(str, body.get("loc") or []))
    return f"{words} ({field})" if field and str(field) not in words else words


@cache
def _client(_process: int, own: bool) -> tuple[asyncio.AbstractEventLoop, httpx2.AsyncClient]:
    """The client is asynchronous, since a blocked read cannot be interrupted. A forked worker needs its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0 if own else 100, keepalive_expiry=3)
    return loop, httpx2.AsyncClient(timeout=timeout, limits=limits, trust_env=not own, follow_redirects=True)
