"""Compare layers that an engine fused: as one group, whose time is summed on both sides."""

from collections.abc import Mapping, Sequence

from edgebench.store.records.layers import LayerPass
from edgebench.store.records.run import Case, Launch

Groups = Mapping[int, Sequence[int]]  # This maps the first layer of each group to its other layers.


def groups(*cases: Case) -> dict[int, list[int]]:
    """Return the smallest groups that split nothing which any of these cases fused."""
    members: dict[int, set[int]] = {}
    for pair in (pair for case in cases for pair in case.fused_into.items()):
        joined = set(pair).union(*(members.get(index, ()) for index in pair))
        members |= dict.fromkeys(joined, joined)
    return {first: others for first, *others in sorted(map(sorted, members.values()))}


def summed(case: Case, fused: Groups) -> Case:
    """Return the case with the time of each group in its first layer, and none in the others."""

    def of_passes(passes: Sequence[LayerPass]) -> dict[str, tuple[LayerPass, ...]]:
        return {"layer_passes": tuple(_summed_pass(each, fused) for each in passes)}

    def of_launch(launch: Launch) -> Launch:
        turns = launch.turns
        turns = turns and turns.model_copy(update=of_passes(turns.layer_passes))
        return launch.model_copy(update={**of_passes(launch.layer_passes), "turns": turns})

    if not fused:
        return case
    fields: dict[str, object] = {"launches": tuple(map(of_launch, case.launches))}
    if logged := case.imported:
        lists = tuple(
            each.model_copy(update={"warm_ms": tuple(_summed(ms, fused) for ms in each.warm_ms)})
            for each in logged.layer_lists
        )
        fields["imported"] = logged.model_copy(update={"layer_lists": lists})
    return case.model_copy(update=fields)


def _summed_pass(layer_pass: LayerPass, fused: Groups) -> LayerPass:
    return layer_pass.model_copy(update={"layers_ms": _summed(layer_pass.layers_ms, fused)})


def _summed(layers_ms: Sequence[float], fused: Groups) -> tuple[float, ...]:
    times_ms = list(layers_ms)
    for first, others in fused.items():
        for index in (index for index in others if index < len(times_ms)):
            times_ms[first], times_ms[index] = times_ms[first] + times_ms[index], 0
    return tuple(times_ms)
