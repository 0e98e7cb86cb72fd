"""Finds an engine's library in a Python on the board, and unpacks the wheels that replace it."""

import getpass
import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from . import system, toolchain
from .protocol import NO_USAGE_REPORTS_VARIABLE, Json
from .workspace import Workspace

# Without this, the OpenBLAS in numpy 1.19.5 stops with an illegal instruction on a Jetson.
OPENBLAS_FIX = {"OPENBLAS_CORETYPE": "ARMV8"}
_IMPORT_TIMEOUT_S = 120
_MARK = "edgebench-library "
# This runs as a separate process, because an import can crash. It prints the platform first.
_DESCRIBE = """
import json, os, platform, struct, sys
def report(**facts):
    sys.stdout.write("\\nedgebench-library " + json.dumps(facts) + "\\n")
    sys.stdout.flush()
try:
    libc = os.confstr("CS_GNU_LIBC_VERSION")
except (OSError, ValueError):
    libc = None
report(python_version=platform.python_version(), implementation=platform.python_implementation(),
       abi_flags=getattr(sys, "abiflags", ""), machine=platform.machine(), libc=libc,
       bits=8 * struct.calcsize("P"))
if sys.argv[1] == "opencv":
    import cv2
    report(version=cv2.__version__, build_text=cv2.getBuildInformation(),
           reads_darknet=hasattr(getattr(cv2, "dnn", None), "readNetFromDarknet"))
else:
    import onnxruntime as ort
    report(version=ort.__version__, providers=ort.get_available_providers(),
           build_text=getattr(ort, "get_build_info", str)())
"""


def _interpreter(python: Optional[str]) -> str:
    """Expand a stored path, which has `~` and `$USER` in place of the user's name."""
    if python is None:
        return sys.executable
    parts = [getpass.getuser() if part == "$USER" else part for part in python.split("/")]
    return os.path.expanduser("/".join(parts))


def describe(name: str, python: Optional[str]) -> Json:
    """Import a library as a launch would. Return the facts, and the error if it failed."""
    facts = _try_import(name, python, {})
    if facts["exit_code"] == -signal.SIGILL and facts.get("machine") == "aarch64":
        return _try_import(name, python, OPENBLAS_FIX)
    return facts


def _try_import(name: str, python: Optional[str], env: Dict[str, str]) -> Json:
    try:
        done = subprocess.run(
            [_interpreter(python), "-c", _DESCRIBE, name],
            env={**toolchain.environment(), NO_USAGE_REPORTS_VARIABLE: "1", **env},
            cwd="/",  # Python would import a cv2.py in the current folder.
            timeout=_IMPORT_TIMEOUT_S,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        stdout, exit_code = done.stdout, done.returncode
        error = system.last_line(done.stderr.decode(errors="replace"))
    except OSError as failure:
        stdout, exit_code, error = b"", 1, failure.strerror or ""
    except subprocess.TimeoutExpired as failure:
        stdout, exit_code, error = failure.stdout or b"", 1, "the import did not end"
    if exit_code < 0:
        error = "Python was killed by signal {}".format(-exit_code)
    facts = {"exit_code": exit_code, "error": error, "env": env}
    for line in stdout.decode(errors="replace").splitlines():
        if line.startswith(_MARK):
            facts.update(json.loads(line[len(_MARK) :]))
    return facts


def command(workspace: Workspace, library: Json) -> Tuple[List[str], Dict[str, str]]:
    """Return the Python command and the variables with which a program imports this library."""
    argv, env = [_interpreter(library["python"])], dict(library["env"])
    if library["wheels"]:
        blobs = sorted(library["wheels"].values())
        key = hashlib.sha256(" ".join(blobs).encode()).hexdigest()[:24]
        folder = workspace.builds / ("wheels-" + key)
        for blob in blobs:
            _unpack(workspace.blobs / blob, folder)
        argv.append("-S")  # This hides the board's own packages.
        env["PYTHONPATH"] = str(folder)
    return argv, env


def _unpack(wheel: Path, folder: Path) -> None:
    """Write each file that is missing or has the wrong size, so an interruption does no harm."""
    import zipfile  # imported here, so that the agent starts sooner

    try:
        with zipfile.ZipFile(str(wheel)) as archive:
            missing = [
                member
                for member in archive.infolist()
                if not member.is_dir() and _size(folder / member.filename) != member.file_size
            ]
            archive.extractall(str(folder), missing)
    except zipfile.BadZipFile as error:
        wheel.unlink()  # The next start uploads it again.
        raise OSError("the upload {} is damaged".format(wheel.name)) from error
    if missing:
        os.sync()  # Otherwise the kernel would write the files during a timed launch.


def _size(path: Path) -> Optional[int]:
    return path.stat().st_size if path.exists() else None
