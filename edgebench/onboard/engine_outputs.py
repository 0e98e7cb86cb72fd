"""Does with numpy what the probe does in C: the noise input, the digests and the boxes."""

from typing import List, Sequence, Tuple

from .engine_network import Array, Network, numpy

# These are the values of probe/images.h and probe/digest.h.
_THRESHOLD, _OVERLAP = 0.25, 0.45
_SUMS = 16
EMPTY_DIGEST = (0, 0, *[0.0] * (3 + _SUMS))

Box = Tuple[int, float, float, float, float, float]  # the class, the score, the centre and the size


def noise(shape: Sequence[int]) -> Array:
    """Return the input of the probe's make_noise(), whose generator is solved for each step."""
    np = numpy()
    powers = np.full(int(np.prod(shape)), 1664525, "uint32").cumprod(dtype="uint32")
    sums = powers.cumsum(dtype="uint32") - powers + np.uint32(1)
    states = powers + sums * np.uint32(1013904223)
    return ((states >> 24).astype("float32") / 256).reshape(shape)


def digest(output: Array) -> Tuple[float, ...]:
    """Return the counts of all and of non-finite values, the least, the most, squares and sums."""
    np = numpy()
    values = output.ravel().astype("float64")
    hashes = np.arange(1, values.size + 1, dtype="uint32") * np.uint32(0x9E3779B1)
    hashes = (hashes ^ hashes >> 15) * np.uint32(0x85EBCA6B)
    hashes = (hashes ^ hashes >> 13) * np.uint32(0xC2B2AE35)
    is_finite = np.isfinite(values)
    values, hashes = values[is_finite], hashes[is_finite]
    signed = np.where(hashes >> 27 & 1, values, -values)
    sums = np.bincount((hashes >> 28).astype("int32"), signed, _SUMS)
    least, most = (values.min(), values.max()) if values.size else (0, 0)
    return (output.size, output.size - values.size, least, most, (values * values).sum(), *sums)


def boxes(network: Network, outputs: List[Array]) -> List[Box]:
    """Select the boxes of a pass as darknet does, with NMS in each class."""
    np, rows, kept = numpy(), network.candidates(outputs, _THRESHOLD), []
    for label in np.nonzero((rows[:, 4:] > _THRESHOLD).any(axis=0))[0]:
        left = rows[rows[:, 4 + label] > _THRESHOLD][:, [0, 1, 2, 3, 4 + label]]
        left = left[np.argsort(-left[:, 4], kind="mergesort")]
        while len(left):
            x, y, w, h, score = left[0]
            kept.append((int(label), score, x, y, w, h))
            lows, highs = left[:, :2] - left[:, 2:4] / 2, left[:, :2] + left[:, 2:4] / 2
            sides = np.minimum(highs, highs[0]) - np.maximum(lows, lows[0])
            shared = np.maximum(sides, 0).prod(axis=1)
            overlaps = shared > _OVERLAP * (w * h + left[:, 2] * left[:, 3] - shared)
            left = left[1:][~overlaps[1:]]
    return kept
