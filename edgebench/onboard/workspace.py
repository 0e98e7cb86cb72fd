"""The work folder: uploads, cached builds, jobs, and the lock that keeps jobs apart."""

import fcntl
import json
import os
import tarfile
from pathlib import Path
from typing import Any, Dict, List, Optional

from . import disk

Json = Dict[str, Any]
FOLDER = "edgebench-work"


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = root / "lock"
        self.saved_settings = root / "saved-settings.json"  # there while any is changed
        self.blobs = root / "blobs"
        self.builds = root / "builds"
        self.jobs = root / "jobs"

    @classmethod
    def under(cls, workdir: Optional[str]) -> "Workspace":
        """A folder of our own inside `workdir`, so that cleaning it can take nothing else."""
        parent = workdir or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        return cls(Path.home() / os.path.expanduser(parent) / FOLDER)

    def stamp(self, build: str) -> Path:
        """Written last: a build without it is half-made."""
        return self.builds / build / "built.json"

    def unpack(self, blob: str, folder: Path) -> None:
        with tarfile.open(str(self.blobs / blob)) as archive:
            for member in archive:
                content = archive.extractfile(member)
                parts = Path(member.name).parts
                if content is None or ".." in parts or parts[0] == "/":
                    raise OSError("the upload holds an unsafe entry, " + member.name)
                path = folder / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                if path.suffix == ".sh":
                    path.chmod(0o755)
                # Older than any object file, even on a board that believes it is 1970.
                os.utime(str(path), (1, 1))


class JobFolder:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.root = workspace.jobs / job
        self.spec = self.root / "job.json"
        self.alive = self.root / "alive"
        self.cancel = self.root / "cancel"
        self.samples = self.root / "samples.jsonl"
        self.cases = self.root / "cases"
        self.runner_log = self.root / "runner.txt"
        self._journal = self.root / "journal.jsonl"

    def output(self, step: str, stream: str) -> Path:
        return self.root / "{}.{}.txt".format(step, stream)

    def journal_size(self) -> int:
        return self._journal.stat().st_size if self._journal.exists() else 0

    def outcomes(self) -> List[Json]:
        """The finished steps, in order. A last line that a power cut tore does not count."""
        data = self._journal.read_bytes() if self._journal.exists() else b""
        return [json.loads(line.decode()) for line in data.split(b"\n")[:-1]]

    def reset_journal(self, outcomes: List[Json]) -> None:
        disk.write(self._journal, b"".join(_line(outcome) for outcome in outcomes))

    def record(self, outcome: Json) -> None:
        with self._journal.open("ab") as file:
            file.write(_line(outcome))
            file.flush()
            os.fsync(file.fileno())


def _line(outcome: Json) -> bytes:
    return json.dumps(outcome).encode() + b"\n"


def try_lock(path: Path) -> Optional[int]:
    """A descriptor that holds the lock until every process sharing it has ended, or None."""
    descriptor = os.open(str(path), os.O_RDWR | os.O_CREAT, 0o644)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: Path) -> bool:
    """Whether `try_lock` holds `path`. Shared, so that two who ask do not see each other."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
