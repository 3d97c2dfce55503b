"""Reads Python that a model or a person wrote."""

import ast
import contextlib
import warnings


def parse(code: str) -> ast.Module | None:
    """The syntax tree, or None if the code is not valid Python. Nothing is run."""
    with contextlib.suppress(SyntaxError, ValueError, MemoryError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(code)
    return None
