"""The benchmarks' commands."""

import contextlib
import json
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from reflexion_ui.bench import carry_over, cases, comparison, corrections, experiment, learning, recall, speed, tasks
from reflexion_ui.bench.cases.carry_over import read_ifeval, shipped
from reflexion_ui.bench.cases.faq import QUERIES_OF, read_faq
from reflexion_ui.bench.cases.rows import is_in_split
from reflexion_ui.bench.harness import greedy_system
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
    with _jsonl_writer(args.output) as write, greedy_system(settings, carry_over.ANSWER_TOKENS) as system:
        print(f"Model: {keep_replies(system).info.label}.")
        if instructions:
            print(carry_over.instructions(system, instructions, args.jobs, write))
            return
        trial = carry_over.Trial(system, shipped(args.split), args.jobs, write)
        trial.teach()
        for part in args.only:
            print("", *getattr(trial, part)(), sep="\n", flush=True)


def _corrections(settings: Settings, args: Namespace) -> None:
    applying = cases.read_applying(args.file)
    usable = [] if applying else cases.read_cases(args.file)
    chosen = [case for case in usable if is_in_split(case.subject, args.split)][: args.cases]
    if not applying and not chosen:
        raise InputError(f"{args.file} has no usable case. Each needs questions that do not name their answer.")
    asked = {case.question for case in chosen}
    others = cases.read_cases(args.others) if args.others else usable

    with _jsonl_writer(args.output) as write, greedy_system(settings, corrections.ANSWER_TOKENS) as system:
        corrections.fill(system, [case for case in others if case.question not in asked])
        print(f"Other lessons stored: {len(system.lessons()):,}.", end=" ")
        if applying:
            results = corrections.measure_applying(system, applying[: args.cases])
            print(corrections.report_applying(results))
        else:
            model = keep_replies(system)
            conditions = [corrections.MEMORY] if args.no_baselines else corrections.CONDITIONS
            results = corrections.measure(system, chosen, conditions, args.jobs)
            print(f"Model: {model.info.label}.\n\n{corrections.report(results)}")
        for result in results:
            write(result)


def _learning(settings: Settings, args: Namespace) -> None:
    from reflexion_ui.bench import learning_chart  # Plotly is slow to import

    faq = read_faq(args.file, "all")
    if not faq.queries[QUERIES_OF[args.split]]:
        raise InputError(f"{args.file.name} has no query to count. Add some.")
    with output.opened(args.plot) as plot, _jsonl_writer(args.output) as write:
        results = learning.measure(settings, faq, args.split, args.jobs)
        learning_chart.draw(results).write_html(plot)
        for name, replies in results.items():
            for reply in replies:
                write({"by": name, **dict(reply)})
    print(f"{learning.report(results)}\n\nThe curve is in {args.plot}.")


def _recall(settings: Settings, args: Namespace) -> None:
    for line in recall.measure(settings, read_faq(args.file, args.split), args.check):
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


@contextlib.contextmanager
def _jsonl_writer(path: Path | None) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a function that writes a row, if there is a path. A bad path is reported before a long run begins."""
    if path is None:
        yield lambda row: None
        return
    with output.opened(path) as file:

        def write(row: dict[str, Any]) -> None:
            file.write(json.dumps(row, ensure_ascii=False) + "\n")
            file.flush()

        yield write
