"""This module is the controller's only parser of the lines that the probe prints."""

import re
from typing import NamedTuple

from edgebench.darknet.output import algorithms
from edgebench.darknet.output.timings import Pass
from edgebench.onboard.probe_lines import cudnn_version
from edgebench.onboard.protocol import PROBE_PREFIX
from edgebench.store.records.algorithms import AlgorithmTimes, Convolution
from edgebench.store.records.builds import Copies, DeviceCosts
from edgebench.store.records.output_check import Detection, LayerDigest
from edgebench.store.records.workloads import PixelDifference

# A line with no end was cut off, so it is not read.
_LINE = re.compile(rf"^{PROBE_PREFIX}(\w+) (.*)\n", re.MULTILINE)


class Window(NamedTuple):
    """A window sums up a stretch of passes. Its percentiles cover all passes so far."""

    end_clock_ms: float
    passes: float
    mean_ms: float
    memory_kb: float
    p50_ms: float
    p95_ms: float
    p99_ms: float


class ProbeOutput:
    """This holds what the probe printed in one process. Clocks are the board's monotonic clock."""

    def __init__(self, stdout: str) -> None:
        self._lines: dict[str, list[str]] = {}
        for key, text in _LINE.findall(stdout):
            self._lines.setdefault(key, []).append(text)
        self.passes = tuple(Pass(ms, {}) for (ms,) in self._numbers("pass"))
        self.pass_ends_ms = [ms for (ms,) in self._numbers("clock_ms")]
        self.layer_passes = self._layer_passes("layers")
        self.turn_layer_passes = self._layer_passes("turn_layers")
        self.layer_pass_starts_ms = [ms for (ms,) in self._numbers("layers_clock_ms")]
        self.output_sizes = dict(enumerate(map(int, (self._last("outputs") or "").split())))
        self.peak_memory_kb = int(self._last("peak_memory_kb") or 0) or None
        self.back_end = self._last("back_end")
        self.device = self._last("device")
        self.device_is_gpu = self._boolean("device_is_gpu")
        self.compute_capability = self._last("compute_capability")
        self.half_active = self._boolean("half_active")
        self.opencv_version = self._last("opencv")
        self.opencv_error = next(iter(self._lines.get("no_opencv", [])), None)

    def text(self, key: str) -> str | None:
        """Return the rest of the last line with this key."""
        return self._last(key)

    def threads(self, back_end: str) -> int | None:
        count = self._last(f"{back_end.lower()}_threads")
        return int(count) if count else None

    def cudnn_versions(self) -> list[str]:
        """Return the versions of the loaded cuDNN and of its header, or [] without cuDNN."""
        return [cudnn_version(int(packed)) for packed in (self._last("cudnn") or "").split()]

    def convolutions(self) -> tuple[Convolution, ...]:
        return tuple(map(algorithms.convolution, self._words("convolution")))

    def ran_half(self) -> bool | None:
        """Return whether any convolution really ran in FP16, or None if none was recorded."""
        data_types = {call.data_type for call in self.convolutions()} - {None}
        return "HALF" in data_types if data_types else None

    def algorithm_times(self) -> tuple[AlgorithmTimes, ...]:
        return tuple(map(algorithms.algorithm_times, self._words("algorithm_times")))

    def device_costs(self) -> DeviceCosts | None:
        if not (compiling := self._numbers("compiling")):
            return None
        startup_ms, first_pass_ms = compiling[-1]
        copies = (dict(zip(Copies.model_fields, w, strict=True)) for w in self._words("copies"))
        return DeviceCosts(
            startup_compile_ms=startup_ms,
            first_pass_compile_ms=first_pass_ms,
            copies=tuple(map(Copies.model_validate, copies)),
        )

    def digests(self) -> tuple[LayerDigest, ...]:
        return tuple(
            LayerDigest(
                values=int(values),
                not_finite=int(not_finite),
                follows_input=bool(follows),
                least=least,
                most=most,
                squares=squares,
                sums=tuple(sums),
            )
            for values, not_finite, follows, least, most, squares, *sums in self._numbers("digest")
        )

    def detections(self) -> list[Detection] | None:
        """Return the detections, or None if the probe did not look for any."""
        if "detections" not in self._lines:
            return None
        detections = []
        for label, score, *box in self._numbers("detection"):
            # A box's size is an exponential, which can overflow with another network's weights.
            x, y, w, h = (value if abs(value) < 1e3 else 1e3 for value in box)
            detections.append(Detection(label=int(label), score=score, x=x, y=y, w=w, h=h))
        return detections

    def windows(self) -> list[Window]:
        """Return the complete windows. Each has one printed pass, after the cold pass."""
        complete = self._words("window")[: len(self.passes) - 1]
        return [Window(*map(float, words)) for words in complete]

    def stages_ms(self) -> dict[tuple[str, str], dict[str, float]]:
        """Return the time of each stage, by feed and route."""
        stages: dict[tuple[str, str], dict[str, float]] = {}
        for feed, route, stage, ms in self._words("stage"):
            stages.setdefault((feed, route), {})[stage] = float(ms)
        return stages

    def boxes(self) -> list[tuple[float, int]]:
        """Return, for each pass, the milliseconds spent on its boxes and their number."""
        return [(ms, int(count)) for ms, count in self._numbers("boxes")]

    def pixel_differences(self) -> dict[str, PixelDifference]:
        return {
            feed: PixelDifference(mean=float(mean), most=float(most))
            for feed, mean, most in self._words("pixels")
        }

    def feed_errors(self) -> dict[str, str]:
        return {feed: " ".join(words) for feed, *words in self._words("trouble")}

    def _layer_passes(self, key: str) -> tuple[Pass, ...]:
        return tuple(Pass(ms, dict(enumerate(layers_ms))) for ms, *layers_ms in self._numbers(key))

    def _last(self, key: str) -> str | None:
        return self._lines[key][-1] if key in self._lines else None

    def _boolean(self, key: str) -> bool | None:
        text = self._last(key)
        return text == "1" if text else None

    def _words(self, key: str) -> list[list[str]]:
        return [line.split() for line in self._lines.get(key, [])]

    def _numbers(self, key: str) -> list[list[float]]:
        return [list(map(float, words)) for words in self._words(key)]
