"""Turn the planned cases into the job that a board's runner takes."""

from collections.abc import Sequence

from edgebench.boards import agent_bundle
from edgebench.darknet.cache import Cache
from edgebench.onboard.commands import CHECK_INPUT
from edgebench.store.records.builds import BuildSpec
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.conditions import BoardState
from edgebench.store.records.job import Job
from edgebench.store.records.run import Case
from edgebench.sweep.plan import schedule
from edgebench.sweep.plan.matrix import PlannedCase
from edgebench.sweep.plan.output_check import CheckInputs
from edgebench.sweep.plan.recipe import ResolvedRequest
from edgebench.sweep.plan.settings import thread_binding
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.plan.workload import WorkloadPlanner


def build_job(
    run_id: str,
    planned: Sequence[PlannedCase],
    resolved: ResolvedRequest,
    workload: WorkloadPlanner,
    target: TargetBoard,
    cache: Cache,
) -> tuple[Job, tuple[Case, ...]]:
    """Return the job, and the cases with their builds, weights and pass counts filled in."""
    recipe, cases = resolved.recipe, {each.case.id: each.case for each in planned}
    runnable = [(each.case, each.inputs) for each in planned if each.inputs]
    png = resolved.files[recipe.image.file] if recipe.image else None
    checks = CheckInputs(png, cases.values(), cache, target.dry_run)
    earlier_counts = {_identity(case): case.counts for case in resolved.earlier_cases}
    settings = list(dict.fromkeys(filter(None, (each.combination.setting for _, each in runnable))))
    builds: dict[str, BuildSpec] = {}
    specs = {}
    for case, inputs in runnable:
        part, setting = inputs.engine.job_part(case, inputs), inputs.combination.setting
        own = recipe.of_setup(case.setup)
        counts = workload.pass_counts(own, earlier_counts.get(_identity(part.case)))
        spec = CaseSpec(
            id=case.id,
            name=case.name,
            env=thread_binding(inputs.combination.cpus, target.facts) | case.env,
            counts=counts,
            warmup=own.warmup,
            timeout_s=own.timeout_s,
            setting=settings.index(setting) if setting else None,
            cpus=inputs.combination.cpus,
            files={CHECK_INPUT: checks.input_blob(inputs.network.input)},
            check=checks.spec(part, inputs.network),
            **part.spec_fields,
        )
        # -benchmark_layers would not run the fastest algorithms, and all setups need one timer.
        needs_probe = "fastest" in recipe.algorithms and own.timer == "auto"
        if needs_probe or (counts and not counts.layer_passes):
            spec = spec.model_copy(update={"native_layers": False})
        for key, build in part.builds.items():
            builds.setdefault(key, build)
        specs[case.id] = workload.extend_spec(spec, own, inputs)
        cases[case.id] = part.case.model_copy(update={"counts": counts})
    job = Job(
        id=run_id,
        runner=cache.add_bytes(agent_bundle.runner_zip(), ".pyz"),
        builds=builds,
        cases=specs,
        steps=(),
        settings=tuple(settings),
        cool_to_c=recipe.controls.cool_to_c,
        cool_above_idle_c=recipe.controls.cool_above_idle_c,
        telemetry=recipe.controls.telemetry,
        cool_timeout_s=recipe.controls.cool_timeout_s,
        found=BoardState(**target.facts.environment.model_dump()) if target.facts else BoardState(),
    )
    job = schedule.with_decision(job, recipe, list(cases.values()))
    return schedule.with_steps(job, recipe), tuple(cases.values())


def _identity(case: Case) -> str:
    """Return a key that is equal for cases that do the same work, and so can share pass counts."""
    code = case.build.source_sha256 if case.build else case.engine
    variables = [
        sorted(each.items()) for each in (case.flags, case.env, case.settings, case.nvidia)
    ]
    return repr((code, case.setup, case.model, case.model_id, case.size, variables))
