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
        """The experiment that was started last. It is None until the model has loaded."""
        self.error = ""

    def files(self) -> dict[str, Path]:
        """The files of results by name, the newest first."""
        found = experiment.folder(self._system).glob("*.jsonl")
        return {path.name: path for path in sorted(found, key=lambda path: -path.stat().st_mtime)}

    def unfinished(self) -> list[tuple[str, Setup, int]]:
        """Each one's file, its setup, and how many of its runs are done."""
        unfinished = []
        for name, path in self.files().items():
            if progress := results.progress(path):
                setup, done = progress
                if done < setup.tasks * len(setup.plan.methods):
                    unfinished.append((name, setup, done))
        return unfinished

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
        self.running, self._stop_asked = True, False
        self.latest, self.error = None, ""
        thread_for_caller(run).start()

    def stop(self) -> None:
        self._stop_asked = True
        if self.latest:
            self.latest.stopped = True
