"""This module builds the record of a case from the raw output of its steps.

What the stored case has already is never read from the raw output again, as that may be gone.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from edgebench.darknet import failures, network_check, output
from edgebench.darknet.output import Output, Pass
from edgebench.store.folder import StepResult
from edgebench.store.records.base import CaseError, PassCounts, RunWarning
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.conditions import LaunchObservation, read_samples
from edgebench.store.records.job import Job, Step
from edgebench.store.records.layers import LayerPass
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case, Launch
from edgebench.store.records.turns import Turns
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.collect import algorithms, engines, nvidia, output_check, telemetry
from edgebench.sweep.collect.board_warnings import board_warnings
from edgebench.sweep.collect.build_warnings import build_warnings, with_build_facts
from edgebench.sweep.collect.timing_warnings import timing_warnings
from edgebench.sweep.collect.workload import LaunchOutput, WorkloadCollector
from edgebench.sweep.plan import settings
from edgebench.sweep.plan.matrix import NOT_RUN

_parse = lru_cache(maxsize=256)(output.parse)  # A case is assembled again after each of its steps.
_NO_PROBE = CaseError(
    code="no-timer",
    cause="This command needs a part of the probe that does not link with this darknet source.",
    remedy="Run `edgebench logs` to see why. `edgebench sweep` can still time this source.",
)
# Only the raw output shows these, so a case keeps them once it has them.
_KEPT_WARNINGS = (
    WarningCode.HALF_INACTIVE,
    WarningCode.DEVICE_NOT_GPU,
    WarningCode.PARTLY_ON_CPU,
    WarningCode.LAYER_TIMER_FAILED,
    WarningCode.OUTPUT_UNCHECKED,
)


def is_stored(step: Step, case: Case) -> bool:
    """Return whether the case holds the samples of this step."""
    if step.target != case.id or not 0 < step.round <= len(case.launches):
        return False
    return step.kind == "launch" or bool(case.launches[step.round - 1].layer_passes)


@dataclass
class _CaseState:
    """This gathers the results of a case's steps, one step at a time."""

    case: Case
    spec: CaseSpec
    collector: WorkloadCollector
    counts: PassCounts | None
    build: Outcome | None = None
    outputs: list[Output] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    observations: list[LaunchObservation] = field(default_factory=list)
    last_launch: LaunchOutput | None = None
    program: str | None = None
    layer_timer_error: CaseError | None = None

    def apply(self, step: Step, result: StepResult) -> CaseError | None:
        """Call `apply_step` if the case depends on this step. The untimed ones are read later."""
        if (
            step.kind == "algorithms"
            and self.spec.algorithms == "fastest"
            and not result.outcome.ok
        ):
            return algorithms.own_error(result) or self.apply_step(step, result)
        return None if step.kind in ("algorithms", "check") else self.apply_step(step, result)

    def apply_step(self, step: Step, result: StepResult) -> CaseError | None:
        """Add the result of one step. Return the error that ends the case, if there is one."""
        outcome, text = result.outcome, f"{result.stdout}\n{result.stderr}"
        if step.kind == "build":
            self.build = outcome
            return None if outcome.ok else failures.of_build(outcome, text)
        if outcome.refusal:
            return settings.explain(outcome.refusal, self.case)
        if outcome.no_timer and self.collector.needs_probe:
            return _NO_PROBE

        parsed = _parse(result.stdout, result.stderr)
        was_read = is_stored(step, self.case) or step.round < len(self.case.launches)
        if outcome.ok and (was_read or (result.lost and step.kind != "launch")):
            self._keep_stored(step, LaunchOutput(result, parsed, is_stored=True))
            return None
        signs = self.spec.wrong_network_signs
        wrong_network = network_check.observed(self.case.layers, signs, parsed.output_sizes, text)
        if error := wrong_network or self.collector.error_in(text):
            return error
        launch = LaunchOutput(result, parsed)
        if step.kind == "launch":
            self.last_launch = launch
        if not outcome.ok or outcome.counts is None:
            if step.kind != "layers":
                return engines.failure(self.case, outcome, text)
            self.layer_timer_error = self.layer_timer_error or failures.of_launch(outcome, text)
            return None  # The latency came from another process, so it is still valid.

        self.outputs.append(parsed)
        self.counts = counts = self.collector.pass_counts(self.spec, launch, outcome.counts)
        if step.kind == "launch":
            if len(parsed.passes) != 1 + counts.warmup + counts.passes:
                return engines.failure(self.case, outcome, text)
            self._add_launch(launch, counts)
        elif step.kind == "layers":
            timed = self._layer_passes(parsed.passes[1 + counts.warmup :])
            warm_ms = sum(each.total_ms for each in parsed.passes[1:])
            clocks = telemetry.layer_clocks(result, warm_ms, self.spec.cpus)
            changes = {"layer_passes": timed, "layer_clocks": clocks}
            self.launches[-1] = self.launches[-1].model_copy(update=changes)
        return None

    def _keep_stored(self, step: Step, launch: LaunchOutput) -> None:
        if not launch.result.lost:
            self.outputs.append(launch.parsed)
        self.counts = self.case.counts or launch.result.outcome.counts
        if step.kind == "launch":
            self.last_launch = launch
            self._append(self.case.launches[step.round - 1], launch.result.outcome)

    def _append(self, launch: Launch, outcome: Outcome) -> None:
        self.launches.append(launch)
        self.program = outcome.program
        if outcome.observed:
            self.observations.append(outcome.observed)

    def _add_launch(self, launch: LaunchOutput, counts: PassCounts) -> None:
        outcome, probe, conditions = launch.result.outcome, launch.parsed.probe, None
        if outcome.observed:
            samples = read_samples(launch.result.telemetry)
            conditions = telemetry.launch_conditions(
                outcome.observed, samples, probe.pass_ends_ms[counts.warmup :], self.spec.cpus
            )
        layer_passes = self._layer_passes(probe.layer_passes)
        record = Launch(
            passes_ms=tuple(each.total_ms for each in launch.parsed.passes),
            warmup=counts.warmup,
            layer_passes=layer_passes[max(0, len(layer_passes) - counts.layer_passes) :],
            peak_memory_kb=probe.peak_memory_kb or outcome.peak_memory_kb,
            conditions=conditions,
            device_costs=probe.device_costs(),
            convolutions=probe.convolutions(),
            turns=self._turns(launch),
        )
        fields = self.collector.launch_fields(self.spec, launch, counts.warmup)
        self._append(record.model_copy(update=fields), outcome)

    def _turns(self, launch: LaunchOutput) -> Turns | None:
        if not (taken := launch.result.outcome.turns):
            return None
        layer_passes = self._layer_passes(launch.parsed.probe.turn_layer_passes)
        is_complete = len(layer_passes) == len(taken.passes_ms)
        return Turns(**taken.model_dump(), layer_passes=layer_passes if is_complete else ())

    def _layer_passes(self, passes: tuple[Pass, ...]) -> tuple[LayerPass, ...]:
        return tuple(filter(None, (each.with_layers(len(self.case.layers)) for each in passes)))


