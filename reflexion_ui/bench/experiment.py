"""Runs methods over tasks, from the same first attempts. Of a system it uses only the models and options."""

import hashlib
import random
import re
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from typing import Any

from reflexion_ui.agent import loop, methods
from reflexion_ui.agent.evaluators import given_checks
from reflexion_ui.agent.tools import sandbox, testing
from reflexion_ui.bench import results
from reflexion_ui.bench.results import BASELINE, Outcome, Plan, Setup
from reflexion_ui.bench.tasks import Task
from reflexion_ui.core.attempts import Attempt
from reflexion_ui.core.documents import Document
from reflexion_ui.core.events import Answered, Event, Events, Scored, Spent, Working
from reflexion_ui.core.record import new_id
from reflexion_ui.core.request import Request
from reflexion_ui.core.turns import Checks, Conversation, Turn
from reflexion_ui.errors import InputError
from reflexion_ui.memory.memory import Memory
from reflexion_ui.store.store import Store
from reflexion_ui.system import recall
from reflexion_ui.system.reflexion_system import ReflexionSystem
from reflexion_ui.system.run import Run

ALL_ON = {"auto_reflect": True, "auto_retry": True, "memory": True, "grounded": False}
USER = "experiment:"  # for the model's caches


def sample(tasks: Sequence[Task], count: int, seed: int) -> list[Task]:
    """Draws so many tasks. With the same seed, a larger sample begins with the smaller one."""
    return random.Random(seed).sample(list(tasks), len(tasks))[:count]


class _Stopped(Exception):
    pass


