"""From a failed build or launch to its cause and its remedy."""

import re
from typing import NamedTuple

from edgebench.store.records import Outcome, Problem

_SMALLER = "Use a smaller --size or model, stop other programs, or add swap."


class _Known(NamedTuple):
    code: str
    pattern: str
    cause: str  # {0} is the pattern's first group
    remedy: str


# The first match wins, so the specific come before the general. No pattern leans on the errno
# text that darknet appends to its errors, which is usually stale.
_KNOWN = (
    _Known(
        "disk-full",
        r"No space left on device|Disk quota exceeded",
        "The board's disk is full.",
        "Free some space; `edgebench board clean` removes cached builds and uploads.",
    ),
    _Known(
        "compiler-killed",
        r"Killed \(program|Killed signal terminated program|virtual memory exhausted"
        r"|cc1\w*: out of memory|died due to signal 9",
        "The compiler ran out of memory.",
        "Lower `build_jobs` in a profile of your own, or add swap.",
    ),
    _Known(
        "nvcc-missing",
        r"nvcc: (?:[Cc]ommand )?(?:not found|No such file)",
        "The board has no nvcc, on its PATH or under /usr/local/cuda*.",
        "Install the CUDA toolkit; on a Jetson: sudo apt install nvidia-jetpack",
    ),
    _Known(
        "tool-missing",
        r"(?:^|make: |sh: (?:\d+: |line \d+: )?)([\w+.-]+): (?:[Cc]ommand )?not found"
        r"|^(?:make: )([\w+-]+): No such file|^(make): No such file",
        "{0} is not installed on the board.",
        "Install it; for the compilers and make: sudo apt install build-essential",
    ),
    _Known(
        "cudnn8-api-removed",
        r"error.*CUDNN_CONVOLUTION_\w+_(?:WORKSPACE_LIMIT|PREFER_FASTEST|NO_WORKSPACE)"
        r"|undefined reference to .cudnnGetConvolution\w+Algorithm\b",
        "This tree uses an API that cuDNN 8 removed.",
        "Use a tree that supports cuDNN 8 (AlexeyAB's does from 2020-07-10), or CUDNN=0.",
    ),
    _Known(
        "cuda13-api-removed",
        r"undefined reference to .cudaThreadSynchronize|error.*cudaThreadSynchronize",
        "This tree calls cudaThreadSynchronize, which CUDA 13 removed.",
        "Use a newer tree, or a --base-patch that calls cudaDeviceSynchronize.",
    ),
    _Known(
        "cudnn-missing",
        r"cudnn\w*\.h: No such file|cannot find -lcudnn",
        "cuDNN's development files are not on the board.",
        "Install the libcudnn -dev package that matches its CUDA, or use CUDNN=0.",
    ),
    _Known(
        "cuda-missing",
        r"(cuda_runtime\.h|cublas_v2\.h|curand\.h): No such file|cannot find (-lcu\w+)",
        "The build cannot find {0}, a part of CUDA.",
        "Install the whole CUDA toolkit and the driver, and check the link /usr/local/cuda.",
    ),
    _Known(
        "cuda-libraries-mismatched",
        r"libcu\w+\.so\S*: undefined reference",
        "CUDA libraries of different versions are mixed on the board.",
        "Reinstall the toolkit, and take other CUDA versions out of LD_LIBRARY_PATH.",
    ),
    _Known(
        "cuda-arch-unsupported",
        r"Unsupported gpu architecture '(\w+)'|Value '(\w+)' is not defined for option 'gpu-arch",
        "This nvcc cannot build for {0}.",
        "Check that the board has the right profile, or set `cuda_arch` in one of your own.",
    ),
    _Known(
        "opencv-missing",
        r"opencv2?/\S+: No such file|cannot find -lopencv",
        "OpenCV's development files are not on the board.",
        "Install libopencv-dev, or use OPENCV=0: the forward pass does not use it.",
    ),
    _Known(
        "opencv-required",
        r"undefined reference to .avg_predictions",
        "This tree does not link without OpenCV.",
        "Install libopencv-dev on the board, and add --flag OPENCV=1.",
    ),
    _Known(
        "opencv4-unsupported",
        r"error.*(?:IplImage|CV_CAP_PROP_|CV_WND_)",
        "This tree uses a C API that OpenCV 4 removed.",
        "Use OPENCV=0: the forward pass does not use it.",
    ),
    _Known(
        "opencl-missing",
        r"(CL/cl\w*\.h|clBLAS\.h): No such file|cannot find (-lOpenCL|-lclBLAS)",
        "The build cannot find {0}.",
        "Install ocl-icd-opencl-dev. The NVIDIA and AMD switches also need clBLAS; ARM does not.",
    ),
    _Known(
        "library-missing",
        r"cannot find (-l\S+?):?\s|error while loading shared libraries: ([^\s:]+)"
        r"|fatal error: (\S+): No such file",
        "The board does not have {0}.",
        "Install the package that provides it (for -lz, zlib1g-dev). If it was there when darknet "
        "was built, run `edgebench board clean` to build again.",
    ),
    _Known(
        "gpu-out-of-memory",
        r"CUDA Error(?: Prev)?: out of memory|CUDNN_STATUS_ALLOC_FAILED"
        r"|CL_MEM_OBJECT_ALLOCATION_FAILURE",
        "The GPU ran out of memory.",
        "Use a smaller --size or model, or stop the desktop and other programs.",
    ),
    _Known(
        "out-of-memory",
        r"(?:[mc]|re)alloc (?:error|failed)|Failed to (?:[mc]|re)alloc|std::bad_alloc",
        "darknet ran out of memory.",
        _SMALLER,
    ),
    _Known(
        "no-cuda-device",
        r"no CUDA-capable device|CUDA driver version is insufficient",
        "CUDA finds no GPU that it can use.",
        "Check the driver, and on a Jetson that the user is in the group `video`.",
    ),
    _Known(
        "cuda-arch-mismatch",
        r"no kernel image is available|invalid device function",
        "darknet was built for another GPU than the board has.",
        "Check that the board has the right profile, or set `cuda_arch` in one of your own.",
    ),
    _Known(
        "cuda-launch-timeout",
        r"the launch timed out",
        "The driver's watchdog stopped a GPU kernel that ran too long.",
        "Use a smaller --size, a faster power mode, or CUDNN=1.",
    ),
    _Known(
        "cudnn-error",
        r"cuDNN Error.*?(CUDNN_STATUS_\w+)",
        "cuDNN reported {0}.",
        "Check that cuDNN matches the board's CUDA. CUDNN=0 shows whether the rest works.",
    ),
    _Known(
        "cuda-error",
        r"CUDA Error(?: Prev)?: ([^:\n]+)",
        "CUDA reported: {0}.",
        "Check that the toolkit matches the board's driver.",
    ),
    _Known(
        "no-opencl-device",
        r"opencl_init: Could not (?:get platform IDs|create context)",
        "darknet finds no OpenCL device of the GPU type.",
        "Check `clinfo`, the driver's entry in /etc/OpenCL/vendors, and access to /dev/mali0.",
    ),
    _Known(
        "opencl-error",
        r"(OpenCL error .*|^.*error: CL_\w+|Could not create kernel \w+)",
        "OpenCL failed: {0}.",
        "Check the driver with `clinfo`, and try a smaller --size.",
    ),
    _Known(
        "file-missing",
        r"Couldn't open file: (\S+)|Cannot load image \"(.+?)\"",
        "darknet needs the file {0}, which it cannot open.",
        "If the path is written into the source, take it out with --base-patch.",
    ),
)
# darknet prints these and runs on, to end normally with passes that skipped a part of their work.
DEVICE_ERROR_SIGNS = (
    "array to device. error:",
    "array from device. error:",
    "sub-buffer on device. error:",
    "could not set kernel argument",
)
_SIGNALS = {
    "SIGILL": Problem(
        code="illegal-instruction",
        cause="darknet used an instruction that the board's processor does not have.",
        remedy="Turn off AVX and any -march or -mcpu option.",
    ),
    "SIGKILL": Problem(
        code="killed",
        cause="darknet was killed with SIGKILL. The kernel counts no out-of-memory kill.",
        remedy="Look for a program that kills others when memory is short, such as earlyoom.",
    ),
}
_TELLING_LINE = re.compile(r"error|fatal|undefined|assert|fault|abort|failed", re.IGNORECASE)


