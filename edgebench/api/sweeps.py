"""Measures or bisects on one board. Only this module of the API loads SSH."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgebench.api.bisection import Bisection
from edgebench.api.log_dialog import LogDialog
from edgebench.api.options import as_typed
from edgebench.api.run import Run
from edgebench.bisection import options as bisect_options
from edgebench.bisection.run import bisect as run_bisection
from edgebench.boards.inventory import Inventory, default_path
from edgebench.errors import InputError, explaining_file_errors
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.store import Store
from edgebench.sweep.controller import Controller
from edgebench.sweep.plan_file import read_options
from edgebench.sweep.progress import Position, Progress


class _LogProgress(LogDialog, Progress):
    def step_ended(self, position: Position, outcome: Outcome, case: Case) -> None:
        result = "done" if outcome.ok else "not run" if outcome.not_run else "failed"
        self.note(f"{position.job.describe(position.step)}: {result}")


@explaining_file_errors()
def measure(
    store: Store, config: Path | None, workload: str, board: str | None, options: Mapping[str, Any]
) -> Run:
    request, rest = read_options(workload, as_typed(workload, options))
    like, wait, trust = rest.get("like"), rest.get("wait", False), rest.get("trust", False)
    if board is None and "board" in rest:
        board, *others = rest["board"]
        if others:
            raise InputError(
                "The plan has several boards.", f'Name one: {workload}("{board}", ...).'
            )
    inventory = Inventory(config or default_path())
    if board is None and like is not None:
        board = store.find_one(like).manifest().board
    if board is None:
        raise InputError("No board was given.", f'To use this machine, call {workload}("local").')
    inventory.get(board)  # This rejects a group of boards, which would give several runs.
    log = _LogProgress()
    controller = Controller(store, inventory, log, log, trust=trust, wait=wait)
    (result,) = controller.sweep(request, [board], like=like)
    if result.error:
        raise result.error
    assert result.folder
    run = result.folder.run()
    for case in run.cases:
        if case.status == "failed" and case.error:
            log.warn(f"{case.name} failed: {case.error.cause} {case.error.remedy}")
    return Run(result.folder, run)


@explaining_file_errors()
def bisect(
    store: Store,
    config: Path | None,
    board: str,
    source: str,
    good: str,
    bad: str,
    options: Mapping[str, Any],
) -> Bisection:
    request = bisect_options.build(board, source, good, bad, as_typed("bisect", options))
    log = _LogProgress()
    return Bisection(run_bisection(request, store, Inventory(config or default_path()), log, log))
