"""How many questions a second one app process carries, with both of its models on a server.

python -m evals.throughput
"""

import asyncio
import itertools
import string
import tempfile
import time
from collections.abc import Iterator, Sequence
from statistics import median

import httpx2

from evals import processes
from reflexion_ui.errors import ReflexionError
from reflexion_ui.system.reflexion_system import ReflexionSystem

CLIENTS = (1, 8, 32, 64)
SECONDS = 12  # for each number of clients
LESSONS = 50

_numbers = itertools.count()


def measure(clients: Sequence[int] = CLIENTS, seconds: float = SECONDS) -> Iterator[str]:
    """Each client has a key, and asks again once it has its answer. Every other question recalls a lesson."""
    with tempfile.TemporaryDirectory() as folder, processes.stand_in() as stand_in:
        with ReflexionSystem(data_dir=folder, user="owner", embedder_base_url=stand_in) as system:
            lessons = [system.teach(f"What is the warranty on the X{n}?", f"{n} months.") for n in range(LESSONS)]
            system.sharing.publish([lesson.id for lesson in lessons])
            keys = [system.keys.create(f"client {number}") for number in range(max(clients))]
        flags = [f"--data-dir={folder}", f"--base-url={stand_in}", f"--embedder-base-url={stand_in}"]
        with processes.app(*flags, f"--parallel={max(clients)}") as app:
            asyncio.run(_drive(app.url, keys, 0))  # opens each client's data
            yield "| clients | questions a second | median wait | CPU a question | CPU in use | memory |"
            yield "|---|---|---|---|---|---|"
            for count in clients:
                yield _row(app, keys[:count], seconds)


def _row(app: processes.Running, keys: Sequence[str], seconds: float) -> str:
    start, cpu_before = time.perf_counter(), sum(app.process.cpu_times()[:2])
    waits = asyncio.run(_drive(app.url, keys, seconds))
    took, cpu = time.perf_counter() - start, sum(app.process.cpu_times()[:2]) - cpu_before
    return (
        f"| {len(keys)} | {len(waits) / took:.1f} | {median(waits):.2f} s | {1000 * cpu / len(waits):.0f} ms "
        f"| {cpu / took:.2f} cores | {app.process.memory_info().rss / 1e6:.0f} MB |"
    )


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
    place = "".join(string.ascii_lowercase[int(digit)] for digit in str(number)) + "ton"
    taught = f"What is the warranty on the X{number // 2 % LESSONS} in {place}?"
    question = taught if number % 2 else f"Who founded {place}?"
    body = {"model": "reflexion-ui", "messages": [{"role": "user", "content": question}]}
    reply = await http.post(f"{url}/v1/chat/completions", json=body)
    if not reply.is_success:
        raise ReflexionError(f"The app refused a question: {reply.text}")


if __name__ == "__main__":
    for line in measure():
        print(line, flush=True)
