"""Which files of a darknet tree count as its source.

The rule names what to keep. A tree that has been built, trained and run in then has the same
content hash as a fresh checkout, whatever it has collected.
"""

import os
import re
from pathlib import Path
from typing import Iterable, List

MAX_FILE_BYTES = 8 << 20

_CODE = re.compile(
    r"(\.(c|h|cc|hh|cpp|hpp|cxx|cu|cuh|cl|inc|inl|def|S|mk|mak|sh)|(^|/)Makefile(\.config)?)$"
)
_CMAKE = re.compile(r"(\.(cmake|in)|(^|/)CMakeLists\.txt|^LICENSE)$")  # CPack reads the last
_MODEL = re.compile(r"(cfg/.*\.cfg|data/[^/]*\.(tree|map))$")
_SKIPPED_AT_TOP = re.compile(r"(obj|backup|results?|debian|build([-_].*)?|vcpkg|v?env)$")
_FOLLOWED_LINKS = ("src", "include", "examples", "cfg", "3rdparty")


def is_code(path: str) -> bool:
    return bool(_CODE.search(path) or _CMAKE.search(path))


def builds_with_cmake(paths: Iterable[str]) -> bool:
    """Several forks have a CMakeLists.txt beside the Makefile that they are built with."""
    return {"Makefile", "CMakeLists.txt"}.intersection(paths) == {"CMakeLists.txt"}


def _is_skipped(folder: List[str]) -> bool:
    if any(part.startswith(".") for part in folder):
        return True
    return bool(_SKIPPED_AT_TOP.match(folder[0])) or (folder[0] == "data" and len(folder) > 1)


def is_kept(path: str, cmake: bool = False) -> bool:
    """Whether a path, relative to the top of the tree, can belong to the source."""
    *folder, name = path.split("/")
    if name.startswith(".") or "" in folder or (folder and _is_skipped(folder)):
        return False
    return bool(_CODE.search(path) or _MODEL.match(path) or (cmake and _CMAKE.search(path)))


def select(paths: Iterable[str]) -> List[str]:
    """Of all the paths in a tree, those of its source."""
    every = set(paths)
    cmake = builds_with_cmake(every)
    generated = {path[: -len(".in")] for path in every if cmake and path.endswith(".in")}
    return sorted(path for path in every - generated if is_kept(path, cmake))


def list_kept(root: Path) -> List[str]:
    """The kept files under `root`, without walking into data sets or build folders."""
    return select(_candidates(root, ""))


def _candidates(root: Path, folder: str) -> List[str]:
    found = []
    for entry in list(os.scandir(str(root / folder))):
        path = folder + entry.name
        if entry.is_dir(follow_symlinks=path in _FOLLOWED_LINKS):
            if not _is_skipped(path.split("/")):
                found += _candidates(root, path + "/")
        elif is_kept(path, True) and entry.is_file() and entry.stat().st_size <= MAX_FILE_BYTES:
            found.append(path)
    return found
