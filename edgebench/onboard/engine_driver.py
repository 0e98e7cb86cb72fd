"""Times a network in OpenCV or ONNX Runtime, with the probe's arguments and output lines.

    engine_driver CFG WEIGHTS PASSES LAYER_PASSES [letterbox|resize boxes|none [FEED FILE...]...]
    engine_driver CFG WEIGHTS soak SECONDS WINDOW_SECONDS
    engine_driver CFG WEIGHTS check INPUT
    engine_driver CFG WEIGHTS layers

For ONNX Runtime, WEIGHTS is the ONNX file. engine.json and network.json are in the working folder.
"""

import collections
import contextlib
import itertools
import json
import math
import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import Dict, List, Set, Tuple

from . import engine_cache, engine_outputs, probe_lines
from .engine_network import (
    Array,
    EngineError,
    LayerPass,
    Network,
    import_library,
    numpy,
    thread_ids,
)
from .engine_onnxruntime import OnnxRuntimeNetwork
from .engine_opencv import OpenCvNetwork
from .protocol import ENGINE_NETWORK, ENGINE_SPEC, TURNS_VARIABLE, Json

_LIBRARIES = {"opencv": OpenCvNetwork, "onnxruntime": OnnxRuntimeNetwork}
_BACK_ENDS = {"": "CPU", "cuda": "CUDA", "opencl": "OpenCL", "tensorrt": "TensorRT"}
_LEAST_GPU_COVERAGE = 0.9
# A soak follows probe/soak.h.
_SOAK_LAYER_PASSES, _PASSES_PER_LAYER_PASS = 48, 4
_BINS_PER_E = 256  # a bin is under 0.4% wide
_RELOADING_SHARE = 0.02  # a soak spends at most this share of its time on loading for layer times


def _report(*words: object) -> None:
    texts = ["{:.12g}".format(word) if isinstance(word, float) else word for word in words]
    print(probe_lines.format_line(*texts), end="", flush=True)


def _now_ms() -> float:
    return 1000 * time.monotonic()


def _status_kb(*names: str) -> int:
    lines = Path("/proc/self/status").read_bytes().decode(errors="replace").splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(names))


def attribute(layers: List[Json], timed_ms: Dict[int, float]) -> Tuple[List[float], Dict[int, int]]:
    """Return each layer's time, and map each fused layer to the one that has its time.

    A library may name a fused node after its last layer. The time then moves to the first.
    """
    times_ms = [timed_ms.get(index, 0.0) for index in range(len(layers))]
    hosts: Dict[int, int] = {}
    for index, layer in enumerate(layers):
        if not times_ms[index] and (layer["has_weights"] or index == 0):
            later = next((n for n in range(index, len(layers)) if times_ms[n]), index)
            times_ms[index], times_ms[later] = times_ms[later], 0.0
        if not times_ms[index] and index:
            before = max(layer["inputs"])
            hosts[index] = hosts.get(before, before)
    return times_ms, hosts


