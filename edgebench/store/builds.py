"""The stored records of a build: how it is made, and what it turned out to be."""

from edgebench.store.base import FileName, Record, Sha256


class BuildSpec(Record):
    key: FileName
    name: str
    source: FileName  # this and the other uploads are named by content
    overlay: FileName
    make: tuple[str, ...]
    probe: bool
    compilers: dict[str, str | None]  # each program's version


class Build(Record):
    key: str
    source_sha256: Sha256  # of the code that was compiled, after patches
    compiler: str | None = None
    cached: bool | None = None
    program_sha256: Sha256 | None = None  # of the program that was timed


class BuildFacts(Record):
    """What the board found in a finished build."""

    frames: bool = False  # whether the program with darknet's image routines linked


class DeviceCosts(Record):
    """What one launch spent on its GPU outside the kernels."""
