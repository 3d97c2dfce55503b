"""Errors meant for people: each is one line that names the cause and the remedy."""

from pydantic import ValidationError


class ReflexionError(Exception):
    """The base of every error that the page and the command line show as it is."""

    def __init__(self, message: str, hint: str = "") -> None:
        """The hint is for whoever runs the program. A visitor could not follow it."""
        super().__init__(f"{message} {hint}".strip())
        self._message = message

    @property
    def for_visitors(self) -> str:
        return self._message


class InputError(ReflexionError, ValueError):
    """A question, id or setting that cannot be used."""


class TooLong(InputError):
    """A text that the model's context cannot hold."""


class UnknownColumns(InputError):
    """A table whose questions and answers cannot be told. Two of its `columns` can be named."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


class ModelError(ReflexionError):
    """A model that cannot be fetched, loaded or reached."""

    for_visitors = "The model cannot answer at present. Try again in a while."


class Busy(ModelError):
    """A server that still limits its rate after every retry. An answer can do without the checks around it."""


class LimitError(ReflexionError):
    """More than a shared server allows."""


class StoreError(ReflexionError):
    """Data that cannot be read or written."""

    for_visitors = "The server cannot read or save data at present. Try again in a while."


def notes_on(error: BaseException) -> list[str]:
    """What we added to our own error, such as that the feedback is saved."""
    return getattr(error, "__notes__", []) if isinstance(error, ReflexionError) else []


def one_line(error: object, limit: int = 200) -> str:
    """Another library's message, short enough to quote inside ours."""
    text = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    return text if len(text) <= limit else text[:limit] + "…"


def bad_setting(error: ValidationError) -> InputError:
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
        return cause
    name = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        return InputError(f"There is no setting {name}. Check the spelling.")
    given = "empty" if first["input"] is None else one_line(repr(first["input"]), 60)
    return InputError(
        f"The setting {name.replace('_', ' ')} cannot be {given}: {first['msg'].replace('Input should', 'it must')}."
    )
