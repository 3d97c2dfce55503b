"""Finds the package's regular expressions in its source, and makes long runs out of what each one looks for."""

import ast
import functools
import importlib
import random
import re
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import reflexion_ui

PACKAGE = Path(reflexion_ui.__file__).parent
ANCHORED = {"match", "fullmatch"}
SCANNING = {"search", "findall", "finditer", "split", "sub", "subn"}
CHARACTERS = " \n\t.,!a1_-*`$\\([{<é中"
ENDINGS = ("", "!", "a", "a1", "\n!", "\0")


class Use(NamedTuple):
    place: str
    pattern: re.Pattern
    method: str

    def run(self, text):
        given = text.encode() if isinstance(self.pattern.pattern, bytes) else text
        getattr(self.pattern, self.method)(given)


class Run(NamedTuple):
    before: str
    unit: str
    after: str

    def text(self, length):
        return self.before + self.unit * ((length - len(self.before + self.after)) // len(self.unit)) + self.after


def seconds(work, *arguments):
    """Of processor time, so that a busy machine does not count."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def uses():
    """Each pattern, compiled or inline, with the costliest way in which the package calls it."""
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in sorted(PACKAGE.rglob("*.py"))}
    for path, tree in trees.items():
        names = {node.value: ast.unparse(node.targets[0]) for node in ast.walk(tree) if isinstance(node, ast.Assign)}
        for call in ast.walk(tree):
            owner, _, method = ast.unparse(call.func).partition(".") if isinstance(call, ast.Call) else ("", "", "")
            if owner == "re" and method in {"compile", *ANCHORED, *SCANNING}:
                methods = _methods(tree, names.get(call)) if method == "compile" else {method}
                costliest = min(methods) if methods and methods <= ANCHORED else "findall"
                if methods - ANCHORED == {"search"}:
                    costliest = "search"
                yield Use(f"{path.relative_to(PACKAGE).as_posix()}:{call.lineno}", _compiled(path, call), costliest)


def runs(pattern, count):
    """Of each character, and `count` that follow the pattern for a while, repeat a part of it, and then leave it."""
    chance, parsed = random.Random(0), re._parser.parse(pattern.pattern, pattern.flags)
    made = [Run("a", character, "a") for character in CHARACTERS]
    for _ in range(count):
        parts = list(_example(parsed, parsed.state, chance)) or [" "]
        start = chance.choice([0, chance.randrange(len(parts))])
        end = chance.choice([start + 1, start + 2, chance.randint(start + 1, len(parts))])
        unit = "".join(parts[start:end]) + chance.choice(["", "", chance.choice(CHARACTERS)])
        made.append(Run("".join(parts[:start]), unit, chance.choice(ENDINGS)))
    return list(dict.fromkeys(made))


def _methods(tree, name):
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute) and _is_name(node.value, name)} & (
        ANCHORED | SCANNING
    )


def _is_name(node, name):
    return isinstance(node, ast.Name) and node.id == name


def _compiled(path, call):
    """A local variable in a pattern stands for a comma."""
    module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")

    def value(node):
        if isinstance(node, ast.Constant):
            return node.value
        known = defaultdict(lambda: ",", vars(importlib.import_module(module)))
        return eval(ast.unparse(node), {}, known)

    flags = [one for one in (*call.args[1:], *(word.value for word in call.keywords)) if _is_flag(one)]
    return re.compile(value(call.args[0]), functools.reduce(lambda a, b: a | b, map(value, flags), 0))


def _is_flag(node):
    return re.fullmatch(r"re\.[A-Z]+( \| re\.[A-Z]+)*", ast.unparse(node))


def _example(parsed, state, chance):
    """The characters of a text that the pattern might match."""
    for kind, value in parsed:
        if kind.name == "LITERAL":
            yield chr(value)
        elif kind.name in ("IN", "ANY", "NOT_LITERAL"):
            one = re._compiler.compile(re._parser.SubPattern(state, [(kind, value)]))
            own = [chr(code) for name, code in value if name.name == "LITERAL"] if kind.name == "IN" else []
            yield chance.choice([*filter(one.match, [*own, *CHARACTERS])] or CHARACTERS)
        elif kind.name == "BRANCH":
            yield from _example(chance.choice(value[1]), state, chance)
        elif kind.name.endswith("REPEAT"):
            for _ in range(max(value[0], chance.randint(0, 1))):
                yield from _example(value[2], state, chance)
        elif kind.name in ("SUBPATTERN", "ASSERT"):
            yield from _example(value[-1], state, chance)
