"""The tokenizer. It finds what code can compare exactly, in any language: words, numbers, dates and identifiers."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

from reflexion_ui.text import numbers
from reflexion_ui.text.strings import normal_form

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words
LETTER = rf"[^\W\d_{UNSPACED}]"
TOKEN = re.compile(
    rf"""\d{{4}}-\d\d-\d\d(?!\d)                                   # a date
    | {LETTER}{{1,12}}-?\d(?:{LETTER}|\d)* | {LETTER}+(?:\+\+|\#)  # an identifier
    | (?:(?<![\w)%])-)?\d+(?:[.,:]\d+)*                            # a number
    | (?:{LETTER}|[\u0300-\u036f\u0900-\u0963])+ | [{UNSPACED}]    # a word
    | °{LETTER}? | [<>=!]= | \*\*(?=[ \d]) | \S""",
    re.VERBOSE,
)
OPERATORS = frozenset("+ - * / ^ ** < > <= >= == != \N{MULTIPLICATION SIGN} ÷".split())
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。\uff01\uff1f])|(?<!\s)\s*\n\s*")
LONGEST_NUMBER = 24  # characters; a longer one is a code, and would be rounded
NEGATIONS = frozenset("not isn't aren't wasn't weren't never than nicht kein keine pas".split())
FUNCTION_WORDS = NEGATIONS | frozenset(
    """a about actually also am an and answer any are as at be been but by can correct could did do does for from had
    has have he her his how i if in incorrect into is it its just me my no nope of on only or our please really right
    she should so sorry that the their them then there these they this those to us was we were what when where which
    who whom whose why will with would wrong yes you your""".split()
)


@lru_cache(maxsize=2**14)
def tokens(text: str) -> tuple[str, ...]:
    """Its tokens, without case and punctuation, and with numbers by their value. Signs, units and operators stay."""
    plain = normal_form("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    found = ["", *TOKEN.findall(plain), ""]
    return tuple(
        _normal(token)
        for before, token, after in zip(found, found[1:], found[2:], strict=False)
        if token[-1].isalnum()
        or kind(token) in ("unit", "identifier")
        or _is_operation(before, token, after)
        or unicodedata.category(token[-1]).startswith("M")
    )


@lru_cache(maxsize=2**14)
def kind(token: str) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", token):
        return "date"
    if token[0].isdigit() or (token[0] == "-" and token[1:]):
        return "number"
    if token[0] in "%°" or unicodedata.category(token[0]) == "Sc":
        return "unit"
    if token in OPERATORS:
        return "operator"
    return "identifier" if token[0].isalpha() and re.search(r"[\d+#]", token) else "word"


@lru_cache(maxsize=2**14)
def exact(text: str) -> tuple[str, ...]:
    """The numbers, dates, identifiers, units and operators, in order."""
    return tuple(token for token in tokens(text) if kind(token) != "word")


@lru_cache(maxsize=2**14)
def figures(text: str) -> tuple[str, ...]:
    """The numbers, in order."""
    return tuple(token for token in tokens(text) if kind(token) == "number")


@lru_cache(maxsize=2**14)
def quantities(text: str) -> frozenset[tuple[str, str]]:
    """Each number with its currency, or else with the word after it."""
    said = ("", *tokens(text), "")
    return frozenset(
        (token, before if before and kind(before) == "unit" else after)
        for before, token, after in zip(said, said[1:], said[2:], strict=False)
        if kind(token) == "number"
    )


def without_figures(text: str) -> str:
    """The text with every figure replaced by the same one."""
    return re.sub(r"\d+", "12", text)


def names(text: str) -> set[str]:
    """Words with a capital inside a sentence."""
    return {word.casefold() for word in re.findall(rf"(?<=[\w,] ){LETTER}{{2,}}\b", text) if word[0].isupper()}


def search_terms(text: str) -> set[str]:
    """The start of each word, which stands in for its stem. Without spaces, each pair of characters."""
    found = tokens(text)
    unspaced = re.compile(f"[{UNSPACED}]").match
    terms = {token[:5] if kind(token) == "word" else token for token in found if not unspaced(token)}
    return terms | {a + b for a, b in pairwise(found) if unspaced(a) and unspaced(b)}


def long_terms(text: str) -> set[str]:
    """The search terms that are likely to carry meaning. In most languages, the short words do not."""
    return {term for term in search_terms(text) if len(term.encode()) > 3 or kind(term) != "word"}


def sentences(text: str) -> list[str]:
    return [sentence for sentence in SENTENCE_END.split(text.strip()) if tokens(sentence)]


@lru_cache(maxsize=2**12)
def ask_about_others(known: str, asked: str, also: str = "") -> bool:
    """Whether two questions plainly differ, by another of a series or by another sum.

    `also` is the known one's answer, which may name more of the series.
    """
    series = _series(known)
    for name, members in _series(asked, named=series.keys()).items():
        if name in series and not members & (series[name] | _series(also, named=[name]).get(name, set())):
            return True
    both_are_sums = all(OPERATORS.intersection(exact(text)) for text in (known, asked))
    return both_are_sums and _sum(known) != _sum(asked)


def identifiers(text: str) -> set[str]:
    """What a question singles out by a name, a number or a code."""
    return names(text) | set(exact(text))


def _series(text: str, named: Collection[str] | None = None) -> dict[str, set[str]]:
    """The members of each series that it names: 200 of the series X in "X200", and 3 of the series City in "City 3"."""
    found: dict[str, set[str]] = {}
    labels = names(text) if named is None else named
    for before, token in pairwise(("", *tokens(text))):
        if kind(token) == "identifier":
            letters = re.split(r"[\d+#]", token)[0]
            found.setdefault(letters, set()).add(token.removeprefix(letters))
        elif kind(token) == "number" and before in labels:
            found.setdefault(before, set()).add(token)
    return found


def _sum(text: str) -> list[str]:
    return [token for token in exact(text) if kind(token) in ("number", "operator")]


def _is_operation(before: str, token: str, after: str) -> bool:
    """A sign is an operator between numbers, brackets or single letters. Elsewhere it is a hyphen or a bullet."""

    def operand(other: str, bracket: str) -> bool:
        return other == bracket or other[-1:].isdigit() or (len(other) == 1 and other.isalpha())

    return token in OPERATORS and operand(before, ")") and operand(after, "(")


def _normal(token: str) -> str:
    if kind(token) == "identifier":
        return token.replace("-", "")
    if kind(token) == "number" and len(token) <= LONGEST_NUMBER and (values := numbers.values(token)):
        return f"{values[0].normalize():f}"
    return token
