"""Times the stages that prepare a frame, with the board's own OpenCV.

It runs as a separate process, because importing OpenCV can crash. Each stage is timed in its own
loop. Otherwise a decoder's threads would work ahead during the other stages, and not be timed.
"""

import functools
import importlib
import itertools
import json
import math
import time
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, List, Tuple

from . import probe_lines
from .protocol import Json

_KEPT_FRAMES = 4
_MIN_CALLS = 30


def _report(*words: object) -> None:
    print(probe_lines.format_line(*words), end="", flush=True)


def _frames(cv2: Any, feed: Json) -> Iterator[Any]:
    if feed["kind"] == "images":
        # Like darknet, ignore EXIF rotation. The first image comes twice, as it is not timed.
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        names = sorted(feed["files"])
        yield from (cv2.imread(name, flags) for name in [names[0], *names])
    else:
        capture = cv2.VideoCapture(*feed["files"])
        yield from (capture.read()[1] for _ in range(feed["frames"]))


def _time_decode(cv2: Any, feed: Json) -> Tuple[float, List[Any]]:
    """Return the mean time per frame and a few frames. The first is start-up, and is not timed."""
    kept: List[Any] = []
    ends_s = []
    for frame in _frames(cv2, feed):
        ends_s.append(time.monotonic())
        if frame is None:
            raise ValueError("it cannot decode frame {}".format(len(ends_s)))
        if len(kept) < _KEPT_FRAMES:
            kept.append(frame)
    return 1000 * (ends_s[-1] - ends_s[0]) / (len(ends_s) - 1), kept


def _time_stage(
    stage: Callable[[Any], Any], frames: Iterable[Any], count: int
) -> Tuple[float, List[Any]]:
    """Return the stage's mean time over `count` frames, and its first few results."""
    calls, total_s, kept = math.ceil(_MIN_CALLS / count), 0.0, []
    for number, frame in enumerate(frames):
        if number < _KEPT_FRAMES:
            kept.append(stage(frame))
        started_s = time.monotonic()
        for _ in range(calls):
            stage(frame)
        total_s += time.monotonic() - started_s
    return 1000 * total_s / (calls * count), kept


def _fit(cv2: Any, frame: Any, width: int, height: int, letterbox: bool) -> Any:
    if not letterbox:
        return cv2.resize(frame, (width, height))
    rows, columns = frame.shape[:2]
    if width * rows < height * columns:
        w, h = width, max(1, rows * width // columns)
    else:
        w, h = max(1, columns * height // rows), height
    left, top = (width - w) // 2, (height - h) // 2
    edges = top, height - h - top, left, width - w - left
    inner = cv2.resize(frame, (w, h))
    return cv2.copyMakeBorder(inner, *edges, cv2.BORDER_CONSTANT, value=(128, 128, 128))


def _convert(cv2: Any, frame: Any, channels: int) -> Any:
    if channels == 1:
        frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    return cv2.dnn.blobFromImage(frame, 1 / 255, swapRB=channels > 1, crop=False)


def _time_feed(cv2: Any, feed: Json, spec: Json) -> None:
    width, height, channels = spec["shape"]
    decode_ms, frames = _time_decode(cv2, feed)
    inputs, count = iter(frames), len(frames)
    if feed["kind"] == "images":  # images can differ in size, so all of them are timed
        inputs, count = itertools.islice(_frames(cv2, feed), 1, None), feed["frames"]
    fit = functools.partial(_fit, cv2, width=width, height=height, letterbox=spec["letterbox"])
    resize_ms, frames = _time_stage(fit, inputs, count)
    convert_ms, frames = _time_stage(
        lambda frame: _convert(cv2, frame, channels), frames, len(frames)
    )
    # frames.c compares its own first frame with these, and another engine's passes take them all.
    Path(feed["id"] + ".prepared").write_bytes(b"".join(frame.tobytes() for frame in frames))
    for stage, ms in (("decode", decode_ms), ("resize", resize_ms), ("convert", convert_ms)):
        _report("stage", feed["id"], "opencv", stage, "{:.6f}".format(ms))


def main(path: str) -> None:
    spec = json.loads(Path(path).read_bytes().decode())
    try:
        cv2 = importlib.import_module("cv2")
    except Exception as error:  # a broken installation can raise anything
        _report("no_opencv", error)
        return
    _report("opencv", cv2.__version__)
    for feed in spec["feeds"]:
        try:
            _time_feed(cv2, feed, spec)
        except (ValueError, AttributeError, cv2.error) as error:
            _report("trouble", feed["id"], error)
