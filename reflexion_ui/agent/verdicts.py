"""The model's Yes or No, after a few examples. Nothing is asked of a model that is known to answer at random."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from reflexion_ui.agent import prompts
from reflexion_ui.core.errors import Busy
from reflexion_ui.models import Model, Prompt

LONGEST = 600  # characters of each text that are shown
REPLY_TOKENS = 3
CLEAR_GAP = 2  # in log-odds
NARROW_MISS = 1.5  # so far under its cut-off, a fact about the person is still in doubt
NEARNESS = 10  # the log-odds that a similarity of 1 is worth
WORD = re.compile(r"\W*(yes|no)\b", re.IGNORECASE)


class CutOffs(NamedTuple):
    """Log-odds of Yes. docs/measurements.md has the rows that set them."""

    answers: float
    """From here on, a lesson answers a question."""
    applies: float | None
    """From here on, a convention applies to a request. None if the model cannot tell."""
    matters: float | None
    """From here on, a fact about the person matters to it, with its nearness counted in."""
    agrees: float
    """From here on, a reply agrees with a lesson."""
    disagrees: float
    """Under this, it goes against it."""
    changes: float | None
    """From here on, a correction is about a rule, or about a fact about the person. None if the model cannot tell."""
    covers: float = -2.5
    """From here on, a text answers a question."""
    supports: float | None = 0.5
    """From here on, it supports a statement. None if the model cannot tell."""
    breaks: float | None = 2.5
    """From here on, a reply breaks a rule. None if the model cannot tell."""
    writes: float | None = 1.5
    """From here on, a message asks for something to be written. None if the model cannot tell."""
    corrects: float | None = 1.5
    """From here on, a message is a correction, and under minus this it is none. None if the model cannot tell."""


UNMEASURED = CutOffs(answers=0, applies=0, matters=4.5, agrees=0, disagrees=-2, changes=2)
MEASURED: dict[str, CutOffs | None] = {
    "smollm3": CutOffs(answers=-1, applies=-3, matters=4.5, agrees=0, disagrees=-2, changes=2),
    "smollm2.1.7b": CutOffs(
        answers=0.5, applies=None, matters=None, agrees=1, disagrees=0.25, changes=None, corrects=None
    ),
    "smollm2.360m": None,
    "smollm2.135m": None,
}
"""By a pattern for the model's name."""


def answers(model: Model, known: str, answer: str, question: str, within: str = "") -> bool | None:
    """Whether the answer to a known question also answers this one. None if the model cannot tell.

    The question may be one part of the message `within`. Asked about the whole, a model says No if any other part is
    left open. Asked about the part alone, it cannot know what "it" means.
    """
    limits, shown = cut_offs(model), within if len(within) <= LONGEST else ""
    if not limits or (odds := _log_odds(model, "answers", known, answer, question, shown)) is None:
        return None
    if odds >= limits.answers:
        return True
    if limits is UNMEASURED and known and math.isfinite(odds):
        # It may answer at random. Its No counts if it tells this question clearly from the lesson's own.
        control = _log_odds(model, "answers", known, answer, known, "")
        if control is None or control < max(limits.answers, odds + CLEAR_GAP):
            return None
    return False


def applies(model: Model, known: str, advice: str, request: str, margin: float = 0) -> bool | None:
    """Whether what the person said on a known request also applies to this one. None if the model cannot tell."""
    if not (limits := cut_offs(model)) or limits.applies is None:
        return None
    if (odds := _log_odds(model, "applies", known, advice, request)) is None:
        return None
    if odds >= limits.applies + margin:
        return True
    # Small models lean to No here. So a bare No does not count, nor a weak one from an unmeasured model.
    return None if not math.isfinite(odds) or (limits is UNMEASURED and odds > -CLEAR_GAP) else False


def matters(model: Model, fact: str, request: str, similarity: float) -> bool | None:
    """Whether an answer to the request has to heed a fact about the person. None if that is in doubt.

    Alone, the model finds that a diet matters to nearly anything, and a pet to nearly nothing.
    """
    if not (limits := cut_offs(model)) or limits.matters is None:
        return None
    if (odds := _log_odds(model, "matters", fact, request)) is None or odds == -math.inf:
        return None  # a bare No is too little to leave out an allergy
    if (lead := odds + NEARNESS * similarity - limits.matters) >= 0:
        return True
    return None if lead >= -NARROW_MISS or (limits is UNMEASURED and odds > -CLEAR_GAP) else False


