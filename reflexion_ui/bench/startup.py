"""Times a start of the app, in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from statistics import median

from reflexion_ui.errors import ReflexionError
from reflexion_ui.settings import Settings

PROGRAM = [sys.executable, "-m", "reflexion_ui"]
PASSED_ON = ("model", "precision", "device", "context", "embedder", "data_dir", "cache_dir", "user")

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def measure(settings: Settings, rounds: int) -> Iterator[str]:
    helped, page, answer = map(median, zip(*((_help(), *_serve(settings)) for _ in range(rounds)), strict=True))
    yield f"After a start, the page is served in {page:.1f} s, and a one-token answer is scored in {answer:.1f} s."
    yield f"`--help` takes {helped:.2f} s."


def _help() -> float:
    start = time.perf_counter()
    subprocess.run([*PROGRAM, "--help"], capture_output=True, check=True)
    return time.perf_counter() - start


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _serve(settings: Settings) -> tuple[float, float]:
    port = free_port()
    flags = [f"--{name.replace('_', '-')}={value}" for name in PASSED_ON if (value := getattr(settings, name))]
    command = [*PROGRAM, *flags, "--host=127.0.0.1", f"--port={port}", "--max-tokens=1", "--no-auto-reflect"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REFLEXION_")}
    url, start = f"http://127.0.0.1:{port}", time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _answers(url):
                if server.poll() is not None:
                    raise ReflexionError("The page did not start. Run `reflexion-ui serve` to see why.")
                time.sleep(0.05)
            page = time.perf_counter() - start
            ask, body = f"{url}/gradio_api/call/ask", json.dumps({"data": ["Hello!", *[None] * 5]}).encode()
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
