"""Writes each kind of darknet layer as ONNX operators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgebench.darknet.cfg import CfgSection
from edgebench.darknet.layers import Node, Shape, convolution_padding
from edgebench.darknet.onnx_export.dialect import Dialect
from edgebench.darknet.onnx_export.graph import Graph, dimensions

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class LayerInputs:
    section: CfgSection
    node: Node
    tensor: str  # This is the output of the layer before, and `shape` is its shape.
    shape: Shape
    named: Sequence[tuple[str, Shape]]  # These are the outputs that `from` or `layers` names.
    arrays: Sequence[Floats]  # These are the layer's weights, in the order of `node.arrays`.
    dialect: Dialect


ACTIVATIONS: dict[str, Callable[[Graph, str], str]] = {
    "linear": lambda graph, x: x,
    "leaky": lambda graph, x: graph.add("LeakyRelu", x, alpha=0.1),
    "relie": lambda graph, x: graph.add("LeakyRelu", x, alpha=0.01),
    "relu": lambda graph, x: graph.add("Relu", x),
    "relu6": lambda graph, x: graph.add("Clip", x, 0.0, 6.0),
    "elu": lambda graph, x: graph.add("Elu", x),
    "logistic": lambda graph, x: graph.add("Sigmoid", x),
    "tanh": lambda graph, x: graph.add("Tanh", x),
    "ramp": lambda graph, x: graph.add("Add", graph.add("Relu", x), graph.add("Mul", x, 0.1)),
    "swish": lambda graph, x: graph.add("Mul", x, graph.add("Sigmoid", x)),
    "mish": lambda graph, x: graph.add("Mul", x, graph.add("Tanh", graph.add("Softplus", x))),
}


def _folded_weights(layer: LayerInputs) -> tuple[Floats, Floats]:
    """Return a row of weights and a bias for each filter, with batch normalisation folded in."""
    by_role = list(zip(layer.node.arrays, layer.arrays, strict=True))
    bias, *batchnorm = (values for array, values in by_role if array.role != "kernel")
    (kernel,) = (values for array, values in by_role if array.role == "kernel")
    kernel = kernel.reshape(len(bias), -1)
    if not batchnorm:
        return kernel, bias
    scale, mean, variance = (values.astype(np.float64) for values in batchnorm)
    if layer.dialect.epsilon_inside_root:
        factor = scale / np.sqrt(variance + layer.dialect.epsilon)
    else:
        factor = scale / (np.sqrt(variance) + layer.dialect.epsilon)
    return kernel * factor[:, None], bias - mean * factor


def _strides(section: CfgSection) -> list[int]:
    return [section.integer(key, section.integer("stride", 1)) for key in ("stride_y", "stride_x")]


def _convolutional(graph: Graph, layer: LayerInputs) -> str:
    section, size = layer.section, layer.section.integer("size", 1)
    kernel, bias = _folded_weights(layer)
    return graph.add(
        "Conv",
        layer.tensor,
        kernel.reshape(len(bias), -1, size, size),
        bias,
        kernel_shape=[size, size],
        strides=_strides(section),
        pads=[convolution_padding(section, size)] * 4,
        group=max(1, section.integer("groups", 1)),
    )


def _connected(graph: Graph, layer: LayerInputs) -> str:
    product = graph.add(
        "Gemm", graph.add("Flatten", layer.tensor), *_folded_weights(layer), transB=1
    )
    return graph.add("Reshape", product, dimensions(layer.node.shape))


def _maxpool(graph: Graph, layer: LayerInputs) -> str:
    size = layer.node.kernel or 1
    padding = layer.section.integer("padding", size - 1)
    before, after = padding // 2, padding - padding // 2
    pads, strides = [before, before, after, after], _strides(layer.section)
    return graph.add("MaxPool", layer.tensor, kernel_shape=[size, size], strides=strides, pads=pads)


def _route(graph: Graph, layer: LayerInputs) -> str:
    groups, group = layer.section.integer("groups", 1), layer.section.integer("group_id", 0)
    parts = []
    for tensor, shape in layer.named:
        width = shape.c // groups
        part = graph.slice(tensor, 1, group * width, (group + 1) * width) if groups > 1 else tensor
        parts.append(part)
    return graph.add("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]


def _shortcut(graph: Graph, layer: LayerInputs) -> str:
    """Add the channels that both layers have. Take every n-th pixel of a larger layer.

    Only the original darknet allows a larger layer. AlexeyAB's fork stops with an assertion.
    """
    total, own = layer.tensor, layer.shape
    for addend, shape in layer.named:
        if shape[:2] != own[:2]:
            step = shape.w // own.w
            rows = graph.slice(addend, 2, 0, own.h * step, step)
            addend = graph.slice(rows, 3, 0, own.w * step, step)
        if shape.c < own.c:
            addend = graph.add("Pad", addend, [0, 0, 0, 0, 0, own.c - shape.c, 0, 0])
        elif shape.c > own.c:
            addend = graph.slice(addend, 1, 0, own.c)
        total = graph.add("Add", total, addend)
    return total


def _multiply(graph: Graph, layer: LayerInputs) -> str:
    return graph.add("Mul", layer.named[0][0], layer.tensor)


def _upsample(graph: Graph, layer: LayerInputs) -> str:
    stride = float(layer.section.integer("stride", 2))
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return graph.add("Resize", layer.tensor, "", [1, 1, stride, stride], mode="nearest", **modes)


def _reorg(graph: Graph, layer: LayerInputs) -> str:
    """[reorg] first reads its input as if it had fewer and larger channels. [reorg3d] does not."""
    stride, is_3d = layer.node.stride or 1, layer.node.type == "reorg3d"
    w, h, _ = layer.node.shape if is_3d or layer.dialect.reorg_is_3d else layer.shape
    blocks = graph.add("Reshape", layer.tensor, [-1, h, stride, w, stride])
    moved = graph.add("Transpose", blocks, perm=[2, 4, 0, 1, 3])
    return graph.add("Reshape", moved, dimensions(layer.node.shape))


def _crop(graph: Graph, layer: LayerInputs) -> str:
    w, h, _ = layer.node.shape
    left, top = (layer.shape.w - w) // 2, (layer.shape.h - h) // 2
    middle = graph.slice(graph.slice(layer.tensor, 2, top, top + h), 3, left, left + w)
    return middle if layer.section.integer("noadjust", 0) else graph.linear(middle, 2.0, -1.0)


def _softmax(graph: Graph, layer: LayerInputs) -> str:
    rows = graph.add("Reshape", layer.tensor, [layer.section.integer("groups", 1), -1])
    if (temperature := layer.section.number("temperature", 1)) != 1:
        rows = graph.add("Div", rows, temperature)
    return graph.add("Reshape", graph.add("Softmax", rows, axis=1), dimensions(layer.shape))


def output_dimensions(node: Node, dialect: Dialect) -> list[int]:
    """Return the dimensions of a layer's output. Its values are in darknet's order."""
    if not node.objectness:
        return dimensions(node.shape)
    values, cells = len(node.objectness), node.shape.w * node.shape.h
    if node.type == "region" and dialect.interleaves_region:
        return [1, cells, node.shape.c // values, values]
    return [1, node.shape.c // values, values, cells]


def _head_parts(graph: Graph, layer: LayerInputs, *starts: int) -> list[str]:
    """Cut the values of each box into parts, which begin at `starts`."""
    boxes = graph.add("Reshape", layer.tensor, output_dimensions(layer.node, Dialect()))
    ends = (*starts[1:], len(layer.node.objectness))
    return [graph.slice(boxes, 2, start, end) for start, end in zip(starts, ends, strict=True)]


def _yolo(graph: Graph, layer: LayerInputs) -> str:
    centre, size, scores = _head_parts(graph, layer, 0, 2, 4)
    if not layer.section.integer("new_coords", 0):  # With it, the layer before has the sigmoid.
        centre, scores = graph.add("Sigmoid", centre), graph.add("Sigmoid", scores)
    if (scale := layer.section.number("scale_x_y", 1)) != 1:
        centre = graph.linear(centre, scale, (1 - scale) / 2)
    return graph.add("Concat", centre, size, scores, axis=2)


def _region(graph: Graph, layer: LayerInputs) -> str:
    centre, size, objectness, classes = _head_parts(graph, layer, 0, 2, 4, 5)
    interleaves = layer.dialect.interleaves_region
    if layer.section.integer("softmax", 0):
        classes = graph.add("Softmax", classes, axis=2)
    elif not interleaves:
        classes = graph.add("Sigmoid", classes)
    centre = centre if interleaves else graph.add("Sigmoid", centre)
    joined = graph.add("Concat", centre, size, graph.add("Sigmoid", objectness), classes, axis=2)
    return graph.add("Transpose", joined, perm=[0, 3, 1, 2]) if interleaves else joined


# Each returns the layer's output before its activation.
LAYERS: dict[str, Callable[[Graph, LayerInputs], str]] = {
    "convolutional": _convolutional,
    "connected": _connected,
    "maxpool": _maxpool,
    "avgpool": lambda graph, layer: graph.add("GlobalAveragePool", layer.tensor),
    "route": _route,
    "shortcut": _shortcut,
    "upsample": _upsample,
    "crop": _crop,
    "softmax": _softmax,
    "yolo": _yolo,
    "region": _region,
    **dict.fromkeys(("reorg", "reorg3d"), _reorg),
    **dict.fromkeys(("sam", "scale_channels"), _multiply),
    **dict.fromkeys(("activation", "dropout", "cost"), lambda graph, layer: layer.tensor),
}
