"""Cleans and compares the texts that people type."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Literal

from reflexion_ui.errors import InputError

TITLE_LENGTH = 60


def clean(text: object) -> str:
    """The text without blank edges. Half of a broken emoji is replaced, since no file could hold it."""
    if not isinstance(text, str):
        raise InputError(f"Expected text, not {type(text).__name__}. Pass a string.")
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\r\n", "\n").rstrip()
    return whole.lstrip("\n") if "\n" in whole else whole.lstrip()  # code keeps its indentation


def normal_form(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """Normalises it piece by piece, since sorting one long run of accents takes quadratic time."""
    return "".join(unicodedata.normalize(form, piece) for piece in re.findall(r"(?s).{1,200}\S{0,30}", text))


def required(text: object, name: str) -> str:
    if cleaned := clean(text):
        return cleaned
    raise InputError(f"The {name} is empty. Write one first.")


@lru_cache(maxsize=2**15)
def question_key(question: str) -> str:
    """Equal for the very same question, however it is spaced or capitalised. A flag such as -D keeps its case."""
    words = question.rstrip("?\N{FULLWIDTH QUESTION MARK} ").split()
    return " ".join(word.casefold() if word[0].isalnum() else word for word in words)


def same_question(one: str, other: str) -> bool:
    return question_key(one) == question_key(other)


def title_from(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1].rstrip() + "…"


def has_words(text: str, search: str) -> bool:
    """Whether the text holds every word of a search, in any order and any case."""
    folded = text.casefold()
    return all(word in folded for word in search.casefold().split())


def holds_all_of(shown: str, written: str) -> bool:
    """Whether each letter and digit that was written is shown, and as often."""
    return not any(lost.isalnum() for lost in Counter(written) - Counter(shown))
