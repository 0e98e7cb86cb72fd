"""Runs one step's process, and makes sure that it does not outlive the step or the runner."""

import contextlib
import ctypes
import errno
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any, Callable, Dict, List, NamedTuple, Optional

from . import disk, strays, system
from .protocol import TURNS_VARIABLE, Json
from .workspace import JobFolder

MAX_OUTPUT_BYTES = 64 << 20
_MIN_OUTPUT_LIMIT_BYTES = 1 << 20
_PRCTL = getattr(ctypes.CDLL(None), "prctl", None)
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class CancelledError(Exception):
    pass


class Limits(NamedTuple):
    silence_s: float
    total_s: float


class Supervisor:
    """Runs processes one at a time, each in its own process group. Others may wait for a turn.

    It forks a watchdog, which shares the runner's locks and reads the groups' ids from a pipe. When
    the runner ends for any reason, the pipe closes, and the watchdog kills the groups before the
    locks are released. If there is a root helper (`helper` holds its pipes), the watchdog also
    keeps the locks until the helper has restored the board.

    A process that leaves the group is killed too: by the runner, which adopts orphans, or else by
    the watchdog, which knows it by a variable in its environment.
    """

    def __init__(self, folder: JobFolder, helper: List[int]) -> None:
        self._folder = folder
        self._groups: List[int] = []
        from_runner, self._to_watchdog = os.pipe()
        self._mark = os.urandom(8).hex()
        self._watchdog = os.fork()
        if self._watchdog == 0:
            try:
                os.close(self._to_watchdog)
                if helper:
                    os.close(helper[0])
                _watchdog(from_runner, folder.running_step, self._mark)
                while helper and os.read(helper[1], 1 << 16):
                    pass
            finally:
                os._exit(0)
        os.close(from_runner)
        if _PRCTL:
            _PRCTL(_PR_SET_CHILD_SUBREAPER, 1)

    def check_cancelled(self) -> None:
        """Stop also if the job's folder was deleted, as nothing can be recorded any more."""
        if self._folder.cancel.exists() or not self._folder.alive.exists():
            raise CancelledError

    def run(
        self,
        argv: List[str],
        cwd: Path,
        env: Dict[str, str],
        streams: List[IO[bytes]],
        limits: Limits,
        takes_turns: bool = False,
    ) -> Json:
        """Run a process until it ends. `streams` are the files for stdin, stdout and stderr.

        One that `takes_turns` may stop itself instead. The outcome then has it as "waiting".
        """
        env = {**env, strays.VARIABLE: self._mark}
        env.pop(TURNS_VARIABLE, None)
        if takes_turns:
            env[TURNS_VARIABLE] = "1"

        def start() -> "subprocess.Popen[bytes]":
            return subprocess.Popen(
                argv,
                cwd=str(cwd),
                env=env,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                preexec_fn=self._enter_child,
            )

        process = Process(self, start, cwd, streams[1:], takes_turns)
        self._groups.append(process.pid)
        outcome = process.wait(limits)
        return dict(outcome, waiting=process) if process.is_waiting else outcome

    def forget(self, group: int) -> None:
        """Clean up after a process group that has ended."""
        self._groups.remove(group)
        if not self._groups:  # a waiting process would be taken for an orphan
            strays.kill_adopted(self._watchdog)
        self._tell_watchdog(self._groups)

    def _tell_watchdog(self, groups: List[int]) -> None:
        os.write(self._to_watchdog, " ".join(map(str, groups)).encode() + b"\n")

    def _enter_child(self) -> None:
        # The child reports its own group, so there is no moment at which it runs unguarded.
        os.setsid()
        self._tell_watchdog([*self._groups, os.getpid()])
        die_with_parent()  # `killall python3` would kill the watchdog too
        with contextlib.suppress(OSError):  # if memory runs out, the kernel kills the step first
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")


