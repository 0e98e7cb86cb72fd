"""How ratios and layers are named."""

from edgebench.report.text import NOTHING, figure
from edgebench.store.imported import Row


def times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 9.995 else 2 if ratio >= 0.1 else 3}f}x"


def layer_kind(layer: Row) -> str:
    window = f" {layer.kernel}x{layer.kernel}/{layer.stride}" if layer.kernel else ""
    return (layer.type or "-") + window


def span(interval: tuple[float, float] | None) -> str:
    return " - ".join(map(figure, interval)) if interval else NOTHING
