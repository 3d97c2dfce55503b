"""What each command does. Results go to standard output, and everything else to standard error."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from reflexion_ui import doctor
from reflexion_ui.cli import bench, output
from reflexion_ui.errors import InputError, ModelError
from reflexion_ui.exchange import archive, formats
from reflexion_ui.exchange.lessons import teach_rows, totals
from reflexion_ui.files.tables import read_table
from reflexion_ui.settings import Settings


def serve(settings: Settings, args: Namespace) -> None:
    from reflexion_ui import ui

    ui.serve(settings, getattr(args, "host", None), getattr(args, "port", None), output.Steps())


def ask(settings: Settings, args: Namespace) -> None:
    question = sys.stdin.read() if args.question == "-" else args.question
    with output.system(settings) as system:
        checks = {"expected": args.expected, "tests": args.tests, "game": args.game}
        run = system.ask_stream(
            question, conversation_id=args.conversation, method=args.method, documents=args.document, **checks
        )
        output.show_turn(output.follow(run), args.json)


def feedback(settings: Settings, args: Namespace) -> None:
    given = (args.rating, args.comment, args.better_answer)
    if args.withdraw and given != (None, None, None):
        raise InputError("--withdraw takes back all the feedback. Give it alone.")
    with output.system(settings) as system:
        try:
            turn = (
                system.withdraw(args.attempt)
                if args.withdraw
                else output.follow(system.feedback_stream(args.attempt, *given))
            )
        except ModelError as error:
            raise ModelError(f"{error} Your feedback is saved.") from error
        output.show_turn(turn, args.json)


def lessons(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        if args.forget:
            system.forget(args.forget)
        output.show_lessons(system.lessons(), args.json)


def documents(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        if args.remove:
            system.detach(args.remove)
        system.attach(*args.attach)
        output.show_documents(system.documents(), args.json)


def import_file(settings: Settings, args: Namespace) -> None:
    if packed := archive.read(args.file):
        with output.system(settings) as system:
            added = archive.unpack(system, packed)
        print(json.dumps(added) if args.json else archive.report(added))
        return
    rows = read_table(args.file, args.question_column, args.answer_column)
    with output.system(settings) as system:
        outcomes = teach_rows(system, rows)
    if args.json:
        print(json.dumps([asdict(outcome) for outcome in outcomes]))
        return
    for outcome in outcomes:
        print(f"{outcome.place}: {outcome.result}" + (f" ({outcome.note})" if outcome.note else ""))
    print(totals(outcomes))


def export(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        text = formats.export(system, args.format, args.conversation)
    if not text:
        print(formats.NOTHING, file=sys.stderr)
    output.write(text, args.output, formats.FORMATS[args.format].encoding)


def examine(settings: Settings, _: Namespace) -> int:
    problems = 0
    for fine, finding in doctor.examine(settings):
        print("ok     " if fine else "PROBLEM", finding)
        problems += not fine
    return min(problems, 1)


COMMANDS: dict[str, Callable[[Settings, Namespace], Any]] = {
    "serve": serve,
    "ask": ask,
    "feedback": feedback,
    "lessons": lessons,
    "documents": documents,
    "import": import_file,
    "export": export,
    "bench": bench.run,
    "doctor": examine,
}
