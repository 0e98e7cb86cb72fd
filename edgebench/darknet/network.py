"""Works out the network that a cfg describes, so that darknet's network can be checked with it."""

import hashlib
import itertools
from dataclasses import dataclass, replace

from edgebench.darknet.cfg import Cfg, cfg_error
from edgebench.darknet.layers import HEADS, RULES, Node, Shape
from edgebench.errors import suggestion
from edgebench.store.records.layers import Layer


@dataclass(frozen=True)
class Network:
    input: Shape
    nodes: tuple[Node, ...]

    @property
    def id(self) -> str:
        """Return a hash of the layers. It ignores the name, input size and training options."""
        described = [
            (n.type, n.kernel, n.stride, n.activation, n.structure, sorted(n.extensions.items()))
            for n in self.nodes
        ]
        return hashlib.sha256(repr((self.input.c, described)).encode()).hexdigest()[:16]

    @property
    def is_detector(self) -> bool:
        return self.nodes[-1].type in HEADS

    @property
    def output_layers(self) -> list[int]:
        """Return the indexes of the detection layers, or else of the last layer with an output."""
        heads = [index for index, node in enumerate(self.nodes) if node.objectness]
        computing = [index for index, node in enumerate(self.nodes) if node.type != "cost"]
        return heads or computing[-1:]

    @property
    def suits_tensor_cores(self) -> bool:
        """Look for a later convolution that is over 1x1, ungrouped, with channels in eights."""
        return any(
            array.fan_in == before.shape.c * node.kernel**2
            for before, node in itertools.pairwise(self.nodes)
            if node.type == "convolutional" and node.kernel and node.kernel > 1
            if before.shape.c % 8 == node.shape.c % 8 == 0
            for array in node.arrays
        )

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(
            Layer(
                index=index,
                type=node.type,
                output=(node.shape.w, node.shape.h, node.shape.c),
                kernel=node.kernel,
                stride=node.stride,
                activation=node.activation,
                bflops=None if node.flops is None else node.flops / 1e9,
            )
            for index, node in enumerate(self.nodes)
        )


def build(cfg: Cfg) -> Network:
    given = first = Shape(*cfg.size, cfg.net.integer("channels", least=1))
    nodes: list[Node] = []
    for section in cfg.layers:
        if section.type not in RULES:
            cause = f"[{section.type}] is not a layer that edgebench can time"
            remedy = "Use a feed-forward detector or classifier."
            raise cfg_error(section.where, cause, suggestion(section.type, RULES) + remedy)
        node = RULES[section.type](section, given, nodes)
        given = node.blurred or node.shape
        if min(given) < 1:
            raise cfg_error(
                section.where, f"a {first} input is too small here", "Use a larger size."
            )
        nodes.append(replace(node, arrays=()) if section.integer("dontload", 0) else node)
    return Network(first, tuple(nodes))
