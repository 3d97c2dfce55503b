"""Gets replies of a known shape from any model: by starting them for it, and by choosing by token probability."""

import difflib
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

from reflexion_ui.events import Working
from reflexion_ui.models import Model, Prompt
from reflexion_ui.prompts import Fitted

END = "\n"


class Written(NamedTuple):
    text: str
    cut_off: bool


def begun(prompt: Prompt, start: str) -> Prompt:
    """The prompt with the start of its reply. That must not end in a space, which belongs to the next token."""
    if prompt[-1]["role"] == "assistant":
        return [*prompt[:-1], {"role": "assistant", "content": prompt[-1]["content"] + start}]
    return [*prompt, {"role": "assistant", "content": start}] if start else prompt


def write(
    model: Model, fitted: Fitted, shown: Working, temperature: float = 0, stop: Sequence[str] = ()
) -> Generator[Working, None, Written]:
    """Stream a reply as `shown`, up to the first `stop` that follows some text."""
    text, cut_off = "", False
    yield shown
    with closing(model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=temperature)) as pieces:
        for piece in pieces:
            text, cut_off = text + piece.text, cut_off or piece.cut_off
            blank = len(text) - len(text.lstrip())
            if ends := [text.index(sign, blank) for sign in stop if sign in text[blank:]]:
                return Written(text[: min(ends)], cut_off=False)
            yield shown.but(text=piece.text)
    return Written(text, cut_off)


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
    """For a server without probabilities."""
    reply = "".join(piece.text for piece in model.stream(prompt, max_tokens=12, temperature=0))
    line = reply.strip().partition("\n")[0].casefold()
    named = [option for option in options if option.casefold() in line]
    return min(named, key=lambda option: (line.index(option.casefold()), -len(option)), default="") or max(
        options, key=lambda option: difflib.SequenceMatcher(None, option.casefold(), line).ratio()
    )
