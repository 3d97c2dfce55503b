"""The person's documents: which of their passages bear on a question, and which a lesson may overrule."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from reflexion_ui.core.documents import Overruled, Passage
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.memory import retrieval
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.memory import Memory
from reflexion_ui.text import lexical

MOST = 3
FLOOR = 0.35
NEAR_THE_BEST = 0.7
SAME_SUBJECT = 0.55
WHOLE = 4000  # characters; so little material is read in full, and then once for all questions
PAGE = re.compile(r"^p\. \d+$")  # unlike a heading, it says nothing of the text


def searched_text(passage: Passage) -> str:
    return f"{PAGE.sub('', passage.place)} {passage.text}"


def relevant(memory: Memory, question: str, widely: bool = False) -> list[Passage]:
    """By meaning and by rare words. Asked about "the document" as such, it gives the start of the newest.

    A calculation needs terms that its question does not name, such as a discount, and so looks `widely`.
    """
    if not (libraries := memory.libraries()):
        return []
    library, parts = [passage for _, own in libraries for passage in own], retrieval.parts_of(question)
    vectors = libraries[0][0]().query_vectors(parts)

    def promise_of(index: Index, own: Sequence[Passage]) -> np.ndarray:
        texts = list(map(searched_text, own))
        searches = (index.search(part, vector, texts) for part, vector in zip(parts, vectors, strict=True))
        return np.max([similarity + shared / 4 for similarity, shared in searches], axis=0)

    promise = np.concatenate([promise_of(index(), own) for index, own in libraries])
    least = max(FLOOR, NEAR_THE_BEST * promise.max())
    if widely and promise.max() >= FLOOR:
        return [library[row] for row in np.argsort(-promise)[: 2 * MOST]]
    if found := [library[row] for row in np.argsort(-promise)[:MOST] if promise[row] >= least]:
        return found
    asked = set(lexical.tokens(question))
    named = [one for one in library if (name := set(lexical.tokens(one.document.rpartition(".")[0]))) and name <= asked]
    if not named and memory.reader().is_about_a_document(question):
        named = [one for one in library if one.document == library[-1].document]
    return named[:MOST][::-1]


def for_grounding(
    memory: Memory, found: Sequence[Passage], facts: Sequence[Lesson], candidates: Sequence[Candidate]
) -> tuple[list[Passage], list[Passage]]:
    """The documents' passages and the facts that a grounded answer may rest on. Whatever is missed is handed over."""
    library = [passage for _, own in memory.libraries() for passage in own]
    notes = {one.id: one.as_passage for one in facts}
    if sum(len(one.citation) + len(one.text) for one in (*library, *notes.values())) <= WHOLE:
        return library[::-1], list(notes.values())[::-1]
    return list(found), [notes[one.lesson.id] for one in candidates if one.lesson.id in notes]


def nearest_sentences(memory: Memory, passages: Sequence[Passage], lessons: Sequence[Lesson]) -> Iterator[Overruled]:
    """For each of the person's facts, the sentence on its subject, if any. The chat model tells if the two disagree."""
    sentences = [(passage, sentence) for passage in passages for sentence in lexical.sentences(passage.text)]
    for lesson in lessons if sentences else ():
        if lesson.origin == "person" and lesson.reach == "question" and lesson.says:
            index = memory.index()
            vectors = index.vectors(
                [f"{lesson.question} {lesson.prompt_text}", *(sentence for _, sentence in sentences)]
            )
            similarity = index.similarity(np.einsum("ij,j->i", vectors[1:], vectors[0]))
            passage, sentence = sentences[similarity.argmax()]
            if similarity.max() < SAME_SUBJECT or lexical.ask_about_others(
                f"{passage.place} {sentence}", lesson.question
            ):
                continue
            yield Overruled(lesson_id=lesson.id, citation=passage.citation, text=sentence)
