"""Starts the app, or a stand-in for its model, in a process of its own on this computer."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import psutil

CHECKOUT = Path(__file__).resolve().parents[1]


class Running(NamedTuple):
    url: str
    process: psutil.Process


def app(*flags: str, checkout: Path = CHECKOUT) -> contextlib.AbstractContextManager[Running]:
    return _serving(["reflexion_ui", "--host=127.0.0.1", *flags, "--port"], checkout)


@contextlib.contextmanager
def stand_in() -> Iterator[str]:
    """Yields the base URL of `evals.stand_in`."""
    with _serving(["evals.stand_in"], CHECKOUT) as server:
        yield f"{server.url}/v1"


def call(url: str, endpoint: str, data: list[Any], headers: dict[str, str] | None = None) -> str:
    """Calls one of the app's Gradio endpoints, and returns the result as JSON."""
    with httpx2.Client(base_url=f"{url}/gradio_api/call", headers=headers, timeout=600, trust_env=False) as http:
        event = http.post(endpoint, json={"data": data}).json()["event_id"]
        events = http.get(f"{endpoint}/{event}").text
    _, completed, result = events.partition("event: complete\ndata:")
    if not completed:
        raise RuntimeError(f"The app's {endpoint} failed: {events}")
    return result


@contextlib.contextmanager
def _serving(arguments: list[str], checkout: Path) -> Iterator[Running]:
    """Runs a module with a free port as its last argument, and yields once it answers there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", *arguments, str(port)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REFLEXION_")}
    with subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            _wait_for(url, process)
            yield Running(url, psutil.Process(process.pid))
        finally:
            process.kill()


def _wait_for(url: str, process: subprocess.Popen[bytes]) -> None:
    with httpx2.Client(timeout=60, trust_env=False) as http:
        while process.poll() is None:
            with contextlib.suppress(httpx2.TransportError):
                if http.get(url).is_success:
                    return
            time.sleep(0.05)
    raise RuntimeError("A server did not start. Its message is above.")
