"""Prepares the process that runs a case in an engine other than darknet."""

import json
import os
import sys
from pathlib import Path
from typing import Dict, List, NamedTuple

from . import engine_cache, libraries
from .protocol import ENGINE_CACHE, ENGINE_SPEC, Json
from .workspace import Workspace

# An engine has no build. Its driver does all that the probe's programs do.
BUILT: Json = {"probe": True, "facts": {"frames": True}}
_TENSORRT_BUILD_S = 3600  # a build prints nothing, and can take many minutes


class Program(NamedTuple):
    argv: List[str]
    env: Dict[str, str]
    extra_time_s: float = 0


def blobs(case: Json) -> List[str]:
    engine = case.get("engine") or {}
    used = filter(None, (engine.get("library"), engine.get("image_library")))
    return [blob for library in used for blob in library["wheels"].values()]


def _in_library(workspace: Workspace, library: Json, module: str) -> Program:
    """Return the program that runs one of our modules in the Python that has this library."""
    python, env = libraries.command(workspace, library)
    return Program([*python, sys.argv[0], module], env)


def frame_stages(workspace: Workspace, case: Json, env: Dict[str, str]) -> Program:
    """Return the program that times OpenCV's stages of a pipeline, with its whole environment."""
    if not case.get("engine"):  # -I would hide an OpenCV in the user's own folder
        return Program([sys.executable, sys.argv[0], "opencv_stages"], env)
    program = _in_library(workspace, case["engine"]["image_library"], "opencv_stages")
    if case["engine"]["library"]["wheels"]:  # their numpy may not suit the board's own OpenCV
        env = dict(env, PYTHONPATH=os.environ.get("PYTHONPATH", ""))
    return program._replace(env=dict(env, **program.env))


def driver(workspace: Workspace, job: str, case: Json, cwd: Path) -> Program:
    """Write the driver's files into the case's folder. The program replaces the probe."""
    engine = case["engine"]
    spec = dict(engine, job=job, detects=bool(case["check"] and case["check"]["detects"]))
    (cwd / ENGINE_SPEC).write_bytes(json.dumps(spec).encode())
    program = _in_library(workspace, engine["library"], "engine_driver")
    if engine["cache_key"]:
        folder = workspace.builds / ("tensorrt-" + engine["cache_key"])
        if not (cwd / ENGINE_CACHE).is_symlink():
            (cwd / ENGINE_CACHE).symlink_to(folder)
        if not engine_cache.prepare(folder, job, engine["rebuild"]):
            return program._replace(extra_time_s=_TENSORRT_BUILD_S)
    return program
