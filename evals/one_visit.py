"""Some questions and corrections, for `waits`. It also runs on older versions, so it uses only names that they have."""

import itertools
import json
import sys
import time
from collections.abc import Iterable

from reflexion_ui import ReflexionSystem
from reflexion_ui.core.events import Event, Scored, Working

PRODUCTS = ("X200 drill", "K40 kettle", "M310 mower", "LP70 printer", "T8 tent")
TOPICS = ("weight", "height", "width", "depth", "price", "lifespan", "age", "noise", "wattage", "stock")


def waits(events: Iterable[Event]) -> tuple[float, float]:
    """The seconds until an answer's first token, and until its score."""
    start, first_token, score = time.perf_counter(), 0.0, 0.0
    for event in events:
        if not first_token and isinstance(event, Working) and event.part == "answer" and event.text:
            first_token = time.perf_counter() - start
        elif first_token and not score and isinstance(event, Scored):
            score = time.perf_counter() - start
    return first_token, score


def visit(folder: str, product: str) -> dict[str, float]:
    with ReflexionSystem(data_dir=folder, temperature=0, max_tokens=48, auto_reflect=False) as system:
        system.engine.encoder()
        list(system.engine.model().stream([{"role": "user", "content": "Hi"}], max_tokens=1, temperature=0))
        run = system.ask_stream(f"What is the warranty on the {product}?")
        first, _ = waits(run)
        retry, second = waits(system.feedback_stream(run.turn.best.id, comment="No, it's 37 months."))
        attempt = system.ask(f"What colour is the {product}?").best
        later_retry, later_second = waits(system.feedback_stream(attempt.id, comment="No, it's dark green."))
        for number, (one, topic) in enumerate(itertools.product(PRODUCTS, TOPICS), 100):
            system.teach(f"What is the {topic} of the {one}?", str(number))
        system.ask(f"How tall is the {product}?")
        _, later = waits(system.ask_stream(f"How much does the {product} cost?"))
    return {
        "a fresh data folder, with the model loaded: a question to its first token": first,
        "the first correction to the retry's first token": retry,
        "the first correction to its scored second answer": second,
        "a later correction to the retry's first token": later_retry,
        "a later correction to its scored second answer": later_second,
        "a question with 50 lessons, to its score": later,
    }


if __name__ == "__main__":
    print(json.dumps(visit(sys.argv[1], PRODUCTS[int(sys.argv[2]) % len(PRODUCTS)])))
