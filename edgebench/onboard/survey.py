"""Raw facts about the board. The controller interprets them."""

import contextlib
import getpass
import glob
import os
import struct
import subprocess
from pathlib import Path
from typing import Dict, List

from . import toolchain
from .workspace import Json

_FILES = {
    "model": "/proc/device-tree/model",
    "compatible": "/proc/device-tree/compatible",
    "tegra_release": "/etc/nv_tegra_release",
    "os_release": "/etc/os-release",
    "cpuinfo": "/proc/cpuinfo",
    "meminfo": "/proc/meminfo",
}
_COMMANDS = {
    "compiler": ["gcc", "--version"],
    "libc": ["getconf", "GNU_LIBC_VERSION"],
    "nvcc": ["nvcc", "--version"],
    "gpu": ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"],
    "opencv": ["pkg-config", "--modversion", "opencv4"],
    "packages": [
        "dpkg-query",
        "--show",
        "--showformat=${db:Status-Abbrev} ${Package} ${Version}\\n",
        "libcudnn*",
        "nvidia-l4t-core",
    ],
}


def output_of(argv: List[str], env: Dict[str, str]) -> str:
    """What a command prints, or '' if it is missing or stuck."""
    try:
        done = subprocess.run(
            argv,
            env=env,
            timeout=20,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def survey() -> Json:
    env = toolchain.environment()
    texts = {name: output_of(argv, env) for name, argv in _COMMANDS.items()}
    for name, path in _FILES.items():
        with contextlib.suppress(OSError):
            texts[name] = Path(path).read_bytes().decode(errors="replace")
    texts["cudnn_defines"] = toolchain.cudnn_defines(env)
    texts["opencl_vendors"] = " ".join(sorted(glob.glob("/etc/OpenCL/vendors/*.icd")))
    texts["search_paths"] = "\n".join(env.get(name, "") for name in toolchain.SEARCH_PATHS)
    with contextlib.suppress(KeyError, OSError):
        texts["user"] = getpass.getuser()
    system = os.uname()
    texts.update(home=str(Path.home()), kernel=system.release, machine=system.machine)
    # Python is built for the userland, which is 32-bit under some 64-bit kernels.
    return {"texts": texts, "bits": 8 * struct.calcsize("P"), "cores": os.cpu_count()}
