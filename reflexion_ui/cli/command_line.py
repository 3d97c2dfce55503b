"""Parses the arguments and runs the command. Only what that command needs is imported."""

import argparse
import gc
import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args

from reflexion_ui.core.settings import Settings
from reflexion_ui.core.team import Role
from reflexion_ui.errors import InputError, ReflexionError, notes_on


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a later flag would make an abbreviation ambiguous

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # at the default, collections take a good part of importing torch and Gradio
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows, a pipe would get the code page, which lacks letters
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        args = parser().parse_args(argv)
        settings = Settings.load(**{name: getattr(args, name, None) for name in Settings.model_fields})

        from reflexion_ui.cli import commands

        return commands.COMMANDS[args.command or "serve"](settings, args) or 0
    except ReflexionError as error:
        print(f"reflexion-ui: {error}", *notes_on(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def parser() -> Parser:
    # With no default, a flag counts the same before the command as after it.
    settings = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    group = settings.add_argument_group("settings (each is also a variable, as in REFLEXION_DATA_DIR)")
    for name, field in Settings.model_fields.items():
        action = argparse.BooleanOptionalAction if field.annotation in (bool, bool | None) else "store"
        reading: dict[str, Any] = {"type": _text_or_file} if name in ("rubric", "roles") else {}
        group.add_argument(f"--{name.replace('_', '-')}", action=action, help=field.description, **reading)

    address = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    address.add_argument("--host", help="the address to listen on (default: this computer only)")
    address.add_argument("--port", type=_port, help="(default: 7860, or the next free one)")

    root = Parser(
        prog="reflexion-ui", description="Correct it once and it stays corrected.", parents=[address, settings]
    )
    commands = root.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, summary: str, *parents: Parser, json: bool = True) -> Parser:
        made = commands.add_parser(name, help=summary, description=summary, parents=[*parents, settings])
        if json:
            made.add_argument("--json", action="store_true", help="print the result as JSON")
        return made

    command("serve", "open the page (the default)", address, json=False)

    ask = command("ask", "answer a question")
    ask.add_argument("question", help="the question, or - to read it from standard input")
    ask.add_argument("--conversation", "--conversation-id", metavar="ID", help="go on with this conversation")
    ask.add_argument("--method", help="reflexion (the default), or another, such as critic, react or team")
    ask.add_argument("--expected", metavar="ANSWER", help="check against this answer, which the model never sees")
    ask.add_argument(
        "--tests",
        type=_text_or_file,
        help="check the code with these asserts, or those in @FILE; auto has the model write them",
    )
    ask.add_argument(
        "--document", "--documents", action="append", metavar="FILE", help="attach it first; may be repeated"
    )
    ask.add_argument("--game", type=_count, metavar="NUMBER", help="play this TextWorld game")

    documents = command("documents", "list the attached documents")
    documents.add_argument(
        "--attach", nargs="+", default=[], metavar="FILE", help="text, Markdown, HTML, PDF, Word, CSV or xlsx"
    )
    documents.add_argument("--remove", metavar="NAME")

    feedback = command("feedback", "rate or correct an attempt")
    feedback.add_argument("attempt", help="the attempt's id, as `ask` printed it")
    feedback.add_argument("--rating", choices=["up", "down", "none"])
    feedback.add_argument("--comment", help="what was wrong or missing")
    feedback.add_argument("--better-answer", help="the answer as it should be")
    feedback.add_argument("--not-for", metavar="LESSON", help="the id of a lesson that is not for this question")
    feedback.add_argument("--withdraw", action="store_true", help="take back the feedback and what it taught")

    lessons = command("lessons", "list the active lessons")
    lessons.add_argument("--forget", metavar="ID", help="delete one first")
    lessons.add_argument("--erase", nargs="+", default=[], metavar="ID", help="erase these for good, from chats too")

    _add_team_commands(command)
    command("recheck", "ask every corrected question again; --model tries another")

    importing = command(
        "import", "teach from a CSV, TSV, xlsx, JSON or JSONL file, or read an archive or Open WebUI's feedback"
    )
    importing.add_argument("file", type=Path)
    importing.add_argument("--question-column", metavar="NAME")
    importing.add_argument("--answer-column", metavar="NAME")
    for one in (documents, importing):
        one.add_argument("--encoding", metavar="NAME", help="of a text file, as in cp1250 (default: detected)")

    export = command("export", "write your data, or training data from your feedback", json=False)
    export.add_argument("--format", default="archive", help="archive (the default), csv, markdown, sft, dpo or kto")
    export.add_argument("--conversation", metavar="ID", help="only this one")
    export.add_argument("-o", "--output", type=Path, help="the file to write (default: standard output)")

    bench = command("bench", "measure learning, corrections, carry-over, recall, methods or speed", json=False)
    _add_benchmarks(bench, settings)
    doctor = command("doctor", "say what would run here, and what stands in the way", json=False)
    doctor.add_argument("--run", action="store_true", help="also load, answer, correct and score; then time it")
    return root


def _add_team_commands(command: Callable[..., Parser]) -> None:
    listing = command("inbox", "list what needs a person")
    listing.add_argument("--question", metavar="TEXT", help="the lesson's question, as everyone may see it")
    inbox = listing.add_mutually_exclusive_group()
    inbox.add_argument("--answer", nargs=2, metavar=("ID", "TEXT"), help="teach one lesson for a group of questions")
    inbox.add_argument("--approve", metavar="KEY", help="teach an offered correction")
    inbox.add_argument("--dismiss", metavar="ID", help="take it off the list")
    inbox.add_argument("--handled", action="store_true", help="list what was taught or dismissed")
    inbox.add_argument("--replied", metavar="KEY", help="note that whoever left a note has had a reply")

    publish = command("publish", "let lessons and documents reach every visitor", json=False)
    publish.add_argument("names", nargs="*", metavar="NAME", help="a lesson's id, or a document's name")
    publish.add_argument("--all", action="store_true", help="every active lesson, and every document")
    publish.add_argument("--undo", action="store_true", help="make them private again")

    keys = command("keys", "list the keys to the API")
    keys.add_argument("--create", metavar="NAME", help="print a new one")
    keys.add_argument("--role", choices=get_args(Role), default="visitor", help="of the new one (default: visitor)")
    keys.add_argument("--revoke", metavar="NAME")


def _add_benchmarks(bench: Parser, settings: Parser) -> None:
    benchmarks = bench.add_subparsers(dest="benchmark", required=True, metavar="BENCHMARK")

    def benchmark(name: str, summary: str) -> Parser:
        return benchmarks.add_parser(name, help=summary, description=summary, parents=[settings])

    carry_over = benchmark("carry-over", "whether a correction holds on new requests of its kind, and on no others")
    parts = ["memory", "edits", "refusals", "reflection", "baselines"]
    carry_over.add_argument("--only", nargs="+", choices=parts, default=parts, help="run only these parts")
    splits = ["tuning", "validation", "test"]
    carry_over.add_argument("--split", choices=splits, default="test", help="which of the shipped cases")
    carry_over.add_argument("--ifeval", type=Path, metavar="FILE", help="IFEval's rows, in place of the shipped cases")

    cases = benchmark("corrections", "how well corrections stick")
    cases.add_argument("file", type=Path, help="cases as JSONL")
    cases.add_argument("--cases", type=_count, default=100, help="how many to run (default: 100)")
    cases.add_argument("--split", choices=["all", "tuning", "test"], default="all", help="a half, by subject")
    cases.add_argument("--others", type=Path, metavar="FILE", help="cases that fill the memory (default: the rest)")
    cases.add_argument("--no-baselines", action="store_true", help="run only this memory")

    faq = benchmark("recall", "whether people's questions find the lessons of a FAQ")
    faq.add_argument("--check", action="store_true", help="let the chat model check each candidate")
    learning = benchmark("learning", "how answers improve as a person corrects them, from an empty memory")
    learning.add_argument("--plot", type=Path, default=Path("learning.html"), help="(default: learning.html)")
    for one in (faq, learning):
        one.add_argument("file", type=Path, help="lessons and queries, as JSON")
        one.add_argument("--split", choices=["all", "tuning", "test"], default="all", help="count every other query")

    tasks = benchmark("tasks", "whether each method beats trying again")
    tasks.add_argument("file", type=Path, help="a task set, or an example: arithmetic, code, facts or games")
    tasks.add_argument("--tasks", type=_count, default=40, help="how many to draw (default: 40)")
    tasks.add_argument("--methods", default="reflexion", help="as in reflexion,critic; retry always runs")
    tasks.add_argument("--attempts", type=_count, default=3, help="the most for each task (default: 3)")
    tasks.add_argument("--stop", choices=["check", "judge"], default="check", help="what decides when to stop")
    tasks.add_argument("--seed", type=int, default=0, help="for drawing the tasks, and for sampling")
    tasks.add_argument("--share-lessons", action="store_true", help="let each task learn from those before it")

    for one in (carry_over, cases, learning, tasks):
        one.add_argument("--jobs", type=_count, default=1, help="how many to run at once")
        one.add_argument("-o", "--output", type=Path, help="write every answer to this file, as JSONL")
    speed = benchmark("speed", "the waits in a chat, against the plain way")
    speed.add_argument("--rounds", type=_count, default=3, help="(default: 3)")
    speed.add_argument("--baseline", metavar="MODEL", help="a GGUF model's original, in transformers' format")
    speed.add_argument("--only", nargs="+", choices=["chat", "visitors"])


def _text_or_file(text: str) -> str:
    from reflexion_ui.files import MB, read_text

    if not text.startswith("@"):
        return text
    try:
        return read_text(Path(text[1:]), most=MB)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise argparse.ArgumentTypeError("ports end at 65535")
    return int(text)
