"""Checks the user's weights files, and generates weights from a seed."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgebench.darknet.forks import Fork
from edgebench.darknet.layers import HEADS, Array
from edgebench.darknet.network import Network
from edgebench.errors import InputError
from edgebench.onboard import disk

# Version 0.1 stores the count of images seen in 4 bytes. Later versions use 8, which most forks
# read as a size_t. On a 32-bit board they then load every weight one position off.
_NARROW_HEADER = struct.pack("<4i", 0, 1, 0, 0)
_WIDE_HEADER_BYTES = 20
# This bias prevents false detections, which `detector test` would take very long to sort. A head's
# other outputs stay near 0, where the output check can see a wrong sigmoid.
_OBJECTNESS_BIAS = -8.0
_CHUNK_VALUES = 1 << 20


def _arrays(network: Network, fork: Fork) -> Iterator[tuple[int, Array]]:
    for index, node in enumerate(network.nodes):
        for array in node.arrays:
            if array.role != "batchnorm_bias" or fork.batchnorm_has_bias:
                yield index, array


def header_bytes(path: Path) -> int:
    with path.open("rb") as file:
        major, minor = struct.unpack("<2i", file.read(8).ljust(8, b"\0"))
    wide = major * 10 + minor >= 2 and major < 1000 and minor < 1000
    return _WIDE_HEADER_BYTES if wide else len(_NARROW_HEADER)


def check(path: Path, name: str, network: Network, fork: Fork) -> None:
    """Check the file's length, because darknet loads a file of any length without an error."""
    expected = header_bytes(path) + 4 * sum(array.length for _, array in _arrays(network, fork))
    size = path.stat().st_size
    if size not in (expected, expected + fork.weights_trailer_bytes):
        raise InputError(
            f"{name} has {size:,} bytes, and the cfg implies {expected:,}.",
            "It is incomplete, or belongs to another network. Download it again, or leave it out."
            if size < expected
            else "It belongs to another network. Give the matching file, or leave it out.",
        )


def for_32_bits(path: Path) -> Iterator[bytes]:
    """Yield the same weights with the short header, which every fork reads correctly."""
    skip = header_bytes(path)
    for number, chunk in enumerate(disk.file_chunks(path)):
        yield _NARROW_HEADER + chunk[skip:] if number == 0 and skip == _WIDE_HEADER_BYTES else chunk


def generate(network: Network, fork: Fork, seed: int) -> Iterator[bytes]:
    """Yield weights that keep outputs near 1, because infinities and denormals change timings."""
    # numpy promises that this raw stream never changes. Its other functions may.
    bits = np.random.PCG64(seed)
    yield _NARROW_HEADER
    for index, array in _arrays(network, fork):
        centres, spread = _distribution(network, index, array)
        for start in range(0, array.length, _CHUNK_VALUES):
            raw = bits.random_raw(min(_CHUNK_VALUES, array.length - start))
            uniform = (raw >> np.uint64(40)).astype(np.float64) / (1 << 23) - 1
            centre = np.array(centres)[np.arange(start, start + len(raw)) % len(centres)]
            yield (centre + spread * uniform).astype("<f4").tobytes()


def _distribution(network: Network, index: int, array: Array) -> tuple[list[float], float]:
    """Return the centres, which repeat along the array, and the half-width of its values."""
    following = network.nodes[index + 1 : index + 2]
    head = next((node for node in following if node.type in HEADS), None)
    if array.role == "kernel":
        gain = 1 if network.nodes[index].activation == "linear" else 2
        damped = head or [node.type for node in following] == ["shortcut"]  # keeps sums small
        return [0], (0.1 if damped else 1) * math.sqrt(3 * gain / array.fan_in)
    if array.role == "bias" and head:
        return [_OBJECTNESS_BIAS if marked else 0 for marked in head.objectness or [True]], 0.1
    return [1 if array.role == "ones" else 0], 0.1 if array.role == "bias" else 0
