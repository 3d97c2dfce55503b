"""Compares answers in words, without regard to case, accents, articles and punctuation. Signs and units count."""

import re
from collections import Counter
from collections.abc import Sequence

from reflexion_ui.agent.grading import figures
from reflexion_ui.text import lexical
from reflexion_ui.text.strings import normal_form

TOKEN = re.compile(
    rf"(?<![^\W\d_])(?P<number>{figures.NUMBER}) | [^\W_]+(?:\+\+|\#|[+-](?![\w-]))? | [<>]=? | [+^%$€£¥√≤≥]",
    re.VERBOSE,
)
ARTICLE = re.compile(r"\b(?:(?i:an|the)|a|^A)\s+(?!and\b|or\b)(?=\w)")
CHOICE = re.compile(r"\W*(?:(?:option|choice)\s+)?\(?([a-z])(?:[.:)*]++(.*))?", re.IGNORECASE)
FILLER = lexical.FUNCTION_WORDS - lexical.NEGATIONS - {"a", "no", "or"} | {"its"}
ACCENTS_AND_APOSTROPHES = re.compile(r"[\u0300-\u036f'\u2019]")
BRIEF = 4  # tokens; so short a reply is its own final answer

Token = str | figures.Value


def normalized(text: str) -> list[Token]:
    plain = normal_form("NFKD", figures.in_digits(ARTICLE.sub("", text.strip())).casefold())
    return [_token(found) for found in TOKEN.finditer(ACCENTS_AND_APOSTROPHES.sub("", plain))]


def place(part: Sequence[Token], whole: Sequence[Token]) -> int | None:
    """Each token stands as one character, since a search in a string stays quick where tokens repeat."""
    letters = {token: chr(number) for number, token in enumerate({*part, *whole})}
    at = "".join(letters[token] for token in whole).find("".join(letters[token] for token in part))
    return None if at < 0 else at


def matches(reply: str, expected: str, question: str) -> bool | None:
    """A sentence matches if all else in it only repeats the question. None if it has the answer among more."""
    said, wanted, asked = normalized(reply), normalized(expected), normalized(question)
    if not wanted:
        return reply.strip() == expected.strip()
    is_polar = wanted in (["yes"], ["no"])
    if is_polar and said[:1] in (["yes"], ["no"]) and "or" not in said[:2]:
        return said[:1] == wanted
    if len(expected) == 1 and (choice := CHOICE.fullmatch(reply.strip())):
        option = [choice[1].lower(), *normalized(choice[2] or "")]
        if len(option) == 1 or place(option, asked) is not None:
            return option[:1] == wanted
    if (at := place(wanted, said)) is None:
        return None if is_polar and len(said) > BRIEF else False
    before, after = said[:at], said[at + len(wanted) :]
    # A question that names the answer also names the wrong choices.
    if {*before, *after} <= {*FILLER, *(asked if place(wanted, asked) is None else ())} - {"or", "not"}:
        return True
    is_hedged = "or" in (*before[-1:], *after[:1]) or lexical.NEGATIONS.intersection(before[-1:])
    return False if is_hedged or len(said) <= BRIEF else None


def overlap(reply: str, expected: str) -> float:
    """The F1 score of their words."""
    said, wanted = Counter(normalized(reply)), Counter(normalized(expected))
    return 2 * (said & wanted).total() / (said.total() + wanted.total() or 1)


def _token(found: re.Match[str]) -> Token:
    value = figures.value(found[0]) if found["number"] else None
    return found[0] if value is None else value
