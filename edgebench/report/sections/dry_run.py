"""This module shows what `--dry-run` prints: the plan of a run and its commands."""

import shlex
from collections.abc import Collection, Iterator

from edgebench.onboard import commands, passes, system
from edgebench.onboard.protocol import DARKNET, FRAMES, PROBE
from edgebench.report.render import terminal
from edgebench.report.render.document import Section
from edgebench.report.render.text import format_count
from edgebench.report.sections import run_json, warnings
from edgebench.report.sections.run import facts
from edgebench.report.sections.run_json import Json
from edgebench.store.records.builds import BuildSpec
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.job import Job
from edgebench.store.records.run import Run

_MAX_LISTED = 50


def as_json(run: Run, job: Job, cached: Collection[str]) -> Json:
    payload: Json = run_json.of_run(run) | {"id": None, "status": "planned"}
    for case in payload["cases"]:
        if spec := job.cases.get(case["id"]):
            case.update(status="planned", error=None, commands=_case_commands(spec, job))
    payload["builds"] = [
        {"key": key, "name": spec.name, "cached": key in cached, "commands": _build_commands(spec)}
        for key, spec in job.builds.items()
    ]
    return payload


def as_text(run: Run, job: Job, cached: Collection[str]) -> Iterator[str]:
    title = (
        f"Plan: {format_count(len(job.builds), 'build')}, {format_count(len(job.cases), 'case')}, "
        f"{format_count(run.recipe.launches, 'launch')} of each"
        f"{', taking turns' if job.turns else ''}. Nothing has been run."
    )
    yield from terminal.as_text([Section(title, facts=facts(run))])
    yield from ("", "Builds") if job.builds else ()
    for key, build in list(job.builds.items())[:_MAX_LISTED]:
        yield f"  {build.name}" + (" (cached on the board)" if key in cached else "")
        yield from (f"    {command}" for command in _build_commands(build))
    yield from (*_not_listed(len(job.builds)), "", "Cases")
    for case in list(job.cases.values())[:_MAX_LISTED]:
        yield f"  {case.name}" + ("" if case.counts else " (a trial launch sets the passes)")
        yield from (f"    {command}" for command in _case_commands(case, job))
    yield from _not_listed(len(job.cases))
    not_run = [case for case in run.cases if case.id not in job.cases]
    errors = list(warnings.error_sections(not_run[:_MAX_LISTED]))
    errors.append(Section(footnotes=[each.strip() for each in _not_listed(len(not_run))]))
    if lines := list(terminal.as_text([*errors, warnings.section(run)])):
        yield from ("", *lines)


def _not_listed(count: int) -> list[str]:
    more = count - _MAX_LISTED
    return [f"  ... and {more:,} more. --json lists them all."] if more > 0 else []


def _build_commands(spec: BuildSpec) -> list[str]:
    darknet = [DARKNET] if spec.darknet else []
    return [shlex.join([*spec.make, PROBE, *darknet, FRAMES])]


def _case_commands(spec: CaseSpec, job: Job) -> list[str]:
    """Return the commands of one round, without the untimed output check."""
    counts = spec.counts.model_dump() if spec.counts else passes.counts(1, 0)
    lines = []
    if spec.setting is not None:
        setting = job.settings[spec.setting]
        if setting.power_mode_id is not None:
            lines.append(f"sudo nvpmodel -m {setting.power_mode_id}")
        if setting.max_clocks:
            lines.append("# as root: jetson_clocks, or the performance governor")
    if spec.algorithms == "fastest":
        lines.append("# with EDGEBENCH_ALGORITHMS set to the algorithms that are measured first")
    probe = job.builds[spec.build].probe if spec.build else True
    for kind in ("launch", "layers") if spec.native_layers else ("launch",):
        argv, _ = commands.of(kind, spec.model_dump(), counts, probe, probe)
        if not spec.counts and DARKNET not in argv[0]:
            argv[3:5] = ["PASSES", "0" if spec.native_layers else "LAYER_PASSES"]
        if spec.engine:
            python = spec.engine.library.python or "python3"
            argv[:1] = [python, "RUNNER.pyz", "engine_driver"]
        if spec.cpus:
            argv = ["taskset", "-c", system.format_cpus(list(spec.cpus)), *argv]
        env = "".join(f"{name}={shlex.quote(value)} " for name, value in spec.env.items())
        lines.append(env + shlex.join(argv))
    return lines
