"""The team's roles. They are data: the built-in ones are in roles.toml, and a person may add more."""

import tomllib
from functools import lru_cache
from importlib import resources
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from reflexion_ui.errors import InputError, one_line

WRITER, REVIEWER = "writer", "reviewer"
MOST = 12
MOST_DOTS = 2_000  # the memory that tomllib takes grows with the square of the dots in a key


class Role(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(pattern=r"^\w[\w -]{0,29}$")
    prompt: str = Field(min_length=1)
    job: str = ""
    """What the router and the reflector are told of it."""
    examples: tuple[str, ...] = ()
    """Questions that need it."""
    tool: Literal["search", "python"] | None = None


@lru_cache(maxsize=16)
def team(more: str) -> dict[str, Role]:
    """By name. A role with a built-in one's name changes that one."""
    tables = tomllib.loads((resources.files(__package__) / "roles.toml").read_text(encoding="utf-8"))
    if more.count(".") > MOST_DOTS:
        raise InputError(f"The roles are too long: they hold more than {MOST_DOTS:,} full stops. Shorten them.")
    try:
        given = tomllib.loads(more)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The roles are not valid TOML: {one_line(error)}. Mend that line.") from None
    except (RecursionError, ValueError):
        raise InputError("The roles hold a value that is too deeply nested or too long. Write only texts.") from None
    found = {}
    for name in tables | given:
        if not isinstance(given.get(name, {}), dict):
            raise InputError(f"{name!r} stands outside a role. Begin each role with its name in brackets: [editor]")
        key = name.casefold()
        try:
            found[key] = Role.model_validate(tables.get(key, {}) | given.get(name, {}) | {"name": key})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"The role {name!r} has a fault in {first['loc'][0]}: {first['msg']}. "
                "A role has a prompt, and may have a job, examples and a tool."
            ) from None
    if len(found) > MOST:
        raise InputError(f"The team would have {len(found)} roles, and can have {MOST}. Remove some.")
    return found
