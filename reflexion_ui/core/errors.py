"""Errors meant for people: each is one line that names the cause and the remedy."""

from pydantic import ValidationError


class ReflexionError(Exception):
    """The base of every error that the page and the command line show as it is."""


class InputError(ReflexionError, ValueError):
    """A question, id or setting that cannot be used."""


class ModelError(ReflexionError):
    """A model that cannot be fetched, loaded or reached."""


class LimitError(ReflexionError):
    """More than a shared server allows."""


class StoreError(ReflexionError):
    """Data that cannot be read or written."""


def one_line(error: object, limit: int = 200) -> str:
    """Another library's message, short enough to quote inside ours."""
    text = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    return text if len(text) <= limit else text[:limit] + "…"


def bad_setting(error: ValidationError) -> InputError:
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
        return cause
    name = ".".join(map(str, first["loc"]))
    return InputError(f"The setting {name} cannot be {first['input']!r}: {first['msg']}.")
