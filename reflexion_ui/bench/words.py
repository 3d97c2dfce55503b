"""English terms, for grading against an expected answer, for the tools, and for naming sources.

Nothing here decides what is recalled, or whether two lessons mean the same.
"""

import re

from reflexion_ui.text.lexical import FUNCTION_WORDS

TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+(?:['’][^\W\d_]+)?|[.,;!?\n]")  # noqa: RUF001
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()


def tokens(text: str) -> list[str]:
    """Words, numbers and stops, in order."""
    return [_normal(token) for token in TOKEN.findall(text)]


def is_number(token: str) -> bool:
    return token[0].isdigit()


def terms(text: str) -> set[str]:
    """The tokens that carry meaning."""
    return {token for token in tokens(text) if _carries_meaning(token)}


def figures(text: str) -> set[str]:
    return set(filter(is_number, terms(text)))


def _carries_meaning(token: str) -> bool:
    return token[0].isalnum() and token not in FUNCTION_WORDS


def _normal(token: str) -> str:
    if is_number(token):
        grouped = re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d+)?", token)
        return re.sub(r"^(\d+)\.0+$", r"\1", token.replace(",", "") if grouped else token)
    word = token.casefold().replace("’", "'").removesuffix("'s")  # noqa: RUF001
    if word in NUMBER_WORDS:
        return str(NUMBER_WORDS.index(word))
    plural = len(word) > 3 and word.endswith("s") and not word.endswith("ss") and word not in FUNCTION_WORDS
    return word[:-1] if plural else word
