"""Small networks that have every layer of the ONNX converter, and weights like trained ones."""

import struct

import numpy as np

from edgebench.darknet import network


def cfg_text(width, height, *layers):
    """Each layer is its type and its options, separated by spaces."""
    sections = [f"net width={width} height={height} channels=3", *layers]
    return "".join(
        "[{}]\n{}\n".format(*(each + " ").split(" ", 1)).replace(" ", "\n") for each in sections
    )


def conv(filters, activation="leaky", size=3, more="batch_normalize=1"):
    return f"convolutional filters={filters} size={size} pad=1 activation={activation} {more}"


# The original darknet runs these two.
ORIGINAL_DETECTOR = cfg_text(
    24,
    16,
    conv(8),
    "maxpool size=2 stride=1",
    conv(12, "ramp", more="stride=2 groups=2"),
    "shortcut from=0 activation=relu",
    conv(4, "elu"),
    "shortcut from=2",
    "maxpool size=5 stride=1",
    "upsample stride=2",
    "route layers=-1,0",
    "reorg stride=2",
    conv(14, "linear", 1, ""),
    "yolo mask=0,1 num=2 classes=2 anchors=4,4,8,6",
    "route layers=9",
    conv(16, "linear", 1, ""),
    "region num=2 classes=3 softmax=1 anchors=1,1,2,2",
)
ORIGINAL_CLASSIFIER = cfg_text(
    24,
    16,
    "crop crop_width=19 crop_height=13",
    conv(8, "relie"),
    "maxpool size=3 stride=2 padding=0",
    conv(6, "tanh", 2),
    "connected output=12 activation=relu batch_normalize=1",
    "dropout probability=.5",
    "activation activation=logistic",
    "avgpool",
    "connected output=10 activation=linear",
    "softmax groups=2 temperature=0.5",
    "cost type=sse",
)
# This one needs AlexeyAB's fork.
EXTENDED = cfg_text(
    24,
    16,
    conv(8, "mish"),
    "route layers=-1 groups=2 group_id=1",
    conv(8, "swish", more=""),
    "shortcut from=1",
    "avgpool",
    "scale_channels from=-2",
    conv(8, "relu6"),
    "sam from=-2",
    "shortcut from=2,3",
    "reorg3d stride=2",
    conv(14, "logistic", 1, ""),
    "yolo mask=0,1 num=2 classes=2 anchors=4,4,8,6 new_coords=1 scale_x_y=2",
    "route layers=8",
    conv(7, "linear", 1, "stride_x=2"),
    "yolo mask=0 num=1 classes=2 anchors=4,4 scale_x_y=1.05",
)


def trained_weights(folder, cfg, version=(0, 2)):
    """Generated weights have a mean of 0 and a variance of 1, which would hide a wrong fold."""
    rng = np.random.default_rng(0)
    data = [struct.pack("<3i", *version, 0) + bytes(8 if version == (0, 2) else 4)]
    for node in network.build(cfg).nodes:
        if node.arrays:
            values = [rng.normal(0, array.fan_in**-0.5, array.length) for array in node.arrays]
            ones = [position for position, array in enumerate(node.arrays) if array.role == "ones"]
            if ones:  # With variances this small, the epsilon matters.
                root = 10 ** rng.uniform(-3, 0, node.shape.c)
                values[ones[0]], values[ones[1]] = root * rng.uniform(0.7, 1.3, len(root)), root**2
            data += [each.astype("<f4").tobytes() for each in values]
    path = folder / "trained.weights"
    path.write_bytes(b"".join(data))
    return path
