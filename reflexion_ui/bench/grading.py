"""Grades an English reply by code, so that no model takes part in a benchmark's figures."""

import re

from reflexion_ui.agent.grading import phrases
from reflexion_ui.text.lexical import FUNCTION_WORDS

COMMON_WORDS = FUNCTION_WORDS | {word.removesuffix("s") for word in FUNCTION_WORDS}  # as `_words` gives them


def has(pattern: str, reply: str) -> bool:
    return bool(re.search(pattern, reply, re.IGNORECASE))


def mentions(reply: str, value: str) -> bool:
    """Whether the reply has the value as whole words: 37 is not in 137 or 37.5."""
    wanted = _words(value)
    return bool(wanted) and phrases.place(wanted, _words(reply)) is not None


def conveys(reply: str, answer: str, question: str) -> bool:
    """Whether the reply has most of the words, and all the figures, that the answer adds to the question."""
    wanted = _content_words(answer)
    if added := wanted - _content_words(question):
        wanted = added
    missing = wanted - _content_words(reply)
    return len(missing) < len(wanted) / 2 and all(isinstance(word, str) for word in missing)


def _content_words(text: str) -> set[phrases.Token]:
    return {word for word in _words(text) if word not in COMMON_WORDS}


def _words(text: str) -> list[phrases.Token]:
    """Figures, and words in the singular. Signs such as % are left out, since a reply may spell them."""
    words: list[phrases.Token] = []
    for token in phrases.normalized(text):
        if not isinstance(token, str):
            words.append(token)
        elif token[0].isalnum():
            words.append(token.removesuffix("s") if len(token) > 3 else token)
    return words
