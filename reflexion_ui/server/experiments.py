"""Runs the owner's experiments in the background, one at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reflexion_ui.bench import experiment, results
from reflexion_ui.bench.experiment import Experiment
from reflexion_ui.bench.results import Plan, Setup
from reflexion_ui.bench.tasks import Task
from reflexion_ui.errors import InputError
from reflexion_ui.server import messages
from reflexion_ui.server.jobs import thread_for_caller
from reflexion_ui.system.reflexion_system import ReflexionSystem

JOBS = 4


class Experiments:
    def __init__(self, system: ReflexionSystem) -> None:
        self._system = system
        self._stop_asked = self.running = False
        self.latest: Experiment | None = None
        """None while it waits for the model."""
        self.error = ""

    def files(self) -> dict[str, Path]:
        """The newest first."""
        found = experiment.folder(self._system).glob("*.jsonl")
        return {path.name: path for path in sorted(found, key=lambda path: -path.stat().st_mtime)}

    def unfinished(self) -> list[tuple[str, Setup, int]]:
        """Each one's file, its setup, and how many of its runs are done."""
        begun = [(name, *found) for name, path in self.files().items() if (found := results.progress(path))]
        return [(name, setup, done) for name, setup, done in begun if done < setup.tasks * len(setup.plan.methods)]

    def resume(self, file: str) -> None:
        if not (path := self.files().get(file)):
            raise InputError(f"{file} is gone. Start the experiment anew.")
        setup, _ = results.read(path)
        self.start(setup.name, results.kept_tasks(path), setup.plan, path=path, settings=setup.settings)

    def start(self, name: str, tasks: Sequence[Task], plan: Plan, **begun: Any) -> None:
        def run() -> None:
            try:
                self.latest = Experiment(self._system, name, tasks, plan, **begun)
                self.latest.stopped = self._stop_asked
                self.latest.run(JOBS)
            except Exception as error:
                self.error = messages.told(error)
            finally:
                self.running = False

        if self.running:
            raise InputError("An experiment is under way. Wait for it, or stop it.")
        self.running, self.latest, self._stop_asked, self.error = True, None, False, ""
        thread_for_caller(run).start()

    def stop(self) -> None:
        self._stop_asked = True
        if self.latest:
            self.latest.stopped = True
