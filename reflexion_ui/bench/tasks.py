"""Reads task sets: GSM8K, HumanEval, MBPP and HotpotQA as published, a table of questions and answers, or games."""

import ast
import doctest
import gzip
import io
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reflexion_ui.agent import prompts
from reflexion_ui.agent.tools import games, testing
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.record import Record
from reflexion_ui.core.turns import Checks
from reflexion_ui.errors import InputError, UnknownColumns, one_line
from reflexion_ui.files import MB, OLD_OFFICE, ZIP, decode, json_records, read_bytes, room, unpacks_too_far
from reflexion_ui.files.tables import parse_table
from reflexion_ui.text import syntax
from reflexion_ui.text.strings import clean, required

MOST_BYTES = 100 * MB
EXAMPLES = {path.stem: path for path in sorted((Path(__file__).parent / "examples").iterdir())}

Row = Mapping[str, Any]


class Task(Record, frozen=True):
    id: str
    question: str
    checks: Checks
    """All that a check inside the loop may use."""
    passages: tuple[Passage, ...] = ()
    hidden_tests: str = ""
    """The tests that grade code. The loop never sees them."""
    preamble: str = ""
    """The imports and helpers that code is graded with."""


def read_tasks(path: Path, tell: Callable[[Sequence[str]], None] = lambda _: None) -> list[Task]:
    """A path that is no file may name an example set. `tell` gets the notes on how a table was read."""
    path = path if path.exists() else EXAMPLES.get(str(path), path)
    name, content = path.name, read_bytes(path, MOST_BYTES)
    if content.startswith(b"\x1f\x8b"):
        name, content = name.removesuffix(".gz"), _unzipped(name, content)
    text = "" if content.startswith((ZIP, OLD_OFFICE)) else json_records.unfenced(decode(name, content).text)
    rows = json_records.read(name, text) if json_records.is_json(name, text) else []
    if not _reader(rows):
        rows = json_records.unwrapped(rows)
    read = _reader(rows)
    if not read:
        return _table(name, content, tell)
    tasks = []
    for number, row in enumerate(rows, 1):
        try:
            tasks.append(read(str(number), row))
        except KeyError as missing:
            raise InputError(f"Row {number} of {name} lacks {missing}. Add it.") from None
        except InputError as error:
            raise InputError(f"Row {number} of {name}: {error}") from None
        except (TypeError, ValueError, AttributeError, IndexError, SyntaxError, RecursionError, MemoryError):
            raise InputError(f"Row {number} of {name} is not in its task set's form. Mend it.") from None
    return tasks


def _reader(rows: list[Any]) -> Callable[[str, Row], Task] | None:
    first = rows[0] if rows and isinstance(rows[0], dict) else {}
    return next((reader for fields, reader in READERS.items() if first.keys() >= set(fields)), None)


def _unzipped(name: str, content: bytes) -> bytes:
    limit = room(content, MOST_BYTES)
    try:
        inner = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged gzip file. Download it again.") from None
    if len(inner) > limit:
        raise unpacks_too_far(name, limit)
    return inner


def _table(name: str, content: bytes, tell: Callable[[Sequence[str]], None]) -> list[Task]:
    """Reads a table of questions and answers. GSM8K is one, whose answers end as in "#### 18"."""
    try:
        table = parse_table(name, content)
    except UnknownColumns as error:
        raise InputError(
            f"{name} has the columns {one_line(', '.join(error.columns))}. Head one Question and one Answer."
        ) from None
    rows = table.rows
    tell(table.notes)
    if faulty := next((row for row in rows if row.problem), None):  # leaving it out would change the figures unseen
        raise InputError(f"{name}, {faulty.place}, cannot be used: {faulty.problem}. Mend or remove it.")
    return [
        Task(id=str(number), question=row.question, checks=Checks(expected=row.answer.rpartition("#### ")[2].strip()))
        for number, row in enumerate(rows, 1)
    ]


def _human_eval(key: str, row: Row) -> Task:
    """The loop sees the docstring's examples, and those are taken out of the tests that grade."""
    name, code = row["entry_point"], row["prompt"]
    function = next((one for one in testing.functions([code]) if one.name == name), None)
    docstring = ast.get_docstring(function) if function else None
    seen = _examples(docstring or "")
    tests = ast.parse(row["test"])
    for node in ast.walk(tests):
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [ast.Pass() if _test(one).replace("candidate(", f"{name}(") in seen else one for one in body]
    if not any(isinstance(node, ast.Assert) for node in ast.walk(tests)):  # none would be left to grade
        tests, seen = ast.parse(row["test"]), []
    return Task(
        id=key,
        question=prompts.render("task", code=code.strip(), text="", function=name),
        checks=Checks(tests="\n".join(seen)) if seen else Checks(tests_by="model"),
        hidden_tests=f"{ast.unparse(tests)}\ncheck({name})",
        preamble=code,
    )


def _examples(docstring: str) -> list[str]:
    """The docstring's examples, as asserts."""
    try:
        examples = doctest.DocTestParser().get_examples(docstring)
    except ValueError:
        return []
    trees = [syntax.parse(f"assert {one.source.strip()} == {one.want.strip()}") for one in examples if one.want]
    return [_test(tree.body[0]) for tree in trees if tree and len(tree.body) == 1]


def _test(node: ast.AST) -> str:
    """An assert's source without its message. It is empty for any other statement."""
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
