"""Reads a person's words: what a chat message is; a comment's points, how far each reaches, and when it lapses."""

import re
import tomllib
from datetime import date, datetime
from functools import lru_cache
from importlib import resources
from typing import Literal, get_args
from weakref import WeakKeyDictionary

import numpy as np

from reflexion_ui.core import values
from reflexion_ui.core.lessons import Lesson, Reach
from reflexion_ui.core.request import Intent, Kind
from reflexion_ui.memory.index import Index
from reflexion_ui.models import Encoder

EXAMPLES = tomllib.loads((resources.files(__package__) / "examples.toml").read_text(encoding="utf-8"))
RIDGE = 0.1
SURE = 0.55
LIKELY = 0.45  # enough where a wrong guess only leads to an offer, or to a rephrasing
MARGIN = 0.15  # a fact taken for a rule would reach questions that it has no business in
SHORT = 8  # tokens; a longer comment says more than that the answer is wrong
MOST_CLAUSES = 6
FIGURE, DOUBT = 0.15, 0.1
CLAUSE = re.compile(r".+?(?:[,;:.!?]+\s+|[\uff0c\uff1b\uff01。\n]+|$)", re.DOTALL)
DATE_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "tr", "ru", "zh", "ja"]

_fitted: WeakKeyDictionary[Encoder, dict[str, tuple[np.ndarray, np.ndarray]]] = WeakKeyDictionary()
"""Each table's examples and weights. An experiment opens a memory for each task, and all share these."""


