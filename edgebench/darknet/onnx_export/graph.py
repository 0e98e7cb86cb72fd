"""Collects the nodes of an ONNX graph, and names each one after its darknet layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from edgebench.darknet.layers import Shape

INPUT = "input"
# onnxruntime 1.10 is the last one for Python 3.6, and reads these versions.
_OPSET = 13
_IR_VERSION = 7


def output_name(index: int) -> str:
    return f"layer{index}_output"


def dimensions(shape: Shape) -> list[int]:
    return [1, shape.c, shape.h, shape.w]


class Graph:
    """Each method that adds a node returns the name of the node's output tensor."""

    def __init__(self, input_shape: Shape) -> None:
        self.model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="edgebench")
        self.model.opset_import.append(helper.make_opsetid("", _OPSET))
        self._graph = self.model.graph
        self._graph.name = "darknet"
        self._graph.input.append(_float_tensor(INPUT, dimensions(input_shape)))
        self._layer = 0
        self._first_node = 0  # This is the position of the current layer's first node.

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add a node to the current layer. An input is a tensor's name, or a constant."""
        name = f"layer{self._layer}_{operator.lower()}{len(self._graph.node) - self._first_node}"
        names = [
            value if isinstance(value, str) else self._constant(f"{name}_input{position}", value)
            for position, value in enumerate(inputs)
        ]
        self._graph.node.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def slice(self, tensor: str, axis: int, start: int, end: int, step: int = 1) -> str:
        return self.add("Slice", tensor, [start], [end], [axis], [step])

    def linear(self, tensor: str, scale: float, offset: float) -> str:
        return self.add("Add", self.add("Mul", tensor, scale), offset)

    def end_layer(self, tensor: str) -> None:
        """Make `tensor` the current layer's output, and start the next layer."""
        if len(self._graph.node) == self._first_node:
            self.add("Identity", tensor)
        self._graph.node[-1].output[0] = output_name(self._layer)
        self._layer, self._first_node = self._layer + 1, len(self._graph.node)

    def add_output(self, index: int, shape: Sequence[int]) -> None:
        self._graph.output.append(_float_tensor(output_name(index), shape))

    def _constant(self, name: str, value: ArrayLike) -> str:
        array = np.asarray(value)
        kind = np.int64 if array.dtype.kind == "i" else np.float32
        self._graph.initializer.append(numpy_helper.from_array(array.astype(kind), name))
        return name


def _float_tensor(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
