"""The person's documents, and which of their passages bear on a question."""

import re
from collections.abc import Generator, Sequence

import numpy as np

from reflexion_ui import words
from reflexion_ui.events import Working
from reflexion_ui.memory import Memory
from reflexion_ui.records import Passage

MOST = 3
BATCH = 64
FLOOR = 0.25
NEAR_THE_BEST = 0.7
PAGE = re.compile(r"^p\. \d+$")  # unlike a heading, it says nothing of the text
ABOUT_A_DOCUMENT = re.compile(r"\b(documents?|pdf|files?|attach\w+|dokument|datei)\b", re.IGNORECASE)


def relevant(memory: Memory, library: Sequence[Passage], question: str) -> Generator[Working, None, list[Passage]]:
    """By meaning and by rare words. Asked about "the document" as such, it gives the start of the newest."""
    if not library:
        return []
    texts = [f"{PAGE.sub('', passage.place)} {passage.text}" for passage in library]
    for start in range(0, len(texts), BATCH):  # new ones are slow to embed, so it can be stopped in between
        yield Working(part="recall", title=f"Reading the documents ({start / len(texts):.0%})")
        with memory.lock:
            memory.index().vectors(texts[start : start + BATCH])
    with memory.lock:
        index = memory.index()
        similarity, shared = index.search(question, index.encoder.embed([question])[0], texts)
    promise = similarity + shared / 4
    least = max(FLOOR, NEAR_THE_BEST * promise.max())
    if found := [library[row] for row in np.argsort(-promise)[:MOST] if promise[row] >= least]:
        return found
    asked = words.terms(question)
    named = [one for one in library if (name := words.terms(one.document.rpartition(".")[0])) and name <= asked]
    if not named and ABOUT_A_DOCUMENT.search(question):
        named = [one for one in library if one.document == library[-1].document]
    return named[:MOST][::-1]
