"""These names are shared by the controller, the board's Python code and the probe's C code."""

from typing import Any, Dict

Json = Dict[str, Any]

# The probe starts each line of its report with this. probe/common.h has the C copy.
PROBE_PREFIX = "edgebench-probe "

# With this variable set, a driver takes turns after its launch. turns.py describes how.
TURNS_VARIABLE = "EDGEBENCH_TURNS"

# Unless this is 1 when it is imported, ONNX Runtime sends reports of its use to Microsoft.
NO_USAGE_REPORTS_VARIABLE = "ORT_DISABLE_TELEMETRY"

# A message of the board ends with this if it names files that the work folder has lost.
LOST = " was deleted or damaged"

# The driver of another engine finds these in its working folder.
ENGINE_SPEC = "engine.json"
ENGINE_NETWORK = "network.json"
ENGINE_CACHE = "engine-cache"  # TensorRT keeps its built engine in this folder

# A build makes these programs. The make files have the same names as targets.
DARKNET = "edgebench-darknet"  # darknet's own program
PROBE = "edgebench-probe"  # times passes of the network
FRAMES = "edgebench-frames"  # also times the stages before and after the network
