"""Finds the layers and options that the converter does not implement."""

from edgebench.darknet.cfg import Cfg, CfgSection
from edgebench.darknet.layers import Node, Shape
from edgebench.darknet.network import Network
from edgebench.darknet.onnx_export.operators import ACTIVATIONS, LAYERS
from edgebench.errors import InputError

_MAX_MODEL_BYTES = 2**31 - 2**24  # A protobuf message holds 2 GB, and the graph needs some of it.
_UNREAD_WEIGHTS = dict.fromkeys(("dontload", "dontloadscales", "numload"), "0")
_SWITCHES = "binary xnor bin_output flipped antialiasing coordconv sway rotate stretch stretch_sway"
# In some fork, each of these options changes a layer's result unless it has the value given here.
_FIXED_OPTIONS: dict[str, dict[str, str]] = {
    "convolutional": {
        **dict.fromkeys(_SWITCHES.split(), "0"),
        **_UNREAD_WEIGHTS,
        "dilation": "1",
        "share_index": "",
    },
    "connected": {**_UNREAD_WEIGHTS, "cbn": "0"},
    "maxpool": {"maxpool_depth": "0", "antialiasing": "0", "maxpool_zero_nonmax": "0"},
    "route": {"activation": "linear"},
    "shortcut": {"weights_type": "none", "alpha": "1", "beta": "1"},
    "sam": {"activation": "linear"},
    "scale_channels": {"activation": "linear"},
    "upsample": {"scale": "1"},
    "reorg": {"reverse": "0", "flatten": "0", "extra": "0"},
    "reorg3d": {"reverse": "0"},
    "softmax": {"tree": "", "spatial": "0"},
    "yolo": {"coords": "4"},
    "region": {"tree": "", "background": "0", "coords": "4"},
}


def first_unsupported(cfg: Cfg, network: Network) -> str | None:
    """Describe the first thing in the network that cannot be converted."""
    given = network.input
    for index, (section, node) in enumerate(zip(cfg.layers, network.nodes, strict=True)):
        named = [network.nodes[earlier].shape for earlier in node.named_layers]
        try:
            reason = _option(section, node) or _shapes(section, node, given, named)
        except InputError as error:
            return f"layer {index}: {error.cause.rstrip('.')}"
        if reason:
            return f"layer {index}, [{section.type}], {reason}"
        if index and network.nodes[index - 1].objectness and node.type != "route":
            return f"layer {index}, [{section.type}], reads the output of a detection layer"
        if any(network.nodes[earlier].objectness for earlier in node.named_layers):
            return f"layer {index}, [{section.type}], names a detection layer"
        given = node.shape
    weights_bytes = 4 * sum(array.length for node in network.nodes for array in node.arrays)
    return "its weights are larger than 2 GB" if weights_bytes > _MAX_MODEL_BYTES else None


def _option(section: CfgSection, node: Node) -> str | None:
    if node.type not in LAYERS:
        return "is a kind of layer that the converter does not have"
    if (node.activation or "linear") not in ACTIVATIONS:
        return f"has activation={node.activation}"
    for key, fixed in _FIXED_OPTIONS.get(node.type, {}).items():
        value = section.options.get(key, fixed)
        if value != fixed and not (fixed.isdigit() and section.number(key, 0) == int(fixed)):
            return f"has {key}={value}"
    for key in ("scale_x_y", "temperature"):
        if section.number(key, 1) <= 0:
            return f"has {key}={section.options[key]}"
    for key in ("new_coords", "softmax", "noadjust"):
        section.integer(key, 0)  # This raises an error for text.
    return None


def _shapes(section: CfgSection, node: Node, given: Shape, named: list[Shape]) -> str | None:
    """Find the shapes for which darknet reads or writes only a part of a buffer, or beyond it."""
    stride, size = node.stride or 0, node.kernel or 1
    match node.type:
        case "upsample" if stride < 1:
            return f"has stride={stride}"
        case "maxpool" if section.integer("padding", 0) > 2 * (size - 1):
            return "has more padding than its window covers"
        case "reorg" | "reorg3d" if given.w % stride or given.h % stride or given.c % stride**2:
            return f"cannot divide {given} by its stride of {stride}"
        case "softmax" if given.values % section.integer("groups", 1, least=1):
            return f"cannot divide {given} into its groups"
        case "route":
            groups, group = section.integer("groups", 1), section.integer("group_id", 0, least=0)
            if group >= groups or any(shape.c % groups for shape in named):
                return f"cannot take group {group} of {groups} from its layers"
        case "shortcut" if not all(s.w // given.w == s.h // given.h > 0 for s in named):
            return f"adds {named[0]} to {given}"
        case "sam" if named[0] != given:
            return f"multiplies {named[0]} by {given}"
        case "scale_channels":
            w, h, c = named[0]
            if given != ((w, h, 1) if section.integer("scale_wh", 0) else (1, 1, c)):
                return f"multiplies {named[0]} by {given}"
    return None
