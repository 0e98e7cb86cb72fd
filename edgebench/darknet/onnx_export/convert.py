"""Converts a whole network, and keeps the result in the cache."""

from collections.abc import Iterator
from importlib import resources
from pathlib import Path

import numpy as np
import onnx

from edgebench.darknet import network, weights
from edgebench.darknet.cache import Cache
from edgebench.darknet.cfg import Cfg
from edgebench.darknet.forks import Darknet
from edgebench.darknet.network import Network
from edgebench.darknet.onnx_export import limits, operators
from edgebench.darknet.onnx_export.dialect import Dialect
from edgebench.darknet.onnx_export.graph import INPUT, Graph, output_name
from edgebench.errors import InputError
from edgebench.store.records.base import CaseError

__all__ = ["Dialect", "cached", "convert", "unsupported"]


def unsupported(cfg: Cfg) -> CaseError | None:
    """Return an error that names the first layer that cannot be converted, if there is one."""
    if reason := limits.first_unsupported(cfg, network.build(cfg)):
        return CaseError(
            code="model-unsupported",
            cause=f"edgebench cannot convert this network to ONNX: {reason}.",
            remedy="Measure this model with --engine darknet.",
        )
    return None


def convert(cfg: Cfg, weights_file: Path, dialect: Dialect) -> onnx.ModelProto:
    if error := unsupported(cfg):
        raise InputError(error.cause, error.remedy)
    net = network.build(cfg)
    graph, tensor, shape = Graph(net.input), INPUT, net.input
    layers = zip(cfg.layers, net.nodes, _read_arrays(weights_file, net), strict=True)
    for index, (section, node, arrays) in enumerate(layers):
        named = [(output_name(each), net.nodes[each].shape) for each in node.named_layers]
        inputs = operators.LayerInputs(section, node, tensor, shape, named, arrays, dialect)
        result = operators.LAYERS[node.type](graph, inputs)
        graph.end_layer(operators.ACTIVATIONS[node.activation or "linear"](graph, result))
        tensor, shape = output_name(index), node.shape
    for index in net.output_layers:
        graph.add_output(index, operators.output_dimensions(net.nodes[index], dialect))
    return graph.model


def cached(cfg: Cfg, darknet: Darknet, weights_blob: str, cache: Cache) -> str:
    """Return the blob of a model that computes what `darknet` does. Convert only if it is new."""
    dialect = Dialect.of(darknet)
    # With the converter's code in the key, a new edgebench never uses an old conversion.
    files = resources.files("edgebench.darknet.onnx_export").iterdir()
    code = sorted(file.read_bytes() for file in files if file.name.endswith(".py"))

    def make() -> dict[str, bytes]:
        return {"model.onnx": convert(cfg, cache.path(weights_blob), dialect).SerializeToString()}

    recipe = f"onnx {(cfg.render(), weights_blob, dialect, code)!r}"
    return cache.derive_files(recipe, make)["model.onnx"]


def _read_arrays(path: Path, net: Network) -> Iterator[list[operators.Floats]]:
    """Yield the arrays of each layer. `weights.check` has already checked the file's length."""
    with path.open("rb") as file:
        is_transposed = max(np.fromfile(file, "<i4", 2)) > 1000  # This marks the oldest format.
        file.seek(weights.header_bytes(path))
        for node in net.nodes:
            arrays = [np.fromfile(file, "<f4", array.length) for array in node.arrays]
            if is_transposed and node.type == "connected":
                arrays[1] = arrays[1].reshape(-1, node.shape.c).T
            yield arrays
