"""What the store adds to a question and to a correction, beside 1,000 and 10,000 other conversations.

    python -m evals.store_speed BASE_URL

The server there should answer at once, as the tests' stand-in does. Each round also lists the chats, as the page does.
"""

import statistics
import sys
import tempfile
import time

from evals.large_data import add_short_conversations
from reflexion_ui.system.reflexion_system import ReflexionSystem

SIZES, ROUNDS, LISTED = (1_000, 10_000), 30, 51


def measure(system: ReflexionSystem, number: int) -> tuple[float, float]:
    """The seconds for a question, and for its correction."""
    start = time.perf_counter()
    turn = system.ask(f"What is the warranty on the X{number}?", max_attempts=1)
    system.chats.search("", LISTED)
    asked = time.perf_counter()
    system.feedback(turn.best.id, comment=f"No, it's {number} months.")
    return asked - start, time.perf_counter() - asked


def main(base_url: str) -> None:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            with ReflexionSystem(data_dir=folder) as system:
                add_short_conversations(system, size)
            start = time.perf_counter()
            with ReflexionSystem(data_dir=folder, base_url=base_url) as system:
                opening = time.perf_counter() - start
                _, *rounds = (measure(system, 100 + number) for number in range(ROUNDS + 1))  # the first loads models
            question, correction = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"{size:,}: question {question:.0f} ms, correction {correction:.0f} ms, opening {opening:.1f} s")


if __name__ == "__main__":
    main(sys.argv[1])
