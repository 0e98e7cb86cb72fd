"""These functions give cases, layers, firmware and numbers the same labels in every output."""

from collections.abc import Mapping, Sequence
from typing import Any

from edgebench.analysis.stats import Estimate
from edgebench.report.render.text import BLANK, format_number
from edgebench.store.records.conditions import Environment
from edgebench.store.records.layers import LayerInfo
from edgebench.store.records.run import Case, Manifest

FIRMWARE_NAMES = {
    "jetpack": "JetPack",
    "l4t": "L4T",
    "os": "",
    "pi_firmware": "Pi firmware",
    "cuda": "CUDA",
    "cudnn": "cuDNN",
    "opencl_driver": "OpenCL",
    "kernel": "kernel",
}
_STATUSES = ("ok", "failed", "waiting", "skipped", "not run")
_FULL_FIRMWARE = ("jetpack", "l4t", "os", "pi_firmware", "kernel", "cuda", "cudnn")


def format_ratio(ratio: float) -> str:
    decimals = 1 if ratio >= 9.995 else 2 if ratio >= 0.1 else 3
    return f"{ratio:.{decimals}f}x"


def format_interval(interval: tuple[float, float] | None) -> str:
    return " - ".join(map(format_number, interval)) if interval else BLANK


def interval_of(estimate: Estimate | None) -> str:
    if estimate and estimate.low and estimate.high:
        return format_interval((estimate.low, estimate.high))
    return BLANK


def format_shape(shape: Sequence[int] | None) -> str:
    return "x".join(map(str, shape)) if shape else BLANK


def format_statuses(counts: Mapping[Any, int]) -> str:
    statuses = [status for status in _STATUSES if status in counts]
    return ", ".join(f"{counts[status]} {status}" for status in statuses)


def firmware(environment: Environment, keys: Sequence[str] = _FULL_FIRMWARE) -> list[str]:
    known = [key for key in keys if getattr(environment, key)]
    return [f"{FIRMWARE_NAMES[key]} {getattr(environment, key)}".lstrip() for key in known]


def other_versions_note(manifest: Manifest) -> str:
    """Return the words that follow a run's firmware if --cudnn or --cuda replaced a part of it."""
    others = manifest.other_versions.items()
    listed = ", ".join(f"{FIRMWARE_NAMES[kind]} {' and '.join(each)}" for kind, each in others)
    return f" (installed; the run chose {listed})" if listed else ""


def network_name(case: Case) -> str:
    return f"{case.model or 'unnamed model'} {case.size}".strip()


def short_name(case: Case) -> str:
    """Return the case's name without its model and size."""
    if case.imported:
        return case.name
    return case.name.removeprefix(f"{case.model} {case.size}").strip() or case.source


def layer_kind(layer: LayerInfo) -> str:
    window = f" {layer.kernel}x{layer.kernel}/{layer.stride}" if layer.kernel else ""
    return (layer.type or BLANK) + window


def layer_group(index: int, fused: Sequence[int]) -> str:
    """Name a layer together with those whose time it includes, as in 12+13."""
    return "+".join(map(str, (index, *fused)))


def layer_detail(layer: LayerInfo, *more_lines: str) -> str:
    """Return the text that a page shows when the reader points at a layer."""
    shapes = " \u2192 ".join(format_shape(each) for each in (layer.input, layer.output) if each)
    work = f"{format_number(layer.bflops)} BFLOPs" if layer.bflops else None
    facts = ", ".join(filter(None, [shapes, layer.activation, work]))
    return "\n".join(
        filter(None, [f"Layer {layer.index}: {layer_kind(layer)}", facts, *more_lines])
    )
