"""Times the import of a catalogue, whose rows differ in a word or two.

python -m evals.import_speed 300 3000
"""

import itertools
import sys
import time

from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows

RANGES = "Alder Birch Cedar Elm Hazel Larch Maple Oak Rowan Willow".split()
COLOURS = ["", *"black blue brown green grey red silver white yellow".split()]
PRODUCTS = "kettle toaster blender lamp heater fan".split()
ASPECTS = {
    "How much does the {} cost?": "It costs ${}.",
    "How much does the {} weigh?": "It weighs {} grams.",
    "How long is the warranty on the {}?": "It is covered for {} months.",
    "How long is the cable of the {}?": "The cable is {} cm long.",
    "How soon is the {} delivered?": "Within {} days.",
}


def catalogue(count: int) -> list[Row]:
    rows = []
    combinations = itertools.product(COLOURS, RANGES, PRODUCTS, ASPECTS.items())
    for number, (colour, range_, product, (question, answer)) in enumerate(itertools.islice(combinations, count)):
        name = f"{colour} {range_} {product}".strip()
        rows.append(Row("", question.format(name), answer.format(3 + number * 7 % 997)))
    return rows


def main(counts: list[int]) -> None:
    for count in counts:
        with scratch_system() as system:
            system.memory.index()  # loads the embedder
            start = time.perf_counter()
            teach_rows(system, catalogue(count))
            print(f"{count} rows: {time.perf_counter() - start:.1f} s, {count - len(system.lessons())} out of use")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])))
