"""Puts a follow-up so that it stands alone, since lessons are kept and found without their conversation."""

import re
from collections.abc import Generator

from reflexion_ui import prompts, replies, words
from reflexion_ui.events import Event, Rephrased, Working
from reflexion_ui.models import Models
from reflexion_ui.records import Turn

LEANS_ON_EARLIER = re.compile(
    r"""^\W*(and|but|also|what\ about|how\ about|same|und|et|y)\b
    | \b(it|its|they|them|their|he|she|him|his|her|these|those|(that|this|the\ other|which)\ one|dafür|davon|das\?)\b
    | \b(that|this|there)\W*$ | ^\W*(why|how|when|where|who)(\ \w+)?\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
LONGEST = 14  # words; a longer message says what it is about


def is_follow_up(question: str) -> bool:
    found = LEANS_ON_EARLIER.search(question)
    if not found or len(question.split()) > LONGEST:
        return False
    # In "My X200 broke, is it covered?" the pronoun points inside the message.
    before = question[: found.start()]
    return not (words.codes(before) or words.names(before))


def rephrase(models: Models, earlier: Turn, question: str) -> Generator[Event, None, None]:
    before = (earlier.standalone or earlier.question)[-200:]
    prompt = prompts.instructed("follow_up", before=before, question=question)
    text, _ = yield from replies.write(models.actor, prompts.Fitted(prompt, {}, 40), Working(part="recall"), stop=["?"])
    rewritten = text.strip(' \n"').rpartition("\n")[2]
    if _faithful(rewritten, before, question):
        yield Rephrased(standalone=f"{rewritten}?")
    elif not (words.terms(rewritten) == words.terms(question) and len(words.terms(question)) >= 3):
        yield Rephrased(standalone=f"{before} {question}")
    # Otherwise it stood alone after all, as "Is it safe to eat raw eggs?" does.


def _faithful(rewritten: str, before: str, question: str) -> bool:
    """It takes something from the earlier question, keeps the follow-up's point, and invents no figure."""
    said, earlier, asked = words.terms(rewritten), words.terms(before), words.terms(question) - {"1"}
    particulars = (words.figures(question) | words.names(question)) & asked
    keeps_point = particulars <= said and (not asked or bool(asked & said))
    return keeps_point and bool(said & earlier - asked) and words.figures(rewritten) <= earlier | asked
