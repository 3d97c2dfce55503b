"""The numbers in a reply, each by its value and with its unit."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from text_to_num import alpha2digit

from reflexion_ui.text import numbers
from reflexion_ui.text.strings import normal_form

Value = Fraction

SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SYMBOLS = {"dollar": "$", "euro": "€", "pound": "£", "yen": "¥", "percent": "%"}
NUMBER = r"""
    (?:(?<![\w)])-)?
    (?: \d{1,3}(?:[,\ ]\d{3})+(?!\d) | \d+,\d\d?(?![\d,]) | \d+ | (?<![\w.])(?=\.\d) )  # 1,000 or 3,5 or 12
    (?:\.\d+)? (?:/[1-9]\d*)?
"""
FIGURE = re.compile(
    rf"""(?<![\w.]) (?P<minus>(?<!\))-(?=[$€£¥]))? (?P<currency>[$€£¥]\ ?)? (?P<number>{NUMBER})
    (?:\ (?P<scale>{"|".join(SCALES)})\b)?
    (?:\ ?(?P<unit>[%$€£¥]|°?[^\W\d_]+(?:/[^\W\d_]+)?(?:\^\d)?))?""",
    re.VERBOSE | re.IGNORECASE,
)
OPERAND = r"(?:[\d()]|\b[a-z]\b)"
FORMULA_BEFORE = re.compile(rf"(?:[\^√{{<>≤≥≠=]|[\w√]\(|{OPERAND} ?[-+*/\xd7÷])\s*$")
FORMULA_AFTER = re.compile(rf"[\^π]|\s*\\|[a-z]\b|\s*[-+*/\xd7÷]\s*[$€£¥]?{OPERAND}")
HEDGE = re.compile(r"\d\W* or (?:\w+ )?\W?\d|\d[-\u2013]\d|(?:\bnot|n't)(?: \w+)? \W?\.?\d[\d.,]*+\D*$")
LONGEST_NUMBER = 400  # digits


class Figure(NamedTuple):
    value: Value | None
    """None for one that is only a part of a formula."""
    unit: str = ""
    is_hedged: bool = False
    """Its sentence denies it, or offers another beside it."""


def alone(text: str) -> Figure | None:
    """The figure, if the text is one number with at most a unit."""
    plain = in_digits(text).strip(" .")
    found = FIGURE.fullmatch(plain)
    return figure if found and (figure := _figure(found)).value is not None else None


def concluding(reply: str, question: str) -> list[Figure]:
    """Those of the last sentence that has any, after its last equals sign. The question's own count only alone."""
    asked = {_figure(found).value for found in FIGURE.finditer(in_digits(question))} - {None}
    plain = _plain(reply) if re.search(r"\d", reply) else in_digits(reply)  # beside digits, "one" is no figure
    for sentence in reversed(re.split(r"(?<=[.!?])\s+|\n", plain)):
        result = re.split(r"(?<![<>!])=", sentence)[-1]
        is_hedged = bool(HEDGE.search(result))
        if said := [_figure(found)._replace(is_hedged=is_hedged) for found in FIGURE.finditer(result)]:
            return [one for one in said if one.value not in asked] or said
    return []


def matches(said: Sequence[Figure], wanted: Figure) -> bool | None:
    """None if it is one of several figures, or if its unit is put in another word."""
    same = [one for one in said if one.value == wanted.value and not one.is_hedged]
    if not same:
        return None if any(one.value is None and not one.is_hedged for one in said) else False
    if len(same) < len(said):
        return None
    unit = same[-1].unit
    if not (unit and wanted.unit) or unit == wanted.unit:
        return True
    return False if {unit, wanted.unit} <= set(SYMBOLS.values()) else None


def value(number: str) -> Value | None:
    """None if it is too long, or if its marks fit no way of writing numbers."""
    numerator, _, denominator = number.replace(" ", "").partition("/")
    if len(number) > LONGEST_NUMBER or not (values := numbers.values(numerator)):
        return None
    return Fraction(values[0]) / int(denominator or 1)


def in_digits(text: str) -> str:
    """With English number words as digits. A scale after digits stays a word, and is read with them."""
    parts = re.split(rf"(\d (?:{'|'.join(SCALES)})\b)", _plain(text))
    return "".join(part if at % 2 else alpha2digit(part, "en", threshold=0) for at, part in enumerate(parts))


def _plain(text: str) -> str:
    """Without what only typesets it."""
    text = re.sub(r"(?=[¼-¾⅐-⅞])", " ", re.sub(r"([⁰¹²³⁴-⁹]+)", r"^\1", text))
    text = normal_form("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\N{FRACTION SLASH}", "/")
    text = re.sub(r"(?<!\\)\$([^$\n\\^]*[\\^][^$\n]*)\$", r"\1", text)
    text = re.sub(r"\\(?:text\w*|mathrm|boxed)\{ ?([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\d?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text).replace("{,}", ",")
    return re.sub(r"\\[!,;()\[\]]|\\(?=[$%])|(?<!\w)\*\*|\*\*(?!\w)", "", text)


def _figure(found: re.Match[str]) -> Figure:
    before = found.string[max(found.start() - 8, 0) : found.start()]
    in_formula = FORMULA_BEFORE.search(before) or FORMULA_AFTER.match(found.string, found.end("number"))
    if in_formula or (number := value(found["number"])) is None:
        return Figure(None)
    factor = SCALES.get((found["scale"] or "").lower(), 1) * (-1 if found["minus"] else 1)
    unit = (found["currency"] or found["unit"] or "").strip().lower()
    unit = unit.removesuffix("s") if len(unit) > 2 else unit
    return Figure(number * factor, SYMBOLS.get(unit, unit))
