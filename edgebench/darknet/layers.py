"""Works out each kind of layer's output shape, FLOPs and weights from its input shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from edgebench.darknet.cfg import CfgSection, cfg_error

_OTHER_SIZE = "Use another input size, or correct the cfg."


class Shape(NamedTuple):
    w: int
    h: int
    c: int

    @property
    def values(self) -> int:
        return self.w * self.h * self.c

    def __str__(self) -> str:
        return f"{self.w}x{self.h}x{self.c}"


class Array(NamedTuple):
    """Describes one block of floats in a weights file."""

    role: Literal["bias", "batchnorm_bias", "ones", "zeros", "kernel"]
    length: int
    fan_in: int = 1


@dataclass(frozen=True)
class Node:
    type: str
    shape: Shape
    structure: tuple[object, ...] = ()  # identifies the layer, whatever the input size
    kernel: int | None = None
    stride: int | None = None
    activation: str | None = None
    flops: int | None = None
    arrays: tuple[Array, ...] = ()
    blurred: Shape | None = None  # the next layer's input, if antialiasing changes it
    extensions: dict[str, str] = field(default_factory=dict)  # options that not every fork reads
    objectness: tuple[bool, ...] = ()  # for a head, marks an anchor's objectness channel

    @property
    def named_layers(self) -> list[int]:
        """Return the indexes of the earlier layers that its `layers` or `from` names."""
        names_layers = self.type in ("route", "shortcut", "sam", "scale_channels")
        return [index for index in self.structure if names_layers and isinstance(index, int)]


def _extensions(section: CfgSection, **defaults: int | str) -> dict[str, str]:
    given = {key: section.options[key] for key in defaults if key in section.options}
    return {key: value for key, value in given.items() if value != str(defaults[key])}


def _batchnorm(section: CfgSection, channels: int) -> tuple[Array, ...]:
    on = section.integer("batch_normalize", 0) or section.integer("cbn", 0)
    is_loaded = on and not section.integer("dontloadscales", 0)
    return _scales_means_variances(channels) if is_loaded else ()


def _scales_means_variances(channels: int) -> tuple[Array, ...]:
    return Array("ones", channels), Array("zeros", channels), Array("ones", channels)


def _window(
    section: CfgSection, given: Shape, size: int, padding: int, channels: int
) -> tuple[Shape, Shape | None]:
    """Return the output shapes of a sliding window, and of its `antialiasing` blur if any."""
    stride = section.integer("stride", 1, least=1)
    strides = section.integer("stride_x", stride, 1), section.integer("stride_y", stride, 1)

    def slide(over: Shape, size: int, padding: int, x: int, y: int) -> Shape:
        w, h = (over.w + padding - size) // x + 1, (over.h + padding - size) // y + 1
        return Shape(w, h, channels)

    blur = section.integer("antialiasing", 0)
    if not blur:
        return slide(given, size, padding, *strides), None
    shape = slide(given, size, padding, 1, 1)
    return shape, slide(shape, 2, 0, *strides) if blur == 2 else slide(shape, 3, 2, *strides)


def convolution_padding(section: CfgSection, size: int) -> int:
    return size // 2 if section.integer("pad", 0) else section.integer("padding", 0, least=0)


def _weighted(section: CfgSection, shape: Shape, fan_in: int, uses: int) -> Node:
    """Make a layer of `shape.c` filters, each with `fan_in` weights that are used `uses` times."""
    size = section.integer("size", 1, least=1)
    kernel = Array("kernel", shape.c * fan_in, fan_in)
    return Node(
        section.type,
        shape,
        structure=(shape.c, convolution_padding(section, size), bool(_batchnorm(section, 1))),
        kernel=size,
        stride=section.integer("stride", 1, least=1),
        activation=section.options.get("activation", "logistic"),
        flops=2 * kernel.length * uses,
        arrays=(Array("bias", shape.c), *_batchnorm(section, shape.c), kernel),
    )


def _convolutional(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    size, filters = section.integer("size", 1, least=1), section.integer("filters", least=1)
    xnor = section.integer("xnor", 0)
    groups = 1 if xnor else max(1, section.integer("groups", 1))
    if given.c % groups:
        raise cfg_error(section.where, f"{given.c} channels do not divide into {groups} groups")
    shape, blurred = _window(section, given, size, 2 * convolution_padding(section, size), filters)
    node = _weighted(section, shape, size * size * given.c // groups, shape.w * shape.h)
    stride = node.stride or 1
    extensions = _extensions(
        section, groups=1, antialiasing=0, stride_x=stride, stride_y=stride, share_index="", xnor=0
    ) | (_extensions(section, dilation=1) if size > 1 else {})
    arrays = () if "share_index" in section.options else node.arrays
    flops = (node.flops or 0) // (32 if xnor else 1)  # as darknet counts it
    return replace(node, blurred=blurred, extensions=extensions, arrays=arrays, flops=flops)


def _deconvolutional(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    size, stride = section.integer("size", 1, least=1), section.integer("stride", 1, least=1)
    w, h = (
        (side - 1) * stride + size - 2 * convolution_padding(section, size) for side in given[:2]
    )
    shape = Shape(w, h, section.integer("filters", least=1))
    return _weighted(section, shape, size * size * given.c, given.w * given.h)


def _local(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    size, stride = section.integer("size", 1, least=1), section.integer("stride", 1, least=1)
    w, h = ((side - (1 if section.integer("pad", 0) else size)) // stride + 1 for side in given[:2])
    shape, fan_in = Shape(w, h, section.integer("filters", least=1)), size * size * given.c
    arrays = Array("bias", shape.values), Array("kernel", shape.values * fan_in, fan_in)
    return replace(_weighted(section, shape, fan_in, w * h), arrays=arrays)


def _connected(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    outputs = section.integer("output", least=1)
    node = _weighted(section, Shape(1, 1, outputs), given.values, 1)
    bias, *batchnorm, kernel = node.arrays
    return replace(node, arrays=(bias, kernel, *batchnorm), kernel=None, stride=None)


def _pool(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    stride = section.integer("stride", 1, least=1)
    size = section.integer("size", stride, least=1)
    padding = section.integer("padding", size - 1, least=0)
    shape, blurred = _window(section, given, size, padding, given.c)
    if section.integer("maxpool_depth", 0):
        shape = given._replace(c=section.integer("out_channels", 1, least=1))
    extensions = _extensions(
        section, antialiasing=0, stride_x=stride, stride_y=stride, maxpool_depth=0
    )
    flops = size * size * given.c * shape.w * shape.h
    return Node(
        section.type, shape, (padding, shape.c), size, stride, None, flops, (), blurred, extensions
    )


def _earlier_layers(section: CfgSection, key: str, before: Sequence[Node]) -> list[int]:
    indices = [index + len(before) if index < 0 else index for index in section.integers(key)]
    if not all(0 <= index < len(before) for index in indices):
        raise cfg_error(section.where, f"{key}={section.options[key]} names no earlier layer")
    return indices


def _route(section: CfgSection, _: Shape, before: Sequence[Node]) -> Node:
    indices = _earlier_layers(section, "layers", before)
    shapes = [before[index].shape for index in indices]
    if len({shape[:2] for shape in shapes}) > 1:
        joined = " and ".join(map(str, shapes))
        raise cfg_error(section.where, f"[route] cannot join {joined}", _OTHER_SIZE)
    channels = sum(shape.c for shape in shapes) // section.integer("groups", 1, least=1)
    extensions = _extensions(section, groups=1, group_id=0)
    return Node("route", shapes[0]._replace(c=channels), tuple(indices), extensions=extensions)


def _shortcut(section: CfgSection, given: Shape, before: Sequence[Node]) -> Node:
    indices = _earlier_layers(section, "from", before)
    per_input = {"per_feature": 1, "per_layer": 1, "per_channel": given.c}
    weights = (len(indices) + 1) * per_input.get(section.options.get("weights_type", ""), 0)
    return Node(
        "shortcut",
        given,
        tuple(indices),
        activation=section.options.get("activation", "linear"),
        flops=given.values * len(indices) * (2 if weights else 1),
        arrays=(Array("ones", weights),) if weights else (),
        extensions=_extensions(section, weights_type="none"),
    )


def _scaled(section: CfgSection, _: Shape, before: Sequence[Node]) -> Node:
    index = _earlier_layers(section, "from", before)[0]
    extensions = _extensions(section, scale_wh=0)
    return Node(section.type, before[index].shape, (index,), extensions=extensions)


def _upsample(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    stride = section.integer("stride", 2)
    w, h = (side * stride if stride >= 0 else side // -stride for side in given[:2])
    return Node("upsample", Shape(w, h, given.c), stride=stride)


def _reorg(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    s = section.integer("stride", 1, least=1)
    if section.integer("reverse", 0):
        shape = Shape(given.w * s, given.h * s, given.c // (s * s))
        return Node(section.type, shape, (-1,), stride=s)
    return Node(section.type, Shape(given.w // s, given.h // s, given.c * s * s), stride=s)


def _crop(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    w, h = section.integer("crop_width", 1), section.integer("crop_height", 1)
    if w > given.w or h > given.h:
        raise cfg_error(section.where, f"cannot crop {w}x{h} out of {given}", _OTHER_SIZE)
    return Node("crop", Shape(w, h, given.c), (w, h))


def _head(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    classes, boxes = section.integer("classes", 20), section.integer("num", 1)
    coords = 8 if section.type == "Gaussian_yolo" else section.integer("coords", 4)
    if "mask" in section.options and section.type != "region":
        boxes = len(section.integers("mask"))
    if given.c != boxes * (classes + coords + 1):
        raise cfg_error(
            section.where,
            f"[{section.type}] with {classes} classes and {boxes} anchors needs "
            f"filters={boxes * (classes + coords + 1)} in the layer before it, which has {given.c}",
        )
    kind = "yolo" if section.type == "yolo4" else section.type
    objectness = tuple(channel == coords for channel in range(classes + coords + 1))
    return Node(kind, given, (classes, boxes), objectness=objectness)


def _simple(section: CfgSection, given: Shape, _: Sequence[Node]) -> Node:
    if section.type == "activation":
        return Node(section.type, given, activation=section.options.get("activation", "linear"))
    if section.type == "batchnorm":
        arrays = Array("batchnorm_bias", given.c), *_scales_means_variances(given.c)
        return Node(section.type, given, arrays=arrays)
    return Node(section.type, Shape(1, 1, given.c) if section.type == "avgpool" else given)


HEADS = ("yolo", "Gaussian_yolo", "region", "detection")
RULES: dict[str, Callable[[CfgSection, Shape, Sequence[Node]], Node]] = {
    "convolutional": _convolutional,
    "deconvolutional": _deconvolutional,
    "local": _local,
    "connected": _connected,
    "route": _route,
    "shortcut": _shortcut,
    "upsample": _upsample,
    "crop": _crop,
    **dict.fromkeys(("maxpool", "local_avgpool"), _pool),
    **dict.fromkeys(("sam", "scale_channels"), _scaled),
    **dict.fromkeys(("reorg", "reorg3d"), _reorg),
    **dict.fromkeys(("yolo", "yolo4", "Gaussian_yolo", "region"), _head),
    **dict.fromkeys(("avgpool", "activation", "batchnorm", "normalization", "l2norm"), _simple),
    **dict.fromkeys(("dropout", "softmax", "logistic", "cost", "detection", "empty"), _simple),
}
