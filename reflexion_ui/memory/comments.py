"""Reads a person's words: what a chat message is; a comment's points, how far each reaches, and when it lapses."""

import re
from collections.abc import Callable, Sequence
from typing import get_args

from reflexion_ui import thresholds
from reflexion_ui.core.lessons import Lesson, Reach
from reflexion_ui.core.request import OPEN_ENDED, Intent, Kind
from reflexion_ui.memory.classifiers import Classifiers, Example, plain
from reflexion_ui.memory.index import Index
from reflexion_ui.text import dates, lexical

CLAUSE = re.compile(r".+?(?:[,;:.!?]\s+|[\uff0c\uff1b\uff01。\n]+|$)", re.DOTALL)
MOST_CLAUSES = 6
MOST_OWN_EXAMPLES = 200
COMMENT_REACHES: tuple[Reach, ...] = ("question", "kind", "always", "person")


class Reader:
    def __init__(
        self, classifiers: Classifiers, index: Callable[[], Index], lessons: Callable[[], Sequence[Lesson]]
    ) -> None:
        """The index and the lessons are one person's own. Each reach that they set there is one more example."""
        self._classify = classifiers.classify
        self._index, self._lessons = index, lessons

    def is_follow_up(self, message: str) -> bool:
        """Whether it cannot be understood without the turn before it."""
        scores = self._classify("message", message)
        to_beat = max(thresholds.LIKELY_CLASS_SCORE, scores["alone"], scores["correction"])
        return _is_short(message) and scores["follow_up"] > to_beat

    def correction_score(self, message: str) -> float:
        """How much it reads like a correction, without its conversation. About 0 to 1."""
        return self._classify("message", message)["correction"]

    def kind_of_question(self, question: str, own: Sequence[Example] = ()) -> Kind:
        """What a question calls for. The embedder sees the topic more than the figures, so those are counted."""
        scores = self._classify("task", question, own)
        scores["fact"] += thresholds.FACT_BIAS
        if max(scores, key=scores.__getitem__) not in OPEN_ENDED:  # a letter may quote any number of figures
            figures = min(len(lexical.figures(question)), 3)
            scores["calculation"] += thresholds.CALCULATION_BIAS_PER_FIGURE * (figures - 1)
        return max(get_args(Kind), key=scores.__getitem__)

    def intent(self, message: str) -> Intent:
        """Small talk is spared the check against the material, so in doubt a message is a request."""
        if not _is_short(message) or lexical.exact(message):
            return "request"
        scores = self._classify("intent", message)
        return next((one for one in get_args(Intent) if scores[one] >= thresholds.SURE_CLASS_SCORE), "request")

    def asks_to_forget(self, text: str) -> bool:
        return _is_short(text) and self._classify("request", text)["forget"] >= thresholds.SURE_CLASS_SCORE

    def is_about_a_document(self, question: str) -> bool:
        return self._classify("about", question)["document"] > thresholds.EVEN_CLASS_SCORE

    def is_temporary(self, claim: str) -> bool:
        return self._classify("span", claim)["temporary"] >= thresholds.SURE_CLASS_SCORE

    def is_yes_or_no(self, comment: str) -> bool:
        if len(lexical.tokens(comment)) > thresholds.YES_OR_NO_TOKENS:
            return False
        return self._classify("reply", comment)["polar"] > thresholds.EVEN_CLASS_SCORE

    def takes_yes_or_no(self, question: str) -> bool:
        opening = " ".join(question.split()[:2])  # in a whole question, the embedder sees the topic and not the form
        return self._classify("question", opening)["closed"] > thresholds.LIKELY_CLASS_SCORE

    def points(self, comment: str, question: str) -> tuple[str, ...]:
        """Splits each standing rule off a comment. One that only objects, or asks to forget, has no points."""
        if self._is_bare_objection(comment, question) or self.asks_to_forget(comment):
            return ()
        opening = comment.removesuffix(self._claim(comment, question))
        clauses = CLAUSE.findall(comment.removeprefix(opening))
        if not 1 < len(clauses) <= MOST_CLAUSES or self.reach(comment) == "kind":
            return (comment,)
        rules = [one for one in clauses if len(lexical.tokens(one)) > 1 and self.reach(one) == "always"]
        rest = "".join(one for one in clauses if one not in rules)
        stands_alone = not rest or lexical.exact(rest) or self.reach(rest) == "person"  # else it may qualify a rule
        if not (rules and stands_alone):
            return (comment,)
        points = [opening + rest, *rules] if rest else rules
        return tuple(point.strip(" ,;\n") for point in points)

    def read(self, lesson: Lesson) -> Lesson:
        """Fills in a lesson's claim. Unless the person has set the reach, it also guesses that and the last day."""
        says_nothing = not lesson.comment or self._is_bare_objection(lesson.comment, lesson.question)
        lesson = lesson.but(claim="" if says_nothing else self._claim(lesson.comment, lesson.question))
        if lesson.reach_known:
            return lesson
        if lesson.is_edit and not lesson.verbatim and self._is_open_ended(lesson.question):
            return lesson.but(reach="example")
        if lesson.answer or not lesson.claim:
            return lesson
        if self.is_temporary(lesson.claim):
            claim, last_day = dates.dated(lesson.claim, lesson.affirmed_at)
            lesson = lesson.but(claim=claim, offered_expiry=last_day)
        return lesson.but(reach=self.reach(lesson.comment))

    def reach(self, comment: str) -> Reach:
        chosen = [one for one in self._with_chosen_reach() if not one.is_edit and one.reach != "example"]
        scores = self._classify("comment", comment, [self._example(one.text, one.reach) for one in chosen])
        scores["question"] += scores["verdict"]
        return max(COMMENT_REACHES, key=scores.__getitem__)

    def _is_open_ended(self, question: str) -> bool:
        """An edit of the answer to such a request shows a manner, and states no fact."""
        edits = [one for one in self._with_chosen_reach() if one.is_edit]
        own = [self._example(one.question, "fact" if one.reach == "question" else "open") for one in edits]
        return self.kind_of_question(question, own) in OPEN_ENDED

    def _with_chosen_reach(self) -> list[Lesson]:
        """The latest lessons whose reach the person has set. The inbox teaches only facts, so that is no choice."""
        known = [one for one in self._lessons() if one.reach_known and one.origin == "person"]
        chosen = [one for one in known if one.reach != "question" or any(source.turn_id for source in one.sources)]
        return chosen[-MOST_OWN_EXAMPLES:]

    def _example(self, text: str, name: str) -> Example:
        return self._index().vectors([plain(text)])[0], name

    def _is_bare_objection(self, text: str, question: str) -> bool:
        """Whether it says only that the answer is wrong. To a question that takes one, a "no" says more."""
        if len(lexical.tokens(text)) > thresholds.OBJECTION_TOKENS or lexical.exact(text):
            return False
        if self._classify("comment", text)["verdict"] < thresholds.SURE_CLASS_SCORE:
            return False
        return not (self.is_yes_or_no(text) and self.takes_yes_or_no(question))

    def _claim(self, comment: str, question: str) -> str:
        """The comment without the "No," that opens it. Away from the rejected answer, models take that for a denial."""
        first, *rest = CLAUSE.findall(comment)
        if rest and self._is_bare_objection(first.strip(" ,:;\n\uff0c"), question):
            return "".join(rest)
        return comment


def _is_short(message: str) -> bool:
    return len(lexical.tokens(message)) <= thresholds.SHORT_MESSAGE_TOKENS
