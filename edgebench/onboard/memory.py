"""Reads how much more memory the runner's processes can take without swapping."""

import re
from pathlib import PurePosixPath
from typing import Iterator, Optional

from . import system

# Each cgroup version has its line in /proc/self/cgroup, its folder, its limit and its use.
_CGROUPS = (
    (r"^0::(.*)", "/sys/fs/cgroup", "memory.max", "memory.current"),
    (r":memory:(.*)", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
)


def on_board_mb() -> Optional[float]:
    match = re.search(r"^MemAvailable:\s+(\d+)", system.read("/proc/meminfo") or "", re.M)
    return int(match.group(1)) / 1024 if match else None


def available_mb() -> Optional[float]:
    """Return the board's available memory, or less if a container or a service has a limit."""
    board_mb = on_board_mb()
    return None if board_mb is None else min([board_mb, *_below_limits_mb()])


def _below_limits_mb() -> Iterator[float]:
    for pattern, root, limit_file, use_file in _CGROUPS:
        for own in re.findall(pattern, system.read("/proc/self/cgroup") or "", re.M):
            for group in (PurePosixPath(own), *PurePosixPath(own).parents):
                folder = "{}{}/".format(root, str(group).rstrip("/"))
                limit, use = system.number(folder + limit_file), system.number(folder + use_file)
                if limit is not None and use is not None:
                    # The use includes cached files, which the kernel drops when it needs room.
                    stat = system.read(folder + "memory.stat") or ""
                    cached = dict(re.findall(r"^(?:total_)?((?:in)?active_file) (\d+)", stat, re.M))
                    yield (limit - use + sum(map(int, cached.values()))) / (1 << 20)
