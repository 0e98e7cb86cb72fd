"""This is what an engine adds to a bundle: the files of a program that runs an image."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

Files = dict[str, bytes | Path]  # A path is a large file in the cache.


@dataclass(frozen=True)
class Program:
    files: Files
    contents: dict[str, str]  # The README lists these files, with what each one is.
    needs: list[str]  # These sentences say what the board must have.
    setup: list[str]  # These shell commands are run once, in the bundle's folder.
    start: str  # This shell command starts the program.
    environment: list[str] = field(default_factory=list)  # run.sh has these lines before it.
    warnings: list[str] = field(default_factory=list)


def packaged_file(name: str) -> bytes:
    return resources.files("edgebench.ship").joinpath("files", name).read_bytes()
