"""Compares a new lesson with the rest. In doubt both stay in use, since no model can tell which is out of date."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from reflexion_ui import thresholds
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.memory import voting
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.memory.index import Index
from reflexion_ui.memory.status import precedence
from reflexion_ui.memory.voting import Ballot, Box
from reflexion_ui.text import lexical
from reflexion_ui.text.strings import same_question

BATCH = 32
MOST_WITH_THE_OLD_ANSWER = 48  # lessons, the latest


def outright_winners(
    index: Index, new: Sequence[Lesson], ballots: Sequence[Ballot]
) -> Iterator[tuple[str, str | None]]:
    """Each new lesson's id, with that of any older fact that wins the vote for it and gives another answer."""
    for start in range(0, len(new), BATCH):
        batch = new[start : start + BATCH]
        index.vectors([text for lesson in batch for text in (lesson.question, lesson.prompt_text)])  # in one pass
        for lesson in batch:
            yield lesson.id, _outright_winner(index, lesson, ballots)


def record(
    index: Index,
    editor: LessonEditor,
    new: Iterable[Lesson],
    winners: Mapping[str, str | None],
    but_for: Container[str] = (),
) -> None:
    """Lets each new lesson supersede or amend those on its question, and lists its possible conflicts."""
    unchanged = [one.id for one in new if one.id in editor.lessons and editor[one.id].fingerprint == one.fingerprint]
    for key in unchanged:
        if editor[key].is_fact:
            _supersede_or_amend(editor, editor[key])
    others = [one for one in editor.lessons.values() if one.id not in but_for]
    for key in unchanged:
        lesson = editor.change(key, compared=True)
        if (winner := winners.get(key)) and winner in editor.lessons:
            editor.doubt(key, winner)
        for old in _with_the_old_answer(index, lesson, _outdated_by(lesson, editor.lessons), others):
            editor.doubt(key, old.id)


def is_same_matter(index: Index, lesson: Lesson, question: str) -> bool:
    """Whether the lesson answers the question, for where no model can be asked."""
    similarity = index.similarities([question], [lesson.question or lesson.text])[0, 0]
    return bool(similarity >= thresholds.SURE_SIMILARITY) and _name_the_same(question, lesson.question)


def _supersede_or_amend(editor: LessonEditor, fact: Lesson) -> None:
    """Of two facts on the very same question, the later supersedes the earlier, or amends it."""
    for other in editor.on_question(fact.question):
        if other.id in (fact.id, *fact.compatible, *fact.other_answers):
            continue
        if not other.is_fact or other.status not in ("active", "superseded"):
            continue
        earlier, later = sorted([fact, other], key=precedence)
        if later.last_day and later.last_day != earlier.last_day:
            continue  # a fact that expires leaves a lasting one in use
        if earlier.origin != "person" or _is_a_new_answer(later, earlier):
            editor.oppose(later.id, earlier.id)
        else:
            editor.amend(later.id, [earlier.id])


def _is_a_new_answer(later: Lesson, earlier: Lesson) -> bool:
    """A comment may only add something. It is an answer if it just changes values, or one word after a "No"."""
    if later.answer:
        return True
    new_words = lexical.long_terms(later.says) - lexical.long_terms(f"{earlier.question} {earlier.says}")
    opens_with_no = later.says != later.comment
    return len(new_words - set(lexical.exact(later.says))) <= (1 if opens_with_no else 0)


def _outdated_by(lesson: Lesson, lessons: Mapping[str, Lesson]) -> set[str]:
    """The answers that a fact took the place of, by superseding or amending them, or by an edit."""
    if not lesson.is_fact:
        return set()
    earlier = [lessons[key] for key in (*lesson.other_answers, *lesson.amends) if key in lessons]
    outdated = {one.says for one in earlier if one.is_fact and one.origin == "person"}
    if lesson.edited:
        outdated |= {source.text for source in lesson.sources if source.text}
    return outdated - {lesson.says}


def _with_the_old_answer(index: Index, new: Lesson, outdated: set[str], others: Sequence[Lesson]) -> list[Lesson]:
    """The related facts that still give an answer, or a figure, which the new one has corrected."""
    if not outdated:
        return []
    figures = {figure for text in outdated for figure in lexical.quantities(text)} - lexical.quantities(new.says)

    def gives_it(old: Lesson) -> bool:
        return old.says in outdated or (bool(figures) and not figures.isdisjoint(lexical.quantities(old.says)))

    found = [old for old in others if old.id != new.id and old.is_fact and old.in_use and gives_it(old)]
    found = [old for old in found if not lexical.ask_about_others(old.question, new.question)]
    if not (found := found[-MOST_WITH_THE_OLD_ANSWER:]):
        return []
    corrected = [f"{new.question} {text}" for text in outdated]
    similarities = index.similarities([f"{old.question} {old.says}" for old in found], corrected).max(axis=1)
    return [
        old for old, similarity in zip(found, similarities, strict=True) if similarity >= thresholds.NEAR_SIMILARITY
    ]


def _outright_winner(index: Index, new: Lesson, ballots: Sequence[Ballot]) -> str | None:
    if not (new.is_fact and new.origin == "person"):
        return None
    others = [one for one in ballots if one.lesson.id != new.id and one.lesson.id not in new.other_answers]
    boxes = [Box(lambda: index, others)]
    asked, answered = index.vectors([new.question, new.prompt_text])
    if not (by_question := voting.vote(boxes, new.question, asked, new.question)):
        return None
    by_answer = {one.lesson.id: one.vote for one in voting.vote(boxes, new.prompt_text, answered, new.question)}
    votes = {one.lesson.id: one.vote + by_answer.get(one.lesson.id, 0) for one in by_question}
    winner = max(by_question, key=lambda tally: votes[tally.lesson.id])
    old = winner.lesson
    if votes[old.id] < thresholds.CONFLICT_VOTES or winner.similarity < thresholds.NEAR_SIMILARITY:
        return None
    if old.says == new.says or old.last_day != new.last_day or not _name_the_same(new.question, old.question):
        return None
    if same_question(new.question, old.question) or old.id in new.corrects:
        return None  # `_supersede_or_amend` decides the first case, and the chat model the second
    return old.id


def _name_the_same(one: str, other: str) -> bool:
    """False if each text has a name, a number or a code that the other lacks."""
    only_in_one = lexical.identifiers(one) - set(lexical.tokens(other))
    only_in_other = lexical.identifiers(other) - set(lexical.tokens(one))
    return not (only_in_one and only_in_other)
