"""This module makes the warnings that depend on the whole run: restarts, and missed goals."""

import math
from collections.abc import Iterator, Sequence

from edgebench.onboard import decision, rounds
from edgebench.onboard.protocol import Json
from edgebench.store.records.base import RunWarning
from edgebench.store.records.job import DecisionGoal, Job, PrecisionGoal
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.collect.turn_warnings import turn_warnings


def with_run_warnings(case: Case, job: Job, outcomes: Sequence[Outcome]) -> Case:
    """Add the run's warnings and confidence level to a case that `assemble` just returned."""
    if job.goal:
        case = case.model_copy(update={"confidence": rounds.CONFIDENCE})
    if job.decision:
        case = case.model_copy(update={"until_decided": True})
    if case.status != "ok":
        return case
    own = [o for step, o in zip(job.steps, outcomes, strict=False) if step.target == case.id]
    warnings = [*case.warnings, *_restart_warnings(own), *turn_warnings(case, own)]
    if job.goal and len(outcomes) == len(job.steps):
        warnings += _precision_warnings(case, job.goal)
    if job.decision and case.id in job.decision.bases and len(outcomes) == len(job.steps):
        warnings += _decision_warnings(case, job, job.decision, outcomes)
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


def _decision_warnings(
    case: Case, job: Job, goal: DecisionGoal, outcomes: Sequence[Outcome]
) -> Iterator[RunWarning]:
    base = goal.bases[case.id]
    launches: dict[str, list[Json]] = {case.id: [], base: []}
    has_failed = False
    for step, outcome in zip(job.steps, outcomes, strict=True):
        if step.kind == "launch" and step.target in launches:
            has_failed |= not outcome.ok
            if outcome.judged:
                launches[step.target].append(outcome.judged.model_dump())
    reason = "the time ran out. Use a larger --budget or --margin"
    if has_failed:
        reason = "that case did not run to the end. Repair it, or leave it out"
    elif decision.verdict(goal.model_dump(), launches, case.id):
        return
    elif not all(each["passes_ms"] for own in launches.values() for each in own):
        reason = f"layer {goal.layer} was not timed. Leave out --layer"
    elif len(case.launches) >= goal.most_launches:
        reason = "the launch limit was hit. Use a larger --margin"
    elif not job.turns:
        reason += ", or reduce the noise with --interleave passes"
    yield WarningCode.NOT_DECIDED.warning(
        f"This case has no verdict against {job.cases[base].name}, because {reason}."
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
