"""A case's figures. The launch is the sample: passes within one are not independent."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from edgebench.analysis import stats
from edgebench.analysis.stats import Estimate
from edgebench.store.records import Case, Launch


@dataclass(frozen=True)
class Summary:
    case: Case
    latency_ms: Estimate | None
    cold_ms: float | None
    layers_ms: tuple[float, ...] | None
    layer_coverage: float | None
    peak_memory_mb: float | None

    @property
    def fps(self) -> float | None:
        return 1000 / self.latency_ms.value if self.latency_ms else None

    @property
    def bflops(self) -> float | None:
        return sum(layer.bflops or 0 for layer in self.case.layers) or None


def summarize(case: Case) -> Summary:
    """A failed case keeps its samples and has no figures: what it computed is in doubt."""
    launches = case.launches if case.status == "ok" else ()
    medians = [statistics.median(launch.timed_ms) for launch in launches if launch.timed_ms]
    peaks = [launch.peak_memory_kb for launch in launches if launch.peak_memory_kb]
    passes = [each for launch in launches for each in launch.layer_passes]
    in_layers = sum(sum(each.layers_ms) for each in passes)
    return Summary(
        case=case,
        latency_ms=stats.geometric_mean(medians) if medians else None,
        cold_ms=statistics.median(each.passes_ms[0] for each in launches) if launches else None,
        layers_ms=_layers_ms(launches),
        layer_coverage=in_layers / sum(each.total_ms for each in passes) if passes else None,
        peak_memory_mb=max(peaks) / 1024 if peaks else None,
    )


def _layers_ms(launches: Sequence[Launch]) -> tuple[float, ...] | None:
    by_launch = [
        [
            statistics.median(ms)
            for ms in zip(*(p.layers_ms for p in launch.layer_passes), strict=True)
        ]
        for launch in launches
        if launch.layer_passes
    ]
    return tuple(map(stats.typical, zip(*by_launch, strict=True))) or None


def ranked(cases: Sequence[Case]) -> list[list[Summary]]:
    """The cases that ran, fastest first, in one group for each model and size."""
    groups: dict[tuple[str, str], list[Summary]] = {}
    for case in cases:
        if case.status == "ok":
            groups.setdefault((case.model, case.size), []).append(summarize(case))
    return [
        sorted(group, key=lambda s: (0, s.latency_ms.value) if s.latency_ms else (1, s.cold_ms))
        for group in groups.values()
    ]
