"""These records describe the versions of cuDNN and CUDA that --cudnn and --cuda choose."""

from typing import Literal

from edgebench.store.records.base import FileName, Record, Sha256

Kind = Literal["cuda", "cudnn"]
KINDS: tuple[Kind, ...] = ("cuda", "cudnn")
TITLES: dict[Kind, str] = {"cuda": "CUDA", "cudnn": "cuDNN"}
SYSTEM = "system"


class NvidiaRef(Record):
    """This is one value of --cudnn or --cuda."""

    name: str  # Cases have this name: `system`, or the version.
    spec: str  # This is the value to type again. It has no home folder or user name.
    sha256: Sha256 | None = None  # This is the hash of the files that are used.


class NvidiaSpec(Record):
    """This tells the board where to get a cuDNN or a CUDA. With no `key`, it is the system's."""

    version: str | None
    key: FileName | None = None  # This names its folder on the board.
    blob: FileName | None = None  # It is either this upload, or the board's own `paths`.
    paths: tuple[str, ...] = ()
    fingerprint: str | None = None  # The files in `paths` had these sizes and dates.
    unpacked_bytes: int = 0


class NvidiaLoaded(Record):
    """This is what the dynamic loader loaded into one process."""

    files: tuple[str, ...] = ()  # These are the names of cuDNN's and CUDA's libraries.
    cuda: str | None = None
    error: str | None = None  # This says how they differ from those that were asked for.
