"""Gets replies of a known shape from any model: by starting them for it, and by choosing by token probability."""

import difflib
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

from reflexion_ui.agent import confidence
from reflexion_ui.agent.prompts import Fitted
from reflexion_ui.core.events import Answered, Event, Events, Reasoned, Working
from reflexion_ui.models import Model, Piece, Prompt
from reflexion_ui.models.waiting import watch

END = "\n"


class Written(NamedTuple):
    text: str
    cut_off: bool
    pieces: tuple[Piece, ...] = ()

    def answered(self, attempt_id: str, question: str) -> Answered:
        return Answered(
            attempt_id=attempt_id,
            text=self.text.strip(),
            finish="cut off" if self.cut_off else "complete",
            confidence=confidence.read(self.pieces, question),
        )


def begun(prompt: Prompt, start: str) -> Prompt:
    """The prompt with the start of its reply. That must not end in a space, which belongs to the next token."""
    if prompt[-1]["role"] == "assistant":
        return [*prompt[:-1], {"role": "assistant", "content": prompt[-1]["content"] + start}]
    return [*prompt, {"role": "assistant", "content": start}] if start else prompt


def write(
    model: Model, fitted: Fitted, shown: Working, temperature: float = 0, stop: Sequence[str] = ()
) -> Generator[Event, None, Written]:
    """Stream a reply as `shown`, up to the first `stop` that follows some text."""
    text, reasoning, cut_off, heard = "", "", False, []
    yield shown
    with closing(model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=temperature)) as pieces:
        for piece in pieces:
            text, cut_off = text + piece.text, cut_off or piece.cut_off
            reasoning += piece.reasoning
            heard.append(piece)
            blank = len(text) - len(text.lstrip())
            if ends := [text.index(sign, blank) for sign in stop if sign in text[blank:]]:
                return Written(text[: min(ends)], cut_off=False)
            yield shown.but(text=piece.text, status=piece.status)
    if reasoning.strip() and shown.part == "answer" and shown.attempt_id:
        yield Reasoned(attempt_id=shown.attempt_id, text=reasoning.strip())
    return Written(text, cut_off, tuple(heard))


def watched(work: Events, shown: Working) -> Events:
    """While the work blocks, its last `Working` is repeated with the model's status, so that it can be stopped."""
    last = shown
    with closing(watch(work, lambda status: last.but(text="", status=status))) as events:
        for event in events:
            last = event if isinstance(event, Working) else shown
            yield event


def choose(model: Model, prompt: Prompt, options: Sequence[str]) -> str:
    """The likeliest way to go on with the reply that the prompt begins, decided word by word."""
    left, said = list(dict.fromkeys(options)), ""
    for depth in range(max(len(option.split()) for option in left)):
        if len(left) == 1:
            break
        nexts = {option: "".join(f" {word}" for word in option.split()[depth : depth + 1]) or END for option in left}
        choices = list(dict.fromkeys(nexts.values()))
        weights = model.weigh([begun(prompt, said)], choices) if len(choices) > 1 else [[0.0]]
        if weights is None:
            return _nearest(model, prompt, left)
        chosen = choices[weights[0].index(max(weights[0]))]
        left, said = [option for option in left if nexts[option] == chosen], said + chosen
    return left[0]


def _nearest(model: Model, prompt: Prompt, options: Sequence[str]) -> str:
    """For a server without probabilities: the option that its reply names first, or else the most like one."""
    reply = "".join(piece.text for piece in model.stream(prompt, max_tokens=12, temperature=0))
    line = reply.strip().partition("\n")[0].casefold()
    named = [option for option in options if option.casefold() in line]
    if named:
        return min(named, key=lambda option: (line.index(option.casefold()), -len(option)))
    return max(options, key=lambda option: difflib.SequenceMatcher(None, option.casefold(), line).ratio())
