"""The one judge of whether two texts say the same. Code compares what is exact, and a model the rest."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from reflexion_ui.core import values
from reflexion_ui.models.protocol import Encoder

Verdict = Literal["same", "different", "unsure"]

LIKELY, FOLLOWS, CONTRADICTS, CERTAIN = 0.5, 0.7, 0.8, 0.9
LONG = 40  # tokens; of a longer text, the model reads the two sentences that bear most on the claim


class Sameness:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._infer = lru_cache(maxsize=1024)(self._infer_anew)

    def states(self, text: str, claim: str, question: str = "", instead_of: str = "") -> Verdict:
        """Whether the text, which may say more, says the claim or goes against it. Both answer the question.

        `instead_of` is what the claim corrects. A figure that both have, as 30 in "45, not 30", is not being claimed.
        """
        if identical(text, claim):
            return "same"
        asked = set(values.exact(question))
        given, wanted = (set(values.exact(one)) - asked for one in (text, claim))
        wanted = wanted - set(values.exact(instead_of)) or wanted
        if _clash(text, given, claim, wanted):
            return "different"
        sides = [f"{question} {values.with_plain_numbers(one)}".strip() for one in (_bearing(text, claim), claim)]
        contradiction, entailment = self._infer(*sides)
        if contradiction >= CONTRADICTS:  # a true one holds both ways
            return "different" if self._infer(*sides[::-1])[0] >= LIKELY else "unsure"
        if wanted:
            if wanted <= given and contradiction < LIKELY and _units(claim, wanted) <= _units(text, wanted):
                return "same"
            # Models overlook a changed figure, so the text may only lack one, as when it is spelt out.
            return "same" if entailment >= FOLLOWS and given <= wanted else "unsure"
        new = set(values.tokens(claim)) - set(values.tokens(f"{question} {instead_of}"))
        quoted = any(_quotes(text, part) and new & set(values.tokens(part)) for part in values.sentences(claim))
        return "same" if entailment >= FOLLOWS or (quoted and contradiction < LIKELY) else "unsure"

    def asks(self, one: str, other: str) -> Verdict:
        """Whether two questions ask the same."""
        if identical(one, other):
            return "same"
        if values.ask_about_others(one, other) or values.ask_about_others(other, one):
            return "different"
        contradiction, entailment = self._infer(one, other)
        if contradiction >= CERTAIN and values.worded_alike(one, other):  # on loose wording, it says so far too often
            return "different"
        if entailment < LIKELY or differ_in_a_particular(one, other):
            return "unsure"
        least, most = sorted([entailment, self._infer(other, one)[1]])
        return "same" if least >= LIKELY and most >= CERTAIN else "unsure"

    def rules_out(self, text: str, claim: str) -> bool:
        """Whether the claim cannot hold if the text does. It is less strict than "different"."""
        return self._infer(text, claim)[0] >= CERTAIN

    def narrows(self, one: str, other: str) -> bool:
        """Whether the first question asks what the other does, perhaps with more particulars."""
        return self._infer(one, other)[1] >= FOLLOWS

    def _infer_anew(self, premise: str, hypothesis: str) -> tuple[float, float]:
        contradiction, entailment = self._encoder.relate([(premise, hypothesis)])[0].tolist()
        return contradiction, entailment


def identical(one: str, other: str) -> bool:
    """But for case, spacing and punctuation."""
    return values.tokens(one) == values.tokens(other) if values.tokens(one) else one.strip() == other.strip()


def _quotes(text: str, part: str) -> bool:
    return f" {' '.join(values.tokens(part))} " in f" {' '.join(values.tokens(text))} "


def differ_in_a_particular(one: str, other: str) -> bool:
    """In a name, a value or a single word. Models take "pause my plan" for "cancel my plan"."""
    named = (values.names(one) - set(values.tokens(other))) | (values.names(other) - set(values.tokens(one)))
    own, others = values.search_terms(one), values.search_terms(other)
    return bool(named) or values.exact(one) != values.exact(other) or min(len(own - others), len(others - own)) == 1


def _clash(text: str, given: set[str], claim: str, wanted: set[str]) -> bool:
    """Both give values of one kind, and none in common. Figures count only if they may measure the same thing."""
    units = _units(text, given), _units(claim, wanted)
    kinds: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, found in enumerate((given, wanted)):
        for value in found:
            if values.kind(value) != "number" or not all(units):
                kinds[values.kind(value)][side].add(value)
        for number, unit in units[side]:
            kinds[f"in {unit}"][side].add(number)
    return any(a and b and not a & b for a, b in kinds.values())


def _units(text: str, found: set[str]) -> set[tuple[str, str]]:
    """Each of these numbers with its currency, or else with the start of the word after it."""
    units = set()
    for before, token, after, later in _windows(text):
        if token in found and values.kind(token) == "number":
            if before and values.kind(before) == "unit":
                units.add((token, before))
            elif after and not later[:1].isdigit():  # in "45 not 30", it only leads to another figure
                units.add((token, after[:4].removesuffix("s")))
    return units


def _windows(text: str) -> Iterator[tuple[str, ...]]:
    said = ("", *values.tokens(text), "", "")
    return zip(said, said[1:], said[2:], said[3:], strict=False)


def _bearing(text: str, claim: str) -> str:
    if len(values.tokens(text)) <= LONG:
        return text
    terms, parts = values.search_terms(claim), values.sentences(text)
    best = sorted(parts, key=lambda part: -sum(map(len, terms & values.search_terms(part))))[:2]
    return " ".join(part for part in parts if part in best)
