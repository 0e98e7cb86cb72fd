"""Compare the layers of pairs of cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from edgebench.analysis import (
    fusion,
    pairing,
    ratios,
    stats,
    verdicts,
)
from edgebench.analysis.layer_verdicts import judge_layers
from edgebench.analysis.summary import layer_samples
from edgebench.analysis.verdicts import CASE_LEVEL, Change, Verdict
from edgebench.store.records.layers import LayerInfo
from edgebench.store.records.run import Case

if TYPE_CHECKING:
    from edgebench.analysis.comparison import CaseComparison, TimeBasis


@dataclass(frozen=True)
class LayerChange:
    row: LayerInfo
    base_ms: float
    new_ms: float
    change: Change
    follows_pass: bool = False  # It changed, but no more than the rest of the pass did.
    fused: tuple[int, ...] = ()  # Both times include these layers, as an engine fused them.

    @property
    def verdict(self) -> Verdict:
        return self.change.verdict

    @property
    def ratio(self) -> float:
        """Return the ratio that was tested. It has less noise than `new_ms` over `base_ms`."""
        return self.change.ratio

    @property
    def delta_ms(self) -> float:
        return self.new_ms - self.base_ms

    @property
    def tested_delta_ms(self) -> float:
        return self.base_ms * (self.ratio - 1)


def layer_medians(case: Case, basis: "TimeBasis") -> list[list[float]]:
    """Return a row for each launch, with the median time of each layer in ms."""
    layers = None if basis == "demo" else layer_samples(case, basis)
    by_launch = layers.by_launch if layers else []
    if case.imported:
        by_launch = list({tuple(passes): passes for passes in by_launch}.values())
    return list(map(stats.column_medians, by_launch))


def with_layers(cases: Sequence["CaseComparison"], margin: float) -> tuple["CaseComparison", ...]:
    """Return the comparisons with their layers, which are judged all at once."""
    medians, sides = {}, {}
    for number, each in enumerate(cases):
        pair = _with_fused_groups(each)
        before, after = (layer_medians(case, each.basis) for case in pair)
        alike = before and after and len(before[0]) == len(after[0])
        if alike and pairing.same_network(each.base, each.new):
            rows: ratios.LayerRows | None = ratios.LayerRows(before, after)
            if each.basis == "warm" and not (each.base.imported or each.new.imported):
                medians_only = each.change.launch_summary == ratios.MEDIAN
                rows = ratios.layer_rows(pair, each.design, medians_only)
            if rows:
                medians[number], sides[number] = (before, after), rows
    result = list(cases)
    both = [(each.base, each.new) for each in sides.values()]
    all_judged = judge_layers(both, margin, [cases[n].design for n in sides])
    for number, judged in zip(sides, all_judged, strict=True):
        each = cases[number]
        base_ms, new_ms = map(_typical_layers_ms, medians[number])
        table = each.base.table if each.new.imported else each.new.table
        groups = fusion.groups(each.base, each.new)
        layers = [
            LayerChange(
                row,
                base_ms[i],
                new_ms[i],
                judged[i].change,
                judged[i].follows_pass,
                tuple(groups.get(i, ())),
            )
            for row in table
            if (i := row.index) < len(judged)
        ]
        decided = each.runs.new.recipe.layer if each.design.test == "paired-sequential" else None
        if decided is not None and decided < len(layers):  # This verdict stopped the sweep.
            pair, level = _with_fused_groups(each), CASE_LEVEL / len(cases)
            change = ratios.judge([pair], each.design, margin, level, decided)
            layers[decided] = replace(layers[decided], change=change)
        within_groups = {index for others in groups.values() for index in others}
        layers = [layer for layer in layers if layer.row.index not in within_groups]
        each = replace(each, layers=tuple(layers), layers_took_turns=sides[number].took_turns)
        result[number] = _allow_for_placement(each, margin)
    return tuple(result)


def _with_fused_groups(case: "CaseComparison") -> tuple[Case, Case]:
    groups = fusion.groups(case.base, case.new)
    return fusion.summed(case.base, groups), fusion.summed(case.new, groups)


def _typical_layers_ms(rows: Sequence[Sequence[float]]) -> list[float]:
    columns = zip(*rows, strict=True)
    return [stats.typical([max(ms, verdicts.TICK_MS) for ms in column]) for column in columns]


def _allow_for_placement(case: "CaseComparison", margin: float) -> "CaseComparison":
    """Ask for no more launches if they could show only that the linker placed the code anew."""
    change = case.change
    is_beyond_margin = abs(math.log(change.ratio)) > math.log1p(margin)
    if change.verdict == "inconclusive" and is_beyond_margin and case.may_be_placement:
        return replace(case, change=replace(change, launches_needed=None, limited_by="placement"))
    return case
