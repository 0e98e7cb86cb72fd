"""Runs a network with OpenCV's DNN module, which reads darknet's cfg and weights itself."""

import re
import time
from typing import Dict, Iterable, List, Optional

from .engine_network import (
    Array,
    Device,
    LayerPass,
    Network,
    cuda_device,
    numpy,
    wanted_threads,
    wrong_target,
)
from .protocol import Json

# Each target has the names of its back end and its target, and the tag that Net.dump() gives it.
_TARGETS = {
    "": ("OPENCV", "CPU", "OCV/CPU"),
    "opencl": ("OPENCV", "OPENCL", "OCV/OCL"),
    "cuda": ("CUDA", "CUDA", "CUDA/CUDA"),
    "cuda-fp16": ("CUDA", "CUDA_FP16", "CUDA/CUDA_FP16"),
}
# The number in an activation's name is not darknet's index. It belongs to the layer before it.
_ACTIVATIONS = ("relu", "leaky", "swish", "mish", "logistic", "sigmoid", "tanh")
_DUMPED_LAYER = re.compile(r'label="\{?(\w+)\\n(\w+).*?(?:\\[ln])(\w+/\w+)\\n')


def darknet_indexes(names: Iterable[str]) -> Dict[str, int]:
    """Map OpenCV's layers, which are given in order, to the darknet layers that they came from."""
    indexes, index = {}, 0
    for name in names:
        kind, _, number = name.rpartition("_")
        if number.isdigit() and kind not in _ACTIVATIONS:
            index = int(number)
        indexes[name] = index
    return indexes


class OpenCvNetwork(Network):
    module = "cv2"

    def load(self) -> None:
        cv2, (back_end, target, _) = self.library, _TARGETS[self.target]
        threads = wanted_threads()
        if threads:
            cv2.setNumThreads(threads)
        if self.target:
            self.device = self._open_device()
            self.no_layers_because = "OpenCV's layer timers do not wait for a GPU"
        else:
            self.threads = cv2.getNumThreads()
        self._net = cv2.dnn.readNetFromDarknet(self.cfg, self.weights)
        self._net.setPreferableBackend(getattr(cv2.dnn, "DNN_BACKEND_" + back_end))
        self._net.setPreferableTarget(getattr(cv2.dnn, "DNN_TARGET_" + target))
        self._names = list(self._net.getLayerNames())
        self._indexes = darknet_indexes(self._names)
        self._last_names = {self._indexes[name]: name for name in self._names}
        self._outputs = list(self._net.getUnconnectedOutLayersNames())

    def _open_device(self) -> Device:
        cv2 = self.library
        if self.target != "opencl":
            if not hasattr(cv2.dnn, "DNN_BACKEND_CUDA"):
                raise wrong_target(self.engine, "OpenCV has a CUDA back end only from 4.2")
            gpu = cuda_device(self.engine)
            list_targets = getattr(cv2.dnn, "getAvailableTargets", None)  # an old one lacks this
            if list_targets and not len(list_targets(cv2.dnn.DNN_BACKEND_CUDA)):
                reason = "OpenCV was built without OPENCV_DNN_CUDA, or not for this GPU"
                raise wrong_target(self.engine, reason)
            return gpu
        if not cv2.ocl.haveOpenCL():
            raise wrong_target(self.engine, "OpenCV finds no OpenCL driver")
        device = cv2.ocl.Device_getDefault()
        if not device.available() or not device.type() & cv2.ocl.Device_TYPE_GPU:
            raise wrong_target(self.engine, "OpenCV finds no OpenCL device that is a GPU")
        return Device(device.name(), None)

    def run(self, image: Array) -> List[Array]:
        self._net.setInput(image)
        return self._net.forward(self._outputs)  # type: ignore[no-any-return]

    def verify_target(self) -> List[int]:
        layers, wanted = _DUMPED_LAYER.findall(self._net.dump()), _TARGETS[self.target][2]
        places = {place for _, kind, place in layers if kind == "Convolution"}
        if places != {wanted}:
            ran_on = " and ".join(sorted(places)) or "an unknown device"
            reason = "OpenCV ran the convolutions on {}, not on {}".format(ran_on, wanted)
            raise wrong_target(self.engine, reason)
        return [self._indexes[name] for name, _, place in layers if place != wanted]

    def layer_passes(self, image: Array, count: int) -> List[LayerPass]:
        passes = []
        for _ in range(count):
            started_s = time.perf_counter()
            self.run(image)
            passes.append((1000 * (time.perf_counter() - started_s), self.last_layers_ms()))
        return passes

    def last_layers_ms(self) -> Dict[int, float]:
        """Return the layer times of the last pass. The timers are always on."""
        layers_ms: Dict[int, float] = {}
        tick_ms = 1000 / self.library.getTickFrequency()
        for name, ticks in zip(self._names, self._net.getPerfProfile()[1].ravel()):
            if ticks:  # a layer that was fused has none
                index = self._indexes[name]
                layers_ms[index] = layers_ms.get(index, 0) + float(ticks) * tick_ms
        return layers_ms

    def layer_outputs(self, image: Array) -> Dict[int, Array]:
        last = {self._indexes[n]: out.copy() for n, out in zip(self._outputs, self.run(image))}
        # A shortcut can be added into the buffer of the layer before it, even if that is asked for.
        layers = self.description["layers"]
        overwritten = {n - 1 for n, layer in enumerate(layers) if layer["type"] == "shortcut"}
        inner = sorted(self._last_names.keys() - last.keys() - overwritten)
        self._net.setInput(image)
        names = [self._last_names[index] for index in inner]
        outputs = {n: out.copy() for n, out in zip(inner, self._net.forward(names + self._outputs))}
        for index, output in last.items():
            head = self.description["heads"].get(str(index))
            outputs[index] = self._as_darknet(head, output) if head else output
        return {index: output for index, output in outputs.items() if output is not None}

    def _as_darknet(self, head: Json, rows: Array) -> Optional[Array]:
        """Undo the last steps of OpenCV's decoding, which darknet does when it selects boxes.

        Return None if OpenCV has dropped the low class scores, as it does in a [region].
        """
        np, (width, height) = numpy(), head["grid"]
        cells = rows.astype("float64").reshape(height, width, len(head["anchors"]), -1)
        if head["type"] == "region" or ((cells[..., 5:] == 0) & (cells[..., 4:5] > 1e-20)).any():
            return None
        cells[..., 0] = cells[..., 0] * width - np.arange(width)[:, None]
        cells[..., 1] = cells[..., 1] * height - np.arange(height)[:, None, None]
        sizes = cells[..., 2:4] / np.array(head["anchors"])
        cells[..., 2:4] = np.sqrt(sizes / 4) if head["new_coords"] else np.log(sizes)
        cells[..., 5:] /= np.maximum(cells[..., 4:5], 1e-45)
        # A huge box or a tiny objectness does not fit a float32, so it cannot be undone.
        is_lost = np.isinf(cells).any() or (cells[..., 4] < 1e-30).any()
        return None if is_lost else cells.transpose(2, 3, 0, 1)

    def candidates(self, outputs: List[Array], threshold: float) -> Array:
        np = numpy()
        return np.delete(np.concatenate([out[out[:, 4] > threshold] for out in outputs]), 4, axis=1)
