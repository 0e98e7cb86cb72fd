"""The agent handles the controller's requests over stdin and stdout while a connection lasts."""

import base64
import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO, Dict, Iterator, List, Optional

from . import (
    build_progress,
    checkout,
    dependencies,
    disk,
    libraries,
    nvidia,
    nvidia_files,
    raw_facts,
    secret_env,
    sensor_files,
    step_logs,
    sudo,
    system,
    toolchain,
    treefiles,
    work_files,
)
from .lock import BoardLock
from .protocol import Json
from .wire import Wire
from .workspace import JobFolder, Workspace, is_locked, try_flock, wait_until_unlocked

Sizes = Dict[str, Optional[int]]  # the size of each blob, or None if it is not known
_RESERVED_BYTES = 1 << 16
_REPLY_BYTES = 8 << 20


class Agent:
    """Each public method is a request. The controller sends its name and its arguments' names."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = BoardLock(workspace)
        self._runner_waiter: Optional[threading.Thread] = None
        self.payload: Iterator[bytes] = iter(())

    def survey(self) -> Json:
        return raw_facts.survey(self._workspace)

    def sensor_files(self) -> Json:
        return sensor_files.read_all()

    def account(self) -> Json:
        return raw_facts.account()

    def versions(self, programs: List[str]) -> Json:
        env = toolchain.environment()
        return {p: system.output_of([toolchain.with_home(p), "--version"], env) for p in programs}

    def lacking(self, programs: List[str], headers: List[str], folders: List[str]) -> List[str]:
        return toolchain.find_missing(programs, headers, folders)

    def library(self, name: str, python: Optional[str]) -> Json:
        return libraries.describe(name, python)

    def nvidia_fingerprint(self, kind: str, paths: List[str]) -> str:
        return nvidia_files.Files(kind, paths).fingerprint()

    def describe_nvidia(self, kind: str, paths: List[str]) -> Json:
        return nvidia_files.describe(nvidia_files.Files(kind, paths))

    def system_nvidia(self) -> Json:
        return nvidia.system_paths()

    def telemetry_sources(self) -> Json:
        return raw_facts.telemetry_sources()

    def try_program(self) -> Optional[str]:
        return work_files.try_program(self._workspace)

    def sudo(self, password: Optional[str]) -> str:
        return sudo.access(password)

    def unrestored(self) -> bool:
        return raw_facts.is_unrestored(self._workspace)

    def restore(self, runner: str, password: Optional[str]) -> None:
        """Restore an earlier run's settings. A root helper does that when it starts."""
        with tempfile.TemporaryFile() as log:
            program = self._workspace.blobs / runner
            sudo.start_helper(program, self._workspace.root, [], password, log).communicate()

    def read_tree(self, path: str) -> Json:
        files = treefiles.read_tree(Path(path))
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items()}
        return {"files": encoded, "checkout": checkout.state(Path(path), files)}

    def hash_file(self, path: str) -> str:
        return disk.sha256(Path(path))

    def read_file(self, path: str) -> BinaryIO:
        return Path(path).open("rb")

    def built(self, builds: List[str]) -> List[str]:
        """Return the builds that are cached and up to date."""
        stamps = filter(Path.exists, map(self._workspace.stamp, builds))
        return [each.parent.name for each in stamps if not dependencies.why_stale(each.parent)]

    def claim(self, note: Json) -> Optional[Json]:
        return self._lock.take(note)

    def stage(self, note: Json, blobs: Sizes, builds: Dict[str, Sizes]) -> Json:
        """Take the lock, and list the blobs to upload. `builds` has the blobs of each build."""
        holder = self.claim(note)
        if holder is not None:
            return {"holder": holder}
        if self.try_program() == work_files.NO_EXEC:
            raise OSError(work_files.NO_EXEC)
        disk.remove_drafts(self._workspace.blobs)
        for build in builds:
            self._workspace.unstamp_if_damaged(build)
        built = self.built(list(builds))
        for build in set(builds) - set(built):
            blobs.update(builds[build])
        return {
            "holder": None,
            "built": built,
            "missing": sorted(
                blob for blob, size in blobs.items() if not self._has_blob(blob, size)
            ),
            "free_bytes": disk.free_bytes(self._workspace.root),
        }

    def _has_blob(self, blob: str, size: Optional[int]) -> bool:
        path = self._workspace.blobs / blob
        if path.suffix == nvidia.BLOB_SUFFIX:  # it is deleted when it has been unpacked
            return nvidia.is_unpacked(nvidia.folder_of(self._workspace, path.stem))
        return path.exists() and path.stat().st_size == (size or path.stat().st_size or None)

    def put(self, blob: str, sha256: str) -> None:
        digest = hashlib.sha256()
        with disk.replacing(self._workspace.blobs / blob) as file:
            for chunk in self.payload:
                digest.update(chunk)
                file.write(chunk)
            if digest.hexdigest() != sha256:
                raise OSError("the file was damaged during the upload; try again")

    def start(
        self, job: Json, outcomes: List[Json], password: Optional[str], secrets: Json, anew: bool
    ) -> None:
        """Start a runner that is detached from this connection, and give it the board's lock.

        The steps in `outcomes` are not run again. `anew` clears an earlier cancel.
        """
        folder = JobFolder(self._workspace, job["id"])
        if not self._lock.descriptors:
            raise OSError("this connection does not hold the board's lock; try again")
        disk.write(folder.spec, json.dumps(job).encode())
        folder.reset_journal(outcomes + folder.outcomes()[len(outcomes) :])
        folder.reserved_space.write_bytes(os.urandom(_RESERVED_BYTES))
        if anew and folder.cancel.exists():
            folder.cancel.unlink()
        job_lock = os.open(str(folder.alive), os.O_RDWR | os.O_CREAT, 0o644)
        program, root = self._workspace.blobs / job["runner"], self._workspace.root
        with contextlib.ExitStack() as stack:  # only the runner may keep these open
            stack.callback(os.close, job_lock)
            if not try_flock(job_lock):
                raise OSError("the run's previous runner is still running; try again in a moment")
            folder.runner_log.write_bytes(b"")
            log = stack.enter_context(folder.runner_log.open("a+b"))
            pipes = []
            if job["settings"]:
                helper = sudo.start_helper(program, root, job["settings"], password, log)
                pipes = [
                    stack.enter_context(p).fileno() for p in (helper.stdin, helper.stdout) if p
                ]
            arguments = [str(root), job["id"], *map(str, pipes)]
            subprocess.Popen(
                [sys.executable, "-I", str(program), "runner", *arguments],
                cwd=str(folder.root),
                env=secret_env.runner_environment(secrets),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(*self._lock.descriptors, job_lock, *pipes),
                start_new_session=True,
            )
        self.release()

    def release(self) -> None:
        self._lock.release()

    def poll(self, job: str, seen: int, wait_s: float, gather_s: float) -> Json:
        """Return the finished steps that follow the first `seen`.

        While the runner runs, wait at least `gather_s`, and up to `wait_s` for a new step.
        """
        folder = JobFolder(self._workspace, job)
        if wait_s:
            self._wait_for_step(folder, seen, wait_s, gather_s)
        running = is_locked(folder.alive)  # read before the journal, to miss no last step
        steps: List[Json] = []
        size = 0
        # Parsing all of a long journal at each poll would disturb the running launch.
        outcomes = folder.outcomes(seen) if running else folder.outcomes()[seen:]
        for outcome in outcomes:
            if size > _REPLY_BYTES or not step_logs.are_intact(folder, outcome):
                break
            texts = step_logs.texts(folder, outcome["step"])
            size += sum(map(len, texts.values()))
            steps.append({"outcome": outcome, **texts})
        uptime = (system.read("/proc/uptime") or "").split()
        return {
            "running": running,
            "cancelled": folder.cancel.exists(),
            "steps": steps,
            "build": build_progress.read(self._workspace.builds / "tree") if running else None,
            "more": size > _REPLY_BYTES,
            "unsent": len(outcomes) - len(steps),
            "last_words": system.last_line(step_logs.log_text(folder.runner_log)),
            "lost": None if running else work_files.lost_results(self._workspace, folder, seen),
            "unrestored": not running and self._left_unrestored(),
            "uptime_s": float(uptime[0]) if uptime else None,
        }

    def _left_unrestored(self) -> bool:
        """Check for a second, because the kernel frees a dead runner's locks one at a time."""
        deadline = time.monotonic() + 1
        while self._workspace.saved_settings.exists() and time.monotonic() < deadline:
            if self.unrestored():
                return True
            time.sleep(0.02)
        return False

    def _wait_for_step(self, folder: JobFolder, seen: int, wait_s: float, gather_s: float) -> None:
        deadline = time.monotonic() + wait_s
        if not (self._runner_waiter and self._runner_waiter.is_alive()):
            self._runner_waiter = threading.Thread(
                target=wait_until_unlocked, args=(folder.alive,), daemon=True
            )
            self._runner_waiter.start()
        self._runner_waiter.join(gather_s)
        version, new = folder.journal_version(), folder.outcomes(seen)
        if new and step_logs.are_intact(folder, new[0]):
            return
        while time.monotonic() < deadline and self._runner_waiter.is_alive():
            if version != folder.journal_version():
                return
            self._runner_waiter.join(0.2)

    def cancel(self, job: str) -> None:
        folder = JobFolder(self._workspace, job)
        folder.root.mkdir(parents=True, exist_ok=True)  # else `resume` would restart the job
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


def _handle(agent: Agent, request: Json, wire: Wire) -> None:
    result: Any = None
    error = None
    try:
        result = getattr(agent, request["op"])(**request["args"])
    except OSError as failure:
        error = failure.strerror or str(failure)
    for _ in agent.payload:  # skip the bytes that a failed request did not read
        pass
    if hasattr(result, "read"):
        with result:
            size = os.fstat(result.fileno()).st_size
            wire.reply({"size": size}, disk.chunks(result.read, size))
    else:
        wire.reply({"result": result, "error": error})


def serve(workdir: Optional[str], silence_s: float) -> None:
    agent = Agent(Workspace.under(workdir))
    wire = Wire(sys.stdin.buffer, sys.stdout.buffer, silence_s)
    for request in wire.requests():
        agent.payload = wire.payload(request["size"])
        _handle(agent, request, wire)
