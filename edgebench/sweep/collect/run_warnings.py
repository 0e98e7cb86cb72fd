"""This module makes the warnings that depend on the whole run: restarts, and missed precision."""

import math
from collections.abc import Iterator, Sequence

from edgebench.onboard import rounds
from edgebench.store.records.base import RunWarning
from edgebench.store.records.job import Job, PrecisionGoal
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.collect.turn_warnings import turn_warnings


def with_run_warnings(case: Case, job: Job, outcomes: Sequence[Outcome]) -> Case:
    """Add the run's warnings and confidence level to a case that `assemble` just returned."""
    if job.goal:
        case = case.model_copy(update={"confidence": rounds.CONFIDENCE})
    if case.status != "ok":
        return case
    own = [o for step, o in zip(job.steps, outcomes, strict=False) if step.target == case.id]
    warnings = [*case.warnings, *_restart_warnings(own), *turn_warnings(case, own)]
    if job.goal and len(outcomes) == len(job.steps):
        warnings += _precision_warnings(case, job.goal)
    return case.model_copy(update={"warnings": tuple(warnings)})


def _restart_warnings(outcomes: Sequence[Outcome]) -> Iterator[RunWarning]:
    if crashes := sum(outcome.losses for outcome in outcomes):
        times = "once" if crashes == 1 else f"{crashes} times"
        yield WarningCode.BOARD_WENT_DOWN.warning(
            f"The board went down {times} while this case ran. If nobody switched it off, check "
            "its power supply."
        )
    if len({outcome.boot for outcome in outcomes if outcome.ok} - {None}) > 1:
        yield WarningCode.SEVERAL_BOOTS.warning(
            "The board restarted between this case's steps, and its speed can change from boot "
            "to boot. To get results from one boot, repeat the run with --like."
        )


def _precision_warnings(case: Case, goal: PrecisionGoal) -> Iterator[RunWarning]:
    medians = case.launch_medians_ms
    if (precision := rounds.reach(medians)) <= goal.precision:
        return
    count = len(medians)
    reason = "the --budget ran out" if count < goal.most_launches else "the launch limit was hit"
    message = f"One launch gives no interval, and {reason}. Use a larger --budget."
    if count > 1:
        spread = math.log1p(precision) / rounds.t_quantile(count - 1) * math.sqrt(count)
        needed = count + 1
        for _ in range(20):  # The quantile depends on the count, so this has to iterate.
            estimate = (rounds.t_quantile(needed - 1) * spread / math.log1p(goal.precision)) ** 2
            needed = max(count + 1, math.ceil((needed + estimate) / 2))
        message = (
            f"The latency is known to {100 * precision:.3g}%, not {goal.percent}: after {count} "
            f"launches {reason}. It would take about {needed} launches. Use a larger --budget, or "
            "reduce the noise with --max-clocks and --cool-to."
        )
    yield WarningCode.PRECISION_NOT_REACHED.warning(message)
