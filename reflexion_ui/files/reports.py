"""Scores as CSV, and conversations as Markdown. In both, people's and the model's text stays text."""

import csv
import io
import re
from collections.abc import Iterable

from reflexion_ui.records import Attempt, Conversation, Feedback
from reflexion_ui.summary import SOURCES, value

COLUMNS = """conversation_id turn_id attempt_id time method question attempt author answer shown
    human_score check_score judge_score vote comment reflection tokens seconds""".split()
CODE_SPAN_OR_MARKUP = re.compile(r"(\\.|(?<!`)(`+)(?!`).*?(?<!`)\2(?!`))|(<|(?<=!)\[)")


def scores(conversations: Iterable[Conversation]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for turn in (turn for conversation in conversations for turn in conversation.turns):
        for number, attempt in enumerate(turn.attempts, 1):
            feedback, cost = attempt.feedback or Feedback(), attempt.cost
            row = [turn.conversation_id, turn.id, attempt.id, attempt.created_at.isoformat(timespec="seconds")]
            row += [turn.method, turn.question, str(number), attempt.author, attempt.text]
            figures = [attempt == turn.best, *(value(attempt, source) for source in SOURCES)]
            said = [feedback.rating or "", feedback.comment, attempt.reflection]
            spent = [cost.read + cost.written, round(cost.seconds, 2)]
            writer.writerow([*map(_cell, row), *figures, *map(_cell, said), *spent])
    return out.getvalue()


def markdown(conversation: Conversation) -> str:
    blocks = [f"# {_literal(conversation.title)}"]
    for turn in conversation.turns:
        blocks += ["## You", _literal(turn.question)]
        blocks += [f"Lesson used: {_literal(f'{lesson.question} {lesson.text}')}" for lesson in turn.lessons]
        for number, attempt in enumerate(turn.attempts, 1):
            shown = ", shown in the chat" if attempt == turn.best else ""
            blocks += [f"## {'Your answer' if attempt.author == 'person' else f'Attempt {number}'}{shown}"]
            blocks += [_inert(attempt.text), *_remarks(attempt)]
    return "\n\n".join(blocks) + "\n"


def _remarks(attempt: Attempt) -> list[str]:
    score = attempt.score
    remarks = {
        "Sources": "; ".join(attempt.citations),
        "Score": f"{'none' if score.value is None else f'{score.value:g}/10'} ({score.source}). {score.reason}",
        "Your comment": attempt.feedback.comment if attempt.feedback else "",
        "Reflection": attempt.reflection,
    }
    return [f"**{name}:** {_literal(text)}" for name, text in remarks.items() if text]


def _cell(text: str) -> str:
    """A spreadsheet would run what starts like a formula."""
    return f"'{text}" if re.match(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", text) else text


def _literal(text: str) -> str:
    escaped = re.sub(
        r"[\\`*_\[\]<>#|&~$]|^\s*[-+=]", lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text, flags=re.M
    )
    return escaped.replace("\n", "  \n")


def _inert(answer: str) -> str:
    """An answer's Markdown, without live HTML or images, and with its last code block closed."""
    lines, fence = [], ""
    for line in answer.split("\n"):
        mark = re.match(r"(`{3,}(?=[^`]*$)|~{3,})", line)
        if not fence and not mark:
            line = CODE_SPAN_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[3]}", line)
        elif not fence and mark:
            fence = mark[1]
        elif re.fullmatch(rf" {{0,3}}{fence}{fence[0]}*\s*", line):
            fence = ""
        lines.append(line)
    return "\n".join([*lines, fence]).rstrip()
