"""This module reduces a case to its times, so that a history of many runs fits in memory."""

import functools
import sys
from dataclasses import dataclass

from edgebench.analysis.comparison import samples
from edgebench.analysis.output_check import is_wrong
from edgebench.analysis.summary import Summary, summarize
from edgebench.report.plots.workload import WorkloadPlots
from edgebench.store.records.base import RunWarning
from edgebench.store.records.run import Case, Launch, Run

_KEPT = set(
    "name engine source patch fork model model_id size flags env settings from_own_cfg".split()
)
_KEPT |= {"cudnn", "cuda", "setup"}
_KEPT_LAYERS = 3  # The last layers are enough to tell two networks with one name apart.


@dataclass(slots=True)
class CaseTimes:
    """This holds what a history needs of one case in one run."""

    identity: str  # This is the JSON of the case without its results. Runs share one copy.
    label: str  # See `WorkloadPlots.series_label`.
    ms: float  # This is the latency, or else the cold pass. It is 0 if no time can be used.
    interval_ms: tuple[float, float] | None
    cold_ms: float | None
    launches_ms: tuple[float, ...]  # These are the warm medians.
    confidence: float
    is_wrong: bool
    source_sha256: str
    warnings: tuple[RunWarning, ...]

    def __post_init__(self) -> None:
        self.identity = sys.intern(self.identity)
        self.source_sha256 = sys.intern(self.source_sha256)

    @property
    def case(self) -> Case:
        return _parse_case(self.identity)

    @property
    def is_cold(self) -> bool:
        return not self.launches_ms

    def summary(self) -> Summary:
        """Return a summary with the same latency, interval and cold pass as the stored case."""
        cold_ms = self.cold_ms or self.ms
        passes = [[cold_ms, ms] for ms in self.launches_ms] or [[cold_ms]]
        launches = tuple(Launch(passes_ms=tuple(each), warmup=0) for each in passes)
        results = {"launches": launches, "warnings": self.warnings, "confidence": self.confidence}
        return summarize(self.case.model_copy(update={"id": self.identity, **results}))


@functools.lru_cache(512)
def _parse_case(identity: str) -> Case:
    return Case.model_validate_json(identity)


def time_ms(summary: Summary) -> float:
    return summary.latency_ms.value if summary.latency_ms else summary.cold_ms or 0


def of_run(run: Run) -> tuple[CaseTimes, ...]:
    """Return the times of each case that ran. A failed or wrong case has no time."""
    workload = WorkloadPlots.of(run.manifest.workload)
    tried = (case for case in run.cases if case.status != "skipped")
    return tuple(_of_case(case, workload.series_label(case)) for case in tried)


def _of_case(case: Case, label: str) -> CaseTimes:
    summary = summarize(case)
    latency, imported = summary.latency_ms, case.imported
    if imported:
        results = ("logs", "demos", "layer_lists", "accuracies", "validation_times")
        rows = {"rows": imported.rows[-_KEPT_LAYERS:]}
        imported = imported.model_copy(update=dict.fromkeys(results, ()) | rows)
    layers = case.layers[-_KEPT_LAYERS:]
    bare = Case(
        id="", status="ok", layers=layers, imported=imported, **case.model_dump(include=_KEPT)
    )
    return CaseTimes(
        identity=bare.model_dump_json(exclude_defaults=True),
        label=label,
        ms=0 if is_wrong(case) else time_ms(summary),
        interval_ms=(latency.low, latency.high)
        if latency and latency.low and latency.high
        else None,
        cold_ms=summary.cold_ms,
        launches_ms=tuple(case.launch_medians_ms) if samples(case, "warm") else (),
        confidence=case.confidence,
        is_wrong=is_wrong(case),
        source_sha256=case.build.source_sha256 if case.build else "",
        warnings=case.warnings,
    )
