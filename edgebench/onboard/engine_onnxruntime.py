"""Runs a network with ONNX Runtime. The names in the ONNX file hold darknet's layer indexes."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any, Dict, List, Optional, Union

from .engine_network import (
    Array,
    LayerPass,
    Network,
    cuda_device,
    numpy,
    thread_ids,
    wanted_threads,
    wrong_target,
)
from .protocol import ENGINE_CACHE, Json

_CPU, _CUDA, _TENSORRT = (name + "ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
_PROVIDERS = {"": [_CPU], "cuda": [_CUDA, _CPU], "tensorrt": [_TENSORRT, _CUDA, _CPU]}
_LAYER = re.compile(r"layer(\d+)_")
_NO_LAYER = ("Reorder", "Memcpy")  # these change the layout of a tensor, or copy it to a device
_WARMUP_PASSES = 2
_LEAST_MS = 0.0005  # the profile counts whole microseconds


def _layer_of(node: Json) -> Optional[int]:
    match = _LAYER.search(node["name"])
    return int(match.group(1)) if match and not node["op_name"].startswith(_NO_LAYER) else None


def _profiled_passes(session: Any) -> List[List[Json]]:
    """End the session's profile, and return the nodes that ran in each pass."""
    path = Path(session.end_profiling())
    events = json.loads(path.read_bytes().decode(errors="replace"))
    path.unlink()
    nodes = [dict(e, **e["args"]) for e in events if e["name"].endswith("_kernel_time")]
    runs = [each for each in events if each["name"] == "model_run"]
    return [[n for n in nodes if run["ts"] <= n["ts"] <= run["ts"] + run["dur"]] for run in runs]


def _with_outputs(model: bytes, names: List[str]) -> bytes:
    """Add outputs to an ONNX file. Protocol Buffers merges a message into the one before it."""
    added = []
    for name in names:
        message = name.encode()
        for field in (1, 12, 7):  # ValueInfoProto.name, GraphProto.output and ModelProto.graph
            message = bytes([field << 3 | 2, len(message)]) + message
        added.append(message)
    return b"".join([model, *added])


class OnnxRuntimeNetwork(Network):
    module = "onnxruntime"
    reloads_for_layers = True  # a profile can start only with its session

    def load(self) -> None:
        self._providers = _PROVIDERS[self.target.partition("-")[0]]
        if self._providers[0] not in self.library.get_available_providers():
            reason = "this ONNX Runtime was built without the " + self._providers[0]
            raise wrong_target(self.engine, reason)
        if self.target:
            self.device = cuda_device(self.engine)
        if self._providers[0] == _TENSORRT:
            self.no_layers_because = "TensorRT runs the network as one node"
            # Old versions take these only from the environment.
            os.environ["ORT_TENSORRT_FP16_ENABLE"] = str(int(self.target.endswith("-fp16")))
            os.environ["ORT_TENSORRT_ENGINE_CACHE_ENABLE"] = "1"
            os.environ["ORT_TENSORRT_CACHE_PATH"] = ENGINE_CACHE
        before = thread_ids()
        # On a GPU, the profile of the cold pass shows where this very session runs.
        self._session = self._open(self.weights, profiled=bool(self.target))
        if not self.target:
            self.threads = wanted_threads() or 1 + len(thread_ids() - before)
        self._outputs = [each.name for each in self._session.get_outputs()]

    def _open(self, model: Union[str, bytes], profiled: bool = False) -> Any:
        options = self.library.SessionOptions()
        options.enable_profiling = profiled
        options.intra_op_num_threads = wanted_threads() or 0
        tensorrt = {
            "trt_fp16_enable": str(self.target.endswith("-fp16")),
            "trt_engine_cache_enable": "True",
            "trt_engine_cache_path": ENGINE_CACHE,
        }
        settings = [tensorrt if name == _TENSORRT else {} for name in self._providers]
        session = self.library.InferenceSession(model, options, self._providers, settings)
        session.disable_fallback()  # else a pass that fails is repeated on the CPU
        if self._providers[0] not in session.get_providers():
            reason = "ONNX Runtime could not start the {}, most likely for lack of a library"
            raise wrong_target(self.engine, reason.format(self._providers[0]))
        return session

    def run(self, image: Array) -> List[Array]:
        if self._session is None:
            self._session = self._open(self.weights)
        return self._session.run(self._outputs, {"input": image})  # type: ignore[no-any-return]

    def verify_target(self) -> List[int]:
        nodes, wanted = _profiled_passes(self._session)[0], self._providers[0]
        others = [node for node in nodes if node["provider"] != wanted]
        heavy = {node["provider"] for node in others if "Conv" in node["op_name"]}
        if heavy or len(others) == len(nodes):
            ran_on = " and the ".join(sorted(heavy or {node["provider"] for node in nodes}))
            raise wrong_target(self.engine, "ONNX Runtime gave the work to the " + ran_on)
        on_cpu = (_layer_of(node) for node in others if node["provider"] == _CPU)
        return [index for index in on_cpu if index is not None]

    def layer_passes(self, image: Array, count: int) -> List[LayerPass]:
        self._session = None  # a small board has no room for two
        session, totals_ms = self._open(self.weights, profiled=True), []
        for _ in range(_WARMUP_PASSES + count):
            started_s = time.perf_counter()
            session.run(self._outputs, {"input": image})
            totals_ms.append(1000 * (time.perf_counter() - started_s))
        passes = []
        for total_ms, nodes in zip(totals_ms, _profiled_passes(session)):
            layers_ms: Dict[int, float] = {}
            for node in nodes:
                index = _layer_of(node)
                if index is not None:
                    layers_ms[index] = layers_ms.get(index, 0) + max(node["dur"] / 1000, _LEAST_MS)
            passes.append((total_ms, layers_ms))
        return passes[_WARMUP_PASSES:]

    def layer_outputs(self, image: Array) -> Dict[int, Array]:
        """Read the last layers from the timed graph, and the others from a copy of it."""
        outputs = dict(zip(self._outputs, self.run(image)))
        if self._providers[0] != _TENSORRT:  # it would build a second engine
            self._session = None
            layers = enumerate(self.description["layers"])
            names = ["layer{}_output".format(n) for n, layer in layers if layer["type"] != "cost"]
            names = [name for name in names if name not in outputs]
            session = self._open(_with_outputs(Path(self.weights).read_bytes(), names))
            outputs.update(zip(names, session.run(names, {"input": image})))
        return {int(_LAYER.findall(name)[0]): output for name, output in outputs.items()}

    def candidates(self, outputs: List[Array], threshold: float) -> Array:
        np, boxes = numpy(), []
        for name, output in zip(self._outputs, outputs):
            head = self.description["heads"][_LAYER.findall(name)[0]]
            (width, height), anchors = head["grid"], np.array(head["anchors"])
            if head["interleaved"]:
                output = output.reshape(width * height, len(anchors), -1).transpose(1, 2, 0)
            output = output.reshape(len(anchors), -1, width * height)
            anchor, cell = np.nonzero(output[:, 4] > threshold)
            rows = output[anchor, :, cell]
            offsets = 1 / (1 + np.exp(-rows[:, :2])) if head["interleaved"] else rows[:, :2]
            centres = (offsets + np.stack([cell % width, cell // width], 1)) / [width, height]
            sizes = 4 * rows[:, 2:4] ** 2 if head["new_coords"] else np.exp(rows[:, 2:4])
            boxes.append(np.hstack([centres, sizes * anchors[anchor], rows[:, 5:] * rows[:, 4:5]]))
        return np.concatenate(boxes)
