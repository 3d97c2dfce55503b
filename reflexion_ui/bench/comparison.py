"""Sets each method against trying again, on the tasks that all of them have finished."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reflexion_ui.bench.results import BASELINE, Outcome, Setup
from reflexion_ui.bench.statistics import paired_interval, points

PARTIAL = "Easy tasks finish first, so the figures flatter until all are done."


@dataclass(frozen=True)
class Standing:
    method: str
    solved: list[float]
    """The share of the tasks that is solved after each attempt."""
    leads: list[float]
    """How far that share is above the baseline's, after each attempt."""
    intervals: list[tuple[float, float]]
    fixed: int
    broken: int
    unchecked: int
    read: float
    """Tokens for a task, on average."""
    written: float

    @property
    def lead(self) -> str:
        return "" if self.method == BASELINE else points(self.leads[-1], *self.intervals[-1])


def by_task(setup: Setup, outcomes: Sequence[Outcome]) -> dict[str, dict[str, Outcome]]:
    """Each method's outcome, for each task that all methods have finished."""
    found: dict[str, dict[str, Outcome]] = {}
    for outcome in sorted(outcomes, key=lambda one: (len(one.task), one.task)):
        found.setdefault(outcome.task, {})[outcome.method] = outcome
    return {task: row for task, row in found.items() if row.keys() == set(setup.plan.methods)}


def standings(setup: Setup, outcomes: Sequence[Outcome]) -> list[Standing]:
    rows = by_task(setup, outcomes).values()
    if not rows:
        return []
    solved = {  # by attempt and task
        method: np.array([[row[method].solved(n + 1) for row in rows] for n in range(setup.plan.attempts)], int)
        for method in setup.plan.methods
    }

    def standing(method: str) -> Standing:
        own = solved[method]
        leads = own - solved[BASELINE]
        costs = [row[method].turn.cost for row in rows]
        return Standing(
            method,
            solved=own.mean(axis=1).tolist(),
            leads=leads.mean(axis=1).tolist(),
            intervals=list(map(paired_interval, leads)),
            fixed=int((own[-1] > own[0]).sum()),
            broken=int((own[-1] < own[0]).sum()),
            unchecked=sum(None in row[method].right for row in rows),
            read=sum(cost.read for cost in costs) / len(costs),
            written=sum(cost.written for cost in costs) / len(costs),
        )

    return [standing(method) for method in setup.plan.methods]


def report(setup: Setup, outcomes: Sequence[Outcome]) -> str:
    found = standings(setup, outcomes)
    lines = [
        f"{setup.name}: {len(by_task(setup, outcomes))} of {setup.tasks} tasks, on {setup.model}, "
        f"with seed {setup.plan.seed}. {setup.stopped_by}",
        "",
        f"| method | solved, by attempt | points over {BASELINE} (95% interval) | fixed | broken | tokens in, out |",
        "|---|---|---|---|---|---|",
    ]
    for one in found:
        shares = ", ".join(f"{share:.0%}" for share in one.solved)
        spent = f"{one.read:,.0f}, {one.written:,.0f}"
        lines.append(f"| {one.method} | {shares} | {one.lead} | {one.fixed} | {one.broken} | {spent} |")
    if len(by_task(setup, outcomes)) < setup.tasks:
        lines += ["", PARTIAL]
    if unchecked := ", ".join(f"{one.unchecked} by {one.method}" for one in found if one.unchecked):
        lines += ["", f"Tasks with an attempt that the sandbox could not run, which counts as wrong: {unchecked}."]
    return "\n".join(lines)
