"""Scores as CSV, and conversations as Markdown. In both, people's and the model's text stays text."""

import csv
import io
import re
from collections.abc import Iterable

from reflexion_ui.core.attempts import Attempt, Feedback
from reflexion_ui.core.scores import SOURCES
from reflexion_ui.core.turns import Conversation
from reflexion_ui.files.escaping import inert, literal

COLUMNS = """conversation_id turn_id attempt_id time method question attempt author answer shown
    human_score check_score judge_score vote comment reflection tokens seconds""".split()
UNFINISHED = {"interrupted": "It was stopped before it was finished.", "cut off": "It was cut off at the length limit."}


def scores(conversations: Iterable[Conversation]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for turn in (turn for conversation in conversations for turn in conversation.turns):
        for number, attempt in enumerate(turn.attempts, 1):
            feedback, cost = attempt.feedback or Feedback(), attempt.cost
            row = [turn.conversation_id, turn.id, attempt.id, attempt.created_at.isoformat(timespec="seconds")]
            row += [turn.method, turn.question, str(number), attempt.author, attempt.text]
            figures = [attempt == turn.best, *(attempt.value_from(source) for source in SOURCES)]
            said = [feedback.rating or "", feedback.comment, attempt.reflection]
            spent = [cost.read + cost.written, round(cost.seconds, 2)]
            writer.writerow([*map(_cell, row), *figures, *map(_cell, said), *spent])
    return out.getvalue()


def markdown(conversation: Conversation) -> str:
    blocks = [f"# {literal(conversation.title)}"]
    for turn in conversation.turns:
        blocks += ["## You", literal(turn.question)]
        blocks += [f"Lesson used: {literal(f'{lesson.question} {lesson.text}')}" for lesson in turn.lessons]
        if not turn.attempts:
            blocks.append("**Unfinished:** It was stopped or failed before there was an answer.")
        for number, attempt in enumerate(turn.attempts, 1):
            shown = ", shown in the chat" if attempt == turn.best else ""
            title = "Your answer" if attempt.author == "person" else f"Attempt {number}"
            blocks += [f"## {title}{shown}", inert(attempt.text), *_remarks(attempt)]
    return "\n\n".join(blocks) + "\n"


def _remarks(attempt: Attempt) -> list[str]:
    score = attempt.score
    value = "none" if score.value is None else f"{score.value:g}/10"
    remarks = {
        "Unfinished": UNFINISHED.get(attempt.finish, "") if attempt.author == "model" else "",
        "Sources": "; ".join(attempt.citations),
        "Score": f"{value} ({score.source}). {score.reason}",
        "Your comment": attempt.feedback.comment if attempt.feedback else "",
        "Reflection": attempt.reflection,
    }
    return [f"**{name}:** {literal(text)}" for name, text in remarks.items() if text]


def _cell(text: str) -> str:
    """The text, after an apostrophe if it starts like a formula, which a spreadsheet would run."""
    return f"'{text}" if re.match(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", text) else text
