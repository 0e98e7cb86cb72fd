"""Kills the processes of a step that have left its process group, as a daemon does with setsid."""

import contextlib
import os
import signal
import time
from typing import Iterator, List

from . import system

VARIABLE = "EDGEBENCH_RUNNER"  # every process of a step inherits it
_MAX_KILLING_S = 5


def kill_adopted(watchdog: int) -> None:
    """Kill and reap the orphans that Linux has given to the runner, and then their orphans.

    The runner's other children are the watchdog, and those that share the runner's session.
    """
    unkillable = {watchdog}
    while True:
        orphans = set(_children_in_other_sessions()) - unkillable
        if not orphans:
            return
        for pid in orphans:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except OSError:  # it has become another user
                unkillable.add(pid)


def kill_marked(mark: str) -> None:
    """Kill the processes whose VARIABLE is `mark`. Only this finds them once the runner is dead."""
    entry, deadline = "{}={}".format(VARIABLE, mark), time.monotonic() + _MAX_KILLING_S
    while time.monotonic() < deadline:
        marked = [pid for pid in _pids() if entry in _read(pid, "environ").split("\0")]
        if not marked:
            return
        for pid in marked:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)


def in_session(session: int) -> List[int]:
    return [pid for pid in _pids() if _stat(pid)[3:4] == [str(session)]]


def _stat(pid: int) -> List[str]:
    return _read(pid, "stat").rpartition(")")[2].split()  # state, parent, group, session


def _children_in_other_sessions() -> Iterator[int]:
    for pid in _pids():
        fields = _stat(pid)
        if fields and int(fields[1]) == os.getpid() and int(fields[3]) != os.getsid(0):
            yield pid


def _pids() -> List[int]:
    names = os.listdir("/proc") if os.path.isdir("/proc") else []
    return [int(name) for name in names if name.isdigit()]


def _read(pid: int, name: str) -> str:
    return system.read("/proc/{}/{}".format(pid, name)) or ""
