"""Summarize and rank cases. Each launch is one sample, as its passes are not independent."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from edgebench.analysis import output_check, stats, throughput
from edgebench.analysis.stats import Estimate
from edgebench.store.records.layers import LayerPass
from edgebench.store.records.run import Case, Launch

Basis = Literal["warm", "cold"]
LayersMs = tuple[float, ...]


@dataclass(frozen=True)
class LayerSamples:
    by_launch: list[list[LayersMs]]  # Each launch has a list of passes.
    basis: Basis
    coverage: float | None


@dataclass(frozen=True)
class Summary:
    case: Case
    latency_ms: Estimate | None
    cold_ms: float | None
    layers_ms: LayersMs | None  # These are wall times, by layer index.
    layers_host_cpu_ms: LayersMs | None  # sowson's fork prints these. They are not wall times.
    layer_basis: Basis | None
    layer_coverage: float | None
    peak_memory_mb: float | None
    demo_fps: float | None  # This is from `detector demo` or a video. It is not 1 / latency.
    map_fps: float | None  # This is from `detector map`, and is not 1 / latency either.
    map: float | None  # This is the log's last mAP, from 0 to 1.

    @property
    def throughput_fps(self) -> float | None:
        return self.demo_fps or self.map_fps

    @property
    def no_layer_ms(self) -> float | None:
        """Return the time that an engine spends outside its layers, as on reordering tensors."""
        if self.case.is_darknet or not self.layers_ms:
            return None
        passes = [each for launch in self.case.launches for each in launch.layer_passes]
        return statistics.median(max(0, each.total_ms - sum(each.layers_ms)) for each in passes)

    def own_ms(self, index: int) -> float | None:
        """Return a layer's wall time. A layer that was fused into another has none of its own."""
        is_fused = index in self.case.fused_into
        return self.layers_ms[index] if self.layers_ms and not is_fused else None

    @property
    def fps(self) -> float | None:
        return 1000 / self.latency_ms.value if self.latency_ms else None

    @property
    def bflops(self) -> float | None:
        imported = self.case.imported
        if imported and (imported.total_bflops or not _has_all_bflops(self.case)):
            return imported.total_bflops
        return round(sum(layer.bflops or 0 for layer in self.case.table), 12) or None


def _has_all_bflops(case: Case) -> bool:
    whole = case.imported is None or case.imported.table_complete
    return whole and all(r.bflops is not None for r in case.table if r.type == "convolutional")


def summarize(case: Case) -> Summary:
    """Summarize a case. A failed case gets no numbers, because its samples cannot be trusted."""
    launches = case.launches if case.status == "ok" else ()
    logged = case.imported if case.status == "ok" else None
    medians = case.launch_medians_ms if launches else []
    peaks = [launch.peak_memory_kb for launch in launches if launch.peak_memory_kb]
    rates = list(filter(None, map(throughput.of_demo, logged.demos if logged else ())))
    wall = layer_samples(case, "warm") or layer_samples(case, "cold")
    ticks = _tick_samples(launches, "warm") or _tick_samples(launches, "cold")
    either = wall or ticks
    return Summary(
        case=case,
        latency_ms=stats.geometric_mean(medians, case.confidence) if medians else None,
        cold_ms=statistics.median(each.passes_ms[0] for each in launches) if launches else None,
        layers_ms=_typical_layers(wall) if wall else None,
        layers_host_cpu_ms=_typical_layers(ticks) if ticks else None,
        layer_basis=either.basis if either else None,
        layer_coverage=either.coverage if either else None,
        peak_memory_mb=max(peaks) / 1024 if peaks else None,
        demo_fps=(rates[0] if len(rates) == 1 else stats.typical(rates)) if rates else None,
        map_fps=throughput.of_validation(logged.validation_times) if logged else None,
        map=logged.accuracies[-1].map if logged and logged.accuracies else None,
    )


def layer_samples(case: Case, basis: Basis) -> LayerSamples | None:
    """Return the layers' wall times in warm or cold passes."""
    if case.status != "ok":
        return None
    lists = case.imported.layer_lists if case.imported else ()
    if basis == "warm":
        passes = [launch.layer_passes for launch in case.launches]
        untimed = [list(each.warm_ms) for each in lists if each.warm_ms]
    else:
        passes = [(each.cold_layer_pass,) for each in case.launches if each.cold_layer_pass]
        untimed = [[each.cold_ms] for each in lists if each.cold_ms]
    return _samples(passes, basis) or (LayerSamples(untimed, basis, None) if untimed else None)


def _tick_samples(launches: Sequence[Launch], basis: Basis) -> LayerSamples | None:
    passes = [
        [
            LayerPass(total_ms=each.total_ms, layers_ms=each.layers_host_cpu_ms)
            for each in launch.tick_passes
            if each.cold == (basis == "cold")
        ]
        for launch in launches
    ]
    return _samples(passes, basis)


def _samples(by_launch: Sequence[Sequence[LayerPass]], basis: Basis) -> LayerSamples | None:
    if not (passes := [each for launch in by_launch for each in launch]):
        return None
    coverage = sum(sum(each.layers_ms) for each in passes) / sum(each.total_ms for each in passes)
    return LayerSamples(
        [[p.layers_ms for p in each] for each in by_launch if each], basis, coverage
    )


def _typical_layers(samples: LayerSamples) -> LayersMs:
    medians = map(stats.column_medians, samples.by_launch)
    return tuple(map(stats.typical, zip(*medians, strict=True)))


def ranked(cases: Sequence[Case]) -> list[list[Summary]]:
    """Group the ok cases by model and size, with the fastest first and wrong outputs last."""
    groups: dict[tuple[str, str], list[Summary]] = {}
    for case in cases:
        if case.status == "ok":
            # A layer table identifies an import better than a file name. With neither, it is alone.
            network = (case.imported and case.imported.table_id) or case.model or case.id
            if case.from_own_cfg:  # One name can then stand for several networks.
                network += case.model_id
            groups.setdefault((network, case.size), []).append(summarize(case))
    return [sorted(group, key=_rank) for group in groups.values()]


def _rank(summary: Summary) -> tuple[bool, int, float]:
    wrong = output_check.is_wrong(summary.case)
    if summary.latency_ms:
        return wrong, 0, summary.latency_ms.value
    if summary.cold_ms:
        return wrong, 1, summary.cold_ms
    return wrong, 2, -(summary.throughput_fps or 0)
