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

# Recall. A similarity is 1 for the same meaning, and about 0 for unrelated texts.

# The vote. Set on the tuning halves of `bench recall` and `bench corrections`, and by `evals.stream` on curekart.
VOTING_NEIGHBOURS = 48
"""So many of the nearest texts take part in a vote."""
VOTE_SHARPNESS = 3.2
"""How fast a text's weight falls with its distance."""
VOTE_RIDGE = 0.3
LEAST_VOTE = 0.05
"""A lesson with a smaller vote is a clear miss."""
NEAR_SIMILARITY = 0.34
"""So is one with no wording this near the question."""
CLOSE_SIMILARITY = 0.5
"""Where no model can check them, the facts stand if one of them is this near."""
SURE_SIMILARITY = 0.7
"""From here on two questions count as one matter, and a fixed reply is given word for word."""

# Set by `bench carry-over --split tuning`.
NEAR_CONVENTION_SIMILARITY = 0.2
"""This is near enough for the strongest convention, since requests of one kind may share no word."""

# Set by `bench recall`, on the pairs of a FAQ's own rows.
CONFLICT_VOTES = 0.5
"""An older fact is listed against a new one if its votes for the new question and answer add up to this."""

# Set by `evals.inbox`, on the tuning halves.
SAME_GROUP_SIMILARITY = 0.6
"""A question joins a group in the inbox if its mean similarity to the members is this high."""

# No benchmark set the numbers from here on.

# The classifiers. `evals.classifiers` measures the result.
CLASSIFIER_RIDGE = 0.1
SURE_CLASS_SCORE = 0.55
"""From here on a text is a bare objection, a request to forget, small talk, vague, or true only for a time."""
EVEN_CLASS_SCORE = 0.5
"""Above this a comment is a yes or no, and a question is about the attached document."""
LIKELY_CLASS_SCORE = 0.45
"""Above this a message is a follow-up, and a question takes a yes or no."""
FACT_BIAS = 0.1
"""It is added to a question's score as one of fact, so that this is the guess in doubt."""
CALCULATION_BIAS_PER_FIGURE = 0.15
"""A question's score as a calculation rises by this for a second and a third figure, and falls by it for none."""
YES_OR_NO_TOKENS = 2
"""A longer comment is no bare yes or no."""
OBJECTION_TOKENS = 8
"""A longer comment says more than that the answer is wrong."""
SHORT_MESSAGE_TOKENS = 16
"""A longer message is no follow-up, small talk or request to forget."""

# The search of documents.
WORD_SHARE_WEIGHT = 0.25
"""A passage's score is its similarity, plus this much of the share of the question's rarer words that it has."""
LEAST_PASSAGE_SCORE = 0.35
LEAST_SHARE_OF_BEST_PASSAGE = 0.7
"""A passage is left out if its score is under this share of the best one."""
SAME_SUBJECT_SIMILARITY = 0.55
"""A document's sentence that is this near a fact may be overruled by it."""

# The rank of the lessons that the vote finds.
RELEVANCE_WEIGHT, IMPORTANCE_WEIGHT, RECENCY_WEIGHT = 0.5, 0.4, 0.1
RECENCY_HALF_LIFE_DAYS = 30
IMPORTANCE_BY_ORIGIN = {"person": 0.7, "proposal": 0.7, "insight": 0.5, "approval": 0.4, "model": 0.3}
IMPORTANCE_OF_VOTES = 0.25
"""Thumbs move a lesson's importance by at most this much."""
FLAGGING_DOWNVOTES = 2
"""A lesson is flagged once it has so many votes against it, and more than for it."""

# Fixed replies, proposed rules and insights.
FIXED_REPLY_LENGTH_RATIO = 1.5
"""A message that is more than so many times as long as a fixed reply's question may ask something else too."""
ALIKE_ADVICE_SIMILARITY = 0.5
"""A rule is proposed from corrections on two questions if they are this near."""
RELATED_SIMILARITY = 0.45
"""Lessons that are this near may be summed up in one insight."""
