"""Estimate how long the rest of a job will take, from the steps that are done."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from edgebench.onboard import passes
from edgebench.store.records.job import Job, Step
from edgebench.store.records.outcome import Outcome


@dataclass(frozen=True)
class TimeLeft:
    seconds: float
    complete: bool  # If False, some steps have no estimate yet, and `seconds` is a lower bound.


def time_left(job: Job, outcomes: Sequence[Outcome], cached_builds: Collection[str]) -> TimeLeft:
    done = list(zip(job.steps, outcomes, strict=False))
    optional = ("layers", "check", "algorithms")
    essential = [(step, outcome) for step, outcome in done if step.kind not in optional]
    failed = {step.target for step, outcome in essential if not outcome.ok}
    last = {(step.kind, step.target): outcome for step, outcome in done if outcome.ok}
    builds_s = [o.seconds for (kind, _), o in last.items() if kind == "build" and not o.cached]
    mean_build_s = statistics.mean(builds_s) if builds_s else None
    trials_ms = [o.pass_ms for (kind, _), o in last.items() if kind == "trial" and o.pass_ms]

    def seconds(step: Step) -> float | None:
        if step.kind == "build":
            return 0 if step.target in cached_builds else mean_build_s
        if failed & {step.target, job.cases[step.target].build}:
            return 0
        if earlier := last.get((step.kind, step.target)):
            return earlier.seconds
        trial = last.get(("trial", step.target))
        if step.kind in ("check", "algorithms"):
            return trial.seconds if trial else None
        if duration_s := job.cases[step.target].duration_s:
            return duration_s
        if trial and trial.counts and trial.pass_ms:
            timed_passes = trial.counts.passes if step.kind == "launch" else 0
            extra_passes = trial.counts.warmup + trial.counts.layer_passes - 1 + timed_passes
            if job.turns and step.kind == "launch":
                extra_passes += job.turns.count or passes.turns(trials_ms)
            return trial.seconds + extra_passes * trial.pass_ms / 1000
        return None

    rest = [seconds(step) for step in job.steps[len(outcomes) :]]
    return TimeLeft(sum(filter(None, rest)), None not in rest)
