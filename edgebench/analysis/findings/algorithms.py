"""Report which convolutions ran another cuDNN algorithm, and which changed with the same one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgebench.analysis import advice, algorithms, output_check
from edgebench.analysis.algorithms import LayerAlgorithm
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding, case_note
from edgebench.analysis.layer_changes import LayerChange

_NAMED_LAYERS = 6
_NAMED_CHANGES = 3
_MIN_SHARE = 0.1  # Layers that kept their algorithm are named if they have this much of a change.


def find(cases: Sequence[CaseComparison]) -> Iterator[Finding]:
    groups: dict[str, list[tuple[CaseComparison, Finding]]] = {}
    for case in sorted(cases, key=lambda each: -abs(math.log(each.change.ratio))):
        for finding in _of_case(case):
            groups.setdefault(finding.code, []).append((case, finding))
    for (case, finding), *others in groups.values():  # The largest change supplies the numbers.
        note = case_note([case], cases)
        if others:
            note += f" This also happens in {len(others)} more of the cases."
        yield replace(finding, message=finding.message + note)


def _of_case(case: CaseComparison) -> Iterator[Finding]:
    base, new = algorithms.by_layer(case.base), algorithms.by_layer(case.new)
    if not case.same_network:
        return
    changes: dict[tuple[str, str], list[int]] = {}
    for index in sorted(base.keys() & new.keys()):
        changes.setdefault(_describe(base[index], new[index]), []).append(index)
    kept = {index for (old, now), indexes in changes.items() if old == now for index in indexes}
    if changed := {pair: indexes for pair, indexes in changes.items() if pair[0] != pair[1]}:
        yield _with_remedy(case, Finding("algorithm-changed", _changed(case, changed)))
    moved = [each for each in case.layers if each.verdict == case.change.verdict]
    moved = [each for each in moved if each.row.index in kept]
    share = _share(case, moved)
    if case.changed and share and share >= _MIN_SHARE:
        message = (
            f"Same algorithm, {case.change.verdict}: {_layers([e.row.index for e in moved])} ran "
            f"the same cuDNN algorithm on both sides, {_times(case, moved)}. So the cause there is "
            "not the choice of algorithm, but its code in cuDNN, the rest of the layer, or clocks."
        )
        finding = Finding("same-algorithm", message)
        yield finding if changed else _with_remedy(case, finding)


def _describe(base: Sequence[LayerAlgorithm], new: Sequence[LayerAlgorithm]) -> tuple[str, str]:
    """Name a layer's algorithm on each side. The data and math types are added if they differ."""
    sides = base, new
    words = [[algorithms.names(side) or ""] for side in sides]
    for field, form in (("data_type", "in {}"), ("math_type", "with {} math")):
        values = [getattr(side[0].ran, field) for side in sides]
        if all(values) and values[0] != values[1]:
            for own, value in zip(words, values, strict=True):
                own.append(form.format(value))
    return " ".join(words[0]), " ".join(words[1])


def _changed(case: CaseComparison, changed: dict[tuple[str, str], list[int]]) -> str:
    moved_ms = {each.row.index: abs(each.delta_ms) for each in case.layers}
    ordered = sorted(changed.items(), key=lambda item: -sum(moved_ms.get(i, 0) for i in item[1]))
    parts = [f"{_layers(indexes)} from {old} to {new}" for (old, new), indexes in ordered]
    if len(parts) > _NAMED_CHANGES:
        rest = sum(len(indexes) for _, indexes in ordered[_NAMED_CHANGES:])
        parts[_NAMED_CHANGES:] = [f"and {rest} more"]
    message = f"The cuDNN algorithm changed: {'; '.join(parts)}."
    indexes = {index for each in changed.values() for index in each}
    if layers := [each for each in case.layers if each.row.index in indexes]:
        subject = "That layer ran" if len(layers) == 1 else "Together, those layers ran"
        message += f" {subject} {_times(case, layers)}."
    return message


def _with_remedy(case: CaseComparison, finding: Finding) -> Finding:
    """If NEW is slower, add what the measured algorithms of NEW can do about it."""
    new, run = case.new, case.runs.new
    if case.change.verdict != "slower" or not new.algorithm_times or algorithms.runs_fastest(new):
        return finding
    twin = algorithms.fastest_twin(run, new)
    if not (slow := algorithms.improvable(new)):
        return replace(finding, message=f"{finding.message} NEW has no faster algorithm to use.")
    if twin and output_check.is_wrong(twin):
        wrong = "The faster algorithms of NEW give a wrong output, so they are no remedy."
        return replace(finding, message=f"{finding.message} {wrong}")
    message = f"{finding.message} In NEW, {slow[0].sentence}"
    if new.build and new.build.cuda_graph:
        return replace(finding, message=f"{message} {algorithms.NOT_WITH_GRAPH}")
    command, gain = advice.try_fastest(run, new)
    return replace(finding, message=message, command=command, gain=gain)


def _layers(indexes: Sequence[int]) -> str:
    more = f" and {len(indexes) - _NAMED_LAYERS} more" if len(indexes) > _NAMED_LAYERS else ""
    noun = "layer" if len(indexes) == 1 else "layers"
    return f"{noun} {', '.join(map(str, indexes[:_NAMED_LAYERS]))}{more}"


def _share(case: CaseComparison, layers: Sequence[LayerChange]) -> float | None:
    shares = [share for each in layers if (share := case.share(each)) is not None]
    return sum(shares) if shares else None


def _times(case: CaseComparison, layers: Sequence[LayerChange]) -> str:
    base_ms, new_ms = sum(each.base_ms for each in layers), sum(each.new_ms for each in layers)
    text = f"in {algorithms.format_ms(new_ms)} in place of {algorithms.format_ms(base_ms)}"
    share = _share(case, layers)
    return f"{text}, which is {share:.0%} of the change" if share and share > 0 else text
