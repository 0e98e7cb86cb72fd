"""Report where in the network a change is: in a few layers, in all, or in the first pass."""

import math
from collections.abc import Iterator, Sequence

from edgebench.analysis import verdicts
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding, case_note, per_case
from edgebench.analysis.layer_changes import LayerChange, layer_medians

_MOST = 0.8
_MAX_OUTSIDE = 0.25  # If a change is confined, other layers move by under this share of it.
_MAX_UNEVEN = 0.35  # If it is even, a layer's change is within this share of the total one.
_MIN_TIME_SHARE = 0.02  # A kind of layer with less of the time is too noisy to judge.
_MIN_UNREPLICATED_SHARE = 0.05  # With one launch, layers with less of the time show nothing.


def find(cases: Sequence[CaseComparison]) -> Iterator[Finding]:
    groups: dict[tuple[str, str], list[tuple[CaseComparison, str]]] = {}
    # Clocks or heat would change every case.
    all_moved = not any(case.change.unmoved for case in cases)
    for case in sorted(cases, key=lambda each: -abs(math.log(each.change.ratio))):
        if case.changed and case.layers and (pattern := _confined(case) or _even(case, all_moved)):
            code, subject, message = pattern
            groups.setdefault((code, subject), []).append((case, message))
    for (code, _subject), alike in groups.items():  # The largest change supplies the numbers.
        yield Finding(code, alike[0][1] + case_note([case for case, _ in alike], cases))
    yield from per_case(cases, _cold)


def _kind(layer: LayerChange) -> str:
    row = layer.row
    if row.type == "convolutional":
        return f"{row.kernel}x{row.kernel} convolutions" if row.kernel else "convolutions"
    return f"{row.type or 'unnamed'} layers"


def _log_ratio(layers: Sequence[LayerChange]) -> float:
    new_ms = sum(each.base_ms * each.ratio for each in layers)
    return math.log(new_ms / sum(each.base_ms for each in layers))


def _kinds(case: CaseComparison) -> dict[str, list[LayerChange]]:
    kinds: dict[str, list[LayerChange]] = {}
    for layer in case.layers:
        kinds.setdefault(_kind(layer), []).append(layer)
    return kinds


def _are_timed(layers: Sequence[LayerChange]) -> bool:
    """Return whether any of the layers takes long enough for its ratio to mean something."""
    return any(max(each.base_ms, each.new_ms) > 2 * verdicts.TICK_MS for each in layers)


def _layers_show_change(case: CaseComparison) -> bool:
    """Return whether the layers, which are timed in separate passes, show the same change."""
    return _log_ratio(case.layers) / math.log(case.change.ratio) > 0.5


def _confined(case: CaseComparison) -> tuple[str, str, str] | None:
    """Find a layer, or a kind of layer, that changed while the others did not.

    A large share of the change is not enough, because 3x3 convolutions have most of any change.
    """
    total_ms = sum(each.tested_delta_ms for each in case.layers)
    groups = {f"layer {each.row.index}": [each] for each in case.layers} | _kinds(case)
    groups["convolutions"] = [each for each in case.layers if each.row.type == "convolutional"]
    for name, layers in groups.items() if _layers_show_change(case) else ():
        rest = [each for each in case.layers if each not in layers]
        share = sum(each.tested_delta_ms for each in layers) / total_ms
        significant = any(
            each.verdict == case.change.verdict or each.follows_pass for each in layers
        )
        if not (_are_timed(rest) and significant and share >= _MOST):
            continue
        inside, outside = _log_ratio(layers), _log_ratio(rest)
        if abs(outside) < _MAX_OUTSIDE * abs(inside):
            single = name.startswith("layer")
            where = f"{name}, one of the {_kind(layers[0])}" if single else f"the {name}"
            message = (
                f"The change is confined to {where}. The time there is {math.exp(inside):.2f}x "
                f"that of BASE, which is {min(share, 1):.0%} of the change. In the other layers "
                f"it is {math.exp(outside):.2f}x."
            )
            return "confined", name, message
    return None


