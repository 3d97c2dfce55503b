"""Reads task sets: GSM8K, HumanEval, MBPP and HotpotQA as published, a table of questions and answers, or games."""

import ast
import doctest
import gzip
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reflexion_ui import prompts
from reflexion_ui.errors import InputError
from reflexion_ui.files import read_bytes, read_text
from reflexion_ui.files.tables import is_json, json_records, read_table, unfenced
from reflexion_ui.records import Checks, Passage, Record
from reflexion_ui.text import clean, required
from reflexion_ui.tools import games, sandbox, testing

EXAMPLES = {path.stem: path for path in sorted((Path(__file__).parent / "examples").iterdir())}

Row = Mapping[str, Any]


class Task(Record, frozen=True):
    id: str
    question: str
    checks: Checks
    """All that a check inside the loop may use."""
    passages: tuple[Passage, ...] = ()
    hidden_tests: str = ""
    """They grade code, and the loop never sees them."""
    preamble: str = ""
    """The imports and helpers that code is graded with."""


def read_tasks(path: Path) -> list[Task]:
    """A path that is no file may name an example set."""
    path = path if path.exists() else EXAMPLES.get(str(path), path)
    content = read_bytes(path)
    if content.startswith(b"\x1f\x8b"):
        return _unzipped(path, content)
    text = "" if content.startswith(b"PK\x03\x04") else unfenced(read_text(path))
    rows = json_records(path, text) if text and is_json(path, text) else []
    first = rows[0] if rows and isinstance(rows[0], dict) else {}
    read = next((reader for fields, reader in READERS.items() if first.keys() >= set(fields)), None)
    if not read:
        return _table(path)
    tasks = []
    for number, row in enumerate(rows, 1):
        try:
            tasks.append(read(str(number), row))
        except KeyError as missing:
            raise InputError(f"Row {number} of {path.name} lacks {missing}. Add it.") from None
        except InputError as error:
            raise InputError(f"Row {number} of {path.name}: {error}") from None
        except (TypeError, ValueError, AttributeError, IndexError, SyntaxError):
            raise InputError(f"Row {number} of {path.name} is not in its task set's form. Mend it.") from None
    return tasks


def _unzipped(path: Path, content: bytes) -> list[Task]:
    with tempfile.TemporaryDirectory() as folder:
        inner = Path(folder, path.stem)
        try:
            inner.write_bytes(gzip.decompress(content))
        except (OSError, EOFError, zlib.error):
            raise InputError(f"{path.name} is a damaged gzip file. Download it again.") from None
        return read_tasks(inner)


def _table(path: Path) -> list[Task]:
    """GSM8K is such a table, whose answers end in "#### 18"."""
    rows = read_table(path)
    if faulty := next((row for row in rows if row.problem), None):  # leaving it out would change the figures unseen
        raise InputError(f"{path.name}, {faulty.place}, cannot be used: {faulty.problem}. Mend or remove it.")
    return [
        Task(id=str(number), question=row.question, checks=Checks(expected=row.answer.rpartition("#### ")[2].strip()))
        for number, row in enumerate(rows, 1)
    ]


def _human_eval(key: str, row: Row) -> Task:
    """The loop sees the docstring's examples, and those are taken out of the tests that grade."""
    name, code = row["entry_point"], row["prompt"]
    function = next((one for one in testing.functions([code]) if one.name == name), None)
    seen = _examples(ast.get_docstring(function) or "" if function else "")
    tests = ast.parse(row["test"])
    for node in ast.walk(tests):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [ast.Pass() if _test(one).replace("candidate(", f"{name}(") in seen else one for one in body]
    if not any(isinstance(node, ast.Assert) for node in ast.walk(tests)):
        tests, seen = ast.parse(row["test"]), []
    return Task(
        id=key,
        question=prompts.render("task", code=code.strip(), text="", function=name),
        checks=Checks(tests="\n".join(seen)) if seen else Checks(tests_by="model"),
        hidden_tests=f"{ast.unparse(tests)}\ncheck({name})",
        preamble=code,
    )


def _examples(docstring: str) -> list[str]:
    try:
        examples = doctest.DocTestParser().get_examples(docstring)
    except ValueError:
        return []
    trees = [sandbox.parse(f"assert {one.source.strip()} == {one.want.strip()}") for one in examples if one.want]
    return [_test(tree.body[0]) for tree in trees if tree and len(tree.body) == 1]


def _test(node: ast.AST) -> str:
    return ast.unparse(ast.Assert(node.test)) if isinstance(node, ast.Assert) else ""


def _mbpp(key: str, row: Row) -> Task:
    """The loop sees the first test, which names the function. The others grade."""
    seen, *hidden = row["test_list"]
    setup = [*row.get("test_imports", []), row.get("test_setup_code", "")]
    return Task(
        id=key,
        question=prompts.render(
            "task", code="", text=required(row.get("prompt") or row["text"] or "", "text"), function=seen
        ),
        checks=Checks(tests=testing.validated("\n".join([*setup, seen]))),
        hidden_tests=testing.validated("\n".join([*setup, *(test for test in hidden if test != seen)])),
    )


def _hotpot(key: str, row: Row) -> Task:
    context = row["context"]
    if isinstance(context, str):
        context = [("Context", [context])]
    elif isinstance(context, dict):  # as the Hub has it
        context = zip(context["title"], context["sentences"], strict=True)
    question, answer = (required("" if row[name] is None else str(row[name]), name) for name in ("question", "answer"))
    passages = tuple(Passage(document=title, text=clean("".join(sentences))) for title, sentences in context)
    return Task(id=key, question=question, checks=Checks(expected=answer), passages=passages)


def _game(key: str, row: Row) -> Task:
    return Task(id=key, question="Win the game.", checks=Checks(game=games.validated(row["game"])))


READERS = {
    ("entry_point", "test"): _human_eval,
    ("test_list",): _mbpp,
    ("context", "question"): _hotpot,
    ("game",): _game,
}
