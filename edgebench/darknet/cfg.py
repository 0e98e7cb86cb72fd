"""Reads and writes darknet's cfg format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from edgebench.errors import InputError

_ALIASES = {
    "network": "net",
    "conv": "convolutional",
    "deconv": "deconvolutional",
    "conn": "connected",
    "max": "maxpool",
    "avg": "avgpool",
    "local_avg": "local_avgpool",
    "lrn": "normalization",
    "soft": "softmax",
    "silence": "empty",
}
_FILE_KEYS = ("tree", "map")
_STRUCTURE_KEYS = {
    *("width", "height", "channels", "filters", "size", "stride", "pad", "padding", "groups"),
    *("activation", "batch_normalize", "layers", "from", "classes", "mask", "num"),
}
# Except in hank-ai's fork, a comment is part of the value. That is harmless after a number, but it
# spoils a name, and each comma in it adds an item to a list.
_NAME_KEYS = ("activation", "weights_type", "weights_normalization", *_FILE_KEYS)
_LIST_KEYS = ("layers", "from", "mask", "anchors")


def cfg_error(where: str, cause: str, remedy: str = "Correct the cfg there.") -> InputError:
    return InputError(f"{where}: {cause}.", remedy)


@dataclass(frozen=True)
class CfgSection:
    type: str
    options: Mapping[str, str]
    where: str  # file and line, for messages

    def integer(self, key: str, default: int | None = None, least: int | None = None) -> int:
        text = self.options.get(key, "" if default is None else str(default))
        if not re.fullmatch(r"[+-]?[0-9]{1,9}(\.0*)?", text):
            cause = f"has {key}={text}, not a whole number" if text else f"has no {key}"
            raise cfg_error(self.where, f"[{self.type}] {cause}")
        value = int(float(text))
        if least is not None and value < least:
            raise cfg_error(self.where, f"[{self.type}] has {key}={value}, below {least}")
        return value

    def number(self, key: str, default: float) -> float:
        text = self.options.get(key, str(default))
        if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", text):
            raise cfg_error(self.where, f"[{self.type}] has {key}={text}, not a number")
        return float(text)

    def integers(self, key: str) -> list[int]:
        parts = self.options.get(key, "").split(",")
        return [replace(self, options={key: part}).integer(key) for part in parts]

    def with_options(self, **options: str) -> "CfgSection":
        return replace(self, options={**self.options, **options})


@dataclass(frozen=True)
class Cfg:
    net: CfgSection
    layers: tuple[CfgSection, ...]
    # darknet would read the comments on these lines as part of the network.
    misread_comments: tuple[str, ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        return self.net.integer("width", least=1), self.net.integer("height", least=1)

    @property
    def data_files(self) -> list[str]:
        """List the files that darknet opens while it builds this network."""
        named = {layer.options.get(key) for layer in self.layers for key in _FILE_KEYS}
        return sorted(name for name in named if name)

    def resized(self, width: int, height: int) -> "Cfg":
        return replace(self, net=self.net.with_options(width=str(width), height=str(height)))

    def with_data_files(self, paths: Mapping[str, str]) -> "Cfg":
        def moved(layer: CfgSection) -> CfgSection:
            keys = [key for key in _FILE_KEYS if key in layer.options]
            return layer.with_options(**{key: paths[layer.options[key]] for key in keys})

        return replace(self, layers=tuple(map(moved, self.layers)))

    def render(self, has_yolo4_section: bool = True) -> bytes:
        """Write the cfg with a batch of 1. darknet would allocate memory for a training batch."""
        text = ""
        for section in (self.net.with_options(batch="1", subdivisions="1"), *self.layers):
            renamed = section.type == "yolo4" and not has_yolo4_section
            text += f"[{'yolo' if renamed else section.type}]\n"
            text += "".join(f"{key}={value}\n" for key, value in section.options.items()) + "\n"
        return text.encode()


def _check_option(key: str, value: str, where: str) -> None:
    """Reject mistakes that darknet ignores. It would build the layer with a default value."""
    if key.lower() in _STRUCTURE_KEYS and not key.islower():
        raise cfg_error(where, f"darknet ignores {key}", f"Write it as {key.lower()}.")
    if key in _STRUCTURE_KEYS and not value:
        raise cfg_error(where, f"{key} has no value")
    if key == "activation" and not re.fullmatch("[a-z0-9_]+", value):
        raise cfg_error(where, f"{value!r} is not an activation", "Use a name such as `leaky`.")


def _darknet_reads(line: str, comment: str) -> bool:
    key = line.partition("=")[0]
    return line.startswith("[") or key in _NAME_KEYS or (key in _LIST_KEYS and "," in comment)


def parse(text: str, name: str) -> Cfg:
    """Parse a cfg as darknet does: spaces are dropped, and the first of two equal keys wins.

    A comment after a value is dropped too, and is listed if darknet would read it differently.
    """
    sections: list[CfgSection] = []
    options: dict[str, str] = {}
    misread: list[str] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = re.sub(r"[#;].*|[\s\u200b\ufeff]", "", raw)
        where = f"{name}, line {number}"
        if (comment := re.search("[#;].*", raw)) and _darknet_reads(line, comment[0]):
            misread.append(f"{where}: `{raw.strip()[:60]}`")
        if header := re.fullmatch(r"\[(\w+)\]", line):
            options = {}
            sections.append(CfgSection(_ALIASES.get(header[1], header[1]), options, where))
        elif sections and (option := re.fullmatch(r"(\w+)=(.*)", line)):
            _check_option(option[1], option[2], where)
            if option[2]:
                options.setdefault(option[1], option[2])
        elif line:
            expected = "[section] or key=value" if sections else "[net]"
            raise cfg_error(where, f"expected {expected}, found {raw.strip()[:60]!r}")
    if not sections or sections[0].type != "net":
        raise InputError(f"{name} does not start with [net].", "Give a darknet .cfg file.")
    if len(sections) == 1:
        raise InputError(f"{name} has no layers.", "Give a complete darknet .cfg file.")
    return Cfg(sections[0], tuple(sections[1:]), tuple(misread))