def _even(case: CaseComparison, all_moved: bool) -> tuple[str, str, str] | None:
    whole, total_ms = _log_ratio(case.layers), sum(each.base_ms for each in case.layers)

    def like_total(layers: Sequence[LayerChange]) -> bool:
        return abs(_log_ratio(layers) - whole) <= _MAX_UNEVEN * abs(whole)

    share = sum(each.base_ms for each in case.layers if like_total([each])) / total_ms
    min_ms = _MIN_TIME_SHARE * total_ms
    kinds = [k for k in _kinds(case).values() if sum(each.base_ms for each in k) >= min_ms]
    if not (_layers_show_change(case) and share >= _MOST):
        return None
    if doubt := _check_small_layers(case, _MAX_UNEVEN * abs(whole)):
        return doubt
    if not all(map(like_total, kinds)):
        return None
    loaded = {each.build.cudnn_loaded for each in (case.base, case.new) if each.build}
    compilers = {each.build.compiler for each in (case.base, case.new) if each.build}
    message = (
        f"The change is spread evenly: layers with {share:.0%} of the time all take about "
        f"{math.exp(whole):.2f}x as long."
    )
    if all_moved and case.same_work and len(compilers) < 2 and len(loaded) < 2:
        message += " The likely cause is clocks, heat or the number of cores, not one library."
    return "spread-evenly", "", message


def _check_small_layers(case: CaseComparison, allowed: float) -> tuple[str, str, str] | None:
    """If one type of layer has most of the time, return a finding unless the rest changed alike.

    A change in that type alone looks like a change everywhere, so only the rest can tell the two
    apart. `allowed` is how far their log ratio may be from that of the main type.
    """
    types = {each.row.type for each in case.layers}
    groups = [[each for each in case.layers if each.row.type == name] for name in types]
    main = max(groups, key=lambda layers: sum(each.base_ms for each in layers))
    share = sum(each.base_ms for each in main) / sum(each.base_ms for each in case.layers)
    if share < _MOST:
        return None
    kind = main[0].row.type
    name = "convolutions" if kind == "convolutional" else _kind(main[0])
    rest = [each for each in case.layers if each.row.type != kind]
    start = (
        f"The {name} have {share:.0%} of the time, and take {math.exp(_log_ratio(main)):.2f}x "
        "as long."
    )
    if bounds := _gap(case, main, rest, 1 - share):
        low, high = bounds
        if -allowed <= low and high <= allowed:
            return None
        if abs(low + high) / 2 > allowed and (low > 0 or high < 0):
            message = (
                f"{start} The other layers take {math.exp(_log_ratio(rest)):.2f}x as long. The two "
                "did not change alike, so clocks or heat alone are an unlikely cause."
            )
            if abs(_log_ratio(main)) > abs(_log_ratio(rest)):
                message += f" Look at the code, the library or the threads that run the {name}."
            return "uneven", name, message
    message = (
        f"{start} The other layers are too short or too noisy to show whether they changed alike. "
        f"So this data cannot tell a change in the {name} from a change of clocks or heat."
    )
    return "spread-unknown", name, message


def _gap(
    case: CaseComparison,
    main: Sequence[LayerChange],
    rest: Sequence[LayerChange],
    share_of_rest: float,
) -> tuple[float, float] | None:
    """Return an interval for the log ratio of `main` minus that of `rest`, if there is one."""
    if not _are_timed(rest):
        return None

    def total_ms(launch: Sequence[float], layers: Sequence[LayerChange]) -> float:
        indexes = [index for each in layers for index in (each.row.index, *each.fused)]
        return sum(max(launch[index], verdicts.TICK_MS) for index in indexes)

    # Dividing within a launch removes the noise that all of its layers share.
    base, new = (
        [total_ms(row, main) / total_ms(row, rest) for row in layer_medians(side, case.basis)]
        for side in (case.base, case.new)
    )
    gap = verdicts.contrast([base], [new])
    if bounds := gap.interval(verdicts.CASE_LEVEL):
        half = math.log(bounds[1]) - float(gap.log_ratio)
    elif share_of_rest >= _MIN_UNREPLICATED_SHARE:
        half = 0
    else:
        return None
    return float(gap.log_ratio) - half, float(gap.log_ratio) + half


def _cold(case: CaseComparison) -> Iterator[Finding]:
    cold = case.cold_change
    if case.change.unmoved and cold and cold.verdict in ("slower", "faster"):
        yield Finding(
            "cold-pass-only",
            f"Only the first pass changed: it takes {cold.ratio:.1f}x as long. This is start-up "
            "work, so a program that keeps running does it only once.",
        )
