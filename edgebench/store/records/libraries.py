"""This record says which library an engine other than darknet uses on a board."""

from typing import Literal

from edgebench.store.records.base import FileName, Record

# An engine's name is a library, and after a colon a target other than the CPU.
ENGINES = (
    *("opencv", "opencv:cuda", "opencv:cuda-fp16", "opencv:opencl"),
    *("onnxruntime", "onnxruntime:cuda", "onnxruntime:tensorrt", "onnxruntime:tensorrt-fp16"),
)


class Library(Record):
    name: str  # opencv or onnxruntime
    version: str | None  # It is None only in a dry run, for wheels that are not downloaded yet.
    build: str  # This line says how the library was compiled, or names its wheel.
    origin: Literal["board", "wheels"]
    python: str | None = None  # This is --engine-python. Without it, the runner's Python is used.
    python_version: str
    targets: tuple[str, ...]  # The library was built for these engines. A device may be missing.
    wheels: dict[str, FileName] = {}  # This maps each wheel's file name to its upload.
    env: dict[str, str] = {}  # The library needs these variables on this board.
    instead_of: str | None = None  # This says why the board's own library was not used.
