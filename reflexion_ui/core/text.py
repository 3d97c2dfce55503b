"""Text as it comes in from people."""

from reflexion_ui.errors import InputError

TITLE_LENGTH = 60


def clean(text: object) -> str:
    """Without blank edges, and with any half of a broken emoji replaced, since no file could hold it."""
    if not isinstance(text, str):
        raise InputError(f"Expected text, not {type(text).__name__}. Pass a string.")
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\r\n", "\n").rstrip()
    return whole.lstrip("\n") if "\n" in whole else whole.lstrip()  # code keeps its indentation


def required(text: object, name: str) -> str:
    if cleaned := clean(text):
        return cleaned
    raise InputError(f"The {name} is empty. Write one first.")


def title_from(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1].rstrip() + "…"
