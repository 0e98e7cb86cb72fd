"""This is the registry of warning codes. docs/warnings.md explains each one."""

from enum import StrEnum

from edgebench.store.records.base import RunWarning


class WarningCode(StrEnum):
    """A code names one kind of warning. Scripts rely on the values, so never change one."""

    # These are about the plan of a run.
    GENERATED_WEIGHTS = "generated-weights"
    CFG_COMMENT = "cfg-comment"
    CUDNN8_API = "cudnn8-api"
    PATCH_NOT_TIMED = "patch-not-timed"
    CFG_DIFFERS = "cfg-differs"
    PROFILE_MISMATCH = "profile-mismatch"
    NOT_RESTORED = "not-restored"
    # These are about how a case was timed.
    PROBE_UNAVAILABLE = "probe-unavailable"
    COLD_ONLY = "cold-only"
    LAYER_TIMER_FAILED = "layer-timer-failed"
    NO_LAYER_TIMES = "no-layer-times"
    TIMERS_DISAGREE = "timers-disagree"
    NO_TURNS = "no-turns"
    TURNS_DIFFER = "turns-differ"
    BUSY_WHILE_WAITING = "busy-while-waiting"
    PRECISION_NOT_REACHED = "precision-not-reached"
    NOT_DECIDED = "not-decided"
    # These are about what a build turned out to be.
    FLAG_NO_EFFECT = "flag-no-effect"
    NO_NEON = "no-neon"
    HALF_INACTIVE = "half-inactive"
    CUDNN_MISMATCH = "cudnn-mismatch"
    CUDNN_NO_WORKSPACE = "cudnn-no-workspace"
    HALF_CONVERSION = "half-conversion"
    CUDA_GRAPH = "cuda-graph"
    ALGORITHMS_VARY = "algorithms-vary"
    ALGORITHMS_UNMEASURED = "algorithms-unmeasured"
    DEVICE_NOT_GPU = "device-not-gpu"
    PARTLY_ON_CPU = "partly-on-cpu"
    SAME_PROGRAM = "same-program"
    PLACEMENT_DIFFERS = "placement-differs"
    # These are about the state of the board.
    THROTTLED = "throttled"
    UNDER_VOLTAGE = "under-voltage"
    CLOCKS_UNLOCKED = "clocks-unlocked"
    POWER_UNSAMPLED = "power-unsampled"
    TELEMETRY_GAP = "telemetry-gap"
    TELEMETRY_COSTLY = "telemetry-costly"
    ISOLATED_CORES = "isolated-cores"
    STATE_CHANGED = "state-changed"
    SWAPPING = "swapping"
    BUSY_BOARD = "busy-board"
    NOT_COOLED = "not-cooled"
    NOISY = "noisy"
    BOARD_WENT_DOWN = "board-went-down"
    SEVERAL_BOOTS = "several-boots"
    # These are about the output check.
    OUTPUT_DIFFERS = "output-differs"
    OUTPUT_NOT_FINITE = "output-not-finite"
    OUTPUT_CONSTANT = "output-constant"
    OUTPUT_UNCHECKED = "output-unchecked"
    DETECTIONS_UNCHECKED = "detections-unchecked"
    # These are about pipelines.
    NO_OPENCV = "no-opencv"
    FEED_UNDECODABLE = "feed-undecodable"
    NO_BOXES = "no-boxes"
    # These are about soaks.
    DRIFT = "drift"
    MEMORY_GROWTH = "memory-growth"
    SOAK_TOO_SHORT = "soak-too-short"
    SOAK_CUT_SHORT = "soak-cut-short"
    # These are about imported logs.
    TABLE_INCOMPLETE = "table-incomplete"
    FLAG_CONTRADICTED = "flag-contradicted"
    LATENCY_NOT_COUNTED = "latency-not-counted"
    THROUGHPUT_ONLY = "throughput-only"
    NO_TIMING = "no-timing"
    LAUNCHES_UNCLEAR = "launches-unclear"
    DUPLICATE_LAUNCHES = "duplicate-launches"
    CPU_CLOCK = "cpu-clock"
    LAYERS_NOT_WALL_TIME = "layers-not-wall-time"
    LAYER_TIMER_ON = "layer-timer-on"
    DEVICE_ERROR = "device-error"
    NO_DISPLAY = "no-display"
    UNKNOWN_ERROR = "unknown-error"
    WEIGHTS_TOO_SHORT = "weights-too-short"
    WRONG_NETWORK = "wrong-network"
    TIMES_FALLING = "times-falling"
    KNOWN_SLOW = "known-slow"
    WHOLE_PREDICTION = "whole-prediction"
    SEVERAL_MAPS = "several-maps"
    JETPACK_MISMATCH = "jetpack-mismatch"
    JETPACK_UNKNOWN = "jetpack-unknown"

    def warning(self, message: str) -> RunWarning:
        return RunWarning(code=self.value, message=message)


# A case with one of these computes a wrong result, so it is never called the best.
WRONG_OUTPUT = frozenset(
    {
        WarningCode.OUTPUT_DIFFERS,
        WarningCode.OUTPUT_NOT_FINITE,
        WarningCode.OUTPUT_CONSTANT,
        WarningCode.WEIGHTS_TOO_SHORT,
        WarningCode.WRONG_NETWORK,
    }
)
# A case with one of these may compute a wrong result: nothing checked it.
OUTPUT_NOT_CHECKED = frozenset({WarningCode.OUTPUT_UNCHECKED, WarningCode.PROBE_UNAVAILABLE})
# A comparison repeats these, because they put the times of a case in doubt.
TIMES_IN_DOUBT = frozenset(
    {
        WarningCode.THROTTLED,
        WarningCode.UNDER_VOLTAGE,
        WarningCode.SWAPPING,
        WarningCode.BUSY_BOARD,
        WarningCode.STATE_CHANGED,
        WarningCode.PLACEMENT_DIFFERS,
        WarningCode.ALGORITHMS_VARY,
        WarningCode.DEVICE_ERROR,
        WarningCode.UNKNOWN_ERROR,
        WarningCode.TIMES_FALLING,
        WarningCode.CPU_CLOCK,
        WarningCode.LAUNCHES_UNCLEAR,
        WarningCode.DUPLICATE_LAUNCHES,
    }
)
