"""The benchmarks' commands."""

import contextlib
import json
import sys
import threading
from argparse import Namespace
from typing import Any

from tqdm import tqdm

from reflexion_ui.bench import carry_over, cases, comparison, corrections, experiment, learning, recall, speed, tasks
from reflexion_ui.bench.cases.carry_over import read_ifeval, shipped
from reflexion_ui.bench.replay import keep_replies
from reflexion_ui.bench.results import Plan
from reflexion_ui.cli import output
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError


def run(settings: Settings, args: Namespace) -> None:
    known = {
        "carry-over": _carry_over,
        "corrections": _corrections,
        "learning": _learning,
        "recall": _recall,
        "tasks": _tasks,
        "speed": _speed,
    }
    known[args.benchmark](settings, args)


def _carry_over(settings: Settings, args: Namespace) -> None:
    instructions = read_ifeval(args.ifeval) if args.ifeval else []
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(output.opened(args.output)) if args.output else None
        system = stack.enter_context(corrections.scratch_system(settings, [], carry_over.ANSWER_TOKENS))
        print(f"Model: {keep_replies(system).info.label}.")

        def note(answer: dict[str, Any]) -> None:
            if file:
                file.write(json.dumps(answer, ensure_ascii=False) + "\n")
                file.flush()

        if instructions:
            print(carry_over.instructions(system, instructions, args.jobs, note))
            return
        trial = carry_over.Trial(system, shipped(args.split), args.jobs, note)
        trial.teach()
        for part in args.only:
            print("", *getattr(trial, part)(), sep="\n", flush=True)


def _corrections(settings: Settings, args: Namespace) -> None:
    applying = cases.read_applying(args.file)
    usable = [] if applying else cases.read_cases(args.file)
    chosen = [case for case in usable if case.within(args.split)][: args.cases]
    if not applying and not chosen:
        raise InputError(f"{args.file} has no usable case. Each needs questions that do not name their answer.")
    asked = {case.question for case in chosen}
    pool = cases.read_cases(args.others) if args.others else usable
    others = [case for case in pool if case.question not in asked]

    with contextlib.ExitStack() as stack:
        file = stack.enter_context(output.opened(args.output)) if args.output else None
        system = stack.enter_context(corrections.scratch_system(settings, others))
        print(f"Other lessons stored: {len(system.lessons()):,}.", end=" ")
        if applying:
            results = corrections.measure_applying(system, applying[: args.cases])
            print(corrections.report_applying(results))
        else:
            conditions = [corrections.MEMORY] if args.no_baselines else corrections.CONDITIONS
            results = corrections.measure(system, chosen, conditions, args.jobs)
            print(f"Model: {corrections.model_label(system)}.\n\n{corrections.report(results)}")
        if file:
            file.writelines(json.dumps(result, ensure_ascii=False) + "\n" for result in results)


def _learning(settings: Settings, args: Namespace) -> None:
    from reflexion_ui.ui import charts  # which imports Gradio, and so is slow

    faq = recall.read_faq(args.file, "all")
    if not faq.queries[recall.rows_of(args.split)]:
        raise InputError(f"{args.file.name} has no query to count. Add some.")
    with contextlib.ExitStack() as stack:
        plot, file = (path and stack.enter_context(output.opened(path)) for path in (args.plot, args.output))
        results = learning.measure(settings, faq, args.split, args.jobs)
        charts.learning(results).write_html(plot)
        if file:
            rows = ({"by": name, **dict(reply)} for name, replies in results.items() for reply in replies)
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    print(f"{learning.report(results)}\n\nThe curve is in {args.plot}.")


def _recall(settings: Settings, args: Namespace) -> None:
    for line in recall.measure(settings, recall.read_faq(args.file, args.split), args.check):
        print(line, flush=True)


def _tasks(settings: Settings, args: Namespace) -> None:
    chosen = experiment.sample(tasks.read_tasks(args.file, output.show_notes), args.tasks, args.seed)
    plan = Plan(
        methods=args.methods.replace(",", " ").split(),
        attempts=args.attempts,
        stop=args.stop,
        seed=args.seed,
        share_lessons=args.share_lessons,
    )
    with output.system(settings) as system:
        under_way = experiment.Experiment(system, args.file.name, chosen, plan, args.output)
        print(f"Results go to {under_way.path}. The same command goes on from them.", file=sys.stderr)
        ended = threading.Event()

        def show() -> None:
            with tqdm(total=under_way.total, initial=len(under_way.outcomes), smoothing=0) as bar:
                while not ended.wait(1):
                    bar.update(len(under_way.outcomes) - bar.n)

        shower = threading.Thread(target=show)
        shower.start()
        try:
            under_way.run(args.jobs)
        finally:
            ended.set()
            shower.join()
            print(comparison.report(under_way.setup, under_way.outcomes))


def _speed(settings: Settings, args: Namespace) -> None:
    for line in speed.measure(settings, args.rounds, args.baseline, args.only):
        print(line, flush=True)
