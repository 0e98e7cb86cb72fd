"""A soak is planned as one launch of one case, which runs for a set time."""

from collections.abc import Sequence

from edgebench.darknet.cache import Cache
from edgebench.dialog import Dialog
from edgebench.errors import InputError
from edgebench.store.records.base import PassCounts
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.run import Case, Recipe, Run
from edgebench.sweep.plan.engines.engine import CaseInputs
from edgebench.sweep.plan.workload import WorkloadPlanner
from edgebench.sweep.request import DEFAULT_LAUNCHES, SweepRequest

_DEFAULT_DURATION_S = 20 * 60.0
_LONGEST_DURATION_S = 720 * 3600


class SoakPlanner(WorkloadPlanner):
    sweeps_profile_matrix = False
    takes_turns = False

    def repeatable_part(self, run: Run) -> Run:
        """Drop the single launch and the cases' pass counts, which suit no other workload."""
        launches = {"launches": DEFAULT_LAUNCHES}
        setups = {name: own.model_copy(update=launches) for name, own in run.recipe.setups.items()}
        recipe = run.recipe.model_copy(update={**launches, "setups": setups})
        return Run(manifest=run.manifest, recipe=recipe, cases=())

    def recipe_fields(
        self, request: SweepRequest, earlier: Recipe, cache: Cache, dialog: Dialog
    ) -> dict[str, object]:
        duration_s = (
            request.workload_options.get("duration") or earlier.duration_s or _DEFAULT_DURATION_S
        )
        if not 1 <= duration_s <= _LONGEST_DURATION_S:
            raise InputError("--duration is out of range.", "Give a duration from 1s to 720h.")
        adds_rounds = request.precision or request.until_decided
        if request.launches or adds_rounds or request.passes is not None:
            raise InputError(
                "That run is a soak, which is one launch of a set length.",
                "To repeat it, leave out --launches, --passes, --precision and --until-decided.",
            )
        unset = dict.fromkeys(("passes", "warmup", "precision", "budget_s", "margin", "layer"))
        return {
            **unset,
            "until_decided": False,
            "launches": 1,
            "timer": "auto",
            "duration_s": duration_s,
        }

    def check_cases(self, runnable: Sequence[Case]) -> None:
        if len(runnable) > 1:
            names = "".join(f"\n  {case.name}" for case in runnable[:8])
            raise InputError(
                f"A soak runs one case, and these options make {len(runnable)}:{names}",
                "Give one source, one model and one value of each option, as in --flag OPENMP=1. "
                "Of a plan's setups, choose one with --only-setup.",
            )

    def pass_counts(self, recipe: Recipe, earlier: PassCounts | None) -> PassCounts:
        return PassCounts(warmup=0, passes=0, layer_passes=0)  # The duration ends a soak.

    def extend_spec(self, spec: CaseSpec, recipe: Recipe, inputs: CaseInputs) -> CaseSpec:
        return spec.model_copy(update={"duration_s": recipe.duration_s})
