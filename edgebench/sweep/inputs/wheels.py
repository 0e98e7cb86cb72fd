"""Download the wheels of an engine's library for a board's platform, with the controller's pip."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from edgebench import redaction
from edgebench.boards.libraries import TITLES, LibraryFacts, version_numbers
from edgebench.darknet.cache import Cache
from edgebench.errors import InputError

_REQUIREMENTS = {"opencv": "opencv-python-headless>=4.5.4,<5", "onnxruntime": "onnxruntime>=1.6"}
_FIRST_FOR_NUMPY_2 = {"opencv": (4, 11), "onnxruntime": (1, 19)}
_OLD_TAGS = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}  # by glibc's minor version
# pip ends with the same words whether an index has no wheel or did not answer.
_NO_WHEEL = "No matching distribution found"
_NO_ANSWER = ("Retrying (", "Could not fetch URL")


class NoWheelError(InputError):
    """The package index has no wheel for the board's platform."""


def pip_options(facts: LibraryFacts) -> list[str]:
    """Return the options with which pip chooses wheels for this Python, newest platform first."""
    major, minor, *_ = version_numbers(facts.python_version or "")
    glibc_minor = version_numbers(facts.libc)[1] if facts.libc else 0
    platforms = [
        f"{tag}_{facts.architecture}"
        for version in range(glibc_minor, 4, -1)
        for tag in (f"manylinux_2_{version}", _OLD_TAGS.get(version))
        if tag
    ]
    implementation = "cp" if facts.implementation == "CPython" else "py"
    return [
        f"--python-version={facts.python_version}",
        f"--implementation={implementation}",
        f"--abi={implementation}{major}{minor}{facts.abi_flags}",
        *(f"--platform={platform}" for platform in [*platforms, f"linux_{facts.architecture}"]),
    ]


def version_of(wheel: str) -> str:
    """Return the version that a wheel's library reports. OpenCV's file has a fourth number."""
    return ".".join(wheel.split("-")[1].split(".")[:3])


def cached(
    facts: LibraryFacts, cache: Cache, note: Callable[[str], None], dry_run: bool = False
) -> dict[str, str]:
    """Return each wheel's blob. Cached wheels are kept, so that a new release changes no run."""
    recipe = f"wheels {facts.name} {pip_options(facts)}"

    def fetch() -> dict[str, bytes]:
        note(f"Downloading {TITLES[facts.name]} for {facts.platform}")
        return download(facts)

    return (cache.derived_files(recipe) or {}) if dry_run else cache.derive_files(recipe, fetch)


def download(facts: LibraryFacts) -> dict[str, bytes]:
    """Return the library's wheel and then numpy's, by file name. A launch imports nothing else."""
    name, data = _download(_REQUIREMENTS[facts.name], facts)
    takes_numpy_2 = version_numbers(version_of(name)) >= _FIRST_FOR_NUMPY_2[facts.name]
    return dict([(name, data), _download("numpy" if takes_numpy_2 else "numpy<2", facts)])


def _download(requirement: str, facts: LibraryFacts) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-input"]
        options = ["--no-deps", "--only-binary=:all:", "--retries=1", f"--dest={folder}"]
        done = subprocess.run(
            [*pip, *options, *pip_options(facts), requirement],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode == 0:
            (wheel,) = Path(folder).glob("*.whl")
            return wheel.name, wheel.read_bytes()
    output = done.stdout + done.stderr
    if any(sign in output for sign in _NO_ANSWER):
        reason = "its package index did not answer"
    elif _NO_WHEEL in output:
        raise NoWheelError(f"pip finds no wheel of {requirement} for {facts.platform}.")
    else:
        reason = "".join(output.strip().splitlines()[-1:]).rstrip(".")
        reason = redaction.for_imported_log(reason)(reason)  # A run stores it.
    raise InputError(
        f"pip on this computer could not download {requirement}: {reason}.",
        "Check this computer's network and pip's settings. To work offline, set PIP_NO_INDEX=1 "
        "and PIP_FIND_LINKS to a folder with wheels for the board.",
    )
