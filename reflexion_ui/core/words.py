"""Splits text into terms that can be compared: numbers by value, words without case or plural."""

import itertools
import re

TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+(?:['’][^\W\d_]+)?|[.,;!?\n]")  # noqa: RUF001
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
NEGATIONS = frozenset("not isn't aren't wasn't weren't never than nicht kein keine pas".split())
FUNCTION_WORDS = NEGATIONS | frozenset(
    """a about actually also am an and answer any are as at be been but by can correct could did do does for from had
    has have he her his how i if in incorrect into is it its just me my no nope of on only or our please really right
    she should so sorry that the their them then there these they this those to us was we were what when where which
    who whom whose why will with would wrong yes you your""".split()
)
OBJECTIONS = frozenset("again all bad check false falsch faux good nonsense quite retry still true try untrue".split())


def tokens(text: str) -> list[str]:
    """Words, numbers and stops, in order."""
    return [_normal(token) for token in TOKEN.findall(text)]


def is_number(token: str) -> bool:
    return token[0].isdigit()


def terms(text: str) -> set[str]:
    """The tokens that carry meaning."""
    return {token for token in tokens(text) if _carries_meaning(token)}


def names(text: str) -> set[str]:
    """Terms written with a capital inside a sentence."""
    found = TOKEN.findall(text)
    inside = [word for before, word in itertools.pairwise(found) if before not in ".!?\n"]
    return terms(" ".join(word for word in inside if word[0].isupper()))


def figures(text: str) -> set[str]:
    return set(filter(is_number, terms(text)))


def codes(text: str) -> set[str]:
    """Words that begin with a letter and hold a digit, such as model numbers."""
    return {code.replace("-", "") for code in re.findall(r"\b[^\W\d_]+-?\d\w*", text.casefold())}


def denied(text: str) -> set[str]:
    """Terms that follow a negation, as 12 does in "37 months, not 12"."""
    found, negated = set(), False
    for token in tokens(text):
        if negated and _carries_meaning(token):
            found.add(token)
        negated = token in NEGATIONS or (negated and token in ("a", "an", "the", "in", "on", "at"))
    return found


def asserted(text: str) -> set[str]:
    return terms(text) - denied(text)


def without_verdict(text: str, question: str) -> str:
    """Drops the "No," that opens a correction. Away from the rejected answer, models take it for a denial."""
    if re.match(r"(is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have)\b", question.lower()):
        return text  # here it may be the answer itself
    return re.sub(r"^(no|nope|wrong|incorrect|actually|nein|falsch|non)[,.:!]\s+", "", text, flags=re.IGNORECASE)


def only_objects(comment: str) -> bool:
    """It says that an answer is wrong, and nothing about what is right."""
    return terms(comment) <= OBJECTIONS and not re.fullmatch(
        r"\W*(yes|no)\b(?!.*(wrong|incorrect|right|again)).*", comment.lower()
    )


def quantities(text: str) -> set[tuple[str, str]]:
    """Each number, with the word after it."""
    found = tokens(text)
    return {(a, b) for a, b in itertools.pairwise(found) if is_number(a) and _carries_meaning(b)}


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