def agrees(model: Model, question: str, right: str, reply: str) -> bool | None:
    """Whether a reply agrees with the right answer. None if the model cannot tell, or is in doubt."""
    if (limits := cut_offs(model)) and (odds := _log_odds(model, "agrees", question, right, reply)) is not None:
        return None if limits.disagrees <= odds < limits.agrees else odds >= limits.agrees
    return None


def changes(model: Model, earlier: str, correction: str) -> bool | None:
    """Whether a correction is about what was said earlier. None if the model cannot tell."""
    if not (limits := cut_offs(model)) or limits.changes is None:
        return None
    odds = _log_odds(model, "changes", earlier, correction)
    return None if odds is None else odds >= limits.changes


def covers(model: Model, texts: Sequence[str], question: str) -> bool | None:
    """Whether the texts give the answer. None if the model cannot tell."""
    if not (limits := cut_offs(model)):
        return None
    begun, plain = (prompts.chat("covers", texts=texts, question=question, begun=one) for one in (True, False))
    if fits(model, begun) and (weights := model.weigh([begun], [" given", " missing"])):
        return weights[0][0] - weights[0][1] >= limits.covers
    return _reaches(model, plain, 0)  # some servers cannot go on from a begun reply


def supports(model: Model, texts: Sequence[str], statement: str, doubt: float = 0) -> bool | None:
    """Whether the texts say all of it. None if the model cannot tell, or misses its cut-off by at most `doubt`."""
    if not (limits := cut_offs(model)) or limits.supports is None:
        return None
    odds = log_odds(model, prompts.chat("supports", texts=texts, statement=statement))
    return None if odds is None or limits.supports - doubt <= odds < limits.supports else odds >= limits.supports


def breaks(model: Model, question: str, reply: str, rule: str) -> bool | None:
    """None if the model cannot tell. It is shown the whole reply, since a rule may be about its end."""
    limits, prompt = cut_offs(model), prompts.chat("breaks", texts=[question[:LONGEST], reply, rule])
    return _reaches(model, prompt, limits.breaks if limits else None)


def writes(model: Model, message: str) -> bool | None:
    """Whether it asks for a text or code. None if the model cannot tell."""
    limits = cut_offs(model)
    return _reaches(model, asking("writes", [message]), limits.writes if limits else None)


def corrects(model: Model, question: str, reply: str, message: str) -> bool | None:
    """Whether the message says that the reply was wrong. None if the model cannot tell, or is in doubt."""
    if not (limits := cut_offs(model)) or limits.corrects is None:
        return None
    if len(reply) > LONGEST:  # its end may be a question, which the message only answers
        reply = f"{reply[: LONGEST // 2]} … {reply[-LONGEST // 3 :]}"
    odds = _log_odds(model, "corrects", question, reply, message)
    if odds is None or odds == math.inf:  # small models lean to Yes here, so the bare word is too little
        return None
    return None if abs(odds) < limits.corrects else odds > 0


def cut_offs(model: Model) -> CutOffs | None:
    return next((found for name, found in MEASURED.items() if re.search(name, model.info.name.lower())), UNMEASURED)


def asking(template: str, texts: Sequence[str]) -> Prompt:
    return prompts.chat(template, texts=[" ".join(text.split())[:LONGEST] for text in texts])


def fits(model: Model, prompt: Prompt) -> bool:
    return model.count(prompt) + REPLY_TOKENS <= model.info.context


def _reaches(model: Model, prompt: Prompt, cut_off: float | None) -> bool | None:
    if cut_off is None or (odds := log_odds(model, prompt)) is None:
        return None
    return odds >= cut_off


def _log_odds(model: Model, template: str, *texts: str) -> float | None:
    """For recall, which goes on without the verdict of a server that stays busy."""
    try:
        return log_odds(model, asking(template, texts))
    except Busy:
        return None


def log_odds(model: Model, prompt: Prompt) -> float | None:
    """A server without log-probabilities is asked for the word, which then counts as certain."""
    if not fits(model, prompt):
        return None
    if weights := model.weigh([prompt], ["Yes", "No"]):
        return weights[0][0] - weights[0][1]
    reply = "".join(piece.text for piece in model.stream(prompt, max_tokens=REPLY_TOKENS, temperature=0))
    if not (word := WORD.match(reply)):
        return None
    return float("inf") if word[1].lower() == "yes" else float("-inf")
