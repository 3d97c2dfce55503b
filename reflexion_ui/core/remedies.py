"""The label on a reflection: the evidence of a fault, and the step to take next."""

from typing import Literal

from reflexion_ui.core.record import Record

NextStep = Literal["program", "search", "test", "rule", "afresh", "ask", "decline", "stop"]
STEPS: dict[NextStep, str] = {
    "program": "Work it out with a program's result at hand.",
    "search": "Search the material in other words.",  # only stored attempts have this one
    "test": "Write the code anew, from the values that the tests gave.",
    "rule": "Answer again, and keep the rule.",
    "afresh": "Answer afresh, without this answer in view.",
    "ask": "Ask one question.",
    "decline": "Hand it over.",
    "stop": "Over to you: correct it if you know better, or attach a document that has the answer.",
}
ADVICE: dict[NextStep, str] = {
    "program": "Work such questions out with a program first.",
    "search": "For such questions, search the material in other words first.",
}
"""The steps that can be taken before a first attempt."""


class Remedy(Record, frozen=True):
    fault: str
    step: NextStep
    query: str = ""
    """The words to search for."""

    @property
    def action(self) -> str:
        return STEPS[self.step] + f" “{self.query}” finds an answer." * bool(self.query)

    @property
    def is_final(self) -> bool:
        return self.step in ("decline", "stop")
