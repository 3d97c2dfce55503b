"""Runs model-written Python in Monty, another interpreter in another process: no files, network or environment."""

import ast
import builtins
import collections
import contextlib
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from textwrap import dedent
from typing import Any

import pydantic_monty as monty

from reflexion_ui.text import syntax

SECONDS = 3
MEMORY = 256 * 2**20
OUTPUT = 2000  # characters
FENCED = re.compile(r"^ {0,3}```++[ \t]*+(\w*+)[^\n]*\n(.*?)(?:^ {0,3}```|\Z)", re.MULTILINE | re.DOTALL)
# Standard modules that the sandbox has in part. Only these are ever imported here, to see what is missing.
PARTIAL = set("collections copy datetime functools itertools json math os pathlib random re sys time typing".split())


@dataclass(frozen=True)
class Outcome:
    output: str = ""
    error: str = ""
    unsupported: bool = False
    """The error is the sandbox's lack, and says nothing about the code."""

    @property
    def text(self) -> str:
        error = f"The sandbox cannot run this ({self.error})." if self.unsupported else self.error
        return "\n".join(filter(None, [self.output, error])) or "It printed nothing."


def run(*snippets: str, functions: Mapping[str, Callable[..., Any]] | None = None) -> Outcome:
    """Run them in turn, up to the first error. The value of a last expression counts as printed."""
    printed = ""

    def collect(_: str, text: str) -> None:
        nonlocal printed
        printed = (printed + text)[: OUTPUT + 1]

    def output() -> str:
        return printed.strip() if len(printed) <= OUTPUT else printed[:OUTPUT] + "…"

    limits: monty.ResourceLimits = {"max_feed_duration_secs": SECONDS, "max_memory": MEMORY, "max_suspensions": 5000}
    try:
        with (
            monty.Monty(request_timeout=2 * SECONDS) as pool,
            pool.checkout(limits=limits, os_policy={"sleep": "zero"}) as session,
        ):
            for code in snippets:
                session.feed_run(_printing(code), external_lookup=dict(functions or {}), print_callback=collect)
    except monty.MontyCrashedError as error:
        return Outcome(output(), _too_slow() if error.timed_out else "it crashed", unsupported=not error.timed_out)
    except monty.MontyError as error:
        cause = error.exception()
        message = _too_slow() if isinstance(cause, TimeoutError) else f"{type(cause).__name__}: {cause}"[:300]
        only_here = isinstance(error, monty.MontySyntaxError) and syntax.parse(code) is not None
        return Outcome(output(), message, unsupported=only_here or is_lack(message))
    return Outcome(output())


def is_lack(error: str) -> bool:
    """Whether real Python, with files and packages, might not have raised this."""
    if re.match(r"ModuleNotFoundError|PermissionError", error):
        return True
    if re.search(r"[Mm]onty|not yet support|supported in this environment|suspension", error):
        return True
    if found := re.match(r"NameError: name '(\w+)'", error):
        return hasattr(builtins, found[1]) or found[1] in ("exit", "quit")
    if found := re.match(
        r"ImportError: cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'", error
    ) or re.match(
        r"AttributeError: (?:module |type object )?'(?P<owner>[\w.]+)' (?:object )?has no attribute '(?P<name>\w+)'",
        error,
    ):
        owner = found["owner"]
        if owner in sys.stdlib_module_names:
            return owner not in PARTIAL or hasattr(import_module(owner), found["name"])
        kind = getattr(builtins, owner, None) or getattr(collections, owner.removeprefix("collections."), None)
        return hasattr(kind, found["name"]) if kind else "." in owner
    return False


def code_in(answer: str) -> list[str]:
    """An answer's blocks of Python, or the whole of it if it is bare code."""
    if blocks := FENCED.findall(answer):
        return [dedent(code) for language, code in blocks if language.lower() in ("", "py", "python", "python3")]
    return [answer] if re.search(r"^(def|class) \w.*:", answer, re.MULTILINE) else []


def _printing(code: str) -> str:
    """Values are printed inside the sandbox, so that only bounded text ever leaves it."""
    tree = syntax.parse(code)
    if not tree or not tree.body or not isinstance(last := tree.body[-1], ast.Expr):
        return code
    with contextlib.suppress(RecursionError, ValueError):
        tree.body[-1:] = ast.parse(f"_last = {ast.unparse(last)}\nif _last is not None: print(_last)").body
        return ast.unparse(tree)
    return code


def _too_slow() -> str:
    return f"TimeoutError: it ran for more than {SECONDS} seconds"
