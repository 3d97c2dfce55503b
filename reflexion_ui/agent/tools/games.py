"""Easy TextWorld games, generated from their number. TextWorld is an optional extra."""

import contextlib
import importlib.util
import re
import tempfile
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from reflexion_ui.errors import InputError, ReflexionError, one_line

LAST_NUMBER = 9999
IDLE_COMMANDS = ("examine", "look", "inventory")  # the player is told all this anyway

_lock = threading.Lock()  # TextWorld's parsers are shared, and not safe for threads


def available() -> bool:
    return importlib.util.find_spec("textworld") is not None


def validated(number: object) -> int:
    if not isinstance(number, int) or not 1 <= number <= LAST_NUMBER:
        raise InputError(f"There is no game {number!r}. Give a whole number from 1 to {LAST_NUMBER}.")
    if not available():
        raise InputError("Text games need TextWorld.", hint='Install it with: pip install ".[games]"')
    return number


class Game:
    def __init__(self, env: Any) -> None:
        self._env = env
        self._state = env.reset()
        self.goal = _plain(self._state.objective)
        self.opening = f"{_plain(self._state.description)} {_plain(self._state.inventory)}"

    @property
    def commands(self) -> list[str]:
        return [command for command in self._state.admissible_commands if not command.startswith(IDLE_COMMANDS)]

    @property
    def won(self) -> bool:
        return bool(self._state.won)

    @property
    def over(self) -> bool:
        return bool(self._state.won or self._state.lost or not self.commands)

    def do(self, command: str) -> str:
        with _lock:
            self._state, *_ = self._env.step(command)
        return _plain(re.split(r"\n>|\*\*\*", self._state.feedback)[0])


@contextlib.contextmanager
def playing(number: int) -> Iterator[Game]:
    import textworld

    wanted = ("admissible_commands", "objective", "description", "inventory", "won", "lost")
    with _lock:
        try:
            env = textworld.start(_made(number), textworld.EnvInfos(**dict.fromkeys(wanted, True)))
            game = Game(env)
        except Exception as error:
            raise ReflexionError(f"Game {number} cannot be made: {one_line(error)}. Try another number.") from error
    with contextlib.closing(env):
        yield game


@cache
def _made(number: int) -> str:
    import textworld

    options = textworld.GameOptions()
    options.seeds, options.nb_rooms, options.nb_objects, options.quest_length = number, 2, 5, 3
    options.path = str(Path(_folder().name, f"{number}.z8"))
    return str(textworld.make(options)[0])


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="reflexion-ui-games-")


def _plain(text: str) -> str:
    return " ".join(re.sub(r"-= ([^=\n]*) =-", r"\1.", text).split())
