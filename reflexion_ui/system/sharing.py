"""The shared memory: the owner's lessons and documents that reach everyone."""

from collections.abc import Collection

from reflexion_ui.core.lessons import Credit, Lesson
from reflexion_ui.core.record import now
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Turn
from reflexion_ui.errors import InputError
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import same_question


class Sharing:
    """The owner's store and memory, as one member may use them."""

    def __init__(self, store: Store, memory: Memory, member: Member) -> None:
        self._store, self._memory, self._member = store, memory, member

    def lessons(self) -> list[Lesson]:
        """The newest first."""
        return [one.shown_to_others().but(credit=one.credit) for one in reversed(self._memory.published())]

    def has_lessons(self) -> bool:
        return bool(self._memory.published())

    def bears_on(self, turn: Turn) -> bool:
        """A published lesson was recalled for it, or answers its question."""
        recalled, question = {one.id for one in turn.lessons}, turn.full_question
        return any(one.id in recalled or same_question(one.question, question) for one in self._memory.published())

    def documents(self) -> list[str]:
        return [document.name for document in self._store.documents() if document.published]

    def displaces(self, lesson: Lesson) -> bool:
        """The owner keeps it private, though it replaces or amends a published lesson. So visitors lack it."""
        earlier = filter(None, map(self._memory.all().get, (*lesson.other_answers, *lesson.amends)))
        return lesson.status == "active" and not lesson.published and any(one.published for one in earlier)

    def publish(self, names: Collection[str], published: bool = True) -> None:
        """Shares lessons by their ids, and documents by their ids or names. If one is unknown, nothing changes."""
        if self._member.role != "owner":
            raise InputError("Only the owner can publish. Send your correction to the team instead.")
        with self._memory.editing() as editor:
            documents = [one for one in self._store.documents() if one.id in names or one.name in names]
            rest = set(names) - {name for one in documents for name in (one.id, one.name)}
            if unknown := sorted(rest - editor.lessons.keys()):
                hint = "`reflexion-ui lessons` and `reflexion-ui documents` list them."
                raise InputError(f"There is no lesson or document {unknown[0]!r}.", hint=hint)
            for lesson in (editor[key] for key in rest if editor[key].published != published):
                teacher = lesson.credit.taught_by if lesson.credit else self._member.name
                credit = Credit(taught_by=teacher, approved_by=self._member.name, at=now())
                editor.change(lesson.id, published=published, credit=credit)
            for document in documents:
                self._store.save_document(document.but(published=published))

    def roll_back(self, lesson_id: str) -> None:
        """Disables a shared lesson, so that what it superseded holds again."""
        if self._member.role == "visitor":
            raise InputError("Only the owner and editors can roll a shared lesson back. Ask one of them.")
        with self._memory.editing() as editor:
            if not (lesson_id in editor.lessons and editor[lesson_id].published):
                raise InputError("That lesson is no longer shared.")
            editor.change(lesson_id, status_override="disabled")
