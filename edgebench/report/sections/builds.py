"""This module shows what each case really ran on, and the GPU's time outside the kernels."""

from collections.abc import Sequence

from edgebench.analysis import device_costs
from edgebench.report.labels import short_name
from edgebench.report.render.document import Row, Section, Table
from edgebench.report.render.text import BLANK, format_count, format_number
from edgebench.store.records.run import Case

# Copying is minor below the first share of a pass, and the bottleneck above the second.
_MINOR_SHARE, _BOTTLENECK_SHARE = 0.1, 0.5


def section(cases: Sequence[Case]) -> Section:
    rows = [
        Row([short_name(case), _runs_on(case), _cpu_options(case), _library(case)])
        for case in cases
    ]
    is_known = any(cell != BLANK for row in rows for cell in row.cells[1:])
    table = Table(["case", "runs on", "compiled with", "library"], "<<<<", rows if is_known else [])
    notes = [
        f"TensorRT took {format_number(facts.build_s)} s to build the engine of {short_name(case)}"
        + (", in an earlier run" if facts.build_cached else "")
        + ". No pass includes that time."
        for case in cases
        if (facts := case.engine_facts) and facts.build_s
    ]
    return Section("Builds", table, footnotes=notes, sections=[_device_costs(cases)])


def _library(case: Case) -> str:
    if not (library := case.library):
        return BLANK
    origin = "the board's" if library.origin == "board" else "a wheel"
    return f"{library.name} {library.version} ({origin})"


def compiler_options(cases: Sequence[Case]) -> Section:
    rows = [
        Row([short_name(case), tool, options])
        for case in cases
        for tool, options in _options_by_tool(case).items()
    ]
    table = Table(["case", "tool", "options"], "<<<", rows)
    return Section("All compiler options", table, folded=True)


def _options_by_tool(case: Case) -> dict[str, str]:
    if case.library:
        return {case.library.name: case.library.build}
    return (case.build and case.build.options) or {}


def _runs_on(case: Case) -> str:
    """Describe the back end that the launches reported. It can differ from what the flags say."""
    build, facts = case.build, case.build or case.engine_facts
    if not facts or not facts.back_end:
        return BLANK
    parts = [
        f"{facts.back_end} on {case.device}" if case.device else facts.back_end,
        format_count(facts.threads, "thread") if facts.threads else None,
        f"CUDA {build.cuda_loaded}" if build and build.cuda_loaded else None,
        f"cuDNN {build.cudnn_loaded}" if build and build.cudnn_loaded else None,
        "FP16" if facts.half_active else None,
    ]
    return ", ".join(filter(None, parts))


def _cpu_options(case: Case) -> str:
    """Return the compiler options that affect the speed of the CPU's code."""
    options = _options_by_tool(case)
    words = options.get("c", options.get("c++", "")).split()
    levels = [word for word in words if word.startswith("-O")]  # The compiler uses the last one.
    tuning = [word for word in words if word.startswith(("-m", "-fopenmp", "-flto", "-ffast-math"))]
    return " ".join(dict.fromkeys([*levels[-1:], *tuning])) or BLANK


def _device_costs(cases: Sequence[Case]) -> Section:
    measured = [(case, costs) for case in cases if (costs := device_costs.summarize(case))]
    rows = []
    for case, costs in measured:
        extra_ms = costs.first_pass_extra_ms
        sign = "-" if extra_ms and extra_ms < 0 else ""
        cells = [
            short_name(case),
            *map(format_number, (costs.upload_ms, costs.readback_ms)),
            BLANK if costs.copy_share is None else f"{costs.copy_share:.1%}",
            *map(format_number, (costs.startup_compile_ms, costs.first_pass_compile_ms)),
            sign + format_number(extra_ms and abs(extra_ms)),
        ]
        rows.append(Row(cells))
    shares = [costs.copy_share for _, costs in measured if costs.copy_share is not None]
    footnotes = []
    if shares and max(shares) < _MINOR_SHARE:
        footnotes.append("Copying is not the bottleneck: the layers take most of the time.")
    elif shares and min(shares) > _BOTTLENECK_SHARE:
        footnotes.append("Copying is the bottleneck: it takes longer than the layers.")
    header = ["case", "upload ms", "read-back ms", "of a pass", "compiling at start ms"]
    table = Table([*header, "in first pass ms", "cold - warm ms"], "<>>>>>>", rows)
    return Section(table=table, footnotes=footnotes)
