"""Finds the final answer in a reply, and compares two answers: text after normalising, numbers by value."""

import contextlib
import re
import unicodedata
from collections import Counter
from fractions import Fraction
from itertools import pairwise

from reflexion_ui.core import words

NUMBER = r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?:/\d+)?"
TOKEN = re.compile(rf"(?<![^\W\d_]){NUMBER}|[^\W_]+(?:\+\+|#)?")
MARKED = re.compile(
    r"\\boxed\{(.+)\}|(?:####|\b(?:final )?(?:answer|result)\b\**(?: is\b:?|:))\**[ \t]*\n*(.+)", re.IGNORECASE
)
ARTICLES = {"a", "an", "the"}
WORDS = words.NUMBER_WORDS + "thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty".split()

Token = str | Fraction


def normalized(text: str) -> list[Token]:
    plain = unicodedata.normalize("NFKD", text.casefold().replace("\N{MINUS SIGN}", "-"))
    plain = re.sub(r"[\u0300-\u036f$€£'\u2019]", "", plain).replace("\N{FRACTION SLASH}", "/")
    plain = re.sub(r"\\d?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", plain)
    found = TOKEN.findall(plain)
    return [_value(token) for token in [token for token in found if token not in ARTICLES] or found]


def number(text: str) -> Fraction | None:
    """The value of a text that is one number and nothing else."""
    found = normalized(text)
    return found[0] if len(found) == 1 and isinstance(found[0], Fraction) else None


def marked(reply: str) -> str:
    """What follows the last "Answer:" or the like."""
    found = MARKED.findall(reply)
    return "".join(found[-1]) if found else ""


def final_number(reply: str, question: str) -> Fraction | None:
    """The marked one, else the last that the question did not give, else the last. None for a choice or denial."""
    sentences = [marked(reply), *re.split(r"(?<=[.!?])\s+|\n", reply)[::-1]]
    for at, sentence in enumerate(sentences):
        said = normalized(sentence.rpartition("=")[2])
        if not re.search(r"\d", sentence) and re.search(r"\d", reply):
            continue  # "one" is mostly no figure
        if numbers := [token for token in said if isinstance(token, Fraction)]:
            if any((a in numbers and b == "or") or (a == "not" and numbers == [b]) for a, b in pairwise(said)):
                return None
            new = [value for value in numbers if value not in normalized(question)] or numbers
            return new[-1] if at else new[0]
    return None


def same(given: str, wanted: str, question: str = "") -> bool:
    """A whole sentence is the same if all else in it only repeats the question."""
    said, expected, asked = normalized(given), normalized(wanted), set(normalized(question))
    if not expected:
        return given.strip() == wanted.strip()
    if said == expected or (expected in (["yes"], ["no"]) and said[:1] == expected):
        return True
    filler = asked | (words.FUNCTION_WORDS - words.NEGATIONS - {"no", "or"}) | {"its"}
    new = [token for token in expected if token not in filler]
    holds = any(said[at : at + len(expected)] == expected for at in range(len(said)))
    return holds and bool(new) and [token for token in said if token not in filler] == new


def f1(given: str, wanted: str) -> float:
    said, expected = Counter(normalized(given)), Counter(normalized(wanted))
    return 2 * (said & expected).total() / (said.total() + expected.total() or 1)


def _value(token: str) -> Token:
    if token in WORDS:
        return Fraction(WORDS.index(token))
    with contextlib.suppress(ValueError, ZeroDivisionError):
        return Fraction(token.replace(",", "")) if re.fullmatch(NUMBER, token) else token
    return token
