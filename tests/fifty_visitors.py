"""Times fifty visitors who each have lessons, against a stand-in model. It is a benchmark, and no test.

    python -m tests.fifty_visitors FAQ.json [CHECKOUT]

It uses only the released commands and endpoints, so CHECKOUT may hold another version of the app.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx
import psutil

from tests.conftest import until
from tests.fakes import FakeServer
from tests.ports import free_port

VISITORS, LESSONS, ROUNDS = 50, 2, 5


def main(faq, checkout="."):
    faq, port = json.loads(Path(faq).read_bytes()), free_port()
    queries = {one["id"]: [q["text"] for q in faq["queries"] if q["lesson"] == one["id"]] for one in faq["lessons"]}
    entries = [one for one in faq["lessons"] if queries[one["id"]]]
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}/gradio_api/call", timeout=600, trust_env=False)

    def call(visitor, name, *data):
        headers = {"X-Visitor-Token": f"{visitor:x>32}"}
        event = http.post(name, json={"data": data}, headers=headers).json()["event_id"]
        return json.loads(http.get(f"{name}/{event}").text.partition("event: complete\ndata:")[2])[0]

    def own(visitor):
        return [entries[(visitor + 7 * number) % len(entries)] for number in range(LESSONS)]

    def teach(visitor):
        for entry in own(visitor):
            turn = call(visitor, "ask", entry["question"], *[None] * 5)
            call(visitor, "feedback", turn["best"]["id"], None, None, entry["answer"])

    def ask(visitor, number):
        wordings, start = queries[own(visitor)[number % LESSONS]["id"]], time.perf_counter()
        call(visitor, "ask", wordings[number // LESSONS % len(wordings)], *[None] * 5)
        return time.perf_counter() - start

    with FakeServer() as model, tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(VISITORS) as pool:
        flags = ["--public", f"--port={port}", f"--base-url={model.url}", f"--data-dir={folder}"]
        command = [sys.executable, "-m", "reflexion_ui", "serve", *flags]
        with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE) as app:
            try:
                until(lambda: app.stdout.readline().startswith(b"Open"))
                list(pool.map(teach, range(VISITORS)))
                for number in range(ROUNDS):
                    wait = median(pool.map(ask, range(VISITORS), [number] * VISITORS))
                    print(f"median wait {wait:.1f} s, {psutil.Process(app.pid).memory_info().rss >> 20} MB", flush=True)
            finally:
                app.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
