"""What the page, the commands and the benchmarks need of a system beyond its public methods."""

from collections.abc import Generator
from typing import Any, Self

from reflexion_ui import briefing, trial
from reflexion_ui.engine import T, Task
from reflexion_ui.events import AnsweredWithout, Events, Working
from reflexion_ui.run import Run
from reflexion_ui.settings import Settings
from reflexion_ui.system import ReflexionSystem
from reflexion_ui.text import required, title_from


class Workspace(ReflexionSystem):
    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(**settings.model_dump(exclude_unset=True))

    def retry_stream(self, turn_id: str, attempt_id: str | None = None) -> Run:
        """One more attempt, after reflecting on the given one."""
        with self._lock:
            turn = self.store.turn(turn_id)
            self._stop_turn(turn)
            return self._start(turn, self._loop(turn, self.options.changed(max_attempts=1), reflect_on=attempt_id))

    def compare_stream(self, turn_id: str, lesson_id: str) -> Run:
        """Answer the question again without one of its lessons, beside the attempts."""
        turn = self.store.turn(turn_id)

        def events() -> Events:
            history = briefing.history(self.store.conversation(turn.conversation_id).before(turn))
            others = [lesson for lesson in turn.lessons if lesson.id != lesson_id]
            seen = next((attempt.saw.passages for attempt in turn.attempts if attempt.saw), ())
            text = ""
            for piece in self.do(trial.answering, self.options, turn.question, others, history, seen):
                text += piece
                yield Working(part="comparison", text=piece)
            yield AnsweredWithout(lesson_id=lesson_id, text=text.strip())

        with self._lock:
            self._stop_turn(turn)
            return self._start(turn, self._in_line(events()))

    def configure(self, **changes: Any) -> None:
        """Change options, for later starts too."""
        valid = self.options.changed(**changes).model_dump(include=set(changes))
        self.store.save_values("settings", valid)
        self._chosen = self._chosen | valid

    def rename(self, conversation_id: str, title: str) -> None:
        title = title_from(required(title, "title"))
        with self.store.locked():
            self.store.save_conversation(self.store.conversation(conversation_id).but(title=title))

    def delete(self, conversation_id: str) -> None:
        """Its lessons stay, and so do the votes on them."""
        with self._lock:
            self.stop(conversation_id)
            self.memory.evidence.keep(self.store.conversation(conversation_id))
            self.store.delete_conversation(conversation_id)

    def runs(self, conversation_id: str | None = None) -> list[Run]:
        return [run for run in self._live() if conversation_id in (None, run.turn.conversation_id)]

    def stop(self, conversation_id: str | None) -> None:
        self._stop_conversation(conversation_id)

    def admit(self, *texts: str, adds: int | None = None, counted: bool = True) -> None:
        """Raise if a request with these texts, which `adds` that many bytes, is past a limit. The owner has none."""

    def do(self, task: Task[T], *arguments: Any) -> Generator[T, None, None]:
        return self.engine.do(self.store.user, task, *arguments)
