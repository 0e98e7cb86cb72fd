"""Keeps TensorRT's built engines on the board, with the time that each build took."""

import json
import shutil
import time
from pathlib import Path
from typing import List, Optional, Tuple

from . import disk
from .protocol import ENGINE_CACHE, Json

_STAMP = "engine-built.json"


def _read_stamp(folder: Path) -> Optional[Json]:
    try:
        stamp: Json = json.loads((folder / _STAMP).read_bytes().decode())
    except (OSError, ValueError):
        return None
    return stamp


def _files(folder: Path) -> List[Json]:
    paths = sorted(path for path in folder.glob("*") if path.name != _STAMP)
    return [{path.name: [path.stat().st_size, path.stat().st_mtime]} for path in paths]


def prepare(folder: Path, job: str, rebuild: bool) -> bool:
    """Empty a folder whose engine is unfinished, changed or unwanted. Return whether it has one."""
    stamp = _read_stamp(folder)
    if stamp and stamp["files"] == _files(folder) and not (rebuild and stamp["job"] != job):
        return True
    shutil.rmtree(str(folder), ignore_errors=True)
    folder.mkdir(parents=True)
    return False


class Watch:
    """Make this before a network is loaded. It tells whether the library then built an engine."""

    def __init__(self) -> None:
        self._folder, self._started_s = Path(ENGINE_CACHE), time.monotonic()

    def stamp(self, job: str) -> Tuple[float, int]:
        """Return the seconds that the engine's build took, and 1 if an earlier run built it."""
        stamp, files = _read_stamp(self._folder), _files(self._folder)
        if not stamp or stamp["files"] != files:
            stamp = {"seconds": time.monotonic() - self._started_s, "job": job, "files": files}
            with disk.replacing(self._folder / _STAMP) as file:
                file.write(json.dumps(stamp).encode())
        return stamp["seconds"], int(stamp["job"] != job)
