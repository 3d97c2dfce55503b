"""Measures the inbox on questions that people wrote: how well it groups them, and how soon it opens.

    python -m evals.inbox [--split tuning] FAQ.json ...

No chat model takes part.
"""

import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median

from evals.large_data import add_conversations, milliseconds
from reflexion_ui.bench.cases.faq import Faq, read_faq
from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.memory.grouping import Grouping
from reflexion_ui.system.reflexion_system import ReflexionSystem

TURNS_A_CHAT = 10


def grouping(faq: Faq) -> str:
    """B-cubed precision and recall. A question with no lesson is left out, since its topic is not known."""
    topics = {query.text: query.lesson for query in faq.queries if query.lesson}
    with scratch_system() as system:
        groups = Grouping(system.store, system.memory.index).groups(list(topics))
    both = Counter((groups[text], topic) for text, topic in topics.items())
    sizes, due = Counter(groups.values()), Counter(topics.values())
    precision = mean(both[groups[text], topic] / sizes[groups[text]] for text, topic in topics.items())
    recall = mean(both[groups[text], topic] / due[topic] for text, topic in topics.items())
    counts = f"{len(topics)} questions on {len(due)} topics in {len(sizes)} groups"
    return f"{counts}: precision {precision:.2f}, recall {recall:.2f}"


def opening(questions: Sequence[str], turns: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        with ReflexionSystem(data_dir=folder) as system:
            asked = cycle(questions)
            add_conversations(system, (list(islice(asked, TURNS_A_CHAT)) for _ in range(turns // TURNS_A_CHAT)))
            system.engine.encoder()
            first = milliseconds(system.inbox)
            again = median(milliseconds(system.inbox) for _ in range(9))
            changed = []
            for item in system.inbox()[-9:]:
                system.triage.dismiss(item.id)
                changed.append(milliseconds(system.inbox))
        reopened = []
        for _ in range(5):
            with ReflexionSystem(data_dir=folder) as system:
                reopened.append(milliseconds(system.inbox))
    times = {"ungrouped": first, "after a start": median(reopened), "after a change": median(changed), "as is": again}
    return f"{turns:,} turns: " + ", ".join(f"{name} {taken:,.1f} ms" for name, taken in times.items())


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("faqs", nargs="+", type=Path)
    parser.add_argument("--split", choices=["tuning", "test"], default="test")
    args = parser.parse_args()
    for path in args.faqs:
        print(path.name, grouping(read_faq(path, args.split)), flush=True)
    questions = [query.text for path in args.faqs for query in read_faq(path, "all").queries]
    for turns in (1_000, 10_000):
        print(opening(questions, turns), flush=True)


if __name__ == "__main__":
    main()
