"""Answers the controller over standard input and output, for as long as a connection lasts.

A message is a line of JSON, then as many bytes of payload as its `size` says.
"""

import base64
import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO, Iterator, List, Optional

from . import disk, jetson_stats, sudo, survey, system, toolchain, treefiles, videocore
from .workspace import JobFolder, Json, Workspace, is_locked, try_lock

GREETING = b"edgebench-agent-ready\n"
_KEPT_LOG_BYTES = 4 << 20
_TIMING = re.compile(rb"^edgebench-probe |Predicted in| ms - avg_time")


class Agent:
    """Each public method is a request."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock: Optional[int] = None
        self.payload: Iterator[bytes] = iter(())

    def survey(self) -> Json:
        return survey.survey(self._workspace)

    def versions(self, programs: List[str]) -> Json:
        env = toolchain.environment()
        return {p: system.output_of([toolchain.with_home(p), "--version"], env) for p in programs}

    def lacking(self, programs: List[str], headers: List[str], folders: List[str]) -> List[str]:
        return toolchain.lacking(programs, headers, folders)

    def telemetry_sources(self) -> Json:
        service = jetson_stats.Service()
        reading = service.next_reading()
        problem, service.problem = None if reading else service.problem, "no longer needed"
        return {"jtop": reading, "jtop_problem": problem, "vcgencmd": videocore.Firmware().answers}

    def sudo(self, password: Optional[str]) -> str:
        return sudo.access(password)

    def unrestored(self) -> bool:
        return survey.is_unrestored(self._workspace)

    def restore(self, runner: str, password: Optional[str]) -> None:
        """A helper with nothing planned only undoes what an earlier one left."""
        with tempfile.TemporaryFile() as log:
            program = self._workspace.blobs / runner
            sudo.start_helper(program, self._workspace.root, [], password, log).communicate()

    def read_tree(self, path: str) -> Json:
        root = Path(path)
        is_tree = {"Makefile", "CMakeLists.txt"} & set(os.listdir(path))
        names = treefiles.list_kept(root) if is_tree else []
        return {name: base64.b64encode((root / name).read_bytes()).decode() for name in names}

    def hash_file(self, path: str) -> str:
        return disk.sha256(Path(path))

    def read_file(self, path: str) -> BinaryIO:
        return Path(path).open("rb")

    def missing(self, blobs: List[str]) -> List[str]:
        return [blob for blob in blobs if not (self._workspace.blobs / blob).exists()]

    def built(self, builds: List[str]) -> List[str]:
        return [build for build in builds if self._workspace.stamp(build).exists()]

    def claim(self) -> Optional[str]:
        """Take the board's lock. If it is held, return the job that holds it ('' if none does)."""
        jobs = self._workspace.jobs
        jobs.mkdir(parents=True, exist_ok=True)
        if self._lock is None:
            self._lock = try_lock(self._workspace.lock)
        if self._lock is not None:
            return None
        names = [path.name for path in jobs.iterdir()]
        return next((job for job in names if is_locked(JobFolder(self._workspace, job).alive)), "")

    def put(self, blob: str, sha256: str) -> None:
        digest = hashlib.sha256()
        with disk.replacing(self._workspace.blobs / blob) as file:
            for chunk in self.payload:
                digest.update(chunk)
                file.write(chunk)
            if digest.hexdigest() != sha256:
                raise OSError("an upload arrived damaged")

    def start(self, job: Json, outcomes: List[Json], password: Optional[str]) -> None:
        """Hand the lock to a runner that is detached from this connection.

        `outcomes` are the steps that the controller holds already; they are not run again.
        """
        folder = JobFolder(self._workspace, job["id"])
        disk.write(folder.spec, json.dumps(job).encode())
        if len(folder.outcomes()) < len(outcomes):
            folder.reset_journal(outcomes)
        if folder.cancel.exists():
            folder.cancel.unlink()
        board_lock, job_lock = self._lock, try_lock(folder.alive)
        if board_lock is None or job_lock is None:
            raise OSError("the board's lock is not held")
        program, root = self._workspace.blobs / job["runner"], self._workspace.root
        with contextlib.ExitStack() as ours:  # the runner is to be the only one who holds these
            ours.callback(os.close, job_lock)
            folder.runner_log.write_bytes(b"")
            log = ours.enter_context(folder.runner_log.open("a+b"))
            pipes = []
            if job["settings"]:
                helper = sudo.start_helper(program, root, job["settings"], password, log)
                pipes = [ours.enter_context(p).fileno() for p in (helper.stdin, helper.stdout) if p]
            subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    str(program),
                    "runner",
                    str(root),
                    job["id"],
                    *map(str, pipes),
                ],
                cwd=str(folder.root),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(board_lock, job_lock, *pipes),
                start_new_session=True,
            )
        self.release()

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def poll(self, job: str, seen: int, wait_s: float) -> Json:
        """The steps finished after the first `seen`, waiting up to `wait_s` for one."""
        folder = JobFolder(self._workspace, job)
        deadline = time.monotonic() + wait_s
        size = folder.journal_size()
        if len(folder.outcomes()) <= seen:
            while time.monotonic() < deadline and size == folder.journal_size():
                if not is_locked(folder.alive):
                    break
                time.sleep(0.2)
        running = is_locked(folder.alive)  # before the journal, so that no last step is missed
        steps = [
            {
                "outcome": outcome,
                "stdout": _log_text(folder.output(outcome["step"], "stdout")),
                "stderr": _log_text(folder.output(outcome["step"], "stderr")),
                "telemetry": system.read(str(folder.output(outcome["step"], "telemetry"))) or "",
            }
            for outcome in folder.outcomes()[seen:]
        ]
        return {
            "running": running,
            "cancelled": folder.cancel.exists(),
            "steps": steps,
            "runner_log": _log_text(folder.runner_log),
        }

    def cancel(self, job: str) -> None:
        folder = JobFolder(self._workspace, job)
        if folder.root.exists():
            folder.cancel.touch()

    def forget(self, job: str) -> None:
        shutil.rmtree(str(JobFolder(self._workspace, job).root), ignore_errors=True)

    def jobs(self) -> List[str]:
        return sorted(path.name for path in self._workspace.jobs.iterdir())

    def clean(self, jobs_too: bool) -> int:
        """Remove uploads and builds, and return how many bytes that freed."""
        folders = [self._workspace.blobs, self._workspace.builds]
        freed = 0
        for folder in [*folders, self._workspace.jobs] if jobs_too else folders:
            for parent, _, names in os.walk(str(folder)):
                freed += sum(os.lstat(os.path.join(parent, name)).st_size for name in names)
            if folder.exists():
                shutil.rmtree(str(folder))
        return freed


