"""What darknet and the probe print."""

import math
import re
from dataclasses import dataclass

from edgebench.store.records import LayerPass

PROBE_PREFIX = "edgebench-probe "
_NUMBER = r"\d+(?:\.\d+)?"
_LATENCY = rf"Predicted in (?P<time>{_NUMBER}) (?P<unit>milli-seconds|ms|seconds)"
# The first figure is this pass. avg_time is a moving average that starts from the cold pass, and
# the sorted list after each pass only repeats it. Early builds say `layer`; `bw-layer` is training.
_LAYER = rf"(?:^|:)\s*(?:fw-)?layer (?P<index>\d+) - type: \d+ - (?P<ms>{_NUMBER}) ms - avg_time"
_TIMING = re.compile(f"{_LATENCY}|{_LAYER}", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\s*(\d+) [a-zA-Z].*->\s*(\d+) x\s*(\d+) x\s*(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Pass:
    total_ms: float
    layers_ms: dict[int, float]

    def with_layers(self, count: int) -> LayerPass | None:
        """None unless every layer was timed. All zeros is a build that only pretends to."""
        if sorted(self.layers_ms) != list(range(count)) or not any(self.layers_ms.values()):
            return None
        layers_ms = tuple(self.layers_ms[index] for index in range(count))
        return LayerPass(total_ms=self.total_ms, layers_ms=layers_ms) if self.total_ms else None


@dataclass(frozen=True)
class Output:
    passes: tuple[Pass, ...]  # as darknet prints them, or the probe's passes without timers
    probe_layer_passes: tuple[Pass, ...]
    outputs: dict[int, int]  # each layer's number of output values, where it was printed
    device: str | None
    compute_capability: str | None
    half_active: bool | None
    output_finite: bool
    peak_memory_kb: int | None


def parse(stdout: str, stderr: str) -> Output:
    reports: dict[str, list[str]] = {}
    for key, value in re.findall(rf"^{PROBE_PREFIX}(\w+) (.*)\n", stdout, re.MULTILINE):
        reports.setdefault(key, []).append(value)

    def report(key: str) -> str | None:
        return reports[key][-1] if key in reports else None

    text = f"{stdout}\n{stderr}"
    banner = re.search(r"compute_capability = (\d+)(\d)0, cudnn_half = (\d), GPU: (.*\S)", text)
    opencl_device = re.search(r"^Device name: (.*\S)", text, re.MULTILINE)
    table = {int(i): int(w) * int(h) * int(c) for i, w, h, c in _TABLE_ROW.findall(text)}
    layer_lines = [list(map(float, line.split())) for line in reports.get("layers", [])]
    return Output(
        passes=tuple(Pass(float(ms), {}) for ms in reports.get("pass", []))
        or _darknet_passes(text),
        probe_layer_passes=tuple(Pass(line[0], dict(enumerate(line[1:]))) for line in layer_lines),
        outputs=dict(enumerate(map(int, (report("outputs") or "").split()))) or table,
        device=report("device") or (banner[4] if banner else opencl_device and opencl_device[1]),
        compute_capability=report("compute_capability") or (banner and f"{banner[1]}.{banner[2]}"),
        half_active=banner[3] == "1" if banner else None,
        output_finite=math.isfinite(float(report("mean_output") or 0)),
        peak_memory_kb=int(report("peak_memory_kb") or 0) or None,
    )


def _darknet_passes(text: str) -> tuple[Pass, ...]:
    passes = []
    layers_ms: dict[int, float] = {}
    for found in _TIMING.finditer(text):
        if found["index"]:
            layers_ms[int(found["index"])] = float(found["ms"])
        else:
            scale = 1000 if found["unit"] == "seconds" else 1
            passes.append(Pass(float(found["time"]) * scale, layers_ms))
            layers_ms = {}
    return tuple(passes)