def assemble(
    stored: Mapping[str, Case],
    case_id: str,
    job: Job,
    results: Mapping[str, StepResult],
    workload: str,
) -> Case:
    """Return one of the `stored` cases with all results so far. It loses none of its samples."""
    case, spec = stored[case_id], job.cases.get(case_id)
    if spec is None or (case.error and case.error.code != NOT_RUN.code):
        return case
    collector = WorkloadCollector.of(workload)
    state, error = _CaseState(case, spec, collector, spec.counts), None
    for step in job.steps_of(case.id):
        if error or step.id not in results:
            break
        result = results[step.id]
        error = nvidia.wrong_library(case, result.outcome) or state.apply(step, result)

    build = case.build and with_build_facts(case.build, state.build, state.outputs)
    if build and state.build and state.build.facts:
        types = {layer.type for layer in case.layers}
        kernels = {name: each for name, each in state.build.facts.kernels.items() if name in types}
        build = build.model_copy(update={"kernels": kernels or None})
    if build and case.build and case.launches:
        build = build.model_copy(
            update={key: value for key, value in case.build if value is not None}
        )
    own_steps = [step.id for step in job.steps_of(case.id) if step.id in results]
    build = build and nvidia.with_loaded(build, (results[step].outcome for step in own_steps))
    has_layers = any(launch.layer_passes for launch in state.launches)
    timer = "engine" if spec.engine else "native" if spec.native_layers else "probe"
    status = "ok" if state.launches else "skipped"
    if error:
        status = "skipped" if error.code in ("needs-reboot", "impossible-cpus") else "failed"
    case = case.model_copy(
        update={
            "status": status,
            "error": error or (None if state.launches else NOT_RUN),
            "build": build,
            "engine_facts": engines.facts(case, state.outputs) if spec.engine else None,
            "device": case.device or next((o.device for o in state.outputs if o.device), None),
            "latency_source": state.program,
            "layer_timer": timer if has_layers else None,
            "counts": state.counts,
            "launches": tuple(state.launches),
            "warnings": (),
        }
    )
    case = collector.finish_case(case, spec, state.last_launch)
    if case.status != "ok":
        return case
    of_engine = engines.warnings(case, state.outputs)
    if spec.build and state.build:
        identical_build = _identical_build(spec.build, state.build, job, results)
        of_engine = build_warnings(case, state.build, state.outputs, identical_build)
    warnings = (
        *case.warnings,
        *of_engine,
        *nvidia.warnings(case),
        *timing_warnings(case, state.layer_timer_error),
        *board_warnings(case, state.observations, job),
        *collector.warnings(case, spec),
    )
    case = case.model_copy(update={"warnings": warnings})
    case = algorithms.with_algorithms(case, job, results)
    case = output_check.check_output(case, job, results, stored)
    return case.model_copy(update={"warnings": _with_kept(case.warnings, stored[case_id])})


def _with_kept(warnings: tuple[RunWarning, ...], stored: Case) -> tuple[RunWarning, ...]:
    kept = {each.code: each for each in stored.warnings if each.code in _KEPT_WARNINGS}
    return *[kept.pop(each.code, each) for each in warnings], *kept.values()


def _identical_build(
    key: str, build: Outcome, job: Job, results: Mapping[str, StepResult]
) -> str | None:
    """Return the name of an earlier build that gave the same program, if there is one."""
    for step in itertools.takewhile(lambda step: step.target != key, job.steps):
        same_libraries = job.builds[step.target].nvidia == job.builds[key].nvidia
        if same_libraries and results[step.id].outcome.program_sha256 == build.program_sha256:
            return job.builds[step.target].name
    return None