class Reader:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._fitted = _fitted.setdefault(index.encoder, {})
        self._embed = lru_cache(8)(lambda text: index.encoder.embed([text]))  # several tables read each message

    def prepare(self) -> None:
        """Embed the examples in the background, so that the first comment need not wait for that."""
        self._index.fill([text for table in EXAMPLES for text in _examples(table)])

    def classify(self, table: str, text: str) -> dict[str, float]:
        """By kernel ridge regression on the examples. The scores add up to about 1."""
        classes = EXAMPLES[table]
        if table not in self._fitted:
            known = self._index.vectors(_examples(table))
            labels = np.repeat(np.eye(len(classes)), list(map(len, classes.values())), axis=0)
            self._fitted[table] = (
                known,
                np.linalg.solve(self._kernel(known, known) + RIDGE * np.eye(len(known)), labels),
            )
        known, weights = self._fitted[table]
        scores = self._kernel(self._embed(_plain(text)), known) @ weights
        return dict(zip(classes, scores[0].tolist(), strict=True))

    def kind_of_message(self, message: str) -> Literal["correction", "follow_up", "alone"]:
        """Of one that follows an answer."""
        scores = self.classify("message", message)
        if scores["correction"] > max(LIKELY, scores["follow_up"]) or self.asks_to_forget(message):
            return "correction"
        leans = scores["follow_up"] > max(LIKELY, scores["alone"]) and len(values.tokens(message)) <= 2 * SHORT
        return "follow_up" if leans else "alone"

    def kind_of_question(self, question: str) -> Kind:
        """The embedder sees the topic more than the figures, so those are counted. In doubt, it asks for a fact."""
        scores = self.classify("task", question)
        figures = sum(values.kind(token) == "number" for token in values.exact(question))
        scores["calculation"] += FIGURE * (min(figures, 3) - 1)
        scores["fact"] += DOUBT
        return max(get_args(Kind), key=scores.__getitem__)

    def intent(self, message: str) -> Intent:
        """Small talk is spared the check against the material, so in doubt it is a request."""
        if len(values.tokens(message)) > 2 * SHORT or values.exact(message):
            return "request"
        scores = self.classify("intent", message)
        return next((one for one in get_args(Intent) if scores[one] >= SURE), "request")

    def asks_to_forget(self, text: str) -> bool:
        return len(values.tokens(text)) <= 2 * SHORT and self.classify("request", text)["forget"] >= SURE

    def points(self, comment: str, question: str) -> tuple[str, ...]:
        """In the person's own words. There are none if it only says that the answer is wrong, or to forget it."""
        if self._is_verdict(comment, question) or self.asks_to_forget(comment):
            return ()
        opening = comment.removesuffix(self._claim(comment, question))
        clauses = CLAUSE.findall(comment.removeprefix(opening))
        if not 1 < len(clauses) <= MOST_CLAUSES or self._reach(comment) == "kind":
            return (comment,)
        rules = [one for one in clauses if len(values.tokens(one)) > 1 and self._reach(one) == "always"]
        rest = "".join(one for one in clauses if one not in rules)
        if not rules or (rest and not values.exact(rest)):  # the rest may only qualify a rule
            return (comment,)
        return tuple(point.strip(" ,;\n") for point in (*[opening + rest] * bool(rest), *rules))

    def read(self, lesson: Lesson) -> Lesson:
        """With its comment's claim; and its reach and last day, unless the person has set those."""
        claim = (
            "" if self._is_verdict(lesson.comment, lesson.question) else self._claim(lesson.comment, lesson.question)
        )
        if lesson.answer or not claim:
            return lesson.but(claim=claim)
        reach = lesson.reach if lesson.reach_known else self._reach(lesson.comment)
        dated, last_day = self._dated(claim, lesson.affirmed_at) if not lesson.reach_known else (claim, None)
        return lesson.but(claim=dated, reach=reach, expires=lesson.expires or last_day)

    def _is_verdict(self, text: str, question: str) -> bool:
        if len(values.tokens(text)) > SHORT or values.exact(text) or self.classify("comment", text)["verdict"] < SURE:
            return False
        may_answer = len(values.tokens(text)) <= 2 and self.classify("reply", text)["polar"] > 0.5
        opening = " ".join(question.split()[:2])  # of the whole, the embedder sees the topic and not the form
        return not (may_answer and self.classify("question", opening)["closed"] > LIKELY)

    def _claim(self, comment: str, question: str) -> str:
        """Without the "No," that opens it. Away from the rejected answer, models take that for a denial."""
        first, *rest = CLAUSE.findall(comment)
        return "".join(rest) if rest and self._is_verdict(first.strip(" ,:;\n\uff0c"), question) else comment

    def _reach(self, comment: str) -> Reach:
        scores = self.classify("comment", comment)
        if scores["kind"] + scores["always"] < scores["question"] + scores["verdict"] + MARGIN:
            return "question"
        return "kind" if scores["kind"] >= scores["always"] else "always"

    def _dated(self, claim: str, said_at: datetime) -> tuple[str, date | None]:
        """What holds only up to a day that it names gets that day's date, since "tomorrow" will not stay true."""
        if self.classify("span", claim)["temporary"] < SURE:
            return claim, None
        from dateparser.search import search_dates

        today = said_at.astimezone().replace(tzinfo=None)
        settings = {
            "RELATIVE_BASE": today,
            "PREFER_DATES_FROM": "future",
            "PARSERS": ["relative-time", "absolute-time"],
        }
        for language in DATE_LANGUAGES:
            found = search_dates(claim, languages=[language], settings=settings) or []
            named = [
                (time.date(), words)
                for words, time in found
                if _names_a_day(words, language) and time.date() >= today.date()
            ]
            if named:
                day, words = max(named)
                return claim.replace(words, f"{words} ({day:%A} {day})", 1), day
        return claim, None

    def _kernel(self, vectors: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.exp(self._index.similarity(np.einsum("ik,jk->ij", vectors, known)) - 1)


def _examples(table: str) -> list[str]:
    return [_plain(one) for examples in EXAMPLES[table].values() for one in examples]


def _plain(text: str) -> str:
    """Which figure a text has says nothing of its kind, and embedders make much of it."""
    return values.without_figures(text).strip(" ,;\n")


def _names_a_day(words: str, language: str) -> bool:
    """Short words and bare numbers pass for dates in one language or another, and a time of day passes for today."""
    from dateparser.date import DateDataParser

    said = values.tokens(words)
    if len(said) < 2 and not any(len(one.encode()) > 3 and values.kind(one) != "number" for one in said):
        return False
    parser = DateDataParser(languages=[language], settings={"RETURN_TIME_AS_PERIOD": True})
    parts = map(parser.get_date_data, [words, *(one for one in said if len(one) > 2 and one.isalpha())])
    return any(part.date_obj and part.period != "time" for part in parts)
