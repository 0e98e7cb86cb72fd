"""These sections show cuDNN's algorithms: where a faster one exists, and the times of all."""

from collections.abc import Sequence

from edgebench.analysis import advice, algorithms, output_check
from edgebench.analysis.algorithms import format_ms
from edgebench.report.labels import short_name
from edgebench.report.render.document import Cell, Note, Row, Section, Table
from edgebench.report.render.text import BLANK, format_count, format_number
from edgebench.store.records.algorithms import ALGORITHMS
from edgebench.store.records.run import Case, Run

_NAMED_LAYERS = 3
_MB = 1 << 20


def section(run: Run, cases: Sequence[Case]) -> Section:
    """Say, for each case, whether its convolutions run their fastest algorithms."""
    subjects: dict[str, list[str]] = {}
    for case in cases:
        if case.algorithm_times and algorithms.of_case(case):
            subjects.setdefault(_advice(run, case), []).append(short_name(case))
    notes = [
        Note(text, subjects=names if len(cases) > 1 else ()) for text, names in subjects.items()
    ]
    return Section("cuDNN's algorithms", notes=notes)


def _advice(run: Run, case: Case) -> str:
    slow = algorithms.improvable(case)
    untimed = sum(time.ms is None for each in case.algorithm_times for time in each.times.values())
    limit = " Algorithms that need over half of the free memory were not timed." if untimed else ""
    if not slow:
        return f"No convolution has a clearly faster algorithm than the one that it runs.{limit}"
    saving = format_ms(sum(each.saving_ms for each in slow))
    text = " ".join(
        [
            f"A faster algorithm exists for {format_count(len(slow), 'convolution')}, and would "
            f"save about {saving} of a pass:",
            *(each.sentence for each in slow[:_NAMED_LAYERS]),
        ]
    )
    text += limit
    twin = algorithms.fastest_twin(run, case)
    if twin and output_check.is_wrong(twin):
        return f"{text} But the output with the fastest algorithms is wrong, so do not use them."
    if case.build and case.build.cuda_graph:
        return f"{text} {algorithms.NOT_WITH_GRAPH}"
    command, gain = advice.try_fastest(run, case)
    if not gain:
        return f"{text} To measure that, and check the output: {command}"
    if gain.verdict != "faster":
        return f"{text} {gain.sentence}"
    return f"{text} {gain.sentence} To write them into your darknet: {command}"


def table_section(case: Case, most: int | None = None) -> Section:
    """List every convolution in order, or only that many of the slowest."""
    convolutions = algorithms.of_case(case)
    if most is not None:
        convolutions = sorted(convolutions, key=lambda each: -(each.ms or 0))[:most]
    rows = []
    for each in convolutions:
        ran, times = each.ran, each.measured.times if each.measured else {}
        others = ", ".join(name for name in each.launches if name != ran.algorithm)
        cells: list[Cell | str] = [
            str(ran.layer),
            Cell(ran.algorithm, f"sometimes {others}" if others else ""),
            ran.data_type or BLANK,
            ran.math_type or BLANK,
            *map(_format_mb, (ran.workspace_bytes, ran.free_bytes)),
            format_number(each.ms),
            each.fastest or BLANK,
            format_number(each.fastest_ms),
        ]
        lines = [
            f"{name}: {'not timed' if time.ms is None else format_ms(time.ms)}, "
            f"workspace {_format_mb(time.workspace_bytes)} MB"
            for name in ALGORITHMS
            if (time := times.get(name))
        ]
        rows.append(Row(cells, "\n".join(lines)))
    header = ["layer", "runs", "data", "math", "workspace MB", "free MB", "ms", "fastest", "its ms"]
    subject = "Every convolution" if most is None else "Slowest convolutions"
    return Section(f"{subject} of {short_name(case)}", Table(header, "><<<>>><>", rows))


def _format_mb(size_bytes: int | None) -> str:
    if size_bytes is None:
        return BLANK
    return format_number(size_bytes / _MB) if size_bytes else "0"
