"""How lessons reach the shared memory without a click: an editor's all do, and the owner's corrections of it."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime

from reflexion_ui.core.lessons import Credit, Lesson, Source
from reflexion_ui.core.record import new_id, now
from reflexion_ui.core.team import Member
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.memory.status import other_answers
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import question_key

FILE = "contributions"


def publish_corrections(editor: LessonEditor, owner: str) -> None:
    """Publishes what has just replaced or amended a published lesson, or others would lack the right answer."""
    for lesson in editor.touched():
        if lesson.published or lesson.status != "active" or not _may_be_shared(lesson):
            continue
        before = editor.before.get(lesson.id)
        amended = set(lesson.amends) - set(before.amends if before else ())
        replaced = {other.id for other in other_answers(lesson, editor.lessons) if other.status == "superseded"}
        earlier = [editor.before[key] for key in amended | replaced if key in editor.before]
        if corrected := [one for one in earlier if one.published and one.in_use]:
            shown = {question_key(one.question) for one in corrected if not one.hides_question}
            editor.change(
                lesson.id,
                published=True,
                credit=Credit(taught_by=owner, approved_by=owner, at=now()),
                hides_question=question_key(lesson.question) not in shown,
            )


class Contributions:
    """Copies what an editor teaches into the shared memory, and takes it back when they do.

    What they taught before they became an editor stays private. What they gave stays when their data goes.
    """

    def __init__(
        self,
        store: Store,
        member: Member,
        shared: Callable[[], AbstractContextManager[LessonEditor]],
        was_erased: Callable[[str], bool],
    ) -> None:
        self._store, self._name, self._shared, self._was_erased = store, member.name, shared, was_erased
        is_editor, was_editor = member.role == "editor", bool(store.values(FILE).get("since"))
        if is_editor != was_editor:
            store.hold_values(FILE, {"since": now().isoformat() if is_editor else None})

    def given(self) -> Mapping[str, str]:
        """For the id of each lesson that the editor has given, the id of its source in the shared memory."""
        kept = self._store.values(FILE)
        return kept.get("given", {}) if kept.get("since") else {}

    def update(self) -> None:
        """Brings the copies in line. After a crash between the two writes, the next call ends the same."""
        with self._store.locked():
            given, due = self.given(), self._due()
            if not (due or given):
                return
            lessons = self._store.lessons()
            with self._shared() as editor:
                editor.take_back(set(given.values()) - set(due.values()))
                copies = {source.id: one for one in editor.lessons.values() for source in one.sources}
                for key, source_id in due.items():
                    if not self._was_erased(source_id):
                        copy = copies.get(source_id) or editor.add(self._copy(lessons[key], source_id))
                        _mirror_relations(editor, copy.id, lessons[key])
            if due != given:
                self._store.save_values(FILE, {"given": due})

    def _due(self) -> dict[str, str]:
        """What `given` should be."""
        if not (since := self._store.values(FILE).get("since")):
            return {}
        given, due = self.given(), {}
        for lesson in self._store.lessons().values():
            if not _may_be_shared(lesson) or lesson.sums_up or lesson.status not in ("active", "superseded"):
                continue
            # Until it has been compared, its comment may not have been read.
            if lesson.id in given or (lesson.compared and lesson.affirmed_at >= datetime.fromisoformat(since)):
                due[lesson.id] = self._source_id(lesson)
        return due

    def _source_id(self, lesson: Lesson) -> str:
        said = self._store.user, lesson.id, lesson.fingerprint, lesson.reach, lesson.expires, lesson.verbatim
        return hashlib.sha256(repr((*said, lesson.affirmed_at)).encode()).hexdigest()[:16]

    def _copy(self, lesson: Lesson, source_id: str) -> Lesson:
        at = lesson.affirmed_at
        return lesson.but(
            id=new_id(),
            sources=(Source(id=source_id, at=at, question=lesson.question, text=lesson.text),),
            published=True,
            credit=Credit(taught_by=self._name, approved_by=self._name, at=at),
            status="active",
            reflection="",
            pinned=False,
            other_answers=(),
            conflicts=(),
            compatible=(),
            compared=False,
        )


def _may_be_shared(lesson: Lesson) -> bool:
    return lesson.origin == "person" and lesson.reach != "person"  # one person's allergy is not every visitor's


def _mirror_relations(editor: LessonEditor, copy_id: str, own: Lesson) -> None:
    """What an editor's lesson does to shared ones, its copy does for everyone. A later choice of the owner's stands."""
    if not editor[copy_id].statement and editor[copy_id].text == own.text:
        editor.change(copy_id, statement=own.statement)
    editor.amend(copy_id, own.amends)
    settled = {*editor[copy_id].other_answers, *editor[copy_id].compatible}
    for key in (*own.other_answers, *own.compatible):
        if key in settled or key not in editor.lessons:
            continue
        if key in own.other_answers:
            editor.oppose(copy_id, key)
        else:
            editor.keep_both(copy_id, key)