def in_text(text: str) -> Problem | None:
    for known in _KNOWN:
        if found := re.search(known.pattern, text, re.MULTILINE):
            detail = next(filter(None, found.groups()), "").strip()
            return Problem(code=known.code, cause=known.cause.format(detail), remedy=known.remedy)
    return None


def of_build(outcome: Outcome, text: str) -> Problem:
    return (
        _of_stop(outcome)
        or in_text(f"{text}\n{outcome.os_error or ''}")
        or Problem(
            code="build-failed",
            cause=f"The build failed: {outcome.os_error or _telling_lines(text)}.",
            remedy="`edgebench logs` has the compiler's whole output.",
        )
    )


def of_launch(outcome: Outcome, text: str) -> Problem:
    if outcome.no_timer:
        return Problem(
            code="no-timer",
            cause="The probe does not link with this tree, and its darknet cannot time the model.",
            remedy="`edgebench logs` shows why the probe did not link.",
        )
    if outcome.signal == "SIGKILL" and not outcome.stopped and outcome.oom_killed is not False:
        sure = "" if outcome.oom_killed else "most likely "
        cause = f"darknet was killed, {sure}by the kernel because the board ran out of memory."
        return Problem(code="out-of-memory", cause=cause, remedy=_SMALLER)
    known = _of_stop(outcome) or _SIGNALS.get(outcome.signal or "")
    if known := known or in_text(f"{text}\n{outcome.os_error or ''}"):
        return known
    if outcome.signal:
        code, ended = "crashed", f"crashed with {outcome.signal}"
    elif outcome.exit_code == 0:
        code, ended = "no-timing", "ended without timing every pass"
    else:
        code = "launch-failed"
        ended = "could not start" if outcome.os_error else f"exited with status {outcome.exit_code}"
    lines = outcome.os_error or _telling_lines(text, last_resort=not outcome.signal)
    return Problem(
        code=code,
        cause=f"darknet {ended}" + (f": {lines}." if lines else "."),
        remedy="`edgebench logs` has its whole output.",
    )


def _of_stop(outcome: Outcome) -> Problem | None:
    if outcome.stopped == "timeout":
        return Problem(
            code="timeout",
            cause=f"It hung, and was stopped after {outcome.seconds:.0f} s.",
            remedy="If a pass really takes that long, raise --timeout.",
        )
    if outcome.stopped == "flood":
        return Problem(
            code="output-flood",
            cause="It printed without end, and was stopped.",
            remedy="`edgebench logs` has the start and the end of its output.",
        )
    return None


def _telling_lines(text: str, last_resort: bool = True) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    # A compiler's command line says "error" too, in -Wfatal-errors.
    telling = [line for line in lines if _TELLING_LINE.search(line) and "-Wfatal-e" not in line]
    return " | ".join(line[:200].rstrip(".") for line in telling[:2] or lines[-1:] * last_resort)
