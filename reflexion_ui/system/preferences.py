"""The options in force for one person."""

from typing import Any

from reflexion_ui.core.settings import Options, Settings
from reflexion_ui.errors import LimitError
from reflexion_ui.store.store import Store

CAPPED = ("max_attempts", "max_tokens", "max_steps", "token_budget")  # for a visitor, at the owner's


class Preferences:
    """The owner's flags win over what they saved. A visitor has the owner's options, but for what they change."""

    def __init__(self, store: Store, settings: Settings, parent: "Preferences | None") -> None:
        self._store, self._parent = store, parent
        self._chosen = store.values("settings") | ({} if parent else settings.explicit_options())

    @property
    def defaults(self) -> Options:
        return self._parent.options if self._parent else Options()

    @property
    def options(self) -> Options:
        return self.defaults.changed(**self._chosen | self._exceeded(self._chosen))

    def change(self, **changes: Any) -> None:
        """Changes options, and saves them for later starts."""
        valid = self.options.changed(**changes).model_dump(include=set(changes))
        if exceeded := self._exceeded(valid):
            name, most = next(iter(exceeded.items()))
            raise LimitError(f"The limit for {name.replace('_', ' ')} on this server is {most:,}. Choose no more.")
        self._save(valid)

    def restore(self, saved: dict[str, Any]) -> None:
        """Adds an archive's options. What is chosen here stays, and the owner's limits still hold."""
        here = self._store.values("settings")
        if missing := {name: value for name, value in saved.items() if name not in here}:
            self._save(self.options.changed(**missing).model_dump(include=set(missing)))

    def drafts(self) -> dict[str, Any]:
        """What is typed or chosen on the page, and is no option in force."""
        return self._store.values("drafts")

    def keep_drafts(self, **drafts: Any) -> None:
        known = self.drafts()
        if any(known.get(name) != draft for name, draft in drafts.items()):
            self._store.save_values("drafts", drafts)

    def translations(self) -> dict[str, str]:
        """The translations of the hand-over text in force, by language."""
        original = self.options.hand_over
        kept = self._keeper_of(original).values("translations")
        return {language: one["text"] for language, one in kept.items() if one["original"] == original}

    def keep_translation(self, original: str, language: str, text: str) -> None:
        self._keeper_of(original).save_values("translations", {language: {"original": original, "text": text}})

    def _keeper_of(self, hand_over: str) -> Store:
        """The owner's text is translated once for all visitors."""
        return self._parent._store if self._parent and self.defaults.hand_over == hand_over else self._store

    def _save(self, valid: dict[str, Any]) -> None:
        self._store.save_values("settings", valid)
        self._chosen = self._chosen | valid

    def _exceeded(self, values: dict[str, Any]) -> dict[str, int]:
        """The owner's limits that these values are above."""
        limits = self._parent.options.model_dump(include=set(CAPPED)) if self._parent else {}
        return {name: most for name, most in limits.items() if values.get(name, most) > most}
