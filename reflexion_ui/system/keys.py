"""The keys to the API."""

import hashlib
import secrets
from typing import get_args

from reflexion_ui.core.team import Key, Role
from reflexion_ui.errors import InputError
from reflexion_ui.store.store import Store
from reflexion_ui.text.strings import required, title_from

FILE = "keys"
PREFIX = "rfx-"


class Keys:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Key]:
        return list(self._store.records(FILE, Key).values())

    def create(self, name: str, role: str = "visitor") -> str:
        """Returns the secret, which cannot be had again."""
        name, secret = title_from(required(name, "key's name")), PREFIX + secrets.token_urlsafe(32)
        if role not in get_args(Role):
            raise InputError(f"There is no role {role!r}. Choose visitor, editor or owner.")
        with self._store.locked():
            if any(key.name == name for key in self.all()):
                raise InputError(f"There is already a key {name!r}. Choose another name, or revoke that one.")
            self._store.save_records(FILE, Key, [Key(name=name, role=role, sha256=_hash(secret))])
        return secret

    def revoke(self, name: str) -> None:
        if not (named := [key.id for key in self.all() if name in (key.id, key.name)]):
            raise InputError(f"There is no key {name!r}.", hint="`reflexion-ui keys` lists them.")
        self._store.save_records(FILE, Key, drop=named)

    def find(self, secret: str) -> Key | None:
        hashed = _hash(secret)
        return next((key for key in self.all() if secrets.compare_digest(key.sha256, hashed)), None)


def _hash(secret: str) -> str:
    """A quick hash will do, since 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
