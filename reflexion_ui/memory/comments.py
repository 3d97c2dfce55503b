"""Reads a person's words: what a chat message is; a comment's points, how far each reaches, and when it lapses."""

import re
from collections.abc import Callable, Sequence
from typing import get_args

from reflexion_ui.core.lessons import Lesson, Reach
from reflexion_ui.core.request import OPEN_ENDED, Intent, Kind
from reflexion_ui.memory.classifiers import Classifiers, Example, plain
from reflexion_ui.memory.index import Index
from reflexion_ui.text import dates, lexical

SURE = 0.55
LIKELY = 0.45  # enough where a wrong guess only leads to a rephrasing
SHORT = 8  # tokens; a longer comment says more than that the answer is wrong
MOST_CLAUSES = 6
FIGURE, DOUBT = 0.15, 0.1
CLAUSE = re.compile(r".+?(?:[,;:.!?]\s+|[\uff0c\uff1b\uff01。\n]+|$)", re.DOTALL)
COMMENT_REACHES: tuple[Reach, ...] = ("question", "kind", "always", "person")
MOST_CHOICES = 200  # of the person's, the latest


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
        leans = scores["follow_up"] > max(LIKELY, scores["alone"], scores["correction"])
        return leans and len(lexical.tokens(message)) <= 2 * SHORT

    def correction_score(self, message: str) -> float:
        """How much it reads like a correction, without its conversation. About 0 to 1."""
        return self._classify("message", message)["correction"]

    def kind_of_question(self, question: str, own: Sequence[Example] = ()) -> Kind:
        """The embedder sees the topic more than the figures, so those are counted. In doubt, it asks for a fact."""
        scores = self._classify("task", question, own)
        scores["fact"] += DOUBT
        if max(scores, key=scores.__getitem__) not in OPEN_ENDED:  # a letter may quote any number of them
            figures = sum(lexical.kind(token) == "number" for token in lexical.exact(question))
            scores["calculation"] += FIGURE * (min(figures, 3) - 1)
        return max(get_args(Kind), key=scores.__getitem__)

    def intent(self, message: str) -> Intent:
        """Small talk is spared the check against the material, so in doubt it is a request."""
        if len(lexical.tokens(message)) > 2 * SHORT or lexical.exact(message):
            return "request"
        scores = self._classify("intent", message)
        return next((one for one in get_args(Intent) if scores[one] >= SURE), "request")

    def asks_to_forget(self, text: str) -> bool:
        return len(lexical.tokens(text)) <= 2 * SHORT and self._classify("request", text)["forget"] >= SURE

    def is_about_a_document(self, question: str) -> bool:
        return self._classify("about", question)["document"] > 0.5

    def is_temporary(self, claim: str) -> bool:
        return self._classify("span", claim)["temporary"] >= SURE

    def is_yes_or_no(self, comment: str) -> bool:
        return len(lexical.tokens(comment)) <= 2 and self._classify("reply", comment)["polar"] > 0.5

    def takes_yes_or_no(self, question: str) -> bool:
        opening = " ".join(question.split()[:2])  # of the whole, the embedder sees the topic and not the form
        return self._classify("question", opening)["closed"] > LIKELY

    def points(self, comment: str, question: str) -> tuple[str, ...]:
        """In the person's own words. There are none if it only says that the answer is wrong, or to forget it."""
        if self._is_verdict(comment, question) or self.asks_to_forget(comment):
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
        return tuple(point.strip(" ,;\n") for point in (*[opening + rest] * bool(rest), *rules))

    def read(self, lesson: Lesson) -> Lesson:
        """With its comment's claim; and a guess at its reach and last day, unless the person has set the reach."""
        says_nothing = not lesson.comment or self._is_verdict(lesson.comment, lesson.question)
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
        chosen = [(one.text, one.reach) for one in self._chosen() if not one.is_edit and one.reach != "example"]
        scores = self._classify("comment", comment, self._examples(chosen))
        scores["question"] += scores["verdict"]
        return max(COMMENT_REACHES, key=scores.__getitem__)

    def _is_open_ended(self, question: str) -> bool:
        """An edit of the answer to such a request shows a manner, and states no fact."""
        edits = [one for one in self._chosen() if one.is_edit]
        chosen = [(one.question, "fact" if one.reach == "question" else "open") for one in edits]
        return self.kind_of_question(question, self._examples(chosen)) in OPEN_ENDED

    def _chosen(self) -> list[Lesson]:
        """The lessons whose reach the person has set. In the inbox it is no choice, since all is taught as a fact."""
        known = [one for one in self._lessons() if one.reach_known and one.origin == "person"]
        chosen = [one for one in known if one.reach != "question" or any(source.turn_id for source in one.sources)]
        return chosen[-MOST_CHOICES:]

    def _examples(self, chosen: Sequence[tuple[str, str]]) -> list[Example]:
        return [(self._index().vectors([plain(text)])[0], name) for text, name in chosen]

    def _is_verdict(self, text: str, question: str) -> bool:
        if (
            len(lexical.tokens(text)) > SHORT
            or lexical.exact(text)
            or self._classify("comment", text)["verdict"] < SURE
        ):
            return False
        return not (self.is_yes_or_no(text) and self.takes_yes_or_no(question))

    def _claim(self, comment: str, question: str) -> str:
        """Without the "No," that opens it. Away from the rejected answer, models take that for a denial."""
        first, *rest = CLAUSE.findall(comment)
        return "".join(rest) if rest and self._is_verdict(first.strip(" ,:;\n\uff0c"), question) else comment
