"""The programs that scripts/setup.sh unpacks under .tools, or the machine's own."""

import os
import shutil
import time
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent.parent
SHARED = PROJECT.parent / "shared" / "data"
UNPACKED = PROJECT / ".tools" / "root"
PYTHON_36 = PROJECT / ".tools" / "python3.6" / "bin" / "python3.6"
PATH = os.pathsep.join(
    [os.environ["PATH"], *(str(UNPACKED / name) for name in ("usr/sbin", "usr/bin")), "/usr/sbin"]
)
LIBRARY_PATH = os.pathsep.join(map(str, UNPACKED.glob("**/lib/*-linux-gnu*")))

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the published captures are not here")


def unavailable(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI must have {what}")
    pytest.skip(f"needs {what}; `make test` sets it up")


def program(name):
    return shutil.which(name, path=PATH) or unavailable(name)


def ssh_server_program(name):
    path = PROJECT / ".tools" / "ssh-servers" / "bin" / name
    if not path.exists():
        pytest.skip(f"needs conda-forge's {name}, which `make test-slow` gets from micromamba")
    return str(path)


def wait_for(condition, what, limit_s=120):
    """The limit only turns a hang into a failure. No test depends on how long anything takes."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)
    return value


def kill(process):
    """Waits too, because a killed process holds its locks until it has really ended."""
    process.kill()
    process.wait()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
