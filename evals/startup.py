"""Times a start of the app, in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ReflexionError
from reflexion_ui.system.reflexion_system import ReflexionSystem

PROGRAM = [sys.executable, "-m", "reflexion_ui"]
PASSED_ON = (
    "model",
    "precision",
    "device",
    "context",
    "embedder",
    "embedder_base_url",
    "data_dir",
    "cache_dir",
    "user",
)
ASKED = ["Hello!", None, None, "1", None, None]  # with a figure to expect, which spares the judge

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def measure(system: ReflexionSystem, rounds: int) -> Iterator[str]:
    yield f"`--help` takes {median(_help() for _ in range(rounds)):.2f} s."
    for memory in (False, True):
        lesson = system.teach("What is the warranty on the X200?", "37 months") if memory else None
        page, token = map(median, zip(*(serve(system.settings) for _ in range(rounds)), strict=True))
        yield (
            f"After a start {'with lessons to search' if lesson else 'with no lessons'}, "
            f"the page is served in {page:.1f} s, and an answer's first token comes in {token:.1f} s."
        )
        if lesson:
            system.forget(lesson.id)


def _help() -> float:
    start = time.perf_counter()
    subprocess.run([*PROGRAM, "--help"], capture_output=True, check=True)
    return time.perf_counter() - start


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def serve(settings: Settings, checkout: Path | None = None) -> tuple[float, float]:
    """The seconds until the page is served, and until a first token."""
    port = free_port()
    flags = [f"--{name.replace('_', '-')}={value}" for name in PASSED_ON if (value := getattr(settings, name))]
    command = [*PROGRAM, *flags, "--host=127.0.0.1", f"--port={port}", "--max-tokens=1", "--no-auto-reflect"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REFLEXION_")}
    url, start = f"http://127.0.0.1:{port}", time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=checkout, env=environment, stdout=quiet, stderr=quiet) as server:
        try:
            while not _answers(url):
                if server.poll() is not None:
                    raise ReflexionError("The page did not start. Run `reflexion-ui serve` to see why.")
                time.sleep(0.05)
            page = time.perf_counter() - start
            ask, body = f"{url}/gradio_api/call/ask", json.dumps({"data": ASKED}).encode()
            with _direct.open(urllib.request.Request(ask, body, {"Content-Type": "application/json"})) as reply:
                event = json.load(reply)["event_id"]
            with _direct.open(f"{ask}/{event}") as reply:
                if b"event: complete" not in reply.read():
                    raise ReflexionError("The page gave no answer. Run `reflexion-ui doctor` to see why.")
            return page, time.perf_counter() - start
        finally:
            server.kill()


def _answers(url: str) -> bool:
    try:
        _direct.open(url).close()
    except OSError:
        return False
    return True
