"""Interpret what a board's Python reports about itself and about an engine's library."""

import re

from edgebench.store.records.base import Record
from edgebench.store.records.libraries import ENGINES

TITLES = {"opencv": "OpenCV", "onnxruntime": "ONNX Runtime"}
# The first reads YOLOv3's cfg, and the second reads the converter's opset.
_OLDEST = {"opencv": "3.4.2", "onnxruntime": "1.6"}
_PROVIDERS = {"cuda": "CUDAExecutionProvider", "tensorrt": "TensorrtExecutionProvider"}
_OPENCV_BUILD_KEYS = ("Baseline", "Parallel framework", "NVIDIA CUDA", "cuDNN", "OpenCL")
_OTHER_PYTHON = "If it is in another Python, name that with --engine-python."
_INSTALL = {
    "opencv": "Install OpenCV 4 on the board: sudo apt install python3-opencv",
    "onnxruntime": "Build ONNX Runtime's Python package for the board, or use a 64-bit system",
    "opencv:opencl": "Build OpenCV 4 on the board with -DWITH_OPENCL=ON",
    "opencv:cuda": "Build OpenCV 4.2 or later on the board with -DWITH_CUDA=ON -DWITH_CUDNN=ON "
    "-DOPENCV_DNN_CUDA=ON",
    **dict.fromkeys(
        ("onnxruntime:cuda", "onnxruntime:tensorrt"),
        "Install the onnxruntime-gpu wheel for the board's CUDA. For a Jetson, NVIDIA's Jetson Zoo "
        "has one for each JetPack",
    ),
}


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def install_remedy(engine: str) -> str:
    return f"{_INSTALL[engine.removesuffix('-fp16')]}. {_OTHER_PYTHON}"


def wheel_targets(name: str) -> tuple[str, ...]:
    """Return the engines that PyPI's wheel of a library is built for."""
    return ("opencv", "opencv:opencl") if name == "opencv" else (name,)


class LibraryFacts(Record):
    """These come from one attempt to import a library. A field is empty if it did not get there."""

    name: str
    python: str | None = None  # This is --engine-python, without the user's name.
    error: str  # This is the last line that Python printed to stderr.
    env: dict[str, str]
    python_version: str | None = None
    implementation: str = ""
    abi_flags: str = ""
    machine: str = ""
    bits: int = 0
    libc: str | None = None
    version: str | None = None
    build_text: str = ""
    reads_darknet: bool = False
    providers: tuple[str, ...] = ()

    @property
    def architecture(self) -> str:
        """Return Python's own architecture. A 64-bit kernel can run a 32-bit system."""
        narrow = {"aarch64": "armv7l", "armv8l": "armv7l", "x86_64": "i686"}
        return narrow.get(self.machine, self.machine) if self.bits == 32 else self.machine

    @property
    def platform(self) -> str:
        libc = self.libc or "no glibc"
        return f"{self.architecture} with {libc} and {self.implementation} {self.python_version}"

    @property
    def suits_pypi(self) -> bool:
        """Return whether PyPI has wheels of both libraries for this kind of platform."""
        is_64_bit = self.architecture in ("aarch64", "x86_64")
        return is_64_bit and self.implementation == "CPython" and self.libc is not None

    @property
    def why_unusable(self) -> str | None:
        """Say why this Python cannot run any network with its own library."""
        title = TITLES[self.name]
        if self.version is None:
            if re.search(r"No module named '?(cv2|onnxruntime)'?$", self.error):
                return f"{title} is not installed"
            return f"{title} cannot be imported ({self.error})"
        if version_numbers(self.version) < version_numbers(_OLDEST[self.name]):
            return f"{title} {self.version} is older than {_OLDEST[self.name]}"
        if self.name == "opencv" and not self.reads_darknet:
            return f"{title} {self.version} has no darknet importer"
        return None

    @property
    def targets(self) -> tuple[str, ...]:
        """Return the engines that the library was built for."""
        if self.name == "opencv":
            has_cuda = all(self._build_value(k).startswith("YES") for k in ("NVIDIA CUDA", "cuDNN"))
            built = {
                "cuda": has_cuda and version_numbers(self.version or "") >= (4, 2),
                "opencl": self._build_value("OpenCL").startswith("YES"),
            }
        else:
            built = {target: provider in self.providers for target, provider in _PROVIDERS.items()}
        names = {self.name, *(f"{self.name}:{target}" for target in built if built[target])}
        return tuple(engine for engine in ENGINES if engine.removesuffix("-fp16") in names)

    @property
    def build(self) -> str:
        """Summarise the build in one line. The full text has paths, which can name a user."""
        if self.name == "opencv":
            values = {key: self._build_value(key) for key in _OPENCV_BUILD_KEYS}
            return "; ".join(f"{key}: {value}" for key, value in values.items() if value)
        commit = re.findall(r"git-commit-id=\w+|build type=\w+", self.build_text)
        return ", ".join([*self.providers, *commit])

    def _build_value(self, key: str) -> str:
        match = re.search(rf"^ *{key}: +(.+)", self.build_text, re.MULTILINE)
        return match[1].strip() if match else ""