def _log_text(path: Path) -> str:
    """A step's output. Of a long one: its two ends, and the timings between them."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        if path.stat().st_size <= _KEPT_LOG_BYTES:
            return file.read().decode(errors="replace")
        tail_start = path.stat().st_size - _KEPT_LOG_BYTES // 2
        kept = [file.read(_KEPT_LOG_BYTES // 2), file.readline(), b"[only timings kept]\n"]
        while file.tell() < tail_start:
            line = file.readline()
            if _TIMING.search(line):
                kept.append(line)
        return b"".join([*kept, b"[end of the cut]\n", file.read()]).decode(errors="replace")


def _answer(agent: Agent, request: Json, out: BinaryIO) -> None:
    result: Any = None
    error = None
    try:
        result = getattr(agent, request["op"])(**request["args"])
    except OSError as failure:
        error = failure.strerror or str(failure)
    for _ in agent.payload:  # what a failed request left unread
        pass
    if hasattr(result, "read"):
        with result:
            size = os.fstat(result.fileno()).st_size
            out.write(json.dumps({"size": size}).encode() + b"\n")
            out.writelines(disk.chunks(result.read, size))
    else:
        out.write(json.dumps({"result": result, "error": error}).encode() + b"\n")
    out.flush()


def serve(workdir: Optional[str]) -> None:
    agent = Agent(Workspace.under(workdir))
    source, out = sys.stdin.buffer, sys.stdout.buffer
    out.write(b"\n" + GREETING)  # after whatever the login shell printed
    out.flush()
    for line in iter(source.readline, b""):
        request = json.loads(line.decode())
        agent.payload = disk.chunks(source.read, request["size"])
        _answer(agent, request, out)
