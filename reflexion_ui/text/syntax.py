"""Reads Python that a model or a person wrote."""

import ast
import contextlib
import warnings


def parse(code: str) -> ast.Module | None:
    """Parsing runs nothing."""
    with contextlib.suppress(SyntaxError, ValueError, MemoryError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(code)
    return None
