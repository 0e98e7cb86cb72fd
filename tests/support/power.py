"""Taking a loopback board down, as a power cut or a shutdown does, and filling its disk."""

import contextlib
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support import tools
from tests.support.gate import parent

_BOOT_HOOK = """import builtins, sys
opener, moved = builtins.open, {moved!r}
builtins.open = lambda path, *args, **options: opener(moved.get(path, path), *args, **options)
"""


def processes(server):
    """Those that run on this board: they alone have its home folder, or its sshd as a parent."""
    mark, parents, found = f"HOME={server.home}".encode(), {}, set()
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            parents[pid] = parent(pid)
            if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                found.add(pid)
    sessions = {server.pid}
    while more := {pid for pid, above in parents.items() if above in sessions} - sessions:
        sessions |= more
    return set(filter(tools.is_running, (found | sessions) - {server.pid}))


def running(server, word):
    """The board's processes that have `word` among their arguments."""

    def argv(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")
        return []

    return {pid for pid in processes(server) if word in argv(pid)}


def kill_first(server, word):
    """Python with that argument, but not a fork of it. Returns whether there was one."""
    with contextlib.suppress(OSError):
        found = running(server, "-I") & running(server, word)
        firsts = [pid for pid in found if parent(pid) not in found]
        _signal(firsts, signal.SIGKILL)
        return bool(firsts)
    return False


def kill_pythons(server):
    """As `killall -9 python3` does, but all at the same moment. Returns whether there were any."""
    pids = running(server, "-I")
    for number in (signal.SIGSTOP, signal.SIGKILL):
        _signal(pids, number)
    return bool(pids)


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def cut(server):
    """All are frozen before any is killed, so that none can tidy up after another."""
    frozen = set()
    os.kill(server.pid, signal.SIGSTOP)
    while more := processes(server) - frozen:
        _signal(more, signal.SIGSTOP)
        frozen |= more
    _signal([server.pid, *frozen], signal.SIGKILL)
    server.stop()
    tools.wait_for(lambda: not any(map(tools.is_running, frozen)), "the board to go down")


def shut_down(server):
    """In the worst order: the youngest process, which is the launch, is told first."""
    pids = sorted(processes(server), reverse=True)
    server.stop()
    _signal(pids, signal.SIGTERM)
    tools.wait_for(lambda: not any(map(tools.is_running, pids)), "the board to shut down")


def new_boot(board, uptime_s=1000):
    """Gives a stand-in board a boot id and an uptime of its own."""
    files = {"/proc/sys/kernel/random/boot_id": uuid.uuid4(), "/proc/uptime": uptime_s}
    moved = {path: str(board.put(path[1:], value)) for path, value in files.items()}
    (board.site / "boot_hook.py").write_text(_BOOT_HOOK.format(moved=moved))
    (board.site / "boot.pth").write_text("import boot_hook\n")


class SmallDisk:
    """A real file system of a few megabytes, in a mount namespace that only this test enters."""

    def __init__(self, folder, megabytes):
        folder.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m small "$0" && echo ready && exec cat'
        self._keeper = subprocess.Popen(
            [tools.program("unshare"), "-rm", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self._keeper.stdout.readline():
            self.close()
            pytest.skip("needs a kernel that lets users make a mount namespace")
        self.inside = folder
        self.path = Path(f"/proc/{self._keeper.pid}/root{folder}")  # as seen from outside
        self.python = folder.with_name("python-inside")
        enter = f"{tools.program('nsenter')} -t {self._keeper.pid} -U -m --preserve-credentials"
        self.python.write_text(f'#!/bin/sh\nexec {enter} {sys.executable} "$@"\n')
        self.python.chmod(0o755)

    def fill(self, but_bytes=0):
        with (self.path / "filler").open("ab", buffering=0) as file:
            with contextlib.suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(max(0, file.tell() - but_bytes))

    def clear(self):
        (self.path / "filler").unlink()

    def close(self):
        self._keeper.communicate()
