"""Carry out a sweep, a resume or a cancel on one board, from start to end."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import TYPE_CHECKING

from edgebench.boards.inventory import Inventory
from edgebench.boards.link import Link
from edgebench.darknet.cache import Cache
from edgebench.errors import EdgebenchError, InputError, StoppedError
from edgebench.store.folder import RunFolder
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode
from edgebench.store.store import Store
from edgebench.sweep.execute.reconnect import Reconnector
from edgebench.sweep.execute.staging import Stager
from edgebench.sweep.execute.threads import BoardDialog
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.progress import BoardResult, DryRun, Position, Progress
from edgebench.sweep.request import SweepRequest

if TYPE_CHECKING:  # These import numpy and OpenCV, so they load later, while the board connects.
    from edgebench.sweep.execute.session import Session
    from edgebench.sweep.plan.planner import Plan


@dataclass(frozen=True)
class SweepContext:
    """All the boards of one command share these values."""

    store: Store
    inventory: Inventory
    cache: Cache
    progress: Progress
    trust: bool
    wait: bool
    command_id: str = field(default_factory=lambda: token_hex(8))


class BoardTask(Progress):
    """A task runs in its own thread, and passes its progress on to the caller's thread."""

    def __init__(
        self, context: SweepContext, dialog: BoardDialog, action: Callable[["BoardTask"], None]
    ) -> None:
        self.context, self._dialog, self._action = context, dialog, action
        self._link: Link | None = None
        self._interrupted = False
        self._warned: set[str] = {WarningCode.GENERATED_WEIGHTS}  # The results show this one.
        self.result = BoardResult(dialog.board, error=StoppedError(dialog.board))

    @property
    def must_finish(self) -> bool:
        return self.result.folder is not None

    def run(self) -> None:
        with contextlib.suppress(KeyboardInterrupt):
            try:
                self._action(self)
                self.result = replace(self.result, error=None)
            except EdgebenchError as error:
                self.result = replace(self.result, error=error)
        self._dialog.threads.post(lambda: self.context.progress.board_ended(self.result))

    def interrupt(self) -> None:
        self._interrupted = True
        if self._link:
            self._link.interrupt()

    def step_started(self, position: Position) -> None:
        self._dialog.threads.post(self.context.progress.step_started, position)

    def step_ended(self, position: Position, outcome: Outcome, case: Case) -> None:
        self._dialog.threads.post(self.context.progress.step_ended, position, outcome, case)

    def sweep(self, request: SweepRequest, detach: bool) -> None:
        with self.connected() as link:
            link.survey_in_background()
            if request.dry_run:
                self.result = replace(self.result, dry_run=self._dry_run(request, link))
            else:
                self.sweep_on(link, request, detach)

    def sweep_on(self, link: Link, request: SweepRequest, detach: bool = False) -> RunFolder:
        """Plan and start a run over a link that is already open, and return the run's folder."""
        from edgebench.sweep.execute.session import Session

        stager = self._stager(link, detach)
        plan = Reconnector(link).retry(lambda: self._plan_and_stage(request, link, stager))
        folder = self.context.store.folder(plan.job.id)
        folder.create(plan.run, plan.job, plan.inputs)
        self.result = replace(self.result, folder=folder)
        if not request.planner:  # A self-test's runs are not kept, so their ids mean nothing.
            self._dialog.note(f"Run {plan.job.id}: {plan.job.extent}")
        with folder.writing():
            Session(folder, link, stager, self).start(detach)
        return folder

    def _dry_run(self, request: SweepRequest, link: Link) -> DryRun:
        target = TargetBoard(link, self.context.inventory, self._dialog, dry_run=True)
        plan = self._plan(request, target)
        may_be_cached = target.facts and not request.rebuild
        cached_builds = link.agent.built(plan.job.builds) if may_be_cached else ()
        if goal := plan.job.goal:
            self._dialog.note(f"Rounds are added until each latency is known to {goal.percent}.")
        if decision := plan.job.decision:
            self._dialog.note(
                "Rounds are added until each case has a verdict against the first case, "
                f"for at most {decision.budget_s:.10g} s."
            )
        return DryRun(plan.run, plan.job, cached_builds)

    def _plan_and_stage(self, request: SweepRequest, link: Link, stager: Stager) -> "Plan":
        """Plan first, so that a mistake is reported before any wait for a busy board."""
        while True:
            plan = self._plan(request, TargetBoard(link, self.context.inventory, self._dialog))
            for warning in plan.run.manifest.warnings:
                if warning.code not in self._warned:
                    self._dialog.warn(warning.message)
            self._warned |= {warning.code for warning in plan.run.manifest.warnings}
            if stager.stage(plan.job):
                return plan
            link.survey_again()

    def resume(self, folder: RunFolder) -> None:
        with folder.writing() as is_only_writer:
            if self._has_finished(folder):
                return
            if not is_only_writer:
                raise InputError(
                    f"Another edgebench command is already following {folder.manifest().id}.",
                    "Wait for that command to end. It will store the results.",
                )
            with self.connected() as link:
                self.result = replace(self.result, folder=folder)
                link.has_answered = self.context.wait  # So --wait also waits if the board is down.
                self._session(folder, link).resume()

    def cancel(self, folder: RunFolder) -> None:
        with folder.writing() as is_only_writer:
            if self._has_finished(folder):
                return
            with self.connected() as link:
                if is_only_writer:
                    try:
                        session = self._session(folder, link)
                    except InputError:  # The run's folder is damaged, but the board must stop.
                        link.agent.cancel(folder.manifest().id)
                        raise
                    session.cancel()
                else:
                    link.agent.cancel(folder.manifest().id)
                    self._dialog.note("The edgebench command that follows this run will store it.")
            self.result = replace(self.result, folder=folder)

    def _plan(self, request: SweepRequest, target: TargetBoard) -> "Plan":
        from edgebench.sweep.plan import planner

        plan = planner.make(request, target, self.context.cache)
        return replace(plan, job=plan.job.without_cached_builds()) if request.rebuild else plan

    def _session(self, folder: RunFolder, link: Link) -> "Session":
        from edgebench.sweep.execute.session import Session

        return Session(folder, link, self._stager(link), self)

    def _stager(self, link: Link, detach: bool = False) -> Stager:
        context = self.context
        return Stager(link, context.cache, context.command_id, context.wait, detach)

    def _has_finished(self, folder: RunFolder) -> bool:
        manifest = folder.manifest()
        if finished := manifest.status in ("complete", "failed"):
            self._dialog.note(f"{manifest.id} has finished already.")
            self.result = replace(self.result, folder=folder)
        return finished

    @contextlib.contextmanager
    def connected(self) -> Iterator[Link]:
        board = self.context.inventory.get(self._dialog.board)
        self._link = Link.to(board, self.context.inventory, self._dialog, self.context.trust)
        if self._interrupted:
            raise KeyboardInterrupt
        with self._link:
            yield self._link
