"""How much memory does the app take with fifty visitors who each have lessons? The chat model is a stand-in.

python -m evals.fifty_visitors FAQ.json
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from evals import processes
from reflexion_ui.bench.cases.faq import Faq, read_faq

VISITORS, LESSONS, ROUNDS = 50, 2, 5


class Visitor:
    """Teaches a few of the FAQ's entries, and later asks about them in other words."""

    def __init__(self, url: str, faq: Faq, number: int) -> None:
        self._url, self._faq = url, faq
        self._headers = {"X-Visitor-Token": f"{number:x>32}"}
        asked_about = {query.lesson for query in faq.queries}
        entries = [entry for entry in faq.lessons if entry.id in asked_about]
        self._entries = [entries[(number + 7 * at) % len(entries)] for at in range(LESSONS)]

    def teach(self) -> None:
        for entry in self._entries:
            attempt_id = self._ask(entry.question)["best"]["id"]
            processes.call(self._url, "feedback", [attempt_id, None, None, entry.answer], self._headers)

    def seconds_to_answer(self, round_number: int) -> float:
        entry = self._entries[round_number % LESSONS]
        wordings = [query.text for query in self._faq.queries if query.lesson == entry.id]
        start = time.perf_counter()
        self._ask(wordings[round_number // LESSONS % len(wordings)])
        return time.perf_counter() - start

    def _ask(self, question: str) -> dict[str, Any]:
        return json.loads(processes.call(self._url, "ask", [question, None, None, None, None, None], self._headers))[0]


def main(faq: Faq) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        processes.stand_in() as base_url,
        processes.app("--public", f"--base-url={base_url}", f"--data-dir={folder}") as app,
        ThreadPoolExecutor(VISITORS) as pool,
    ):
        visitors = [Visitor(app.url, faq, number) for number in range(VISITORS)]
        list(pool.map(Visitor.teach, visitors))
        for number in range(ROUNDS):
            wait = median(pool.map(Visitor.seconds_to_answer, visitors, [number] * VISITORS))
            print(f"median wait {wait:.1f} s, {app.process.memory_info().rss / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main(read_faq(Path(sys.argv[1]), "all"))
