"""The commands for a shared memory: the inbox, publishing, and the keys."""

import json
from argparse import Namespace
from collections import Counter

from reflexion_ui.cli import output
from reflexion_ui.core.inbox import Entry, Handled, Item
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError
from reflexion_ui.files.open_webui import Export
from reflexion_ui.system.exports import handled_json, item_json, lesson_json
from reflexion_ui.system.importing import add_feedback
from reflexion_ui.system.triage import Done


def inbox(settings: Settings, args: Namespace) -> None:
    with output.system(settings) as system:
        triage = system.triage
        if args.answer:
            return _show_done(triage.answer(args.answer[0], args.answer[1], args.question), args.json)
        if args.approve:
            return _show_done(triage.approve(args.approve, question=args.question), args.json)
        if args.dismiss:
            triage.dismiss(args.dismiss)
        if args.replied:
            triage.mark_replied(args.replied)
        if args.handled or args.replied:
            return _show_handled(triage.handled(), args.json)
        items, waiting = system.inbox(), sum(entry.waits(handled) for entry, handled in triage.handled())
    if waiting:
        output.show_notes([f"Handled, and still waiting for a reply: {waiting:,}. --handled lists them."])
    if args.json:
        return print(json.dumps(list(map(item_json, items))))
    for item in items:
        _show_item(item)
    output.show_notes(["Nothing needs you."] * (not items and not waiting))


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
        if args.create is not None:
            secret = system.keys.create(args.create, args.role)
            print(json.dumps({"key": secret}) if args.json else secret)
            return output.show_notes(["Keep it now: it cannot be shown again."])
        listed = system.keys.all()
    if args.json:
        return print(json.dumps([key.model_dump(mode="json", exclude={"sha256"}) for key in listed]))
    for key in listed:
        output.show_line(key.id, key.name, f"({key.role}, {key.created_at:%Y-%m-%d})")
    output.show_notes(["No keys yet. Make one with --create NAME."] * (not listed))


def import_feedback(settings: Settings, export: Export, name: str, as_json: bool) -> None:
    with output.system(settings) as system:
        added = add_feedback(system, export.entries, name)
    output.show_notes(export.skipped)
    counts = {"added": added, "known": len(export.entries) - added, "skipped": len(export.skipped)}
    print(json.dumps(counts) if as_json else export.report(added))


def _show_item(item: Item) -> None:
    reasons = ", ".join(f"{n} {reason}" for reason, n in Counter(one.reason for one in item.entries).most_common())
    output.show_line(item.id, item.question, f"({reasons or 'possible conflict'})")
    for lesson in item.lessons:
        output.show_line("   ", lesson.id, lesson.question, "→", lesson.text)
    for entry in item.entries:
        if entry.proposal or entry.note:
            output.show_line(
                "   ", entry.key, f"{entry.by or 'imported'}:", entry.question, "→", entry.proposal, entry.note
            )


def _show_handled(handled: list[tuple[Entry, Handled]], as_json: bool) -> None:
    if as_json:
        return print(json.dumps([handled_json(*pair) for pair in handled]))
    for entry, done in handled:
        state = "waits for a reply" if entry.waits(done) else "taught" if done.lesson_id else "closed"
        output.show_line(entry.key, f"({state})", entry.question, entry.note)


def _show_done(done: Done, as_json: bool) -> None:
    if as_json:
        return print(json.dumps({"lesson": done.lesson and lesson_json(done.lesson), "recalled": dict(done.recalled)}))
    for question, recalled in done.recalled:
        output.show_line("recalls it" if recalled else "misses it ", question)
