"""Say what could mislead about a recommendation, and which sweep to try if there is none."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from edgebench import notation
from edgebench.analysis.best.choices import Choice
from edgebench.analysis.best.recommendation import Recommendation
from edgebench.analysis.verdicts import DEFAULT_MARGIN, UNREPLICATED_RATIO
from edgebench.analysis.workload import Rate, RateBasis
from edgebench.store.records.run import DARKNET_ENGINE, UNNAMED_BOARD

_SIZE_STEP = 32  # Most detectors need a multiple of this.
_SMALLEST_SIDE = 64
_SMALLEST_SLOWING = 0.01


@dataclass(frozen=True)
class Advice:
    code: str
    message: str
    command: str | None = None


def about(result: Recommendation) -> Iterator[Advice]:
    """Yield what a user must know before acting on the recommended or the nearest choice."""
    if not (choice := result.recommended or result.nearest):
        return
    limits = result.limits
    if result.nearest:
        yield _next_sweep(result, choice)
    elif lower := _unmeasured_costs(result, choice):
        yield lower
    if choice.rate.low_fps is None and limits.target_fps:
        yield Advice(
            "no-interval",
            f"One measurement gives no interval, so the rate must be {UNREPLICATED_RATIO} times "
            "the target to meet it.",
        )
    if not choice.output_checked:
        message = "Its output was not checked, so it may be wrong."
        if choice.facts.engine != DARKNET_ENGINE:
            message = (
                "Its output was not checked against darknet's, so it may be wrong. "
                "Sweep it beside darknet to check it."
            )
        yield Advice("output-unchecked", message)
    if choice.manifest.board == UNNAMED_BOARD:
        yield Advice("unknown-board", "Its log was imported without --board.")
    if limits.max_power_w and choice.power_basis == "rails":
        message = "Its power is a sum of rails. The whole board uses more."
        yield Advice("power-of-rails", message)
    if limits.max_memory_mb and choice.memory_mb and choice.facts.uses_gpu:
        message = "Its memory is that of the process. What the GPU's driver holds may be extra."
        yield Advice("gpu-memory", message)
    if {each.facts.detects for each in result.every_choice} >= {True, False}:
        yield Advice(
            "mixed-tasks",
            "The runs have detectors and classifiers. BFLOPs cannot rank one against the other, "
            "so select one kind, as in RUN:model=NAME.",
        )


def _unmeasured_costs(result: Recommendation, choice: Choice) -> Advice | None:
    """Estimate the rate with the costs that only other runs have measured on this board.

    Without this, a case would win over its neighbour only because it had no pipeline or soak.
    """
    board = choice.manifest.board
    rivals = [choice, *(each for each in result.every_choice if each.manifest.board == board)]

    def closest(basis: RateBasis) -> Rate | None:
        known = [each for each in rivals if basis in each.rates]
        known.sort(key=lambda each: each.facts.size != choice.facts.size)
        return known[0].rates[basis] if known else None

    frame, soak = closest("frame"), closest("sustained")
    ms, costs = 1000 / max(choice.rate.inference_fps, choice.rate.fps), []
    if soak and (slowing := soak.inference_fps / soak.fps) > 1 + _SMALLEST_SLOWING:
        ms *= slowing
        costs.append(f"a soak became {slowing:.2f}x slower as it ran")
    if frame:
        ms += frame.other_ms
        costs.append(f"a pipeline spent {frame.other_ms:,.1f} ms of a frame outside inference")
    fps, target = 1000 / ms, result.limits.target_fps or 0
    if costs and (choice.rate.fps > (1 + DEFAULT_MARGIN) * fps or fps < target):
        return Advice(
            "rate-may-be-lower",
            f"On {board}, {' and '.join(costs)}. With that, expect about {fps:,.1f} FPS"
            + (", which misses the target" if fps < target else "")
            + ". This is an estimate. Measure this case with `pipeline` and `soak`.",
        )
    if set(choice.rates) == {"inference"}:
        return Advice(
            "inference-only",
            "The rate is of inference alone, in short launches. `pipeline` adds decoding and "
            "boxes, and `soak` shows whether the speed lasts.",
        )
    return None


def _next_sweep(result: Recommendation, choice: Choice) -> Advice:
    message, options = _remedy(result, choice)
    # Another case is tried in a sweep. A rate is measured again in the run that it comes from.
    is_same_case = "--launches" in options or "--input-size" in options
    basis = choice.basis if is_same_case or "inference" not in choice.results else "inference"
    manifest, case = choice.results[basis]
    words = [manifest.workload, "--like", manifest.id]
    if case.facts.setup:
        words += ["--only-setup", notation.join_commas([case.facts.setup])]
    if manifest.kind == "import":
        board = "NAME" if manifest.board == UNNAMED_BOARD else manifest.board
        words = ["sweep", "--board", board, "--model", case.facts.model or "CFG"]
    elif manifest.workload == "soak":  # A soak runs one case, in one launch.
        duration = f"{2 * (choice.rate.duration_s or 0):.0f}s"
        options = ["--duration", duration] if is_same_case else options
    on_board = [each for each in result.every_choice if each.manifest.board == manifest.board]
    is_slow = any(miss.limit == "fps" for miss in result.limits.misses(choice))
    only_darknet = all(each.facts.engine == DARKNET_ENGINE for each in on_board)
    if is_slow and only_darknet and words[0] == "sweep" and not is_same_case:
        message += " No other engine has a result on this board, and one may be much faster."
        options = [*options, "--engine", "darknet,opencv,onnxruntime"]
    command = shlex.join(["edgebench", *words, *options]) if options else None
    return Advice("next-sweep", message, command)


def _remedy(result: Recommendation, choice: Choice) -> tuple[str, list[str]]:
    """Return what to try for the limit that the choice misses, and the options that try it."""
    rate, target = choice.rate, result.limits.target_fps or 0
    factors = {miss.limit: miss.factor for miss in result.limits.misses(choice)}
    if rate.fps < target:
        other_ms = rate.other_ms if choice.basis == "frame" else 0
        if other_ms >= 1000 / target:
            message = "The stages outside inference alone miss the target. Try other feeds."
            return message, ["--input-size", "640x360", "--codec", "mjpeg"]
        share = (1000 / target - other_ms) / (1000 / rate.slow_fps - other_ms)
        return _smaller(choice, share if rate.low_fps else share * UNREPLICATED_RATIO)
    if "fps" in factors:
        message = "Only the slow end misses the target. Measuring for longer may settle it."
        return message, ["--launches", "20"]
    if factor := factors.get("memory"):
        return _smaller(choice, 1 / factor)
    if "memory" in factors:
        return "Its memory was not measured. A sweep measures it.", ["--launches", "5"]
    if factors["power"] and choice.facts.power_mode and choice.manifest.workload != "soak":
        return "It uses too much power. Try other power modes.", ["--power-mode", "0,1"]
    if factors["power"]:
        return "It uses too much power. Try fewer cores.", ["--cpus", "0"]
    if "power-unsampled" in choice.warnings and choice.manifest.workload != "soak":
        return "Its launches were too short to measure power.", ["--passes", "100"]
    return "No power was measured on this board. Use a meter, and leave out --max-power.", []


def _smaller(choice: Choice, share: float) -> tuple[str, list[str]]:
    """Suggest the size with this share of the pixels. A pass takes time in proportion to them."""
    if not choice.facts.size:
        return "Try a smaller input.", ["--size", "224"]
    sides = notation.parse_size(choice.facts.size)
    scale = math.sqrt(min(share, 0.999))
    width, height = (int(side * scale / _SIZE_STEP) * _SIZE_STEP for side in sides)
    if min(width, height) < _SMALLEST_SIDE:
        return "No useful input size is likely to be enough. Try a lighter --model.", []
    size = notation.size_text(width, height)
    return f"An input of {size} may be small enough.", ["--size", size]
