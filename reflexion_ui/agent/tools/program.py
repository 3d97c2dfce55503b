"""Has the model work a question out by a program, which the sandbox runs."""

from collections.abc import Generator, Sequence
from typing import Literal

from reflexion_ui.agent import generation, prompts
from reflexion_ui.agent.tools import sandbox
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.events import Event, Stepped, Working
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model, Prompt

MOST_TOKENS = 220


def compute(
    model: Model, request: Request, attempt: Attempt, part: Literal["answer", "score"], known: Sequence[str] = ()
) -> Generator[Event, None, sandbox.Outcome]:
    """`known` is what the program should take into account."""

    def build(known: Sequence[str]) -> Prompt:
        return prompts.chat("program", question=request.question, known=known[::-1], today=prompts.today())

    fitted = prompts.fit(model, build, MOST_TOKENS, known=[*request.taught, *known[::-1]])
    shown = Working(attempt_id=attempt.id, part="step", title="Python")
    temperature = request.options.temperature if attempt.follows else 0  # a retry should not repeat the program
    code, *_ = yield from generation.write(model, fitted, shown, temperature, stop=["```"])
    yield Stepped(
        attempt_id=attempt.id, step=Step(kind="action", title="Python", text=code.strip(), part=part, code=True)
    )
    outcome = sandbox.run(code.strip("\n"))
    result = Step(kind="observation", title="Result", text=outcome.text, part=part, ok=False if outcome.error else None)
    yield Stepped(attempt_id=attempt.id, step=result)
    return outcome


def told(request: Request, outcome: sandbox.Outcome) -> str:
    """As a question and its answer. Called a result, a small model takes it for a figure to calculate with."""
    usable = outcome.output and not outcome.error
    return prompts.render("computed", question=request.question, result=outcome.output) if usable else ""
