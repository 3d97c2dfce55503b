"""The Experiments tab. It is the owner's alone, since a run keeps the model busy for long."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import gradio as gr

from reflexion_ui.bench import comparison, experiment, results, tasks
from reflexion_ui.bench.results import BASELINE, Plan
from reflexion_ui.errors import InputError, ReflexionError
from reflexion_ui.server import Server
from reflexion_ui.system.chats import METHODS
from reflexion_ui.ui import charts, data, html
from reflexion_ui.ui.view import FinishedView
from reflexion_ui.ui.wiring import ONCE, QUIET, Frame, TabState, follow, nothing, redraw_after

STOPS = [("Known answers or tests", "check"), ("The judge, as in a chat", "judge")]
FOR_THE_OWNER = "Experiments keep the model busy for long, so only this server's owner can run them."


@dataclass
class Table(TabState):
    own: dict[str, list[tasks.Task]] = field(default_factory=dict)
    """The task sets that were uploaded."""
    file: str | None = None
    """The results on show. None follows the newest."""
    opened: tuple[str, str] | None = None
    """The task and the method whose turn is on show."""
    notes: Sequence[str] = ()
    """How the last upload was read."""


class ExperimentsTab:
    def __init__(self, server: Server, tab: gr.Tab, download: gr.HTML) -> None:
        self._server = server
        self._experiments = server.experiments
        table = gr.State(Table())
        with gr.Row(elem_id="experiments"):
            with gr.Column(scale=3, elem_classes="card"):
                html.heading("Does a method beat trying again?", "Your own lessons are neither used nor changed.")
                self._set = gr.Dropdown(list(tasks.EXAMPLES), label="Tasks to try", filterable=False)
                upload = gr.UploadButton("Use a file of your own", size="sm")
                others = [name for name in METHODS if name not in (BASELINE, "single")]
                methods = gr.CheckboxGroup(others, value=["reflexion"], label=f"Methods, beside {BASELINE}")
                stop = gr.Dropdown(STOPS, label="What decides when to stop", filterable=False)
                with gr.Row():
                    numbers = [
                        gr.Number(value, label=label, precision=0, min_width=60)
                        for label, value in (("How many", 10), ("Attempts", 3), ("Seed", 0))
                    ]
                share = gr.Checkbox(label="Tasks learn from those before them")
                start = gr.Button("Run, or go on", variant="primary", size="md")
            with gr.Column(scale=7):
                self._summary = html.region("experiment")
                self._chart = gr.Plot(elem_id="solved", show_label=False, visible=False)
                self._tasks = html.region("experiment-tasks")

        events = [
            tab.select(nothing, **QUIET),
            upload.upload(self._upload, [table, upload], self._set, **QUIET),
            start.click(self._start, [table, self._set, methods, stop, *numbers, share], **ONCE),
            gr.on([self._summary.click, self._tasks.click], self._click, table, download, **QUIET),
        ]
        redraw_after(events, self._follow, table, [self._summary, self._chart, self._tasks])

    def _require_owner(self) -> None:
        if not self._server.session().is_owner:
            raise gr.Error(FOR_THE_OWNER, print_exception=False)

    def _upload(self, table: Table, file: str) -> Any:
        with table.reporting(session := self._server.session()), session.uploaded([file]) as (path,):
            if not session.is_owner:
                raise InputError(FOR_THE_OWNER)
            table.own[path.name] = tasks.read_tasks(path, partial(setattr, table, "notes"))
            return gr.update(choices=list(tasks.EXAMPLES | table.own), value=path.name)
        return gr.skip()

    def _start(self, table: Table, name: str, methods: list[str], stop: Any, *rest: Any) -> None:
        self._require_owner()
        count, attempts, seed, share = rest
        with table.reporting(self._server.session()):
            if None in (count, attempts, seed) or count < 1 or not 1 <= attempts <= 10:
                raise InputError("Give at least 1 task, 1 to 10 attempts, and a seed.")
            chosen = experiment.sample(table.own.get(name) or tasks.read_tasks(tasks.EXAMPLES[name]), count, seed)
            plan = Plan(methods=tuple(methods), attempts=attempts, stop=stop, seed=seed, share_lessons=share)
            self._experiments.start(name, chosen, plan)
            table.file = table.opened = None

    def _click(self, table: Table, event: gr.EventData) -> Any:
        self._require_owner()
        click, self._experiments.error = event.fields, ""
        with table.reporting(self._server.session()):
            match click["action"]:
                case "stop":
                    self._experiments.stop()
                case "resume":
                    self._experiments.resume(click["file"])
                    table.file = table.opened = None
                case "show":
                    table.file, table.opened = click["file"], None
                case "open":
                    table.opened = click["task"], click["method"]
                case "close":
                    table.opened = None
                case "download" if path := self._shown(table):
                    return data.attachment(path.name, path.read_bytes())
        return gr.skip()

    def _shown(self, table: Table) -> Path | None:
        files = self._experiments.files()
        if table.file and table.file in files:
            return files[table.file]
        if self._experiments.latest:
            return self._experiments.latest.path
        return next(iter(files.values()), None)

    def _follow(self, table: Table) -> Iterator[Any]:
        draw = lru_cache(1)(lambda live, *_: self._frame(table, live))  # it reads the results from their file

        def look() -> tuple[Frame, bool]:
            if not self._server.session().is_owner:
                return {self._summary: html.render("notice", advice=[FOR_THE_OWNER])}, False
            live, latest = self._experiments.running, self._experiments.latest
            progress = (len(latest.outcomes), latest.stopped) if latest else None
            return draw(live, progress), live

        yield from follow(table, look)

    def _frame(self, table: Table, live: bool) -> Frame:
        path, error = self._shown(table), table.error or self._experiments.error
        try:
            setup, outcomes = results.read(path) if path and (self._experiments.latest or not live) else (None, [])
        except ReflexionError as unreadable:
            setup, outcomes, error = None, [], str(unreadable)
        rows = comparison.by_task(setup, outcomes) if setup else {}
        standings = comparison.standings(setup, outcomes) if setup else []
        opened = rows.get(table.opened[0], {}).get(table.opened[1]) if table.opened else None
        return {
            self._summary: html.render(
                "experiment",
                live=live,
                notes=table.notes,
                unfinished=[] if live else self._experiments.unfinished(),
                under_way=self._experiments.latest,
                error=error,
                files=self._experiments.files(),
                shown=path.name if path else None,
                setup=setup,
                finished=len(rows),
                partial=comparison.PARTIAL,
                standings=standings,
            ),
            self._chart: gr.update(value=charts.solved(standings), visible=bool(standings)),
            self._tasks: html.render(
                "experiment-tasks",
                rows=rows,
                setup=setup,
                opened=opened,
                view=FinishedView(opened.turn) if opened else None,
            ),
        }
