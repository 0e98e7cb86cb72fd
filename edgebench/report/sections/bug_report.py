"""These sections make a comparison complete for a reader who has neither the runs nor the board."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from edgebench.analysis.comparison import Comparison, RunPair
from edgebench.report import privacy, repeat_command
from edgebench.report.labels import firmware
from edgebench.report.public_findings import public_findings
from edgebench.report.render.document import Row, Section, Table
from edgebench.report.render.text import BLANK
from edgebench.report.sections import comparison as comparison_sections
from edgebench.store import selection
from edgebench.store.records.conditions import BoardState
from edgebench.store.records.job import Job
from edgebench.store.records.run import Case, Run

_UNKNOWN = "not known"
_LOCKS = {True: "locked", False: "not locked", None: None}
_MAX_BUILDS = 12


def sections(stored: Comparison, jobs: Mapping[str, Job]) -> list[Section]:
    """Return the whole report, redacted. `jobs` has the job of each swept run, by the run's id."""
    public = privacy.public_comparison(stored)
    boards = privacy.board_names_of(stored)
    findings = public_findings(stored, boards)
    report = comparison_sections.sections(public, findings, with_shapes=True)
    for runs, stored_runs in zip(public.runs, stored.runs, strict=True):
        pairs = [each for each in public.cases if each.runs is runs]
        sides = (
            (runs.base, [each.base for each in pairs] or runs.base.cases),
            (runs.new, [each.new for each in pairs] or runs.new.cases),
        )
        lines = [
            line
            for side, run, (_, cases) in zip(
                ("BASE", "NEW"), (stored_runs.base, stored_runs.new), sides, strict=True
            )
            for line in _make_lines(side, cases, jobs.get(run.manifest.id))
        ]
        make = privacy.public("\n".join(lines), boards, privacy.runs_of(stored))
        base, new = (_facts(*side) for side in sides)
        rows = [
            Row([name, base[name], new[name]])
            for name in base
            if {base[name], new[name]} != {BLANK}
        ]
        parts = [
            Section("Measured on", Table(["", "BASE", "NEW"], "<<<", rows)),
            Section("Built with", verbatim=make),
            _how_to_repeat(public.names, runs, stored_runs),
        ]
        suffix = f" ({runs.board})" if len(public.runs) > 1 else ""
        report += [replace(part, title=part.title + suffix) for part in parts]
    return report


def _facts(run: Run, cases: Sequence[Case]) -> dict[str, str]:
    environment = run.manifest.environment
    states: list[BoardState] = [
        launch.conditions.state for case in cases for launch in case.launches if launch.conditions
    ] or [environment]
    builds = [case.build for case in cases if case.build]
    memory = f"{environment.memory_mb:,} MB" if environment.memory_mb else None
    values: dict[str, Sequence[str | None]] = {
        "board": [environment.model or environment.cpu, environment.gpu, memory],
        "firmware": firmware(environment),
        "power mode": [state.power_mode for state in states],
        "clocks": [_LOCKS[state.clocks_locked] for state in states],
        "governor": [state.governors for state in states],
        "darknet": [_darknet(run, case) for case in cases if case.is_darknet] or [BLANK],
        "libraries loaded": [text for case in cases for text in _libraries(case)] or [BLANK],
        "compiler": [build.compiler for build in builds] or [environment.compiler],
        "weights": [
            f"{case.model}: {'generated' if case.weights.generated else case.weights.sha256[:12]}"
            for case in cases
            if case.weights
        ],
        "launches": [str(len(case.launches)) for case in cases],
    }
    return {
        name: ", ".join(dict.fromkeys(text for text in texts if text)) or _UNKNOWN
        for name, texts in values.items()
    }


def _libraries(case: Case) -> Iterator[str]:
    """Yield the versions that the case really ran with, which may not be the firmware's."""
    if case.build:
        loaded = {"cuDNN": case.build.cudnn_loaded, "CUDA": case.build.cuda_loaded}
        yield from (f"{name} {version}" for name, version in loaded.items() if version)
    if case.library:
        yield f"{case.library.name} {case.library.version}"


def _darknet(run: Run, case: Case) -> str:
    """Name the fork, the commit and the patches. Say so if the commit is not known."""
    source = run.recipe.source_of(case) if run.recipe_if_swept else None
    if source is None:
        version = case.imported.banner.darknet_version if case.imported else None
        return " ".join(filter(None, [case.fork, version, f"(commit {_UNKNOWN})"]))
    if source.origin.kind in ("git", "distro"):
        commit = str(source.origin)
    else:
        commit = source.commit_text or f"commit {_UNKNOWN}, id {source.id}"
    base_patches = [patch.name for patch in run.recipe.of_setup(case.setup).base_patches]
    return " + ".join([f"{source.fork} ({commit})", *base_patches, *filter(None, [case.patch])])


def _make_lines(side: str, cases: Sequence[Case], job: Job | None) -> Iterator[str]:
    """Yield the `make` line of each build, without the options that only add edgebench's probe."""
    names: dict[str, list[str]] = {}
    for case in cases:
        spec = job.builds.get(case.build.key) if job and case.build else None
        if spec:
            line = shlex.join(["make", *(word for word in spec.make if "=" in word)])
            line += "" if spec.darknet else "  # edgebench passes these to CMake"
            if others := [f"{kind} {version}" for kind, version in case.other_versions.items()]:
                line += f"  # with the headers and libraries of {' and '.join(others)}"
        elif case.imported:
            flags = " ".join(f"{name}={value}" for name, value in case.flags.items())
            line = f"# The log has no make line. Its flags: {flags or _UNKNOWN}"
        else:
            continue
        names.setdefault(line, []).append(case.name)
    for line, cases_of_line in list(names.items())[:_MAX_BUILDS]:
        yield from (f"# {side}: {' '.join('; '.join(dict.fromkeys(cases_of_line)).split())}", line)
    if len(names) > _MAX_BUILDS:
        yield f"# {side} has {len(names) - _MAX_BUILDS} more builds."


def _how_to_repeat(names: Sequence[str], runs: RunPair, stored: RunPair) -> Section:
    sides = {"base": (runs.base, stored.base), "new": (runs.new, stored.new)}
    is_one_run = runs.is_one_run
    labels = ("repeat", "repeat") if is_one_run else tuple(sides)
    lines, needs, hidden = [], [], dict[str, str]()
    for label, (run, stored_run) in dict(zip(labels, sides.values(), strict=True)).items():
        command, needed = repeat_command.spelled_out(run, stored_run, hidden)
        lines += [] if is_one_run else [f"# On the system of {label.upper()}:"]
        lines.append(f"{command} \\\n  --label {label}")
        needs += needed
    references = [
        label + name.removeprefix(selection.split(name)[0])
        for label, name in zip(labels, names, strict=True)
    ]
    lines.append(shlex.join(["edgebench", "compare", *references]))
    footnote = f"It needs {'; '.join(dict.fromkeys(needs))}."
    return Section("To repeat it", verbatim="\n".join(lines), footnotes=[footnote])
