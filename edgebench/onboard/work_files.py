"""Checks that the work folder can be used, and that the files which a job needs are still there."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Dict, List, Optional

from . import disk, engine_launch, step_logs
from .protocol import DARKNET, FRAMES, LOST, PROBE, Json
from .workspace import JobFolder, Workspace

NO_EXEC = "programs cannot run there, most likely because it is mounted noexec"


def try_program(workspace: Workspace) -> Optional[str]:
    """Write a program where the work folder is or will be, and run it. Return any error."""
    try:
        with tempfile.TemporaryDirectory(dir=disk.nearest_existing(workspace.root)) as folder:
            program = Path(folder, "program")
            program.write_bytes(b"#!/bin/sh\n")
            program.chmod(0o700)
            try:
                subprocess.call([str(program)], stdin=subprocess.DEVNULL)
            except PermissionError:
                return NO_EXEC
    except OSError as error:
        return "it cannot be written ({})".format(error.strerror)
    return None


def describe_loss(workspace: Workspace, path: Path) -> str:
    """Name a file that has changed, or the largest folder that was deleted with it."""
    while path != workspace.root and not path.parent.exists():
        path = path.parent
    names = {
        workspace.root: "the whole work folder",
        workspace.blobs: "the uploads",
        workspace.builds: "the builds",
    }
    what = "the run's results" if workspace.jobs in (path, path.parent) else names.get(path)
    name = str(path.relative_to(workspace.root.parent))
    return name + (" ({})".format(what) if what else "") + LOST


def lost_results(workspace: Workspace, folder: JobFolder, seen: int) -> Optional[str]:
    """Name what a stopped job has lost of the results that follow its first `seen` steps."""
    if not folder.alive.exists():
        return describe_loss(workspace, folder.alive if folder.spec.exists() else folder.root)
    outcomes = folder.outcomes()
    for outcome in outcomes[seen:]:
        if not step_logs.are_intact(folder, outcome):
            return "the output of the step {}{}".format(outcome["step"], LOST)
    begun = {path.name for path in folder.root.glob(folder.output("*", "stdout").name)}
    begun -= {folder.output(outcome["step"], "stdout").name for outcome in outcomes}
    # One step, or one round of turns, may have been interrupted before it reached the journal.
    job = json.loads(folder.spec.read_bytes().decode()) if folder.spec.exists() else {}
    interrupted = len(job["cases"]) if job.get("turns") else 1
    return describe_loss(workspace, folder.journal) if len(begun) > interrupted else None


class NeededFiles:
    """Stops the runner when a step's files are lost, so that no case is blamed for it."""

    def __init__(self, workspace: Workspace, job: Json) -> None:
        self._workspace, self._job = workspace, job
        self._sizes: Dict[Path, int] = {}

    def check(self, step: Json, built: Dict[str, Json]) -> None:
        for path in self._of(step, built):
            size = path.stat().st_size if path.exists() else None
            if size is None or size != self._sizes.setdefault(path, size):
                raise SystemExit(describe_loss(self._workspace, path))

    def _of(self, step: Json, built: Dict[str, Json]) -> List[Path]:
        blobs, programs = [self._job["runner"]], []
        if step["kind"] != "build":
            case = self._job["cases"][step["target"]]
            blobs += [case["kit"], case["weights"], *case["files"].values()]
            blobs += engine_launch.blobs(case)
            if case["build"] in built:
                folder = self._workspace.builds / case["build"]
                timed = PROBE if built[case["build"]]["probe"] else DARKNET
                others = [folder / name for name in (DARKNET, FRAMES)]
                programs = [folder / timed, *(p for p in others if p in self._sizes or p.exists())]
        elif not self._workspace.stamp(step["target"]).exists():
            spec = self._job["builds"][step["target"]]
            blobs += [spec["source"], spec["overlay"]]
        return [*(self._workspace.blobs / blob for blob in blobs), *programs]
