"""Measure one commit against another on the board, and judge it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgebench.analysis import comparison, output_check
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.verdicts import Change
from edgebench.bisection.options import BisectRequest
from edgebench.bisection.result import BisectStep, Role, short
from edgebench.bisection.search import Verdict
from edgebench.boards.link import Link
from edgebench.darknet.cache import Cache
from edgebench.darknet.git import FetchError
from edgebench.darknet.git_history import Commit
from edgebench.dialog import Dialog
from edgebench.errors import BoardError, InputError, StoreError
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Case, Recipe, Run
from edgebench.sweep.execute.board_task import BoardTask
from edgebench.sweep.inputs.fetch import Fetcher
from edgebench.sweep.plan.workload import WorkloadPlanner
from edgebench.sweep.request import SweepRequest


class _CannotRunError(InputError):
    """The planner knows already that the case does not work with one of the two commits."""


class _StepPlanner(WorkloadPlanner):
    sweeps_profile_matrix = False

    def __init__(self, needs_both: bool, sought: str | None = None) -> None:
        self._needs_both, self._sought = needs_both, sought

    def recipe_fields(
        self, request: SweepRequest, earlier: Recipe, cache: Cache, dialog: Dialog
    ) -> dict[str, object]:
        return {"sought": self._sought}

    def check_cases(self, runnable: Sequence[Case]) -> None:
        if self._needs_both and len(runnable) < 2:
            raise _CannotRunError("The case does not work with both commits.")


class Stepper:
    """A run that is already stored is judged again and not repeated, so a bisection resumes."""

    def __init__(self, request: BisectRequest, url: str, task: BoardTask, link: Link) -> None:
        self._request, self._url, self._task, self._link = request, url, task, link
        self._fetcher = Fetcher(task.context.cache, link, link.dialog)
        self._stored = {each.label: folder for folder, each in task.context.store.entries()}
        self._first_run: RunFolder | None = None
        self._ends_differ_in_output = False
        self._sought = "faster" if request.faster else "slower"
        self._judged: dict[str, tuple[str, Verdict]] = {}  # A key is the hash of a commit's code.

    def judge(self, role: Role, commit: Commit, against: str, margin: float) -> BisectStep:
        step = BisectStep(role, commit, against, "skipped")
        try:
            code, base_code = self._code(commit.id), self._code(against)
            known: dict[str, tuple[str, Verdict]] = self._judged if role == "search" else {}
            known = known | {base_code: (against, "good")}
            if twin := known.get(code):
                reason = f"It has the same code as {short(twin[0])}."
                return replace(step, verdict=twin[1], reason=reason)
            run = self._run(step, margin)
        except InputError as error:
            # The same options have worked for the ends, so a later error is due to the commit.
            if role == "ends" or isinstance(error, StoreError | FetchError):
                raise
            return replace(step, reason=error.cause)
        step = self._judge(replace(step, run=run.manifest.id), run, margin)
        self._judged.setdefault(code, (commit.id, step.verdict))
        return step

    def _code(self, commit_id: str) -> str:
        _, tree = self._fetcher.source(f"{self._url}@{commit_id}", Path())
        return tree.sha256 if self._request.sweep.own_cfg else tree.code.sha256

    def _run(self, step: BisectStep, margin: float) -> Run:
        label = f"{step.role} {step.against[:12]}..{step.commit.id[:12]}"
        if not (folder := self._stored.get(label)):
            sources = tuple(f"{self._url}@{each}" for each in (step.against, step.commit.id))
            request = replace(self._request.sweep, sources=sources, label=label)
            if self._first_run:  # Every step must have the files that the ends were measured with.
                request = replace(request, models=(), base_patches=(), image=None, names=None)
                request = replace(request, like=self._first_run)
            folder = self._sweep(request, margin, step.role)
        self._first_run = self._first_run or folder
        try:
            run = folder.run()
        except InputError as error:  # A damaged run says nothing about its commit.
            raise StoreError(error.cause, "Add --restart. Finished builds are kept.") from error
        if run.manifest.status not in ("complete", "failed"):
            raise BoardError(f"The step in {run.manifest.id} was cancelled.")
        return run

    def _sweep(self, request: SweepRequest, margin: float, role: Role) -> RunFolder:
        if not self._request.wrong_output:
            timed = replace(
                request,
                planner=_StepPlanner(
                    needs_both=True, sought=None if role == "ends" else self._sought
                ),
                until_decided=True,
                margin=margin,
                interleave=request.interleave or "passes",
            )
            try:
                return self._task.sweep_on(self._link, timed)
            except _CannotRunError:
                pass  # The short run below stores the cause.
        short_run = replace(
            request,
            planner=_StepPlanner(needs_both=False),
            launches=1,
            passes=1,
            warmup=0,
            until_decided=False,
            interleave="launches",
            margin=None,
            layer=None,
            budget_s=None,
        )
        return self._task.sweep_on(self._link, short_run)

    def _judge(self, step: BisectStep, run: Run, margin: float) -> BisectStep:
        base, new = run.cases
        if new.status != "ok":
            return replace(step, reason=new.error.cause if new.error else None)
        if base.status != "ok":
            cause = base.error.cause if base.error else ""
            return replace(step, reason=f"{short(step.against)} did not run beside it. {cause}")
        sides = ([run.model_copy(update={"cases": (case,)})] for case in run.cases)
        names = short(step.against), short(step.commit.id)
        result = comparison.compare(next(sides), next(sides), margin, names=names)
        step = replace(step, verdict="undecided", comparison=result)
        if not result.cases:
            return replace(step, reason="The two have no times that can be compared.")
        if self._request.wrong_output:
            return _judge_output(step, result.cases[0])
        return self._judge_time(step, result.cases[0], margin)

    def _judge_time(self, step: BisectStep, case: CaseComparison, margin: float) -> BisectStep:
        layer = self._request.sweep.layer
        change: Change | None = case.change
        if layer is not None:
            change = next((each.change for each in case.layers if each.row.index == layer), None)
        if not change:
            return replace(step, reason=f"Layer {layer} has no times that can be compared.")
        step = replace(step, change=change)
        differs = case.output.differs or case.output.regressed
        if step.role == "ends":
            self._ends_differ_in_output = differs
        elif differs and not self._ends_differ_in_output and step.role == "search":
            reason = "Its output is wrong, so its time says nothing."
            return replace(step, verdict="skipped", reason=reason)
        if (verdict := time_verdict(change, margin, self._request.faster)) == "undecided":
            return replace(step, reason="The times were too noisy to decide within the budget.")
        return replace(step, verdict=verdict)


def time_verdict(change: Change, margin: float, faster: bool) -> Verdict:
    """A commit is good as soon as its interval rules out the change that is sought."""
    if not change.interval:
        return "undecided"
    if change.verdict == ("faster" if faster else "slower"):
        return "bad"
    low, high = change.interval
    is_ruled_out = low >= 1 / (1 + margin) if faster else high <= 1 + margin
    return "good" if is_ruled_out or change.verdict != "inconclusive" else "undecided"


def _judge_output(step: BisectStep, case: CaseComparison) -> BisectStep:
    base, new = case.base, case.new
    if base.answer and (defect := output_check.defect(base.answer, base.table)):
        return replace(step, reason=f"{short(step.against)} is wrong itself. {defect.message}")
    if base.answer and new.answer and (defect := output_check.defect(new.answer, new.table)):
        return replace(step, verdict="bad", reason=defect.message)
    if not (agreement := case.output.agreement):
        return replace(step, reason="The outputs could not be compared.")
    if agreement.agrees:
        return replace(step, verdict="good")
    reason = f"The output differs {output_check.describe(agreement, new.table)}."
    return replace(step, verdict="bad", reason=reason)
