"""Compares two formulas with Math-Verify. That runs in a process of its own, since 9^9^9^9 would never end."""

import json
import re
import subprocess
import sys

from reflexion_ui.text.strings import normal_form

SECONDS = 20
OPERATION = re.compile(r"[\\^<>=≤≥√+*]|!\)|\w ?- ?\w|^-[a-z]|\d[a-z]\b")
NAMES = re.compile(r"\\[a-z]+|\b(?:sqrt|sin|cos|tan|log|exp)\b", re.IGNORECASE)
DELIMITED = re.compile(r"(?<!\$)\$+([^$]+)\$+|(?<!\\)\\[(\[]((?:[^\\]|\\[^][()])++)\\[)\]]", re.DOTALL)
PROGRAM = """
import json, sys
from math_verify import LatexExtractionConfig, parse, verify

def read(formula):
    return parse(f"${formula}$", [LatexExtractionConfig()], "no_fallback", "first_match", parsing_timeout=None)

given, expected = map(read, json.load(sys.stdin))
print(verify(expected, given, timeout_seconds=None) if given and expected else None)
"""


def is_formula(text: str) -> bool:
    """It has an operation and no words. A date, a range, a time or a grade such as A+ is none."""
    if re.fullmatch(r"[\d\s-]+", text) or re.search(r":|[-+][^\w+-]*$", text):
        return False
    return bool(OPERATION.search(text)) and not re.search(r"[^\W\d_]{3}|\bor\b", NAMES.sub("", text))


def within(reply: str) -> str:
    """The reply itself, or the one formula that it sets off without denying it. Empty if there is none such."""
    if not DELIMITED.search(reply) and (is_formula(reply) or not re.search(r"[^\W\d_⁰¹²³⁴-⁹]{2}", reply)):
        return reply
    found = DELIMITED.findall(reply)
    return "".join(found[0]) if len(found) == 1 and not re.search(r"\bnot\b|n't|\bor\b", reply) else ""


def are_equal(given: str, expected: str) -> bool | None:
    """None if one of them cannot be read, or if that takes too long."""
    pair = [_bare(given), _bare(expected)]
    if len({"".join(formula.split()) for formula in pair}) == 1:
        return True
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", PROGRAM],
            input=json.dumps(pair),
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return None
    return {"True": True, "False": False}.get(done.stdout.strip())


def _bare(formula: str) -> str:
    bare = DELIMITED.sub(r"\1\2", formula).strip(" *`\n").removesuffix(".").strip(" *`")
    bare = re.sub(r"√\(?(\w+)\)?", r"\\sqrt{\1}", re.sub(r"[⁰¹²³⁴-⁹]+", r"^{\g<0>}", bare))
    return normal_form("NFKC", bare).replace("**", "^").replace("\N{MINUS SIGN}", "-")
