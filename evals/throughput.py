"""How many questions a second one app process carries, with both of its models on a server.

python -m evals.throughput
"""

import asyncio
import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from statistics import median

import httpx2
import psutil

from evals.startup import PROGRAM, free_port
from reflexion_ui.errors import ReflexionError
from reflexion_ui.system.reflexion_system import ReflexionSystem

CLIENTS = (1, 8, 32, 64)
SECONDS = 12  # for each number of clients
LESSONS = 50

_numbers = itertools.count()


def measure(clients: Sequence[int] = CLIENTS, seconds: float = SECONDS) -> Iterator[str]:
    """Each client has a key, and asks again once it has its answer. Every other question recalls a lesson."""
    ports = free_port(), free_port()
    stand_in, url = (f"http://127.0.0.1:{port}/v1" for port in ports)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(_serving([sys.executable, "-m", f"{__package__}.stand_in", str(ports[0])], stand_in))
        with ReflexionSystem(data_dir=folder, user="owner", embedder_base_url=stand_in) as system:
            lessons = [system.teach(f"What is the warranty on the X{n}?", f"{n} months.") for n in range(LESSONS)]
            system.sharing.publish([lesson.id for lesson in lessons])
            keys = [system.keys.create(f"client {number}") for number in range(max(clients))]
        flags = [f"--data-dir={folder}", f"--base-url={stand_in}", f"--embedder-base-url={stand_in}"]
        command = [*PROGRAM, *flags, "--host=127.0.0.1", f"--port={ports[1]}", f"--parallel={max(clients)}"]
        app = stack.enter_context(_serving(command, url))
        asyncio.run(_drive(url, keys, 0))  # opens each client's data

        yield "| clients | questions a second | median wait | CPU a question | CPU in use | memory |"
        yield "|---|---|---|---|---|---|"
        for count in clients:
            start, used = time.perf_counter(), sum(app.cpu_times()[:2])
            waits = asyncio.run(_drive(url, keys[:count], seconds))
            took, used = time.perf_counter() - start, sum(app.cpu_times()[:2]) - used
            yield (
                f"| {count} | {len(waits) / took:.1f} | {median(waits):.2f} s | {1000 * used / len(waits):.0f} ms "
                f"| {used / took:.2f} cores | {app.memory_info().rss / 1e6:.0f} MB |"
            )


@contextlib.contextmanager
def _serving(command: list[str], url: str) -> Iterator[psutil.Process]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REFLEXION_")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not _is_up(url):
                if process.poll() is not None:
                    raise ReflexionError("A server did not start. Its message is above.")
                time.sleep(0.2)
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def _is_up(url: str) -> bool:
    with contextlib.suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/models", trust_env=False).is_success
    return False


async def _drive(url: str, keys: Sequence[str], seconds: float) -> list[float]:
    """The wait for each answer. Every client gets at least one."""
    waits, end = [], time.perf_counter() + seconds

    async def client(key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
            while True:
                start = time.perf_counter()
                await _ask(http, url, next(_numbers))
                waits.append(time.perf_counter() - start)
                if time.perf_counter() > end:
                    return

    await asyncio.gather(*map(client, keys))
    return waits


async def _ask(http: httpx2.AsyncClient, url: str, number: int) -> None:
    """No question comes twice, so that no cache spares a request."""
    place = "".join(chr(97 + int(digit)) for digit in str(number)) + "ton"
    taught = f"What is the warranty on the X{number // 2 % LESSONS} in {place}?"
    question = taught if number % 2 else f"Who founded {place}?"
    body = {"model": "reflexion-ui", "messages": [{"role": "user", "content": question}]}
    reply = await http.post(f"{url}/chat/completions", json=body)
    if not reply.is_success:
        raise ReflexionError(f"The app refused a question: {reply.text}")


if __name__ == "__main__":
    for line in measure():
        print(line, flush=True)
