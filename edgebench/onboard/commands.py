"""Builds the command line for each kind of step that runs a case."""

from typing import List, Tuple

from .protocol import DARKNET, FRAMES, PROBE, Json

CFG = "model.cfg"
WEIGHTS = "model.weights"
IMAGE = "input.png"
LETTER = "letter.png"
CHECK_INPUT = "check.input"
_MAX_WINDOWS = 720
_MIN_WINDOW_S = 0.25


def window_s(duration_s: float) -> float:
    """Return how often a soak reports, which is also how often the sensors are sampled."""
    return max(_MIN_WINDOW_S, duration_s / _MAX_WINDOWS)


def of(kind: str, case: Json, counts: Json, probe: bool, frames: bool) -> Tuple[List[str], int]:
    """Return a step's command line, and the number of passes that it will report."""
    if kind == "layers":
        argv = ["./" + DARKNET, *case["detector_test"], "-benchmark_layers"]
        return argv, 1 + counts["warmup"] + counts["layer_passes"]
    if kind == "algorithms":
        return ["./" + PROBE, CFG, WEIGHTS, "time", "algorithms"], 0
    plant = ["--plant", *case["plant"]] if case.get("plant") else []
    if kind == "check":
        program = FRAMES if frames and case["check"]["detects"] else PROBE
        return ["./" + program, *plant, CFG, WEIGHTS, "check", CHECK_INPUT], 0
    if case["duration_s"]:
        seconds = ["{:.10g}".format(s) for s in (case["duration_s"], window_s(case["duration_s"]))]
        return ["./" + PROBE, *plant, CFG, WEIGHTS, "soak", *seconds], 2
    total = 1 + counts["warmup"] + counts["passes"]
    if not probe or case.get("timed_by_darknet"):
        return ["./" + DARKNET, *case["detector_test"]], total
    passes = [str(total), str(0 if case["native_layers"] else counts["layer_passes"])]
    if kind == "launch" and case["frames"]:
        return ["./" + FRAMES, CFG, WEIGHTS, *passes, *_frames_arguments(case["frames"])], total
    return ["./" + PROBE, *plant, CFG, WEIGHTS, *passes], total


def _frames_arguments(spec: Json) -> List[str]:
    words = ["letterbox" if spec["letterbox"] else "resize", "boxes" if spec["boxes"] else "none"]
    for feed in spec["feeds"]:
        if feed["kind"] == "images":
            words += [":" + feed["id"], *sorted(feed["files"])]
    return words
