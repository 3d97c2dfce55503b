"""The numbers that decide what a text means, each under the benchmark that set it.

docs/measurements.md has the commands and the results. A limit on size or time stands beside the code that it bounds.
"""

from typing import NamedTuple

# The chat model's Yes or No, as the log-odds of Yes.


class CutOffs(NamedTuple):
    """A model says Yes from its cut-off on. It is not asked where the cut-off is None."""

    # Set on the tuning halves of `bench recall --check` and `bench corrections`.
    answers: float
    """A lesson answers a question."""
    agrees: float
    """A reply agrees with a lesson."""
    disagrees: float
    """Under this, the reply goes against the lesson. Between the two, the model is in doubt."""
    # Set by `bench carry-over --split tuning`.
    applies: float | None
    """A convention applies to a request."""
    matters: float | None
    """A fact about the person matters to a request. Its similarity is counted in."""
    changes: float | None
    """A correction changes a rule, or a fact about the person."""
    # Set by `evals.scores` and `evals.acting`, with `--split tuning`.
    covers: float = -2.5
    """The material answers a question."""
    supports: float = 0.5
    """The material supports a statement."""
    breaks: float = 2.5
    """A reply breaks a rule."""
    writes: float = 1.5
    """A message asks for a text or for code, and so needs no program."""
    # Set by `evals.messages tuning`.
    corrects: float | None = 1.5
    """A message corrects the last answer. It is no correction only under minus this."""


CUT_OFFS: dict[str, CutOffs | None] = {
    "smollm3": CutOffs(answers=-1, agrees=0, disagrees=-2, applies=-3, matters=4.5, changes=2),
    "smollm2.1.7b": CutOffs(
        answers=0.5, agrees=1, disagrees=0.25, applies=None, matters=None, changes=None, corrects=None
    ),
    "smollm2.360m": None,
    "smollm2.135m": None,
}
"""By a pattern for the model's name. None is for a model that answers at random."""
UNMEASURED_CUT_OFFS = CutOffs(answers=0, agrees=0, disagrees=-2, applies=0, matters=4.5, changes=2)

# Set by `bench carry-over --split tuning`.
CLEAR_GAP = 2
"""The margin by which a Yes or a No counts as clear."""
SIMILARITY_IN_LOG_ODDS = 10
"""What a similarity of 1 adds to the Yes on a fact about the person."""
MATTERS_DOUBT = 1.5
"""A fact about the person that misses its cut-off by no more than this stays in the system prompt."""

# The score. Set by `evals.scores --split tuning`.
SUPPORTS_DOUBT = 2.5
"""An answer that misses `supports` by no more than this is "not checked". With `grounded`, any miss counts."""
OPENING_TOKENS = 30
"""The model's confidence is read from so many of an answer's first tokens."""
DOUBTFUL_SURPRISAL = 1.5
"""An answer is doubtful if one of those tokens is more surprising than this: about two chances in nine."""

# A message that may be a correction, by the classifier's score. Set by `evals.messages tuning`.
POSSIBLE_CORRECTION = 0.1
"""Under this the chat model is not asked, so that a plain question does not wait."""
SURE_CORRECTION = 0.7
"""From here on the classifier decides alone, where the chat model is in doubt."""

# Naming an answer's sources. Checked on XQuAD, under "Sources".
CITED_SHARE = 1 / 3
"""A passage is named if it has this share of one sentence's terms. Any two texts have a word or two in common."""
