"""The build step: the programs that a build's cases run, in a fresh copy of the source."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Callable, List, Tuple

from . import compilers, disk
from .processes import Supervisor
from .workspace import Json, Workspace

DARKNET = "edgebench-darknet"
PROBE = "edgebench-probe"
FRAMES = "edgebench-frames"
WITH_COMMANDS = "EDGEBENCH_COMMANDS="  # leaves none of darknet's commands out of the probe
_SILENCE_S = 3600  # nvcc can think for many minutes about one file
_LIMIT_S = 6 * 3600
_PASSING_TROUBLE = re.compile(rb"Killed|memory exhausted|out of memory|No space left")


def build(workspace: Workspace, supervisor: Supervisor, spec: Json, log: Path) -> Json:
    stamp = workspace.stamp(spec["key"])
    home = stamp.parent
    if stamp.exists():
        shutil.copyfile(str(home / "log.txt"), str(log))
        return dict(json.loads(stamp.read_bytes().decode()), cached=True)

    # make does not notice a changed variable, so each build starts from nothing. All do so at one
    # path, because CMake and -g compile it in.
    tree = workspace.builds / "tree"
    notes = tree / "edgebench" / "notes"
    for folder in (home, tree):
        shutil.rmtree(str(folder), ignore_errors=True)
    env = compilers.environment(notes, workspace.builds / "ccache")

    def make(*arguments: str) -> Json:
        argv = [*spec["make"], *arguments]
        with log.open("ab", buffering=0) as out, open(os.devnull, "rb") as nothing:
            out.write("$ {}\n".format(" ".join(map(shlex.quote, argv))).encode())
            return supervisor.run(argv, tree, env, [nothing, out, out], _SILENCE_S, _LIMIT_S)

    log.write_bytes(b"")
    try:
        workspace.unpack(spec["source"], tree)
        workspace.unpack(spec["overlay"], tree)
        notes.mkdir()
        programs, ended = _programs(make, spec["darknet"], log)
        if not programs:
            return dict(ended, ok=False)
        options = compilers.options(notes)
        home.mkdir()
        for program in programs:
            (tree / program).replace(home / program)
            disk.sync(home / program)
    finally:
        shutil.rmtree(str(tree), ignore_errors=True)

    timed = home / (PROBE if PROBE in programs else DARKNET)
    binary = timed.read_bytes()
    result = {
        "ok": True,
        "probe": PROBE in programs,
        "facts": {"frames": FRAMES in programs, "options": options},
        "openmp": b"GOMP_" in binary or b"__kmpc_" in binary,
        "program_sha256": disk.sha256(timed),
    }
    text = log.read_bytes()
    disk.write(home / "log.txt", text)
    if FRAMES in programs or not _PASSING_TROUBLE.search(text):  # else it deserves another try
        disk.write(stamp, json.dumps(result).encode())
    return result


def _programs(make: Callable[..., Json], needs_darknet: bool, log: Path) -> Tuple[List[str], Json]:
    """Those that were made, or none and how make ended. darknet is made only if it will be run."""
    how: List[str] = []
    ended = make(PROBE)
    probe = ended["exit_code"] == 0
    if ended["stopped"]:
        return [], ended
    darknet = needs_darknet or not probe
    if darknet:
        ended = make(DARKNET)
        if ended["exit_code"] != 0:
            return [], ended
    if not probe and b"undefined" in log.read_bytes():  # the network may call into a command
        how = [WITH_COMMANDS]
        probe = make(*how, PROBE)["exit_code"] == 0
    frames = probe and make(*how, FRAMES)["exit_code"] == 0
    return [DARKNET] * darknet + [PROBE] * probe + [FRAMES] * frames, ended
