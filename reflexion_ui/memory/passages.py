"""The person's documents: which of their passages bear on a question, and which a lesson may overrule."""

from collections.abc import Iterator, Sequence

import numpy as np

from reflexion_ui import thresholds
from reflexion_ui.core.documents import Overruled, Passage
from reflexion_ui.core.lessons import Candidate, Lesson
from reflexion_ui.memory import retrieval
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.memory import Memory
from reflexion_ui.text import lexical

MOST = 3
WHOLE = 4000  # characters; so little material is read in full, and then once for all questions


def searched_text(passage: Passage) -> str:
    return f"{passage.place} {passage.text}"


def relevant(memory: Memory, question: str, widely: bool = False) -> list[Passage]:
    """The passages that bear on a question, by meaning and by rare words.

    A calculation needs terms that its question does not name, such as a discount, and so looks `widely`.
    """
    if not (libraries := memory.libraries()):
        return []
    library = [passage for _, own in libraries for passage in own]
    parts = retrieval.parts_of(question)
    scores = np.concatenate([_scores(index(), own, parts) for index, own in libraries])
    if scores.max() < thresholds.LEAST_PASSAGE_SCORE:
        return _start_of_document(memory, question, library)
    best_first = np.argsort(-scores)
    if widely:
        return [library[row] for row in best_first[: 2 * MOST]]
    least = max(thresholds.LEAST_PASSAGE_SCORE, thresholds.LEAST_SHARE_OF_BEST_PASSAGE * scores.max())
    return [library[row] for row in best_first[:MOST] if scores[row] >= least]


def for_grounding(
    memory: Memory, found: Sequence[Passage], facts: Sequence[Lesson], candidates: Sequence[Candidate]
) -> tuple[list[Passage], list[Passage]]:
    """The documents' passages and the facts that a grounded answer may rest on: all of them, if they are few."""
    library = [passage for _, own in memory.libraries() for passage in own]
    notes = {one.id: one.as_passage for one in facts}
    if sum(len(one.citation) + len(one.text) for one in (*library, *notes.values())) <= WHOLE:
        return library[::-1], list(notes.values())[::-1]
    return list(found), [notes[one.lesson.id] for one in candidates if one.lesson.id in notes]


def nearest_sentences(memory: Memory, passages: Sequence[Passage], lessons: Sequence[Lesson]) -> Iterator[Overruled]:
    """For each of the person's facts, the sentence on its subject, if any. The chat model tells if the two disagree."""
    if not (sentences := [(passage, text) for passage in passages for text in lexical.sentences(passage.text)]):
        return
    texts = [text for _, text in sentences]
    for fact in (one for one in lessons if one.origin == "person" and one.reach == "question" and one.says):
        [similarities] = memory.index().similarities([f"{fact.question} {fact.prompt_text}"], texts)
        passage, text = sentences[similarities.argmax()]
        is_on_subject = similarities.max() >= thresholds.SAME_SUBJECT_SIMILARITY
        if is_on_subject and not lexical.ask_about_others(f"{passage.place} {text}", fact.question):
            yield Overruled(lesson_id=fact.id, citation=passage.citation, text=text)


def _scores(index: Index, passages: Sequence[Passage], parts: Sequence[str]) -> np.ndarray:
    """Each passage's score for the part of the message that suits it best."""
    texts = list(map(searched_text, passages))
    searches = [
        index.search(part, vector, texts) for part, vector in zip(parts, index.query_vectors(parts), strict=True)
    ]
    return np.max([similarity + thresholds.WORD_SHARE_WEIGHT * words for similarity, words in searches], axis=0)


def _start_of_document(memory: Memory, question: str, library: Sequence[Passage]) -> list[Passage]:
    """The first passages of the document that a question names, or of the newest if it asks about "the document"."""
    found = [one for one in library if _names(question, one.document)]
    if not found and memory.reader().is_about_a_document(question):
        found = [one for one in library if one.document == library[-1].document]
    return found[:MOST][::-1]


def _names(question: str, file_name: str) -> bool:
    words = lexical.tokens(file_name.rpartition(".")[0])
    return bool(words) and set(words) <= set(lexical.tokens(question))
