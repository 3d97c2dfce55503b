"""Runs unit tests on an answer's code in the sandbox, with a result for each assert."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import dedent

from reflexion_ui.agent.tools import sandbox
from reflexion_ui.errors import InputError
from reflexion_ui.text import syntax

DEFINITIONS = ast.FunctionDef | ast.ClassDef
RECORDED = """
try:
    _actual = {actual}
    _report({number}, bool({condition}), repr(_actual)[:200], '')
except Exception as _error:
    _report({number}, False, '', (type(_error).__name__ + ': ' + str(_error))[:300])
"""


@dataclass(frozen=True)
class Result:
    test: str
    passed: bool | None
    """None if the sandbox could not run it."""
    detail: str = ""

    @property
    def text(self) -> str:
        return f"{self.test}  # {self.detail}" if self.detail else self.test


def validated(tests: str) -> str:
    """Tests as people paste them: in a fence, or all indented."""
    code = dedent("\n".join(sandbox.code_in(tests)) if "```" in tests else tests).strip()
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        where = f" in line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        raise InputError(f"The tests are not valid Python{where}: {getattr(error, 'msg', error)}. Mend them.") from None
    if not any(isinstance(node, ast.Assert) for node in ast.walk(tree)):
        raise InputError("The tests hold no assert. Write them like: assert double(2) == 4")
    return code


def run(blocks: Sequence[str], tests: str) -> list[Result]:
    """An assert that runs several times, as in a loop, has one result: its first failure, if any."""
    recorder = _Recorder()
    code = [_without_demonstration(block) for block in blocks if len(blocks) == 1 or _is_code(block)]
    tree = ast.parse(tests)
    tree.body += ast.parse("\n".join(_calls(tree, code))).body
    idle = [Result(test, None, "nothing calls it") for test in _never_called(tree)]
    tree = recorder.visit(tree)
    results: dict[int, Result] = {}

    def report(number: int, passed: bool, actual: str, error: str) -> None:
        if number not in results or results[number].passed:
            detail = "" if passed else f"raised {error}" if error else f"got {actual}"
            results[number] = Result(recorder.asserts[number], None if sandbox.is_lack(error) else passed, detail)

    outcome = sandbox.run(*code, ast.unparse(tree), functions={"_report": report})
    ended = None if outcome.unsupported or not outcome.error else False
    unreached = [
        Result(test, ended, outcome.error or "never ran")
        for number, test in enumerate(recorder.asserts)
        if number not in results and (outcome.error or not results)
    ]
    stopped = [Result("the tests' own code", ended, outcome.error)] if outcome.error and not unreached else []
    return [*(results[number] for number in sorted(results)), *unreached, *stopped, *([] if unreached else idle)]


def functions(blocks: Sequence[str]) -> list[ast.FunctionDef]:
    trees = filter(None, map(syntax.parse, blocks))
    return [node for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef)]


class _Recorder(ast.NodeTransformer):
    """Turns each assert into a report, so that one failure hides no other."""

    def __init__(self) -> None:
        self.asserts: list[str] = []

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        self.asserts.append(ast.unparse(ast.Assert(node.test)))
        actual, condition = node.test, "_actual"
        if isinstance(actual, ast.Compare):
            condition = ast.unparse(ast.Compare(ast.Name("_actual"), actual.ops, actual.comparators))
            actual = actual.left
        elif isinstance(actual, ast.UnaryOp) and isinstance(actual.op, ast.Not):
            actual, condition = actual.operand, "not _actual"
        return ast.parse(
            RECORDED.format(actual=f"({ast.unparse(actual)})", condition=condition, number=len(self.asserts) - 1)
        ).body


def _calls(tests: ast.Module, code: Sequence[str]) -> list[str]:
    """What a test runner would call: `test_…()`, and a `check(candidate)` that nothing calls."""
    called = {
        node.func.id for node in ast.walk(tests) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    waiting = [node for node in tests.body if isinstance(node, ast.FunctionDef) and node.name not in called]
    calls = [f"{node.name}()" for node in waiting if node.name.startswith("test") and not node.args.args]
    if any(node.name == "check" and len(node.args.args) == 1 for node in waiting):
        calls += [f"check({function.name})" for function in functions(code)[-1:]]
    return calls


def _never_called(tests: ast.Module) -> list[str]:
    used = {node.id for node in ast.walk(tests) if isinstance(node, ast.Name)}
    unused = [node for node in tests.body if isinstance(node, DEFINITIONS) and node.name not in used]
    return [ast.unparse(node) for one in unused for node in ast.walk(one) if isinstance(node, ast.Assert)]


def _is_code(block: str) -> bool:
    """Beside the code, an answer may show a transcript or its output."""
    tree = syntax.parse(block)
    return "def " in block or "class " in block or bool(tree and any(not isinstance(n, ast.Expr) for n in tree.body))


def _without_demonstration(block: str) -> str:
    """An answer's own examples, asserts and prompts for input are not under test."""
    tree = syntax.parse(block)
    if not tree:
        return block
    defined = {node.name for node in tree.body if isinstance(node, DEFINITIONS)}
    needed = {n.id for d in tree.body if isinstance(d, DEFINITIONS) for n in ast.walk(d) if isinstance(n, ast.Name)}

    def demonstrates(statement: ast.stmt) -> bool:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        sets = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        uses = {name.id for name in names} & (defined | {"input", "print", "__name__"})
        return not isinstance(statement, DEFINITIONS) and (
            isinstance(statement, ast.Assert)
            or (bool(uses) and (not sets & needed or "__name__" in uses or "input" in uses))
        )

    return ast.unparse(ast.Module([statement for statement in tree.body if not demonstrates(statement)], []))
