"""Copies what an editor teaches into the shared memory, and takes it back when they do."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime

from reflexion_ui.core.lessons import Credit, Lesson, Source
from reflexion_ui.core.record import new_id, now
from reflexion_ui.core.team import Member
from reflexion_ui.memory.editor import LessonEditor
from reflexion_ui.store.store import Store

FILE = "contributions"


class Contributions:
    """What was taught before someone became an editor stays private. What they gave stays when their data goes."""

    def __init__(
        self,
        store: Store,
        member: Member,
        shared: Callable[[], AbstractContextManager[LessonEditor]],
        was_erased: Callable[[str], bool],
    ) -> None:
        self._store, self._name, self._shared, self._was_erased = store, member.name, shared, was_erased
        if (member.role == "editor") != bool(store.values(FILE).get("since")):
            store.hold_values(FILE, {"since": now().isoformat() if member.role == "editor" else None})

    def given(self) -> Mapping[str, str]:
        """By the id of the editor's own lesson, that of its source in the shared memory."""
        kept = self._store.values(FILE)
        return kept.get("given", {}) if kept.get("since") else {}

    def update(self) -> None:
        """The caller holds the editor's lock. After a crash between the two writes, the next call ends the same."""
        if not (since := self._store.values(FILE).get("since")):
            return
        given, lessons = self.given(), self._store.lessons()
        due = {
            one.id: self._source_id(one)
            for one in lessons.values()
            if one.origin == "person" and one.status in ("active", "superseded") and not one.sums_up
            if one.reach != "person"  # an editor's allergy is not every visitor's
            # Until it has been compared, its comment may not have been read.
            if one.id in given or (one.compared and one.affirmed_at >= datetime.fromisoformat(since))
        }
        if not (due or given):
            return
        with self._shared() as editor:
            editor.take_back(set(given.values()) - set(due.values()))
            holders = {source.id: one for one in editor.lessons.values() for source in one.sources}
            for key, source_id in due.items():
                if not self._was_erased(source_id):
                    holder = holders.get(source_id) or editor.add(self._copy(lessons[key], source_id))
                    _follow(editor, holder.id, lessons[key])
        if due != given:
            self._store.save_values(FILE, {"given": due})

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


def _follow(editor: LessonEditor, copy_id: str, own: Lesson) -> None:
    """What an editor's lesson does to shared ones, its copy does for everyone. A later choice of the owner's stands."""
    if not editor[copy_id].statement and editor[copy_id].text == own.text:
        editor.change(copy_id, statement=own.statement)
    editor.amend(copy_id, own.amends)
    settled = {*editor[copy_id].other_answers, *editor[copy_id].compatible}
    for key in (key for key in (*own.other_answers, *own.compatible) if key in editor.lessons and key not in settled):
        if key in own.other_answers:
            editor.oppose(copy_id, key)
        else:
            editor.keep_both(copy_id, key)
