"""Make the whole plan for one board: its cases, and the job that runs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata

from edgebench.darknet.cache import Cache
from edgebench.errors import InputError
from edgebench.store.records.base import RunWarning
from edgebench.store.records.conditions import Environment
from edgebench.store.records.job import Job
from edgebench.store.records.run import Case, Manifest, Run
from edgebench.store.records.warning_codes import WarningCode
from edgebench.store.store import new_id
from edgebench.sweep.plan import preflight, schedule, setups
from edgebench.sweep.plan.engines import nvidia_axes
from edgebench.sweep.plan.job_builder import build_job
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.plan.workload import WorkloadPlanner
from edgebench.sweep.request import SweepRequest


@dataclass(frozen=True)
class Plan:
    run: Run
    job: Job
    inputs: dict[str, bytes]


def make(request: SweepRequest, target: TargetBoard, cache: Cache) -> Plan:
    """Check a request and plan its run. Nothing is written to the board."""
    earlier = request.like.run() if request.like else None
    workload_name = request.workload or (earlier.manifest.workload if earlier else "sweep")
    workload = request.planner or WorkloadPlanner.of(workload_name)
    if earlier:
        earlier = WorkloadPlanner.of(earlier.manifest.workload).repeatable_part(earlier)
    resolved, planned = setups.plan_cases(request, earlier, workload, target, cache)
    if all(not each.inputs and each.case.status == "skipped" for each in planned):
        errors = [(each.case.name, each.case.error) for each in planned[:12] if each.case.error]
        lines = "".join(f"\n  {name}: {error.cause} {error.remedy}" for name, error in errors)
        raise InputError(f"Every case would be skipped.{lines}")
    nvidia_axes.check_used(request, resolved.recipe, [each.case for each in planned], target)
    workload.check_cases([each.case for each in planned if each.inputs])
    if resolved.recipe.controls.telemetry == "jtop":
        preflight.require_jtop(target)
    planned = preflight.check(planned, target, request.dry_run)

    now = datetime.now(UTC)
    run_id = new_id(target.link.board.name, now)
    job, cases = build_job(run_id, planned, resolved, workload, target, cache)
    engines = [each.inputs.engine for each in planned if each.inputs]
    manifest = Manifest(
        edgebench_version=metadata.version("edgebench"),
        id=run_id,
        label=request.label,
        board=target.link.board.name,
        workload=workload_name,
        profile=target.profile.name,
        status="running",
        started_at=now,
        environment=target.facts.environment if target.facts else Environment(),
        other_versions=nvidia_axes.other_versions(cases),
        warnings=(
            *_profile_warnings(target),
            *resolved.warnings,
            *dict.fromkeys(warning for engine in engines for warning in engine.warnings),
            *schedule.turn_warnings(job, resolved.recipe),
            *_weights_warnings(cases),
            *(warning for model in resolved.models for warning in model.warnings),
        ),
    )
    run = Run(manifest=manifest, recipe=resolved.recipe, cases=cases)
    try:
        run.model_dump_json()
    except ValueError as error:
        raise InputError(
            "A path or a value is not valid UTF-8.", "Rename the file, or type the value again."
        ) from error
    return Plan(run, job, resolved.files)


def _profile_warnings(target: TargetBoard) -> Iterator[RunWarning]:
    profiles, facts = target.inventory.profiles, target.facts
    if facts and (mismatch := profiles.mismatch(target.profile, facts.device_tree)):
        yield WarningCode.PROFILE_MISMATCH.warning(
            f"{mismatch} Correct the board's `profile` in edgebench.toml, or delete that line."
        )


def _weights_warnings(cases: Sequence[Case]) -> Iterator[RunWarning]:
    if names := dict.fromkeys(c.model for c in cases if c.weights and c.weights.generated):
        yield WarningCode.GENERATED_WEIGHTS.warning(
            f"The weights of {', '.join(names)} are generated from a seed. Timings are valid, but "
            "detections are meaningless. For real detections, give --model CFG=WEIGHTS."
        )
