"""Saves what happens in a turn, and keeps the lessons, the votes and the outbox in step with it."""

from collections.abc import Sequence

from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.events import (
    Event,
    Prompted,
    Proposed,
    Reflected,
    Reviewed,
    Scored,
    Started,
    Translated,
    Understood,
)
from reflexion_ui.core.team import Member
from reflexion_ui.core.turns import Conversation, Turn
from reflexion_ui.memory.learning import sources_in
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.conversations import Change
from reflexion_ui.store.store import Store
from reflexion_ui.system import erasure, feedback
from reflexion_ui.system.outbox import Outbox
from reflexion_ui.system.preferences import Preferences
from reflexion_ui.system.votes import Votes


class Recorder:
    """A person's words are written at once, and each attempt when it is over. What follows from them, at the end."""

    def __init__(self, store: Store, memory: Memory, preferences: Preferences, outbox: Outbox, member: Member) -> None:
        self._store, self._memory, self._preferences, self._outbox = store, memory, preferences, outbox
        self._keeps_prompts = member.role == "owner"  # they hold the owner's instructions and material
        self.votes = Votes(store, memory)

    def feedback(self, turn: Turn, change: Change) -> Turn:
        with self._store.locked():
            turn = self._store.update_turn(turn, change)
            self._follow(turn)
        return turn

    def event(self, turn: Turn, change: Change, event: Event) -> Turn:
        if isinstance(event, Translated):
            self._preferences.keep_translation(event.original, event.language, event.text)
        with self._store.locked():
            if isinstance(event, Started) and event.attempt.follows:
                self._store.save_changes(turn.conversation_id)
            turn = self._store.update_turn(turn, change, later=True)
            if isinstance(event, Prompted) and event.prompt and self._keeps_prompts:
                self._store.save_prompt(turn, event.attempt_id, event.prompt)
            is_a_check = isinstance(event, Scored) and event.score.source == "check"
            if is_a_check or isinstance(event, Understood | Reviewed | Reflected | Proposed):
                self._memory.learn(turn)
        return turn

    def end(self, turn: Turn) -> None:
        with self._store.locked():
            self._store.save_changes(turn.conversation_id)
            if erased := [one for one in turn.lessons if self._memory.was_erased(one.id)]:  # while it was under way
                erasure.scrub(self._store, erased)
            chat = self._store.find_conversation(turn.conversation_id)
            if chat and (saved := chat.turn(turn.id)):
                if saved.has_feedback or saved.reflections:
                    self._memory.learn(saved)  # again, since another program's write ends what was held
                self._outbox.note(saved)
            self._memory.save()

    def turn_down(self, turn: Turn, before: Attempt) -> None:
        """The attempt gets the feedback that it had `before`, and the words given since leave no lesson behind."""
        with self._store.locked():
            restored = self._store.update_turn(turn, lambda turn: feedback.turn_down(turn, before.id, before.feedback))
            with self._memory.editing() as editor:
                editor.take_back(sources_in(turn) - sources_in(restored))
            self._follow(restored)
            self._memory.save()

    def delete(self, chats: Sequence[Conversation]) -> None:
        if not chats:
            return
        self._memory.learn(*(turn for chat in chats for turn in chat.turns))
        self._store.save_taught()  # from here on, they cannot be worked out again
        for chat in chats:
            self._memory.usage.keep(chat)
            self._store.delete_conversation(chat.id)
        self.votes.refit()
        self._memory.save()

    def _follow(self, turn: Turn) -> None:
        self._memory.learn(turn)
        self._outbox.note(turn)
        self.votes.refit()
