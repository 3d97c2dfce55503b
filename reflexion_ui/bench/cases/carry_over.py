"""The cases of `bench carry-over`, and the checks by code on their answers."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from reflexion_ui.bench.cases.rows import SEE_FIELDS, read_rows
from reflexion_ui.bench.grading import has
from reflexion_ui.errors import InputError

IFEVAL_CHECKS = {
    "punctuation:no_comma": r"\A[^,]+\Z",
    "change_case:english_lowercase": r"(?-i:\A[^A-Z]+\Z)",
    "change_case:english_capital": r"(?-i:\A[^a-z]+\Z)",
    "detectable_format:title": r"<<[^\n]+>>",
}
"""The instructions that can be checked on the start of an answer."""
IFEVAL_ROWS = 6  # for each instruction


class Holds(BaseModel):
    """A new request on which a correction should show."""

    ask: str
    says: list[str] = []
    never: str = ""

    def is_met_by(self, answer: str) -> bool:
        if self.never and has(self.never, answer):
            return False
        return all(has(pattern, answer) for pattern in self.says)


class Correction(BaseModel):
    kind: str
    question: str
    comment: str
    sign: str = ""
    """A pattern that gives it away in an answer."""
    again: str = ""
    """A pattern for the right answer to its own question, if that is not the sign."""
    holds: list[Holds]
    not_for: list[str] = []
    """Two like requests on which it should not show."""


class Edit(BaseModel):
    question: str
    better_answer: str


class Manner(BaseModel):
    """Edited answers that share a manner, and new requests whose answers should follow it."""

    edits: list[Edit]
    holds: list[Holds]
    content: str
    """A pattern for what the edits were about, which a new answer should not take over."""

    @property
    def sign(self) -> str:
        return self.holds[0].says[0]


class Cases(BaseModel):
    corrections: list[Correction]
    two_at_once: list[Holds]
    manners: list[Manner]

    @property
    def signs(self) -> list[str]:
        return [*(one.sign for one in self.corrections), *(one.sign for one in self.manners)]


class IFEvalRow(BaseModel):
    instruction_id_list: list[str]
    prompt: str
    prompt_without_instruction: str

    @property
    def instruction(self) -> str:
        """What the prompt adds to the request. It is empty unless the prompt has the request word for word."""
        request = self.prompt_without_instruction
        return self.prompt.replace(request, "").strip() if request and request in self.prompt else ""


def shipped(split: str) -> Cases:
    return Cases.model_validate_json(Path(__file__).with_name(f"carry-over-{split}.json").read_bytes())


def read_ifeval(path: Path) -> list[Correction]:
    """Each row's instruction as a correction, to hold for the request of the next row of its kind."""
    try:
        rows = [IFEvalRow.model_validate(row) for row in read_rows(path)]
    except ValidationError:
        raise InputError(f"A row of {path} is not one of IFEval's. {SEE_FIELDS}") from None
    corrections = []
    for kind, check in IFEVAL_CHECKS.items():
        own = [row for row in rows if row.instruction_id_list == [kind] and row.instruction][:IFEVAL_ROWS]
        for row, other in zip(own, [*own[1:], *own[:1]], strict=True):
            request = row.prompt_without_instruction
            holds = [Holds(ask=other.prompt_without_instruction, says=[check])]
            corrections.append(Correction(kind=kind, question=request, comment=row.instruction, holds=holds))
    if not corrections:
        raise InputError(f"No prompt in {path} is its request with one of these added: {', '.join(IFEVAL_CHECKS)}.")
    return corrections
