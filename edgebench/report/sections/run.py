"""This module puts the sections of a run together, for `show`, the Markdown export and `list`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgebench.analysis.conditions import telemetry_cost
from edgebench.analysis.summary import ranked
from edgebench.report import plan_text, repeat_command
from edgebench.report.labels import firmware, format_statuses, other_versions_note
from edgebench.report.render.document import Section
from edgebench.report.render.terminal import as_text
from edgebench.report.render.text import BLANK, format_count, format_list, table
from edgebench.report.sections import (
    algorithms,
    builds,
    conditions,
    layers,
    output_check,
    ranking,
    warnings,
)
from edgebench.report.sections.workload import WorkloadSections
from edgebench.store.records.run import Manifest, Run

DEFAULT_LAYERS = 5
_MAX_LOG_NAMES = 4


def listing(manifests: Sequence[Manifest]) -> list[str]:
    rows = [
        (
            each.id,
            each.label or BLANK,
            each.board,
            f"{each.started_at.astimezone():%Y-%m-%d %H:%M}",
            each.status if each.workload == "sweep" else f"{each.status} {each.workload}",
            format_statuses(_listed_counts(each)),
            " ".join(firmware(each.environment)[:1]),
        )
        for each in manifests
    ]
    header = ("run", "label", "board", "started", "status", "cases", "firmware")
    return table([header, *rows], "<" * 7)


def _listed_counts(manifest: Manifest) -> dict[str, int]:
    """Return the counts of cases. A manifest does not tell waiting cases from skipped ones."""
    counts = dict(manifest.case_counts)
    if manifest.status in ("partial", "running") and "skipped" in counts:
        counts["not run"] = counts.pop("skipped")
    return counts


def show(run: Run, layers: int = DEFAULT_LAYERS, layers_of_all: bool = False) -> Iterator[str]:
    manifest = run.manifest
    label = f" ({manifest.label})" if manifest.label else ""
    counts = format_statuses(Counter(case.shown_status for case in run.cases))
    title = f"Run {manifest.id}{label}: {manifest.status}, {counts}"
    yield from as_text([Section(title, facts=facts(run)), *results(run, layers, layers_of_all)])
    if manifest.status in ("partial", "running"):
        yield from ("", f"This run is not finished. To continue it: edgebench resume {manifest.id}")


def results(
    run: Run,
    most_layers: int = DEFAULT_LAYERS,
    layers_of_all: bool = False,
    unredacted: Run | None = None,
) -> Iterator[Section]:
    """Yield the results of a run. If `run` is redacted, give the stored run as `unredacted`.

    The slowest layers are listed for the fastest case of each model, or for all cases.
    """
    for group in ranked(run.cases):
        cases = [each.case for each in group]
        with_layers = [each for each in group if each.layers_ms]
        listed = with_layers if layers_of_all else with_layers[:1]
        parts = [
            ranking.effects_section(run, cases, unredacted),
            output_check.section(run, cases),
            conditions.section(cases),
            builds.section(cases),
            *(layers.section(each, most_layers) for each in listed),
            algorithms.section(run, cases),
            *(algorithms.table_section(case, most_layers) for case in cases if layers_of_all),
        ]
        yield replace(ranking.section(group), sections=parts)
    yield from workload_sections(run)
    yield from warnings.error_sections(run.cases)
    yield warnings.section(run)


def workload_sections(run: Run) -> list[Section]:
    workload = WorkloadSections.of(run.manifest.workload)
    return [
        replace(section, title=f"{case.name}: {section.title}") if len(run.cases) > 1 else section
        for case in run.cases
        for section in workload.case_sections(run, case)
    ]


def facts(run: Run) -> list[tuple[str, str]]:
    """Return the names and values that say where the run was measured, and from what source."""
    manifest, environment = run.manifest, run.manifest.environment
    parts = [
        environment.model or environment.cpu,
        format_count(environment.cores, "core") if environment.cores else None,
        environment.gpu and f"GPU {environment.gpu}",
        manifest.profile and f"profile {manifest.profile}",
    ]
    hardware = ", ".join(filter(None, parts))
    clocks = [
        {True: "locked", False: "not locked", None: None}[environment.clocks_locked],
        environment.power_mode and f"power mode {environment.power_mode}",
        environment.governors and f"governor {environment.governors}",
    ]
    compilers = {case.build.compiler for case in run.cases if case.build and case.build.compiler}
    rows = [
        ("board", f"{manifest.board}: {hardware}" if hardware else manifest.board),
        ("firmware", ", ".join(firmware(environment)) + other_versions_note(manifest)),
        ("clocks", ", ".join(filter(None, clocks))),
        ("telemetry", _telemetry(run)),
        ("compiler", "; ".join(sorted(compilers))),
        *(_recipe_facts(run) if run.recipe_if_swept else _import_facts(run)),
        *(("note", f"{each.text} ({each.added_at:%Y-%m-%d})") for each in manifest.notes),
    ]
    return [(name, value) for name, value in rows if value]


def _telemetry(run: Run) -> str:
    cost = telemetry_cost(run.cases)
    costs = {"the sampler": cost.sampler_cpu_pct, "jtop's service": cost.jtop_cpu_pct}
    used = [f"{name} used {pct:.1f}% of a core" for name, pct in costs.items() if pct is not None]
    return ", ".join(filter(None, [run.manifest.telemetry_source, *used]))


def _recipe_facts(run: Run) -> Iterator[tuple[str, str]]:
    recipe = run.recipe
    patches = "".join(f" + {patch.name}" for patch in recipe.base_patches)
    for source in recipe.sources:
        name = "" if source.name == source.origin.kind else f"{source.name}: "
        details = ", ".join(filter(None, (source.fork, source.id, source.commit_text)))
        yield "source", f"{name}{source.origin}{patches} ({details})"
    yield "cfg", "each source has its own" if recipe.own_cfg else ""
    # A base flag is in no case's name, so it is stated here.
    base_flags = []
    for name, value in recipe.base_flags.items():
        is_set = [case.flags.get(name) == value for case in run.cases if case.build]
        if name not in recipe.flags and any(is_set):
            base_flags.append(f"{name}={value}" + ("" if all(is_set) else " (where possible)"))
    yield "base flags", " ".join(base_flags)
    if recipe.setups:
        for name, keys in repeat_command.setups(run).items():
            yield "setup", f"{name}: {plan_text.describe(keys) or 'the top level of the plan'}"
    if any(launch.turns for case in run.cases for launch in case.launches):
        yield "turns", "ratios come from passes taken in turns, latency from passes back to back"
    yield "not stored", ", ".join(f"the value of {name}" for name in recipe.unstored_env)


def _import_facts(run: Run) -> Iterator[tuple[str, str]]:
    manifest = run.manifest
    log_ids = {log for case in run.cases if case.imported for log in case.imported.logs}
    names = [log.name for log in manifest.logs if log.id in log_ids]
    yield "imported from", format_list(names, _MAX_LOG_NAMES)
    for origin, title in (("set", "from --set"), ("inferred", "inferred")):
        keys = [key for key, each in manifest.fact_origins.items() if each == origin]
        yield title, ", ".join(f"{key}={getattr(manifest.environment, key)}" for key in keys)
