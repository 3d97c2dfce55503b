"""What each command does. Results go to standard output, and everything else to standard error."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reflexion_ui.cli import bench, output
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError, UnknownColumns
from reflexion_ui.files import MB, decode
from reflexion_ui.files.open_webui import Export
from reflexion_ui.files.tables import read_table
from reflexion_ui.system import archive, doctor, exports
from reflexion_ui.system.importing import add_feedback, teach_rows
from reflexion_ui.system.recheck import check_all


def serve(settings: Settings, args: Namespace) -> None:
    from reflexion_ui import ui

    ui.serve(settings, getattr(args, "host", None), getattr(args, "port", None), output.Steps())


def ask(settings: Settings, args: Namespace) -> None:
    question = _standard_input() if args.question == "-" else args.question
    with output.system(settings) as system:
        checks = {"expected": args.expected, "tests": args.tests, "game": args.game}
        run = system.ask_stream(
            question, conversation_id=args.conversation, method=args.method, documents=args.document, **checks
        )
        attached = {Path(file).name for file in args.document or ()}
        output.show_notes(note for one in system.documents() if one.name in attached for note in one.notes)
        output.show_turn(output.follow(run), args.json)


def feedback(settings: Settings, args: Namespace) -> None:
    given = (args.rating, args.comment, args.better_answer, args.not_for)
    if args.withdraw and any(value is not None for value in given):
        raise InputError("--withdraw takes back all the feedback. Give it alone.")
    with output.system(settings) as system:
        if args.withdraw:
            turn = system.withdraw(args.attempt)
        else:
            turn = output.follow(system.feedback_stream(args.attempt, *given))
        output.show_turn(turn, args.json)


def lessons(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        if args.forget:
            system.forget(args.forget)
        if args.erase:
            system.erase(*args.erase)
        output.show_lessons(system.lessons(), args.json)


def documents(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        if args.remove:
            system.detach(args.remove)
        output.show_notes(note for one in system.attach(*args.attach, encoding=args.encoding) for note in one.notes)
        output.follow_indexing(system)
        output.show_documents(system.documents(), args.json)


def inbox(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        triage = system.triage
        if args.dismiss:
            triage.dismiss(args.dismiss)
        if args.replied:
            triage.mark_replied(args.replied)

        if args.answer:
            item_id, text = args.answer
            output.show_done(triage.answer(item_id, text, args.question), args.json)
        elif args.approve:
            output.show_done(triage.approve(args.approve, question=args.question), args.json)
        elif args.handled or args.replied:
            output.show_handled(triage.handled(), args.json)
        else:
            waiting = sum(entry.waits(handled) for entry, handled in triage.handled())
            output.show_inbox(system.inbox(), waiting, args.json)


def publish(settings: Settings, args: Namespace) -> None:
    if bool(args.names) == args.all:
        raise InputError("Name the lessons and documents, or give --all.")
    with output.system(settings) as system:
        names = args.names or [one.id for one in (*system.lessons(), *system.documents())]
        system.sharing.publish(names, not args.undo)
        print(f"Published lessons: {len(system.sharing.lessons()):,}. Documents: {len(system.sharing.documents()):,}.")


def keys(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        if args.revoke:
            system.keys.revoke(args.revoke)
        if args.create is None:
            output.show_keys(system.keys.all(), args.json)
        else:
            secret = system.keys.create(args.create, args.role)
            print(json.dumps({"key": secret}) if args.json else secret)
            output.aside("Keep it now: it cannot be shown again.")


def import_file(settings: Settings, args: Namespace) -> None:
    if packed := archive.read(args.file):
        with output.system(settings) as system:
            added = archive.unpack(system, packed, args.file.name)
        print(json.dumps(added) if args.json else archive.report(added))
        return
    try:
        table = read_table(args.file, args.question_column, args.answer_column, args.encoding)
    except UnknownColumns as error:
        raise InputError(f"{error} Use --question-column and --answer-column.") from None
    if table.feedback:
        _import_feedback(settings, table.feedback, args.file.name, args.json)
        return
    output.show_table(table, args.json)
    with output.system(settings) as system:
        output.show_outcomes(teach_rows(system, table.rows, args.file.name), args.json)


def recheck(settings: Settings, args: Namespace) -> int:
    results = []
    with output.system(settings) as system:
        for checked in check_all(system):
            results.append(checked)
            if not args.json:
                output.show_checked(checked)
    if args.json:
        print(json.dumps([vars(one) | {"lesson": exports.lesson_json(one.lesson)} for one in results]))
    held = sum(one.holds for one in results)
    output.aside(f"{held:,} of {len(results):,} corrections hold." if results else "There is no correction yet.")
    return 0 if held == len(results) else 1


def export(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        text = exports.export(system, args.format, args.conversation)
    if not text:
        print(exports.NOTHING, file=sys.stderr)
    output.write(text, args.output, exports.FORMATS[args.format].encoding)


def examine(settings: Settings, args: Namespace) -> int:
    exit_code = 0
    for fine, finding in doctor.examine(settings, args.run, output.Steps()):
        print("ok     " if fine else "PROBLEM", finding, flush=True)
        if not fine:
            exit_code = 1
    return exit_code


def _import_feedback(settings: Settings, export: Export, name: str, as_json: bool) -> None:
    with output.system(settings) as system:
        added = add_feedback(system, export.entries, name)
    output.show_notes(export.skipped)
    counts = {"added": added, "known": len(export.entries) - added, "skipped": len(export.skipped)}
    print(json.dumps(counts) if as_json else export.report(added))


def _standard_input() -> str:
    """Reads it as UTF-8, where Windows would use its code page."""
    content = sys.stdin.buffer.read(MB + 1) if sys.stdin else b""
    if len(content) > MB:
        raise InputError("Standard input has more than 1 MB, which is the limit. Attach a long text with --document.")
    try:
        return decode("Standard input", content, "utf-8").text
    except InputError:
        raise InputError("Standard input is not text in UTF-8. Convert it, or give the question itself.") from None


COMMANDS: dict[str, Callable[[Settings, Namespace], Any]] = {
    "serve": serve,
    "ask": ask,
    "feedback": feedback,
    "lessons": lessons,
    "documents": documents,
    "inbox": inbox,
    "publish": publish,
    "keys": keys,
    "recheck": recheck,
    "import": import_file,
    "export": export,
    "bench": bench.run,
    "doctor": examine,
}