class Driver:
    def __init__(self, spec: Json, cfg: str, weights: str) -> None:
        description = json.loads(Path(ENGINE_NETWORK).read_bytes().decode())
        kind = _LIBRARIES[spec["name"].partition(":")[0]]
        # OpenMP would bind this thread to one core, and the library's own threads would inherit it.
        self._binds = os.environ.pop("OMP_PROC_BIND", "false").lower() != "false"
        _check_version(spec, import_library(kind.module).__version__)
        self._earlier_threads = thread_ids()
        self._spec, self._cache = spec, engine_cache.Watch()
        self._network: Network = kind(spec["name"], description, cfg, weights)
        self._layers, self._files = description["layers"], [cfg, weights]
        width, height, channels = description["input"]
        self._noise = engine_outputs.noise((1, channels, height, width))
        self._outputs: List[Array] = []

    def _time_pass(self, image: Array) -> float:
        self._outputs = []
        started_s = time.perf_counter()
        self._outputs = self._network.run(image)
        return 1000 * (time.perf_counter() - started_s)

    def _report_pass(self, ms: float) -> None:
        _report("clock_ms", _now_ms())
        _report("pass", "{:.6f}".format(ms))

    def _cold_pass(self, image: Array) -> float:
        """Make the first pass, verify where it ran, and report that."""
        network, ms = self._network, self._time_pass(image)
        on_cpu = sorted(set(network.verify_target())) if network.target else []
        _report("back_end", _BACK_ENDS[network.target.partition("-")[0]])
        if on_cpu:
            _report("layers_on_cpu", *on_cpu)
        if network.threads:
            _report("cpu_threads", network.threads)
        if network.device:
            _report("device", network.device.name)
            _report("half_active", int(network.target.endswith("-fp16")))
        if network.device and network.device.compute_capability:
            _report("compute_capability", "{:.1f}".format(network.device.compute_capability))
        if self._spec["cache_key"]:
            _report("engine_build", *self._cache.stamp(self._spec["job"]))
        self._bind_threads()
        return ms

    def _bind_threads(self) -> None:
        """Give each of the library's threads a core, as no kernel spreads them on isolated ones."""
        if self._binds and not self._network.target:
            workers: Set[int] = thread_ids() - self._earlier_threads
            cores = itertools.cycle(sorted(os.sched_getaffinity(0)))
            for thread, core in zip(sorted(workers), itertools.islice(cores, 1, None)):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread, {core})

    def _report_layers(self, key: str, passes: List[LayerPass]) -> None:
        for total_ms, timed_ms in passes:
            times_ms, hosts = attribute(self._layers, timed_ms)
            _report("fused", *("{}:{}".format(*pair) for pair in sorted(hosts.items())), "")
            _report(key, total_ms, *times_ms)

    def _time_layers(self, image: Array, count: int) -> None:
        network = self._network
        passes = [] if network.no_layers_because else network.layer_passes(image, count)
        if passes and network.target:
            covered = sum(sum(ms.values()) for _, ms in passes) / sum(ms for ms, _ in passes)
            if covered < _LEAST_GPU_COVERAGE:
                reason = "the library's timers do not wait for the GPU, and cover {:.0%} of a pass"
                network.no_layers_because = reason.format(covered)
        if network.no_layers_because:
            _report("no_layers", network.no_layers_because)
        else:
            self._report_layers("layers", passes)

    def launch(self, passes: int, layer_passes: int, frames: List[str]) -> None:
        images = self._prepared_frames(frames[2:]) if frames else [self._noise]
        for number in range(passes):
            image = images[number % len(images)]
            self._report_pass(self._time_pass(image) if number else self._cold_pass(image))
            if frames[1:2] == ["boxes"]:
                started_ms = _now_ms()
                count = len(engine_outputs.boxes(self._network, self._outputs))
                _report("boxes", _now_ms() - started_ms, count)
        _report("peak_memory_kb", _status_kb("VmHWM:"))  # before a profile adds to it
        if layer_passes:
            self._time_layers(images[0], layer_passes)
        if os.environ.get(TURNS_VARIABLE):
            self._take_turns(images[0])

    def _take_turns(self, image: Array) -> None:
        network = self._network
        for _ in range(2):  # timing the layers may have unloaded the network
            self._time_pass(image)
        self._bind_threads()
        while True:
            os.kill(0, signal.SIGSTOP)
            ms = self._time_pass(image)
            _report("turn", "{:.6f}".format(ms))
            if isinstance(network, OpenCvNetwork) and not network.no_layers_because:
                self._report_layers("turn_layers", [(ms, network.last_layers_ms())])

    def _prepared_frames(self, feeds: List[str]) -> Array:
        """Read the frames that `opencv_stages` prepared. Prefer the feed that darknet would use."""
        named = [Path(word[1:] + ".prepared") for word in feeds if word.startswith(":")]
        for path in (*named, *sorted(Path().glob("*.prepared"))):
            if path.exists():
                return numpy().fromfile(str(path), "float32").reshape(-1, *self._noise.shape)
        raise EngineError(
            "no-frames",
            "OpenCV could not prepare any frame for {}.".format(self._spec["name"]),
            "Run `edgebench logs` to see why, or try an --input in another format.",
        )

    def soak(self, duration_ms: float, window_ms: float) -> None:
        self._report_pass(self._cold_pass(self._noise))
        bins: Dict[int, int] = collections.Counter()
        next_window_ms = next_layers_ms = _now_ms()
        end_ms, passes_made, layers_after = next_window_ms + duration_ms, 0, 0
        while _now_ms() < end_ms:
            next_window_ms += window_ms * (1 + (_now_ms() - next_window_ms) // window_ms)
            times_ms = [self._time_pass(self._noise)]
            while _now_ms() < min(next_window_ms, end_ms):
                times_ms.append(self._time_pass(self._noise))
            for ms in times_ms:
                bins[round(_BINS_PER_E * math.log(ms))] += 1
            passes_made += len(times_ms)
            mean_ms, memory_kb = sum(times_ms) / len(times_ms), _status_kb("VmRSS:", "VmSwap:")
            _report("window", _now_ms(), len(times_ms), mean_ms, memory_kb, *_percentiles_ms(bins))
            self._report_pass(times_ms[0])
            started_ms = _now_ms()
            if started_ms >= next_layers_ms and passes_made >= layers_after:
                layers_after = passes_made + _PASSES_PER_LAYER_PASS
                next_layers_ms = started_ms + duration_ms / _SOAK_LAYER_PASSES
                if self._network.target:
                    _report("no_layers", "a soak does not time the layers of an engine on a GPU")
                elif self._network.reloads_for_layers:  # another process keeps the memory apart
                    python = [sys.executable, "-S"] if sys.flags.no_site else [sys.executable]
                    subprocess.call([*python, *sys.argv[:2], *self._files, "layers"])
                    pause_ms = (_now_ms() - started_ms) / _RELOADING_SHARE
                    next_layers_ms = max(next_layers_ms, started_ms + pause_ms)
                else:
                    self.soak_layers()
        _report("peak_memory_kb", _status_kb("VmHWM:"))

    def soak_layers(self) -> None:
        passes = self._network.layer_passes(self._noise, 1)
        _report("layers_clock_ms", _now_ms() - passes[0][0])
        self._report_layers("layers", passes)

    def check(self, path: str) -> None:
        """Report the digests as probe/digest.h does. A layer that cannot be read has no values."""
        network, np = self._network, numpy()
        image = np.fromfile(path, "uint8").reshape(self._noise.shape).astype("float32") / 255
        self._cold_pass(self._noise)
        if self._spec["detects"]:
            boxes = engine_outputs.boxes(network, network.run(image))
            for label, *numbers in boxes:
                _report("detection", label, *("{:.5f}".format(number) for number in numbers))
            _report("detections", len(boxes))
        of_noise, of_image = (
            {n: engine_outputs.digest(out) for n, out in network.layer_outputs(each).items()}
            for each in (self._noise, image)
        )
        for index in range(len(self._layers)):
            digest = of_image.get(index, engine_outputs.EMPTY_DIGEST)
            follows_input = int(digest != of_noise.get(index))
            _report("digest", *digest[:2], follows_input, *map(float, digest[2:]))


def _percentiles_ms(bins: Dict[int, int]) -> List[float]:
    ordered = sorted(bins)
    seen = list(itertools.accumulate(bins[each] for each in ordered))
    return [
        next(math.exp(b / _BINS_PER_E) for b, n in zip(ordered, seen) if 100 * n >= p * seen[-1])
        for p in (50, 95, 99)
    ]


def _check_version(spec: Json, loaded: str) -> None:
    planned = spec["library"]["version"]
    if not (planned + ".").startswith(loaded + "."):  # a wheel's version can have one more number
        raise EngineError(
            "engine-library-changed",
            "The run was planned with {} {}, but the launch loaded {}.".format(
                spec["library"]["name"], planned, loaded
            ),
            "If the library was upgraded, start a new run with --like. To time another copy of "
            "it, give --engine-python.",
        )


def _run(spec: Json, cfg: str, weights: str, mode: str, *rest: str) -> None:
    driver = Driver(spec, cfg, weights)
    if mode == "check":
        driver.check(rest[0])
    elif mode == "soak":
        driver.soak(1000 * float(rest[0]), 1000 * float(rest[1]))
    elif mode == "layers":
        driver.soak_layers()
    else:
        driver.launch(int(mode), int(rest[0]), list(rest[1:]))


def main(*arguments: str) -> None:
    spec = json.loads(Path(ENGINE_SPEC).read_bytes().decode())
    try:
        with numpy().errstate(all="ignore"):  # the controller reports values that are not finite
            _run(spec, *arguments)
    except EngineError as error:
        for key, text in zip(("error_code", "error_cause", "error_remedy"), error.args):
            _report(key, text)
        sys.exit(1)
    except Exception as error:  # each library has exceptions of its own
        traceback.print_exc()
        _report("exception", type(error).__name__ + ":", error)
        sys.exit(1)
