"""Keep a run's folder up to date as its steps finish."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from edgebench.errors import BoardError
from edgebench.store.folder import RunFolder, StepResult
from edgebench.store.records.base import RunWarning
from edgebench.store.records.conditions import BoardState
from edgebench.store.records.job import Step
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case, RunStatus
from edgebench.sweep.collect import assemble, run_warnings


def _value_if_same(values: Sequence[object]) -> object:
    return values[0] if len(set(values)) == 1 else None


class Recorder:
    """A recorder only adds to the samples in cases.json, whatever else the folder has lost."""

    def __init__(self, folder: RunFolder, warn: Callable[[str], None]) -> None:
        self._folder = folder
        self.run = folder.run(allow_older_cases=True)
        self.job = folder.planned_job()
        if loss := folder.lost_output():
            warn(f"{loss} The stored samples are kept.")
        self._results: dict[str, StepResult] = {}
        for result in self._still_usable(folder.finished_steps()):
            self._results[result.outcome.step] = result
            self.job = self.job.extended(result.outcome.added)
        self._assemble(self.run.cases)  # They may be out of date if the last writer was killed.

    def _still_usable(self, finished: list[tuple[Step, StepResult]]) -> list[StepResult]:
        """Stop before a step that has to run again, because nothing is left of what it measured."""
        cases, usable = {case.id: case for case in self.run.cases}, len(finished)
        for index, (step, result) in reversed(list(enumerate(finished))):
            is_preparation = step.kind in ("build", "algorithms", "trial")
            if is_preparation or assemble.is_stored(step, cases[step.target]):
                break
            if result.lost and result.outcome.ok:
                usable = index
        return [result for _, result in finished[:usable]]

    @property
    def is_behind(self) -> bool:
        """Return whether cases.json has launches whose steps are missing from steps.json."""
        rounds = {s.target: s.round for s in self.job.steps[: self.steps_done] if s.round}
        return any(len(case.launches) > rounds.get(case.id, 0) for case in self.run.cases)

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return tuple(result.outcome for result in self._results.values())

    @property
    def steps_done(self) -> int:
        return len(self._results)

    @property
    def next_step(self) -> Step | None:
        return self.job.steps[self.steps_done] if self.steps_done < len(self.job.steps) else None

    def cases_of(self, step: Step) -> list[Case]:
        ids = {spec.id for spec in self.job.cases.values() if step.target in (spec.id, spec.build)}
        return [case for case in self.run.cases if case.id in ids]

    def add(self, results: Sequence[StepResult]) -> None:
        """Store the next steps. Each case is assembled, and each file is written, only once."""
        stale: dict[str, Case] = {}
        for result in results:
            step = self.next_step
            if step is None or step.id != result.outcome.step:
                raise BoardError(
                    f"The board's record of {self.job.id} does not match the stored one.",
                    f"Start a new run: edgebench sweep --like {self.job.id}",
                )
            self._results[step.id] = self._folder.save_logs(result)
            self.job = self.job.extended(result.outcome.added)
            stale |= {case.id: case for case in self.cases_of(step)}
        self._assemble(list(stale.values()))
        self.run = self._folder.save(self.run, self.outcomes)

    def reopen(self) -> None:
        self._set_status("running", None)

    def close(self, warning: RunWarning | None = None) -> None:
        if warning and warning not in self.run.manifest.warnings:
            self._update_manifest(warnings=(*self.run.manifest.warnings, warning))
        self._assemble(self.run.cases)
        some_ok = any(case.status == "ok" for case in self.run.cases)
        unfinished = self.next_step or self.is_behind
        status: RunStatus = "partial" if unfinished else "complete" if some_ok else "failed"
        self._set_status(status, datetime.now(UTC))

    def _assemble(self, stale: Sequence[Case]) -> None:
        if self.is_behind:
            return
        job, outcomes, workload = self.job, self.outcomes, self.run.manifest.workload
        stored = {case.id: case for case in self.run.cases}
        fresh = {
            case.id: run_warnings.with_run_warnings(
                assemble.assemble(stored, case.id, job, self._results, workload), job, outcomes
            )
            for case in stale
        }
        cases = tuple(fresh.get(case.id, case) for case in self.run.cases)
        self.run = self.run.model_copy(update={"cases": cases})

    def _set_status(self, status: RunStatus, stopped_at: datetime | None) -> None:
        # JetPack 4 has no nvidia-smi, so only a launch can name its GPU.
        devices = [case.device for case in self.run.cases if case.device]
        gpu = self.run.manifest.environment.gpu or next(iter(devices), None)
        launches = (launch for case in self.run.cases for launch in case.launches)
        conditions = [launch.conditions for launch in launches if launch.conditions]
        state = {
            key: _value_if_same([getattr(each.state, key) for each in conditions])
            for key in BoardState.model_fields
        }
        measured = {"gpu": gpu, **(state if conditions else {})}
        self._update_manifest(
            status=status,
            stopped_at=stopped_at,
            environment=self.run.manifest.environment.model_copy(update=measured),
            telemetry_source=next((each.source for each in conditions if each.source), None),
        )
        self.run = self._folder.save(self.run, self.outcomes)

    def _update_manifest(self, **changes: object) -> None:
        manifest = self.run.manifest.model_copy(update=changes)
        self.run = self.run.model_copy(update={"manifest": manifest})
