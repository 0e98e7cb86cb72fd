"""Reads the board's power mode, online cores, governors and clock lock, without root."""

import os
import re
from typing import Dict, List, Optional, Tuple

from . import system
from .protocol import Json

_CPUS = "/sys/devices/system/cpu"
GPU_NAME = re.compile(r"gpu|gp10b|gv11b|ga10b|mali|bifrost", re.I)  # not vic or nvdec


def online_cpus() -> List[int]:
    return system.parse_cpus(system.read(_CPUS + "/online") or "")


def isolated_cpus() -> List[int]:
    """Return the cores of `isolcpus`. The kernel moves no thread to them, or between them."""
    return system.parse_cpus(system.read(_CPUS + "/isolated") or "")


def cpu_clusters() -> Dict[str, str]:
    """Map each group of online cores that share a clock, such as `0-3`, to its cpufreq folder."""
    clusters: Dict[str, str] = {}
    for cpu in online_cpus():
        folder = "{}/cpu{}/cpufreq".format(_CPUS, cpu)
        if system.read(folder + "/scaling_governor"):
            related = system.parse_cpus(system.read(folder + "/related_cpus") or str(cpu))
            clusters.setdefault(system.format_cpus(related), folder)
    return clusters


def gpu_folder() -> Optional[str]:
    for folder in system.find("/sys/class/devfreq/*"):
        device = re.findall(r"(?:OF_NAME|DRIVER)=.*", system.read(folder + "/device/uevent") or "")
        if GPU_NAME.search(" ".join([os.path.basename(folder), *device])):  # some are just devfreq0
            return folder
    return None


def parse_power_mode(output: str) -> Tuple[Optional[str], Optional[int]]:
    """Parse `nvpmodel -q`. Without root it also prints errors, but it still gives the mode."""
    match = re.search(r"NV Power Mode: *(\S+)\s+(?:NVPM .*\s+)*(\d+)\s*$", output, re.M)
    return (match.group(1), int(match.group(2))) if match else (None, None)


def power_mode() -> Tuple[Optional[str], Optional[int]]:
    return parse_power_mode(system.run_tool("nvpmodel", "-q"))


def power_modes() -> Dict[str, int]:
    """Read the modes' ids from the board's own table. Mode 0 is not always the fastest."""
    text = (system.read("/etc/nvpmodel.conf") or "") if system.tool("nvpmodel") else ""
    modes = re.findall(r"^\s*<\s*POWER_MODEL\s+ID=(\d+)\s+NAME=([^\s>]+)", text, re.M)
    return {name: int(number) for number, name in modes}


def power_gating(mode: Optional[int]) -> List[Tuple[str, str]]:
    """Return the parts of the chip that a mode powers off. These can change only at boot."""
    blocks = re.split(r"^\s*<", system.read("/etc/nvpmodel.conf") or "", flags=re.M)
    block = "".join(b for b in blocks if re.match(r"\s*POWER_MODEL\s+ID={}\s".format(mode), b))
    return sorted(re.findall(r"^[^#\n]*?(\w+_PG_MASK)\s+(\w+)", block, re.M))


def _is_locked(governor: str, low: str, high: str) -> Optional[bool]:
    if system.read(governor) == "performance":
        return True
    lowest, highest = system.number(low), system.number(high)
    return None if lowest is None or highest is None else lowest == highest


def are_locked() -> Optional[bool]:
    """Check the GPU too, because a Jetson's CPU can have equal limits without jetson_clocks."""
    locked = [
        _is_locked(f + "/scaling_governor", f + "/scaling_min_freq", f + "/scaling_max_freq")
        for f in cpu_clusters().values()
    ]
    gpu = gpu_folder()
    if gpu:
        locked.append(_is_locked(gpu + "/governor", gpu + "/min_freq", gpu + "/max_freq"))
    if False in locked:
        return False
    return True if locked and None not in locked else None


def state() -> Json:
    name, number = power_mode()
    online = online_cpus()
    governors = {system.read(folder + "/scaling_governor") for folder in cpu_clusters().values()}
    isolated = system.read(_CPUS + "/isolated")
    return {
        "cores": len(online) or os.cpu_count(),
        "online_cpus": system.format_cpus(online) or None,
        "isolated_cpus": "none" if isolated == "" else isolated,
        "governors": ",".join(sorted(filter(None, governors))) or None,
        "power_mode": name,
        "power_mode_id": number,
        "clocks_locked": are_locked(),
    }