class Experiment:
    """One run. With the same tasks, plan, model and options, it goes on from where its file ends."""

    def __init__(
        self,
        system: ReflexionSystem,
        name: str,
        tasks: Sequence[Task],
        plan: Plan,
        path: Path | None = None,
        settings: Mapping[str, Any] = {},
    ) -> None:
        """`settings` stand in for the system's options, to go on with a run that had others."""
        for method in plan.methods:
            methods.named(method)
        plan = plan.but(methods=tuple(name for name in methods.METHODS if name in (BASELINE, *plan.methods)))
        self._engine, self._tasks = system.engine, tasks
        self._options = system.options.changed(**{**settings, **ALL_ON, "max_attempts": plan.attempts})
        models = self._engine.models()
        self.setup = Setup(
            name=name,
            tasks=len(tasks),
            digest=_digest("".join(task.model_dump_json() for task in tasks)),
            stopped_by=_stopped_by(tasks[0], plan),
            plan=plan,
            model=models.actor.info.label,
            judge=models.judge.info.label,
            settings=self._options.model_dump(mode="json", exclude={"grounded", "hand_over"}),
        )
        file_name = f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40]}-{_digest(self.setup.model_dump_json())}.jsonl"
        self.path = path or folder(system) / file_name
        self.outcomes = self._resume()
        if not path:
            results.keep_tasks(self.path, tasks)
        self.total = len(tasks) * len(plan.methods)
        self.stopped = False
        self.status = ""
        """What the model is waiting for, if anything."""
        self._lock = threading.Lock()
        self._began = time.monotonic(), len(self.outcomes)

    @property
    def seconds_left(self) -> float | None:
        since, before = self._began
        done = len(self.outcomes) - before
        return (time.monotonic() - since) / done * (self.total - len(self.outcomes)) if done else None

    def run(self, jobs: int = 1) -> None:
        """Runs to the end, or until `stopped` is set. Tasks that share lessons run in order, and others at once."""
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
            if self.setup.plan.share_lessons:
                work = [pool.submit(self._in_order, Path(scratch), method) for method in self.setup.plan.methods]
            else:
                work = [pool.submit(self._apart, Path(scratch), task) for task in self._tasks]
            try:
                for finished in as_completed(work):
                    finished.result()
            except _Stopped:
                pass
            finally:
                if len(self.outcomes) < self.total:
                    self.stopped = True
                pool.shutdown(cancel_futures=True)

    def _resume(self) -> list[Outcome]:
        if not (self.path.is_file() and self.path.stat().st_size):
            results.append(self.path, self.setup)
        setup, outcomes = results.read(self.path)
        if (setup.model, setup.judge) != (self.setup.model, self.setup.judge):
            raise InputError(f"{self.path.name} was begun on {setup.model}. Go on with that model, or start anew.")
        if setup != self.setup:
            raise InputError(f"{self.path.name} holds a run with other tasks or settings. Choose another file.")
        return outcomes

    def _found(self, task: Task, method: str) -> Outcome | None:
        return next((one for one in list(self.outcomes) if (one.task, one.method) == (task.id, method)), None)

    def _apart(self, scratch: Path, task: Task) -> None:
        """Runs every method on one task, with an empty memory and the same first attempt."""
        found = {method: self._found(task, method) for method in self.setup.plan.methods}
        done = [outcome for outcome in found.values() if outcome]
        waiting = [method for method, outcome in found.items() if not outcome]
        if not waiting:
            return
        store = Store(scratch, task.id)
        request = self._request(store, self._engine.memory(store), task)
        first = done[0].first if done else self._first(task, request)
        grades: dict[str, bool | None] = {}
        for method in waiting:
            self._solve(task, method, request.but(first=first), grades)

    def _in_order(self, scratch: Path, method: str) -> None:
        """Runs one method on every task, with a memory that learns from each."""
        store = Store(scratch, method)
        memory = self._engine.memory(store)
        for task in self._tasks:
            outcome = self._found(task, method) or self._solve(task, method, self._request(store, memory, task), {})
            memory.learn(outcome.turn)

    def _request(self, store: Store, memory: Memory, task: Task) -> Request:
        checks = task.checks if self.setup.plan.stop == "check" or task.checks.game else Checks()
        turn = Turn(conversation_id=new_id(), question=task.question, checks=checks)
        store.save_conversation(Conversation(id=turn.conversation_id, title=task.id, turns=(turn,)))
        store.save_document(Document(id="0" * 16, name=task.id, passages=task.passages))
        requests = []

        def gathering() -> Events:
            requests.append((yield from recall.for_turn(self._engine, store, memory, turn, self._options)))

        list(self._watched(Run(turn, gathering(), lambda turn, change, _: store.update_turn(turn, change))))
        return requests[0]

    def _first(self, task: Task, request: Request) -> Attempt:
        """The first attempt, unscored and with only its own cost. Each method scores it in its own way."""
        run = self._loop(task, request.but(seed=self._seed(task, "")))
        answered = False
        for event in self._watched(run):
            if isinstance(event, Answered):
                answered = True
            elif answered and isinstance(event, Spent):
                run.stop()
        return run.turn.without_reasoning().attempts[0]

    def _solve(self, task: Task, method: str, request: Request, grades: dict[str, bool | None]) -> Outcome:
        asked = request.turn.but(id=new_id(), method=method)
        run = self._loop(task, request.but(turn=asked, seed=self._seed(task, method)))
        list(self._watched(run))
        for attempt in run.turn.attempts:
            if attempt.text not in grades:
                grades[attempt.text] = self._grade(task, request, attempt)
        right = tuple(grades[attempt.text] for attempt in run.turn.attempts)
        turn = run.turn.without_reasoning()
        outcome = Outcome(task=task.id, method=method, right=right, turn=turn, first=request.first)
        with self._lock:
            results.append(self.path, outcome)
            self.outcomes.append(outcome)
        return outcome

    def _grade(self, task: Task, request: Request, attempt: Attempt) -> bool | None:
        """Whether the attempt is right, or None if the sandbox could not run it."""
        if task.hidden_tests:
            code = sandbox.code_in(attempt.text)
            passed = [result.passed for result in testing.run([task.preamble, *code], task.hidden_tests)]
            if not code or False in passed:
                return False
            return None if None in passed else True
        if request.turn.checks == task.checks:
            check = attempt.score_from("check")
            return check.passed if check else False
        asking = request.but(turn=request.turn.but(checks=task.checks))
        events = self._engine.do(USER + task.id, given_checks.expected_answer, asking, attempt)
        judged = list(self._watched(Run(asking.turn, events)))
        return next((event.score.passed for event in judged if isinstance(event, Scored)), False)

    def _loop(self, task: Task, request: Request) -> Run:
        return Run(request.turn, self._engine.do(USER + task.id, loop.run, request))

    def _watched(self, run: Run) -> Iterator[Event]:
        with closing(run):
            for event in run:
                if self.stopped:
                    raise _Stopped
                self.status = event.status if isinstance(event, Working) else ""
                yield event

    def _seed(self, task: Task, method: str) -> int:
        return zlib.crc32(f"{self.setup.plan.seed} {task.id} {method}".encode())


def folder(system: ReflexionSystem) -> Path:
    return system.settings.data_dir / "experiments"


def _stopped_by(task: Task, plan: Plan) -> str:
    if task.checks.game:
        return "The game decided when to stop."
    if plan.stop == "judge":
        return "The judge decided when to stop, and the gold answer did not."
    if task.hidden_tests:
        return "Visible tests decided when to stop, and the gold tests did not."
    return "The gold answer decided when to stop, so no right answer could be broken."


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