class Process:
    """This is a process that the supervisor has started, together with its process group."""

    def __init__(
        self,
        supervisor: Supervisor,
        start: Callable[[], "subprocess.Popen[bytes]"],
        cwd: Path,
        outputs: List[IO[bytes]],
        takes_turns: bool,
    ) -> None:
        self._supervisor, self._cwd = supervisor, cwd
        self._wait_flags = os.WUNTRACED if takes_turns else 0
        self._oom_kills = _oom_kills()
        half_free_bytes = max(_MIN_OUTPUT_LIMIT_BYTES, disk.free_bytes(cwd) // 2)
        self._max_bytes = min(MAX_OUTPUT_BYTES, half_free_bytes)
        self._popen = start()
        self._outputs = [os.dup(file.fileno()) for file in outputs]  # the caller closes its own
        self._last_wait: List[Any] = []
        self._has_ended = False
        self.pid = self._popen.pid

    @property
    def is_waiting(self) -> bool:
        """Return whether the process has stopped itself, to wait for its turn."""
        return bool(self._last_wait) and os.WIFSTOPPED(self._last_wait[1])

    def wait(self, limits: Limits) -> Json:
        """Let the process run until it ends, or until it waits for its next turn."""
        was_waiting, self._last_wait = self.is_waiting, []
        waiter = threading.Thread(target=self._wait_once)
        waiter.start()
        is_in_order = False
        try:
            if was_waiting:
                _signal_group(self.pid, signal.SIGCONT)
            stopped = self._watch(waiter, limits)
            is_in_order = not stopped
        finally:
            if not (is_in_order and self.is_waiting):
                _signal_group(self.pid, signal.SIGKILL)
                waiter.join()
                self.end()
        _, status, usage = self._last_wait
        # On a full disk, the process's own error message is lost with the rest of its output.
        has_failed = status and not stopped and not self.is_waiting
        no_room = has_failed and disk.is_full(self._cwd, suspected=True)
        return {
            "os_error": os.strerror(errno.ENOSPC) if no_room else None,
            "exit_code": os.WEXITSTATUS(status) if os.WIFEXITED(status) else None,
            "signal": _signal_name(os.WTERMSIG(status)) if os.WIFSIGNALED(status) else None,
            "stopped": stopped,
            "cpu_s": usage.ru_utime + usage.ru_stime,
            "oom_killed": None if self._oom_kills is None else _oom_kills() != self._oom_kills,
            "peak_memory_kb": usage.ru_maxrss // (1024 if sys.platform == "darwin" else 1),
        }

    def end(self) -> None:
        """Kill and reap whatever is left of the process."""
        if self._has_ended:
            return
        self._has_ended = True
        while self.is_waiting:
            _signal_group(self.pid, signal.SIGKILL)
            self._wait_once()
        self._popen.returncode = 0  # this tells Popen not to wait for the process again
        for descriptor in self._outputs:
            os.close(descriptor)
        self._supervisor.forget(self.pid)

    def _wait_once(self) -> None:
        self._last_wait = list(os.wait4(self.pid, self._wait_flags))

    def _watch(self, waiter: threading.Thread, limits: Limits) -> Optional[str]:
        """Wait for the process. Return why it has to be stopped, if it does not end by itself."""
        started = last_output = time.monotonic()
        size = 0
        while True:
            waiter.join(0.5)
            if not waiter.is_alive():
                return None
            self._supervisor.check_cancelled()
            now = time.monotonic()
            new_size = sum(os.fstat(descriptor).st_size for descriptor in self._outputs)
            if new_size != size:
                size, last_output = new_size, now
            if size > self._max_bytes:
                return "flood"
            if now - last_output > limits.silence_s or now - started > limits.total_s:
                return "timeout"


def die_with_parent() -> None:
    """Make Linux kill this process when its parent ends. Call it in a child, before exec."""
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _watchdog(from_runner: int, running_step: Path, mark: str) -> None:
    os.setsid()
    for stop in (signal.SIGTERM, signal.SIGHUP):  # systemd sends both
        signal.signal(stop, signal.SIG_IGN)
    groups: List[int] = []
    with os.fdopen(from_runner, "rb") as pipe:
        for line in pipe:
            groups = list(map(int, line.split()))
    disk.remove(running_step)  # this process is alive, so the step did not crash the board
    deadline = time.monotonic() + 5  # if nothing reaps orphans, the group never empties
    for group in groups:
        while _signal_group(group, signal.SIGKILL) and time.monotonic() < deadline:
            time.sleep(0.05)
    if groups:
        strays.kill_marked(mark)


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return "signal {}".format(number)


def _oom_kills() -> Optional[int]:
    """Count the processes that the kernel killed for memory. Kernels before 4.13 do not say."""
    match = re.search(r"^oom_kill (\d+)", system.read("/proc/vmstat") or "", re.M)
    return int(match.group(1)) if match else None
