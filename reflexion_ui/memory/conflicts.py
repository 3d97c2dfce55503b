"""Lists the lessons that a new one may contradict. Both stay in use: no model can tell which is out of date."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence

from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import voting
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.retrieval import NEAR, SURE
from reflexion_ui.memory.voting import Ballot
from reflexion_ui.text import lexical
from reflexion_ui.text.strings import same_question

OUTRIGHT = 0.5  # the votes for a new lesson's question and for its answer, together
BATCH = 32


def outright_winners(
    index: Index, new: Sequence[Lesson], ballots: Sequence[Ballot]
) -> Iterator[tuple[Lesson, Lesson | None]]:
    """Each new fact with the older one that wins the vote for it outright, if that gives another answer."""
    for start in range(0, len(new), BATCH):
        batch = new[start : start + BATCH]
        index.vectors([text for lesson in batch for text in (lesson.question, lesson.prompt_text)])
        for lesson in batch:
            taught = lesson.is_fact and lesson.origin == "person"
            yield lesson, _outright_winner(index, lesson, ballots) if taught else None


def record(
    index: Index,
    editor: LessonEditor,
    new: Iterable[Lesson],
    winners: Mapping[str, str | None],
    but_for: Container[str] = (),
) -> None:
    """Sets each new lesson against those on its question, and lists it with any in doubt but those in `but_for`."""
    unchanged = [one.id for one in new if one.id in editor.lessons and editor[one.id].fingerprint == one.fingerprint]
    for key in unchanged:
        editor.compare(key)
    others = [one for one in editor.lessons.values() if one.id not in but_for]
    for key in unchanged:
        lesson = editor.change(key, compared=True)
        if (winner := winners.get(key)) and winner in editor.lessons:
            editor.doubt(key, winner)
        if lesson.is_fact and (outdated := editor.outdated_by(key)):
            for old in _with_the_old_answer(index, lesson, outdated, others):
                editor.doubt(key, old.id)


def is_same_matter(index: Index, lesson: Lesson, question: str) -> bool:
    """Where no model can be asked whether the lesson answers the question."""
    near_by = index.similarities([question], [lesson.question or lesson.text])[0, 0]
    return bool(near_by >= SURE) and _name_the_same(question, lesson.question)


def _with_the_old_answer(
    index: Index, new: Lesson, outdated: Collection[str], others: Sequence[Lesson]
) -> list[Lesson]:
    """The related facts that still give an answer, or a figure, which the new one has corrected."""
    figures = {figure for text in outdated for figure in lexical.quantities(text)} - lexical.quantities(new.says)

    def gives_it(old: Lesson) -> bool:
        return old.says in outdated or (bool(figures) and not figures.isdisjoint(lexical.quantities(old.says)))

    found = [old for old in others if old.id != new.id and old.is_fact and old.in_use and gives_it(old)]
    found = [old for old in found if not lexical.ask_about_others(old.question, new.question)][-voting.NEIGHBOURS :]
    if not found:
        return []
    corrected = [f"{new.question} {text}" for text in outdated]
    similarity = index.similarities([f"{old.question} {old.says}" for old in found], corrected).max(axis=1)
    return [old for old, near_by in zip(found, similarity, strict=True) if near_by >= NEAR]


def _outright_winner(index: Index, new: Lesson, ballots: Sequence[Ballot]) -> Lesson | None:
    others = [one for one in ballots if one.lesson.id != new.id and one.lesson.id not in new.other_answers]
    asked, answered = index.vectors([new.question, new.prompt_text])
    by_question = voting.vote([(index, others)], new.question, asked, new.question)
    if not by_question:
        return None
    by_answer = {
        one.lesson.id: one.vote for one in voting.vote([(index, others)], new.prompt_text, answered, new.question)
    }
    votes = {one.lesson.id: one.vote + by_answer.get(one.lesson.id, 0) for one in by_question}
    winner = max(by_question, key=lambda tally: votes[tally.lesson.id])
    old = winner.lesson
    if votes[old.id] < OUTRIGHT or winner.similarity < NEAR or old.says == new.says:
        return None
    # The editor decides between answers to the very same question, and the chat model after a correction.
    if same_question(new.question, old.question) or old.id in new.corrects or old.last_day != new.last_day:
        return None
    return old if _name_the_same(new.question, old.question) else None


def _name_the_same(one: str, other: str) -> bool:
    """False if each has a name, a number or a code that the other lacks."""
    return lexical.identifiers(one) <= set(lexical.tokens(other)) or lexical.identifiers(other) <= set(
        lexical.tokens(one)
    )
