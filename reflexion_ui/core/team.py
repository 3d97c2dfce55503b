"""Who shares a memory."""

from typing import Literal

from reflexion_ui.core.record import Entity, Record

Role = Literal["owner", "editor", "visitor"]


class Member(Record, frozen=True):
    name: str = "a visitor"
    role: Role = "visitor"


class Key(Entity, frozen=True):
    """It lets a program use the API. Only its hash is kept."""

    name: str
    role: Role
    sha256: str
