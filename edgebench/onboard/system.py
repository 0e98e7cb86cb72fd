"""Reading the board: kernel files and vendor tools, any of which may be missing or refuse."""

import glob
import os
import re
import shutil
import subprocess
from typing import Dict, List, Optional

_TOOL_FOLDERS = ("/usr/sbin", "/usr/bin", "/opt/vc/bin")  # SSH commands get no sbin on their PATH


def read(path: str) -> Optional[str]:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace").strip()
    except (OSError, AttributeError):  # a sensor that is powered off reads as None
        return None


def number(path: str) -> Optional[int]:
    text = read(path) or ""
    return int(text) if re.fullmatch(r"-?\d+", text) else None


def find(pattern: str) -> List[str]:
    return sorted(glob.glob(pattern))


def tool(name: str) -> Optional[str]:
    return shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *_TOOL_FOLDERS]))


def output_of(
    argv: List[str], env: Optional[Dict[str, str]] = None, typed: bytes = b"", errors: bool = False
) -> str:
    """What a command prints, or '' if it is missing or stuck."""
    try:
        done = subprocess.run(
            argv,
            env=env,
            timeout=30,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if errors else subprocess.DEVNULL,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def ask(name: str, *arguments: str) -> str:
    """What a vendor tool prints, or '' on a board without it."""
    path = tool(name)
    return output_of([path, *arguments]) if path else ""


def parse_cpus(text: str) -> List[int]:
    """From the kernel's `0-3,5`, or from `0 1 2`."""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", text)
    return sorted({cpu for a, b in ranges for cpu in range(int(a), int(b or a) + 1)})


def format_cpus(cpus: List[int]) -> str:
    starts = [cpu for cpu in cpus if cpu - 1 not in cpus]
    ends = [cpu for cpu in cpus if cpu + 1 not in cpus]
    return ",".join(str(a) if a == b else "{}-{}".format(a, b) for a, b in zip(starts, ends))
