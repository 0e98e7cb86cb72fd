"""Checks in /proc that a process uses no CPU while it waits for its turn."""

import os
import time
from typing import List

from . import strays, system
from .protocol import Json

_NOT_RUNNING = set("TtZX")  # These are the states of a stopped thread and of one that has ended.
_STOP_WAIT_S = 1


class WaitCheck:
    """Watches all threads of a launch, including those of the processes that it has started."""

    def __init__(self, session: int) -> None:
        self._pids = strays.in_session(session)
        self._all_stopped = True
        self._waiting_ticks = self._ticks_at_stop = 0
        self.wait_begins()

    def wait_begins(self) -> None:
        """Return once every thread has stopped, so that the next turn has the board to itself."""
        deadline_s = time.monotonic() + _STOP_WAIT_S
        while self._all_stopped and not self._is_stopped():
            self._all_stopped = time.monotonic() < deadline_s
            time.sleep(0.001)
        self._ticks_at_stop = self._ticks()

    def wait_ends(self) -> None:
        self._waiting_ticks += max(0, self._ticks() - self._ticks_at_stop)

    def result(self) -> Json:
        if not self._pids:
            return {}
        cpu_ms = 1000 * self._waiting_ticks / os.sysconf("SC_CLK_TCK")
        return {"threads_stopped": self._all_stopped, "waiting_cpu_ms": cpu_ms}

    def _is_stopped(self) -> bool:
        paths = [path for pid in self._pids for path in system.find(f"/proc/{pid}/task/*/stat")]
        return {state for path in paths for state in _fields(path)[:1]} <= _NOT_RUNNING

    def _ticks(self) -> int:
        """Return the user and system time of all threads."""
        return sum(int(each) for pid in self._pids for each in _fields(f"/proc/{pid}/stat")[11:13])


def _fields(path: str) -> List[str]:
    """Return the fields of a stat file, from the state on."""
    return (system.read(path) or "").rpartition(")")[2].split()
