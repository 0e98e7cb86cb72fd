"""This module puts warnings into words, for readers of a plot or a paper who know no codes."""

from edgebench.store.records.warning_codes import WarningCode

# A code that is not listed, such as `generated-weights`, reads well without its hyphens.
_WORDS: dict[str, str] = {
    WarningCode.CUDNN8_API: "source too old for cuDNN 8",
    WarningCode.PROFILE_MISMATCH: "wrong board profile",
    WarningCode.NOT_RESTORED: "board settings not restored",
    WarningCode.PROBE_UNAVAILABLE: "timed by darknet itself",
    WarningCode.COLD_ONLY: "first pass only",
    WarningCode.FLAG_NO_EFFECT: "a flag had no effect",
    WarningCode.HALF_INACTIVE: "FP16 not used",
    WarningCode.CUDNN_MISMATCH: "built for another cuDNN",
    WarningCode.ALGORITHMS_VARY: "launches ran different algorithms",
    WarningCode.ALGORITHMS_UNMEASURED: "algorithms not timed",
    WarningCode.CUDNN_NO_WORKSPACE: "darknet gives cuDNN no workspace",
    WarningCode.HALF_CONVERSION: "cuDNN may use FP16",
    WarningCode.CUDA_GRAPH: "runs a CUDA graph",
    WarningCode.DEVICE_NOT_GPU: "device is not a GPU",
    WarningCode.SAME_PROGRAM: "same program as another case",
    WarningCode.PLACEMENT_DIFFERS: "code layout differs from darknet's",
    WarningCode.UNDER_VOLTAGE: "supply voltage too low",
    WarningCode.CLOCKS_UNLOCKED: "clocks not locked",
    WarningCode.POWER_UNSAMPLED: "power not measured",
    WarningCode.STATE_CHANGED: "board settings changed",
    WarningCode.BUSY_BOARD: "other work on the board",
    WarningCode.NOISY: "noisy timings",
    WarningCode.SEVERAL_BOOTS: "board restarted",
    WarningCode.OUTPUT_UNCHECKED: "output not checked",
    WarningCode.DETECTIONS_UNCHECKED: "detections not checked",
    WarningCode.NO_OPENCV: "no OpenCV",
    WarningCode.FEED_UNDECODABLE: "input not decoded",
    WarningCode.NO_BOXES: "nothing detected",
    WarningCode.DRIFT: "speed changed over time",
    WarningCode.TABLE_INCOMPLETE: "layer table incomplete",
    WarningCode.THROUGHPUT_ONLY: "frame rate only",
    WarningCode.CPU_CLOCK: "CPU time, not wall time",
    WarningCode.LAYERS_NOT_WALL_TIME: "layer times are CPU time",
    WarningCode.LAYER_TIMER_ON: "slowed by the layer timer",
    WarningCode.JETPACK_MISMATCH: "JetPack version conflicts with the log",
    WarningCode.JETPACK_UNKNOWN: "unknown JetPack version",
}


def in_words(code: str) -> str:
    return _WORDS.get(code, code.replace("-", " "))
