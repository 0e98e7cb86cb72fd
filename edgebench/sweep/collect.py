"""From the raw output of a case's steps to its record."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from edgebench.darknet import failures, fidelity, output
from edgebench.darknet.output import Output, Pass
from edgebench.store.base import Counts, Problem
from edgebench.store.casespec import CaseSpec
from edgebench.store.conditions import Observed, read_samples
from edgebench.store.folder import StepResult
from edgebench.store.job import Job, Step
from edgebench.store.outcome import Outcome
from edgebench.store.records import Case, Launch, LayerPass
from edgebench.sweep import cautions, controls, disturbances, inspection, telemetry
from edgebench.sweep.matrix import NOT_RUN


@dataclass
class _Seen:
    counts: Counts | None
    build: Outcome | None = None
    outputs: list[Output] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    observed: list[Observed] = field(default_factory=list)
    program: str | None = None
    timer_error: Problem | None = None


def assemble(case: Case, job: Job, results: Mapping[str, StepResult]) -> Case:
    """The case as far as `results` go. The same results always give the same case."""
    spec = job.cases.get(case.id)
    if spec is None:
        return case
    seen = _Seen(spec.counts)
    error = None
    for step in job.steps_of(case.id):
        if error or step.id not in results:
            break
        error = _take(step, results[step.id], case, spec, seen)

    has_layers = any(launch.layer_passes for launch in seen.launches)
    devices = [each.device for each in seen.outputs if each.device]
    case = case.model_copy(
        update={
            "status": _status(error, seen),
            "error": error or (None if seen.launches else NOT_RUN),
            "build": case.build and inspection.completed(case.build, seen.build, seen.outputs),
            "device": devices[0] if devices else None,
            "latency_source": seen.program,
            "layer_timer": ("native" if spec.native_layers else "probe") if has_layers else None,
            "counts": seen.counts,
            "launches": tuple(seen.launches),
        }
    )
    if case.status != "ok" or not seen.build:
        return case.model_copy(update={"warnings": ()})
    twin = _earlier_twin(spec.build, seen.build, job, results)
    found = inspection.about(case, seen.build, seen.outputs, twin)
    found += cautions.about(case, seen.outputs, seen.timer_error)
    found += tuple(disturbances.about(case, seen.observed, job.cool_to_c))
    return case.model_copy(update={"warnings": found})


def _status(error: Problem | None, seen: _Seen) -> str:
    if error:
        return "skipped" if error.code in ("needs-reboot", "impossible-cpus") else "failed"
    return "ok" if seen.launches else "skipped"


def _earlier_twin(
    key: str, build: Outcome, job: Job, results: Mapping[str, StepResult]
) -> str | None:
    """The name of an earlier build that gave the same program."""
    for step in itertools.takewhile(lambda step: step.target != key, job.steps):
        if results[step.id].outcome.program_sha256 == build.program_sha256:
            return job.builds[step.target].name
    return None


def _take(
    step: Step, result: StepResult, case: Case, spec: CaseSpec, seen: _Seen
) -> Problem | None:
    outcome, text = result.outcome, f"{result.stdout}\n{result.stderr}"
    if step.kind == "build":
        seen.build = outcome
        return None if outcome.ok else failures.of_build(outcome, text)

    if outcome.refusal:
        return controls.explain(outcome.refusal, case)
    parsed = output.parse(result.stdout, result.stderr)
    if wrong := fidelity.observed(case.layers, spec.wrong_network_signs, parsed.outputs, text):
        return wrong
    if not outcome.ok or outcome.counts is None:
        if step.kind != "layers":
            return failures.of_launch(outcome, text)
        seen.timer_error = seen.timer_error or failures.of_launch(outcome, text)
        return None  # the latency came from another process, and stands

    seen.outputs.append(parsed)
    seen.counts = outcome.counts
    if step.kind == "launch":
        if len(parsed.passes) != 1 + outcome.counts.warmup + outcome.counts.passes:
            return failures.of_launch(outcome, text)
        seen.program = outcome.program
        conditions = None
        if outcome.observed:
            seen.observed.append(outcome.observed)
            taken, warmup = read_samples(result.telemetry), outcome.counts.warmup
            conditions = telemetry.reduce(outcome.observed, taken, result.stdout, warmup, spec.cpus)
        launch = Launch(
            conditions=conditions,
            device_costs=parsed.device_costs,
            passes_ms=tuple(each.total_ms for each in parsed.passes),
            warmup=outcome.counts.warmup,
            layer_passes=_layer_passes(parsed.probe_layer_passes, case),
            peak_memory_kb=parsed.peak_memory_kb or outcome.peak_memory_kb,
        )
        seen.launches.append(launch)
    elif step.kind == "layers":
        warm = _layer_passes(parsed.passes[1 + outcome.counts.warmup :], case)
        seen.launches[-1] = seen.launches[-1].model_copy(update={"layer_passes": warm})
    return None


def _layer_passes(passes: tuple[Pass, ...], case: Case) -> tuple[LayerPass, ...]:
    return tuple(filter(None, (each.with_layers(len(case.layers)) for each in passes)))
