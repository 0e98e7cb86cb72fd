"""This module sums up the telemetry samples of a launch."""

import statistics
from collections.abc import Iterable, Sequence

from edgebench.onboard import system
from edgebench.store.folder import StepResult
from edgebench.store.records.conditions import (
    LaunchConditions,
    LaunchObservation,
    LayerClocks,
    TelemetrySample,
    read_samples,
)


def launch_conditions(
    observed: LaunchObservation,
    samples: Sequence[TelemetrySample],
    pass_ends_ms: Sequence[float],
    cpus: Sequence[int],
) -> LaunchConditions:
    """Return the conditions of a launch. `pass_ends_ms` starts with the last untimed pass.

    Means cover only the timed passes, because loading and the cold pass draw a different power.
    So there are no means without the probe, which prints when each pass ended.
    """
    ends_s = [ms / 1000 for ms in pass_ends_ms]
    during = [each for each in samples if observed.started_s <= each.t_s <= observed.ended_s]
    timed = [each for each in during if ends_s and ends_s[0] <= each.t_s <= ends_s[-1]]
    answered = [each for each in timed if each.power_basis or not each.jtop_missing]
    bases = {each.power_basis for each in answered or samples[-1:]}
    nearest = during or samples[-1:]  # A short launch can fall between two samples.
    sources = [each.source for each in nearest]
    missing = sum(each.jtop_missing for each in nearest)
    used_mb = max(filter(None, (each.memory_used_mb for each in during)), default=None)
    return LaunchConditions(
        state=observed.state,
        source="jtop" if "jtop" in sources else next(iter(sources), None),
        power_mw=mean(each.power_mw for each in timed) if len(bases) == 1 else None,
        power_basis=bases.pop() if len(bases) == 1 else None,
        cpu_mhz=mean(fastest_cluster_mhz(each, cpus) for each in timed),
        gpu_mhz=mean(each.gpu_mhz for each in timed),
        gpu_load_pct=mean(each.gpu_load_pct for each in timed),
        peak_temp_c=max((c for each in during for c in each.temps_c.values()), default=None),
        peak_memory_used_mb=used_mb and used_mb - observed.waiting_memory_mb,
        throttling=tuple(
            sorted({*observed.throttling, *(t for s in during for t in s.throttling)})
        ),
        under_voltage=observed.under_voltage or any(each.under_voltage for each in during),
        start_temp_c=observed.start_temp_c,
        idle_temp_c=observed.idle_temp_c,
        jtop_missing_samples=missing if missing or "jtop" in sources else None,
        sampler_cpu_pct=mean(each.sampler_cpu_pct for each in during),
        jtop_cpu_pct=mean(each.jtop_cpu_pct for each in during),
    )


def layer_clocks(result: StepResult, warm_ms: float, cpus: Sequence[int]) -> LayerClocks | None:
    """Return the clocks of -benchmark_layers, whose warm passes took `warm_ms` in all.

    darknet does not print when a pass ended. But that much of its end follows the cold pass.
    """
    if not (observed := result.outcome.observed):
        return None
    ends_ms = 1000 * observed.ended_s - warm_ms, 1000 * observed.ended_s
    means = launch_conditions(observed, read_samples(result.telemetry), ends_ms, cpus)
    locked = observed.state.clocks_locked
    return LayerClocks(locked=locked, cpu_mhz=means.cpu_mhz, gpu_mhz=means.gpu_mhz)


def fastest_cluster_mhz(sample: TelemetrySample, cpus: Sequence[int]) -> float | None:
    """Return the highest clock among the CPU clusters that the case may run on."""
    clusters = sample.cpu_mhz.items()
    usable = [mhz for own, mhz in clusters if not cpus or set(cpus) & set(system.parse_cpus(own))]
    return max(usable, default=None)


def mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are known, or None if none is."""
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
