"""This is the part of a workload that shapes the recipe and the job."""

from collections.abc import Sequence

from edgebench.darknet.cache import Cache
from edgebench.dialog import Dialog
from edgebench.onboard import passes
from edgebench.store.records.base import PassCounts
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.run import Case, Recipe, Run
from edgebench.sweep.plan.engines.engine import CaseInputs
from edgebench.sweep.request import SweepRequest
from edgebench.workloads import WorkloadPart


class WorkloadPlanner(WorkloadPart):
    module = "plan"
    # If this is false, only the last value of each flag in the profile's matrix is used.
    sweeps_profile_matrix = True
    takes_turns = True  # If this is false, --interleave passes is not possible.

    def repeatable_part(self, run: Run) -> Run:
        """Return a run of this workload without what `--like` must not take over from it."""
        return run

    def recipe_fields(
        self, request: SweepRequest, earlier: Recipe, cache: Cache, dialog: Dialog
    ) -> dict[str, object]:
        """Check the workload's options before the board is called. Return the fields they set."""
        return {}

    def check_cases(self, runnable: Sequence[Case]) -> None:
        """Raise InputError if the workload cannot run these cases together."""

    def pass_counts(self, recipe: Recipe, earlier: PassCounts | None) -> PassCounts | None:
        """Return the counts that the user gave, else the earlier run's. None asks for a trial."""
        timed, warmup = recipe.passes, recipe.warmup
        if earlier:
            timed = earlier.passes if timed is None else timed
            warmup = earlier.warmup if warmup is None else warmup
        if timed is None:
            return None
        return PassCounts(**passes.counts(timed, min(timed, 1) if warmup is None else warmup))

    def extend_spec(self, spec: CaseSpec, recipe: Recipe, inputs: CaseInputs) -> CaseSpec:
        """Add what the board needs to run this workload on one case."""
        return spec
