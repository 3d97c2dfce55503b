"""Asks the model for a Yes or No, after a few examples.

Each verdict is True, False or None. None means that the model is in doubt, or is known to answer at random.
"""

import math
import re
from collections.abc import Sequence

from reflexion_ui import thresholds
from reflexion_ui.agent import prompts
from reflexion_ui.errors import Busy
from reflexion_ui.models import Model, Prompt
from reflexion_ui.thresholds import CLEAR_GAP, CUT_OFFS, UNMEASURED_CUT_OFFS, CutOffs

LONGEST = 600  # characters of each text that are shown
REPLY_TOKENS = 3
WORD = re.compile(r"\W*(yes|no)\b", re.IGNORECASE)


def answers(model: Model, known: str, answer: str, question: str, within: str = "") -> bool | None:
    """Whether the answer to a known question also answers this one.

    The question may be one part of the message `within`. Asked about the whole, a model says No if any other part is
    left open. Asked about the part alone, it cannot know what "it" means.
    """
    limits = cut_offs(model)
    shown = within if len(within) <= LONGEST else ""
    if not limits or (odds := _log_odds(model, "answers", known, answer, question, shown)) is None:
        return None
    if odds >= limits.answers:
        return True
    if limits is UNMEASURED_CUT_OFFS and known and math.isfinite(odds):
        # It may answer at random. Its No counts if it tells this question clearly from the lesson's own.
        control = _log_odds(model, "answers", known, answer, known, "")
        if control is None or control < max(limits.answers, odds + CLEAR_GAP):
            return None
    return False


def applies(model: Model, known: str, advice: str, request: str, margin: float = 0) -> bool | None:
    """Whether what the person said on a known request also applies to this one."""
    if not (limits := cut_offs(model)) or limits.applies is None:
        return None
    if (odds := _log_odds(model, "applies", known, advice, request)) is None:
        return None
    if odds >= limits.applies + margin:
        return True
    # Small models lean to No here. So a bare No does not count, nor a weak one from an unmeasured model.
    return None if not math.isfinite(odds) or (limits is UNMEASURED_CUT_OFFS and odds > -CLEAR_GAP) else False


def matters(model: Model, fact: str, request: str, similarity: float) -> bool | None:
    """Whether an answer to the request has to heed a fact about the person.

    Alone, the model finds that a diet matters to nearly anything, and a pet to nearly nothing.
    """
    if not (limits := cut_offs(model)) or limits.matters is None:
        return None
    if (odds := _log_odds(model, "matters", fact, request)) is None or odds == -math.inf:
        return None  # a bare No is too little to leave out an allergy
    if (lead := odds + thresholds.SIMILARITY_IN_LOG_ODDS * similarity - limits.matters) >= 0:
        return True
    return None if lead >= -thresholds.MATTERS_DOUBT or (limits is UNMEASURED_CUT_OFFS and odds > -CLEAR_GAP) else False


def agrees(model: Model, question: str, right: str, reply: str) -> bool | None:
    """Whether a reply agrees with the right answer."""
    if not (limits := cut_offs(model)):
        return None
    odds = _log_odds(model, "agrees", question, right, reply)
    return _verdict(odds, yes_from=limits.agrees, no_under=limits.disagrees)


def changes(model: Model, earlier: str, correction: str) -> bool | None:
    """Whether a correction is about what was said earlier."""
    if not (limits := cut_offs(model)) or limits.changes is None:
        return None
    return _verdict(_log_odds(model, "changes", earlier, correction), limits.changes)


def covers(model: Model, texts: Sequence[str], question: str) -> bool | None:
    """Whether the texts give the answer."""
    if not (limits := cut_offs(model)):
        return None
    begun = prompts.chat("covers", texts=texts, question=question, begun=True)
    if fits(model, begun) and (weights := model.weigh([begun], [" given", " missing"])):
        return weights[0][0] - weights[0][1] >= limits.covers
    # Some servers cannot go on from a begun reply.
    return _verdict(log_odds(model, prompts.chat("covers", texts=texts, question=question, begun=False)), 0)


def supports(model: Model, texts: Sequence[str], statement: str, doubt: float = 0) -> bool | None:
    """Whether the texts say all of the statement. A miss by at most `doubt` is no verdict."""
    if not (limits := cut_offs(model)):
        return None
    odds = log_odds(model, prompts.chat("supports", texts=texts, statement=statement))
    return _verdict(odds, yes_from=limits.supports, no_under=limits.supports - doubt)


def breaks(model: Model, question: str, reply: str, rule: str) -> bool | None:
    """Whether the reply breaks the rule. The model is shown all of it, since a rule may be about its end."""
    if not (limits := cut_offs(model)):
        return None
    return _verdict(log_odds(model, prompts.chat("breaks", texts=[question[:LONGEST], reply, rule])), limits.breaks)


def writes(model: Model, message: str) -> bool | None:
    """Whether the message asks for a text or for code."""
    if not (limits := cut_offs(model)):
        return None
    return _verdict(log_odds(model, asking("writes", [message])), limits.writes)


def corrects(model: Model, question: str, reply: str, message: str) -> bool | None:
    """Whether the message says that the reply was wrong."""
    if not (limits := cut_offs(model)) or limits.corrects is None:
        return None
    if len(reply) > LONGEST:  # its end may be a question, which the message only answers
        reply = f"{reply[: LONGEST // 2]} … {reply[-LONGEST // 3 :]}"
    odds = _log_odds(model, "corrects", question, reply, message)
    if odds is None or odds == math.inf:  # small models lean to Yes here, so the bare word is too little
        return None
    return _verdict(odds, yes_from=limits.corrects, no_under=-limits.corrects)


def cut_offs(model: Model) -> CutOffs | None:
    """None for a model that answers at random."""
    for pattern, measured in CUT_OFFS.items():
        if re.search(pattern, model.info.name.lower()):
            return measured
    return UNMEASURED_CUT_OFFS


def asking(template: str, texts: Sequence[str]) -> Prompt:
    return prompts.chat(template, texts=[" ".join(text.split())[:LONGEST] for text in texts])


def fits(model: Model, prompt: Prompt) -> bool:
    return model.count(prompt) + REPLY_TOKENS <= model.info.context


def _verdict(odds: float | None, yes_from: float, no_under: float = math.inf) -> bool | None:
    if odds is None:
        return None
    if odds >= yes_from:
        return True
    return False if odds < no_under else None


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
