"""Times the import of a catalogue, whose rows differ in a word or two.

python -m evals.import_speed 300 3000
"""

import itertools
import sys
import tempfile
import time

from reflexion_ui.files.tables import Row
from reflexion_ui.system.importing import teach_rows
from reflexion_ui.system.reflexion_system import ReflexionSystem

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


def catalogue(count: int) -> list[tuple[str, str]]:
    rows = itertools.islice(itertools.product(COLOURS, RANGES, PRODUCTS, ASPECTS.items()), count)
    return [
        (question.format(" ".join(filter(None, name))), answer.format(3 + number * 7 % 997))
        for number, (*name, (question, answer)) in enumerate(rows)
    ]


def main(counts: list[int]) -> None:
    for count in counts:
        with tempfile.TemporaryDirectory() as folder, ReflexionSystem(data_dir=folder) as system:
            system.memory.index()  # loads the embedder
            start = time.perf_counter()
            teach_rows(system, [Row("", *row) for row in catalogue(count)])
            print(f"{count} rows: {time.perf_counter() - start:.1f} s, {count - len(system.lessons())} out of use")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])))
