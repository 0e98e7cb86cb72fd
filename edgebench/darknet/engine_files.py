"""Describes a darknet network to the driver of another engine, and to OpenCV's importer."""

import json
from dataclasses import replace

from edgebench.darknet.cfg import Cfg, CfgSection, cfg_error
from edgebench.darknet.layers import Node
from edgebench.darknet.network import Network

_OPENCV_LAYERS = (
    *("convolutional", "connected", "maxpool", "avgpool", "softmax", "route", "shortcut"),
    *("dropout", "cost", "reorg", "upsample", "sam", "scale_channels", "region", "yolo"),
)
_OPENCV_ACTIVATIONS = ("linear", "leaky", "relu", "swish", "mish", "logistic", "tanh")
# OpenCV can drop low scores and run NMS inside a pass, which darknet does only afterwards. In a
# [region] it always runs NMS, so there the threshold stays just below that of a detection.
_OPENCV_HEADS = {"yolo": {"thresh": "0", "nms_threshold": "0"}, "region": {"thresh": "0.24"}}


def description(cfg: Cfg, network: Network, interleaves_region: bool) -> bytes:
    """Return the network.json that onboard/engine_driver.py reads."""
    layers = [
        {
            "type": node.type,
            "has_weights": bool(node.arrays),
            "inputs": node.named_layers if node.type == "route" else [index - 1],
        }
        for index, node in enumerate(network.nodes)
    ]
    heads = {
        index: {
            "type": node.type,
            "grid": node.shape[:2],
            "anchors": _anchors(section, node, network),
            "new_coords": node.type == "yolo" and bool(section.integer("new_coords", 0)),
            "interleaved": node.type == "region" and interleaves_region,
        }
        for index, (section, node) in enumerate(zip(cfg.layers, network.nodes, strict=True))
        if node.objectness
    }
    return json.dumps({"input": network.input, "layers": layers, "heads": heads}).encode()


def _anchors(section: CfgSection, node: Node, network: Network) -> list[tuple[float, float]]:
    """Return the sizes of a head's anchors, as fractions of the input."""
    count = section.integer("num", 1)
    texts = [text for text in section.options.get("anchors", "").split(",") if text]
    sides = [section.with_options(anchors=text).number("anchors", 0) for text in texts]
    sides += [0.5] * (2 * count - len(sides))  # This is darknet's default.
    has_mask = node.type != "region" and "mask" in section.options
    chosen = section.integers("mask") if has_mask else list(range(count))
    if not all(0 <= each < count for each in chosen):
        raise cfg_error(section.where, f"[{section.type}] has a mask beyond its {count} anchors")
    width, height, _ = node.shape if node.type == "region" else network.input
    return [(sides[2 * each] / width, sides[2 * each + 1] / height) for each in chosen]


def opencv_cfg(cfg: Cfg) -> bytes:
    """Return the cfg with which a pass of OpenCV does the same work as one of darknet."""
    layers = [
        section.with_options(**_OPENCV_HEADS.get(section.type.removesuffix("4"), {}))
        for section in cfg.layers
    ]
    return replace(cfg, layers=tuple(layers)).render(has_yolo4_section=False)


def unsupported_by_opencv(network: Network) -> str | None:
    """Describe the first layer that OpenCV's darknet importer refuses."""
    for index, node in enumerate(network.nodes):
        layer = f"layer {index}, [{node.type}],"
        if node.type not in _OPENCV_LAYERS:
            return f"{layer} is a kind of layer that it does not have"
        if (node.activation or "linear") not in _OPENCV_ACTIVATIONS:
            return f"{layer} has activation={node.activation}"
        added = [network.nodes[each].shape for each in node.named_layers]
        if node.type == "shortcut" and [shape[:2] for shape in added] != [node.shape[:2]]:
            return f"{layer} adds {' and '.join(map(str, added))} to {node.shape}"
    return None
