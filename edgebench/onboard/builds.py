"""The build step: darknet and then the probe, in a fresh copy of the source."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import List

from . import disk, toolchain
from .processes import Supervisor
from .workspace import Json, Workspace

DARKNET = "edgebench-darknet"
PROBE = "edgebench-probe"
FRAMES = "edgebench-frames"
_SILENCE_S = 3600  # nvcc can think for many minutes about one file
_LIMIT_S = 6 * 3600
_PASSING_TROUBLE = re.compile(rb"Killed|memory exhausted|out of memory|No space left")


def build(workspace: Workspace, supervisor: Supervisor, spec: Json, log: Path) -> Json:
    stamp = workspace.stamp(spec["key"])
    home = stamp.parent
    if stamp.exists():
        shutil.copyfile(str(home / "log.txt"), str(log))
        return dict(json.loads(stamp.read_bytes().decode()), cached=True)

    # make does not notice a changed variable, so no object is ever shared between builds.
    shutil.rmtree(str(home), ignore_errors=True)
    tree = home / "tree"
    log.write_bytes(b"")
    try:
        workspace.unpack(spec["source"], tree)
        workspace.unpack(spec["overlay"], tree)
        ended = _make(supervisor, [*spec["make"], DARKNET], tree, log)
        if ended["exit_code"] != 0:
            return dict(ended, ok=False)
        probe = False
        if spec["probe"]:
            probe = _make(supervisor, [*spec["make"], PROBE], tree, log)["exit_code"] == 0
        frames = probe and (tree / "edgebench" / "frames.c").exists()
        frames = frames and _make(supervisor, [*spec["make"], FRAMES], tree, log)["exit_code"] == 0
        for program in [DARKNET, *[PROBE] * probe, *[FRAMES] * frames]:
            (tree / program).replace(home / program)
            disk.sync(home / program)
    finally:
        shutil.rmtree(str(tree), ignore_errors=True)

    binary = (home / DARKNET).read_bytes()
    result = {
        "ok": True,
        "probe": probe,
        "facts": {"frames": frames},
        "openmp": b"GOMP_" in binary or b"__kmpc_" in binary,
        "program_sha256": disk.sha256(home / (PROBE if probe else DARKNET)),
    }
    text = log.read_bytes()
    disk.write(home / "log.txt", text)
    if frames or not _PASSING_TROUBLE.search(text):  # else what failed deserves another try
        disk.write(stamp, json.dumps(result).encode())
    return result


def _make(supervisor: Supervisor, argv: List[str], tree: Path, log: Path) -> Json:
    with log.open("ab", buffering=0) as out, open(os.devnull, "rb") as nothing:
        out.write("$ {}\n".format(" ".join(map(shlex.quote, argv))).encode())
        # With no date compiled in, a flag that changes nothing gives the very same program.
        env = dict(toolchain.environment(), SOURCE_DATE_EPOCH="1")
        return supervisor.run(argv, tree, env, [nothing, out, out], _SILENCE_S, _LIMIT_S)
