"""The build step compiles the programs that cases run, in a fresh copy of the source."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Callable, List, Tuple

from . import compilers, dependencies, disk, machine_code, nvidia, relink
from .processes import Limits, Supervisor
from .protocol import DARKNET, FRAMES, PROBE, Json
from .workspace import Workspace

_LIMITS = Limits(silence_s=3600, total_s=6 * 3600)  # nvcc can be silent for many minutes
_TEMPORARY_ERROR = re.compile(rb"Killed|memory exhausted|out of memory|No space left")


def build(workspace: Workspace, supervisor: Supervisor, spec: Json, log: Path) -> Json:
    chosen = nvidia.Chosen(workspace, spec)
    chosen.unpack(supervisor.check_cancelled)
    stamp = workspace.stamp(spec["key"])
    build_folder = stamp.parent
    reason = dependencies.why_stale(build_folder) if stamp.exists() else None
    if stamp.exists() and spec["rebuild"]:
        reason = "--rebuild was given"
    if stamp.exists() and not reason:
        shutil.copyfile(str(build_folder / "log.txt"), str(log))
        return dict(json.loads(stamp.read_bytes().decode()), cached=True)

    heading = ""
    if reason:
        changed = dependencies.changed_files(build_folder) or []
        heading = "\n  ".join(["Building again, because {}.".format(reason), *changed]) + "\n"
        stamp.unlink()

    # make does not notice a changed variable, so each build starts from a clean tree. All builds
    # use the same path, because CMake and -g compile the path into the program.
    tree = workspace.builds / "tree"
    notes = tree / "edgebench" / "notes"
    for folder in (build_folder, tree):
        shutil.rmtree(str(folder), ignore_errors=True)
    env = compilers.environment(notes, workspace.builds / "ccache", spec["rebuild"])
    env = chosen.environment(env)

    def run(argv: List[str]) -> Json:
        with log.open("ab", buffering=0) as out, open(os.devnull, "rb") as no_input:
            out.write("$ {}\n".format(" ".join(map(shlex.quote, argv))).encode())
            return supervisor.run(argv, tree, env, [no_input, out, out], _LIMITS)

    log.write_bytes(os.fsencode(heading))
    try:
        workspace.unpack(spec["source"], tree)
        workspace.unpack(spec["overlay"], tree)
        notes.mkdir()
        chosen.link_into(tree)
        started_ns = dependencies.now_ns(notes)
        programs, ended = _make_programs(lambda name: run([*spec["make"], name]), spec["darknet"])
        if not programs:
            return dict(ended, ok=False)
        options = compilers.options(notes)
        # This is also true without a probe, because darknet itself is then timed.
        placed = DARKNET in programs and all(
            relink.relink(tree / name, tree / DARKNET, notes, lambda a: run(a)["exit_code"] == 0)
            for name in programs[1:]
        )
        outside_files = dependencies.record(tree, notes, started_ns)
        chosen.check_build(outside_files or ())
        build_folder.mkdir()
        dependencies.save(build_folder, outside_files)
        for program in programs:
            (tree / program).replace(build_folder / program)
            disk.sync(build_folder / program)
    finally:
        shutil.rmtree(str(tree), ignore_errors=True)

    timed = build_folder / (PROBE if PROBE in programs else DARKNET)
    binary = timed.read_bytes()
    result: Json = {
        "ok": True,
        "probe": PROBE in programs,
        "facts": {
            "frames": FRAMES in programs,
            "options": options,
            "placed": placed,
            "kernels": machine_code.kernels(timed),
            "dependencies_sha256": dependencies.digest(outside_files),
        },
        "openmp": b"GOMP_" in binary or b"__kmpc_" in binary,
        "program_sha256": disk.sha256(timed),
    }
    text = log.read_bytes()[len(os.fsencode(heading)) :]
    disk.write(build_folder / "log.txt", text)
    result["files"] = {name: disk.sha256(build_folder / name) for name in [*programs, "log.txt"]}
    complete = FRAMES in programs and (placed or not spec["darknet"])
    if complete or not _TEMPORARY_ERROR.search(text):  # else the next run builds it again
        disk.write(stamp, json.dumps(result).encode())
    return dict(result, facts=dict(result["facts"], rebuilt_because=reason))


def has_other_dependencies(stamp: Path, outcome: Json) -> bool:
    """Return whether the cached build used other headers or libraries than an earlier build."""
    now = json.loads(stamp.read_bytes().decode()) if stamp.exists() else {}
    hashes = {(each.get("facts") or {}).get("dependencies_sha256") for each in (outcome, now)}
    return len(hashes - {None}) > 1


def _make_programs(make: Callable[[str], Json], needs_darknet: bool) -> Tuple[List[str], Json]:
    """Return the programs that were built, darknet first, and how make ended."""
    ended = make(PROBE)
    probe = ended["exit_code"] == 0
    if ended["stopped"]:
        return [], ended
    darknet = needs_darknet or not probe
    if darknet:
        ended = make(DARKNET)
        if ended["exit_code"] != 0:
            return [], ended
    frames = probe and make(FRAMES)["exit_code"] == 0
    is_built = {DARKNET: darknet, PROBE: probe, FRAMES: frames}
    return [name for name in is_built if is_built[name]], ended
