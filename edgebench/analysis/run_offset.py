"""Estimate how far a board's speed shifts from run to run. More launches do not reduce that."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from edgebench.analysis import pairing, ratios
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import TIMES_IN_DOUBT

DEFAULT_SPREAD = 0.02
FEWEST_RUNS = 3
_SMALLEST_SPREAD = 0.005
_CONFIDENCE = 0.9
# A step between two runs is a change, and no offset, if it is this large, and unusual too.
_LARGE_STEP, _UNUSUAL_FACTOR = 0.1, 5
_FACTS = {"cuda", "cudnn", "l4t", "opencv", "clocks_locked", "governors", "cores"}


@dataclass(frozen=True)
class RunOffset:
    spread: float  # This is the standard deviation of one run's shift, in logs.
    origin: Literal["default", "history", "given"]
    runs: int = 0  # It was estimated from this many runs.
    known: float = 0  # This much was given or seen in those runs. The rest is only assumed.


DEFAULT_OFFSET = RunOffset(DEFAULT_SPREAD, "default")


def estimate(sides: Sequence[tuple[Run, Case]], earlier: Sequence[Run]) -> RunOffset:
    """Estimate the offset from repeats of either side's case in the runs before the later side.

    Only runs of the same code are compared with each other, as other code may really be slower.
    """
    if any(case.imported for _, case in sides) or len({r.manifest.board for r, _ in sides}) > 1:
        return DEFAULT_OFFSET
    last = max((run.manifest for run, _ in sides), key=lambda each: each.started_at)
    runs = {run.manifest.id: run for run in (*earlier, *(run for run, _ in sides))}
    before = sorted(
        (run for run in runs.values() if run.manifest.started_at < last.started_at),
        key=lambda run: run.manifest.started_at,
    )
    wanted = {_work(*side) for side in sides}
    # A run that met a fault which the sides did not meet says nothing about them.
    unusual = TIMES_IN_DOUBT - {each.code for _, case in sides for each in case.warnings}
    networks = {(case.model_id, case.size) for _, case in sides}
    repeats: dict[tuple[str, object], dict[str, Case]] = {}
    for run in before:
        for case in run.cases:
            is_usable = case.status == "ok" and not any(w.code in unusual for w in case.warnings)
            if is_usable and (case.model_id, case.size) in networks and (code := _code(case)):
                work = _work(run, case)
                if work in wanted and len(case.launch_medians_ms) > 1:
                    repeats.setdefault((work, code), {})[run.manifest.id] = case
    series = [list(map(ratios.launch_times, each.values())) for each in repeats.values()]
    return of_series([ratios.summaries(runs)[1] for runs in series if len(runs) > 1])


def _code(case: Case) -> object:
    """Return what identifies the program that ran, or None if that is not known."""
    if case.library:
        return case.library.version, case.library.build
    return case.build and (case.build.source_sha256, case.build.compiler)


def _work(run: Run, case: Case) -> str:
    """Return a key that is equal for the same case on the same system, whatever its source."""
    manifest = run.manifest
    system = manifest.board, manifest.workload, manifest.environment.model_dump(include=_FACTS)
    variables = sorted(pairing.variables_with_power_mode(case).items())
    return repr((system, case.model_id, case.size, case.weights, variables))


def of_series(series: Sequence[Sequence[Sequence[float]]]) -> RunOffset:
    """Estimate the offset. A series has the runs of one case in order, each as its launches' logs.

    The steps from one run to the next are used, so that one lasting change counts only once.
    """
    steps = [
        (
            abs(statistics.fmean(b) - statistics.fmean(a)),
            sum(statistics.variance(run) / len(run) for run in (a, b)) / 2,
        )
        for runs in series
        for a, b in itertools.pairwise(runs)
    ]
    usual = statistics.median_low([size for size, _ in steps] or [0])
    steps = [step for step in steps if step[0] <= max(_LARGE_STEP, _UNUSUAL_FACTOR * usual)]
    if len(steps) < FEWEST_RUNS - 1:
        return DEFAULT_OFFSET
    from scipy import special

    variance = statistics.fmean(size**2 / 2 for size, _ in steps)
    of_launches = statistics.fmean(noise for _, noise in steps)
    freedom = 2 * len(steps) ** 2 / (3 * len(steps) - 1)  # Neighbouring steps share a run.
    # A few runs may agree by chance. That raises a small estimate, at most to the default.
    upper_limit = variance * freedom / special.chdtri(freedom, _CONFIDENCE)
    raised = min(upper_limit - of_launches, DEFAULT_SPREAD**2)
    seen = max(variance - of_launches, 0)
    spread = math.sqrt(max(seen, raised, _SMALLEST_SPREAD**2))
    return RunOffset(spread, "history", sum(map(len, series)), math.sqrt(seen))
