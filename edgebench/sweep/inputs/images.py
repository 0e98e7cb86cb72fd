"""Read, generate and resize images on the controller."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edgebench.darknet.layers import Shape
from edgebench.errors import InputError

Pixels = NDArray[np.uint8]  # The axes are row, column and colour (blue, green, red).
_MAX_IMAGE_BYTES = 128 << 20


def read(path: Path) -> Pixels:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_IMAGE_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    return decode(data, str(path))


def silence_opencv() -> None:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def decode(data: bytes, name: str, upright: bool = True) -> Pixels:
    """Decode an image. `upright` applies a photo's EXIF orientation, which darknet ignores."""
    silence_opencv()
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        reason = "is not a whole image" if data else "is empty"
        raise InputError(f"{name} {reason}.", "Give a JPEG, PNG or BMP file.")
    return np.asarray(pixels, np.uint8)


def encode(pixels: Pixels, suffix: str) -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    method = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)


def generate(width: int, height: int, frame: int = 0) -> Pixels:
    """Generate discs that move over a noisy background, which a codec treats like camera video.

    Only integers are used, because stored runs need the image to be the same on every machine.
    """
    y, x = np.mgrid[:height, :width].astype(np.int32)
    slid = x + 3 * frame
    grain = np.random.PCG64(frame).random_raw(width * height).reshape(height, width) % 13
    ground = (slid // 24 + y // 24) % 2 * 24 + (slid * y) % 29 + grain.astype(np.int32)
    pixels = np.dstack([ground + 150 * x // width, ground + 150 * y // height, ground + 70])
    for n in range(1, 10):
        centre_x = (n * 389 * width // 1000 + (n - 5) * 4 * frame) % width
        centre_y = (n * 613 * height // 1000 + n * frame) % height
        inside = (x - centre_x) ** 2 + (y - centre_y) ** 2 < (height * (n + 2) // 60) ** 2
        pixels[inside] = ground[inside, None] // 2 + [n * 71 % 220, n * 131 % 220, n * 197 % 220]
    return pixels.astype(np.uint8)


def of_output_check(png: bytes | None) -> Pixels:
    """Return the user's image, or else a generated one."""
    return decode(png, "image") if png else generate(640, 480)


def network_input(pixels: Pixels, shape: Shape) -> bytes:
    """Return a byte for each input value, red plane first. Every machine gives the same bytes."""
    fitted = cv2.resize(pixels, (shape.w, shape.h), interpolation=cv2.INTER_LINEAR_EXACT)
    planes = fitted.transpose(2, 0, 1)[::-1]
    if shape.c == 1:
        planes = (planes.sum(axis=0, keepdims=True) // 3).astype(np.uint8)
    return b"".join(planes[channel % len(planes)].tobytes() for channel in range(shape.c))
