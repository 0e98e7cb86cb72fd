"""This is the part of a workload that adds its own results to text, pages and JSON."""

from collections.abc import Sequence
from typing import Any

from edgebench.analysis.comparison import CaseComparison
from edgebench.report.render.document import Section
from edgebench.store.records.run import Case, Recipe, Run
from edgebench.workloads import WorkloadPart


class WorkloadSections(WorkloadPart):
    """A plain sweep adds nothing.

    The first two methods get only runs of their own workload. The others are called for every
    case, because the JSON always has the same keys and BASE and NEW can differ in workload.
    """

    module = "sections"

    def repeat_options(self, recipe: Recipe) -> dict[str, object]:
        """Return the workload's own options that repeat a run. None leaves an option out."""
        return {
            "--launches": recipe.launches,
            "--passes": recipe.passes,
            "--warmup": recipe.warmup,
            "--timer": None if recipe.timer == "auto" else recipe.timer,
            "--interleave": None if recipe.interleave == "launches" else recipe.interleave,
            "--precision": recipe.precision and f"{100 * recipe.precision:g}%",
            "--until-decided": recipe.until_decided or None,
            "--margin": None if recipe.margin is None else f"{100 * recipe.margin:g}",
            "--layer": recipe.layer,
            "--budget": recipe.budget_s and f"{recipe.budget_s:.10g}s",
        }

    def case_sections(self, run: Run, case: Case) -> list[Section]:
        return []

    def case_json(self, run: Run, case: Case) -> dict[str, Any]:
        """Return the keys that the workload adds to a case in the JSON of a run."""
        return {}

    def comparison_sections(self, case: CaseComparison, name: str) -> list[Section]:
        return []

    def comparison_json(self, case: CaseComparison) -> dict[str, Any]:
        """Return the keys that the workload adds to a case in the JSON of a comparison."""
        return {}

    def headline_scope(self, cases: Sequence[CaseComparison]) -> str:
        """Return words that limit the verdict in a comparison's headline, as " in inference"."""
        return ""

    def headline_clauses(self, cases: Sequence[CaseComparison]) -> list[str]:
        """Return the results that a comparison's headline must state besides its verdict."""
        return []
