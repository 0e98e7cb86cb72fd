"""Run the checks of `doctor`. A check fails only if the default sweep needs it; others warn."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from edgebench.boards import jtop_remedies, libraries
from edgebench.boards.facts import Facts
from edgebench.boards.link import Link
from edgebench.boards.profiles import Profile, Profiles
from edgebench.errors import InputError

CUDA_FOLDERS = ("/usr/local/cuda/include", "/usr/local/cudnn/include")
_OPENCV = "opencv2/opencv.hpp"
_OPENCV_FOLDERS = ("/usr/include/opencv4", "/usr/local/include/opencv4")
INSTALL = {
    **dict.fromkeys(("make", "gcc", "g++"), "sudo apt install build-essential"),
    **dict.fromkeys(("nvcc", "cudnn.h"), "sudo apt install nvidia-jetpack  # on a Jetson"),
    "CL/cl.h": "sudo apt install ocl-icd-opencl-dev",
    "nnpack.h": "build the NNPACK that the tree's README names, and put it in /usr/local",
    "cmake": "sudo apt install cmake  # or, where that is older than 3.24: sudo pip3 install cmake",
    _OPENCV: "sudo apt install libopencv-dev",
}
_FIX_OPENCL = (
    "Install the GPU's driver, and name its library in /etc/OpenCL/vendors/mali.icd. "
    "To get access to /dev/mali0, run: sudo usermod -aG video $USER"
)
_HANK_AI_NEEDS = {"cmake": (3, 24), "g++": (9, 0)}  # g++ 9 has std::filesystem built in.
_MIN_DISK_MB = 300  # This fits the default model's weights and one build.
_MIN_MEMORY_MB = 450


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    remedy: str | None = None


def run(
    link: Link,
    profiles: Profiles,
    find_forks: Callable[[Link], set[str]],
    engine_python: str | None,
) -> list[Check]:
    """`find_forks` returns the names of the forks that the board's sources are."""
    facts = link.facts
    named = link.board.profile
    profile = profiles.get(named) if named else profiles.detect(facts.device_tree)
    mismatch = profiles.mismatch(profile, facts.device_tree) or ""
    return [
        Check("connection", "ok", "logged in, and Python runs"),
        _check("profile", not mismatch, profile.name, mismatch, "Fix `profile` in edgebench.toml."),
        *_tools(link, profile),
        *_sources(link, find_forks),
        *(_engine(link, name, engine_python) for name in libraries.TITLES),
        _work_folder(link),
        *_disk_and_memory(facts, link.board.name),
        *_sensors(link, profile),
        *_settings(link),
    ]


def _check(name: str, ok: bool, good: str, bad: str, remedy: str, needed: bool = False) -> Check:
    if ok:
        return Check(name, "ok", good)
    return Check(name, "failed" if needed else "warning", bad, remedy)


def _tools(link: Link, profile: Profile) -> Iterator[Check]:
    environment = link.facts.environment
    flags_on = {name for name, value in profile.base_flags.items() if value == "1"}
    flags_on |= {name for name, values in profile.matrix.items() if "1" in values}
    programs, headers = ["make", "gcc", "g++", "nvcc"], ["cudnn.h", "CL/cl.h", "nnpack.h"]
    lacking = link.agent.lacking(programs, headers, CUDA_FOLDERS)

    def present(name: str, parts: list[str], version: str | None, needed: bool) -> Check:
        absent = [part for part in parts if part in lacking]
        bad, remedy = f"no {', '.join(absent)}", INSTALL[parts[0]]
        return _check(name, not absent, version or "present", bad, remedy, needed)

    yield present("compiler", ["make", "gcc", "g++"], environment.compiler, needed=True)
    if "GPU" in flags_on or environment.compute_capability:
        yield present("nvcc", ["nvcc"], environment.cuda, "GPU" in flags_on)
        yield present("cudnn", ["cudnn.h"], environment.cudnn, "CUDNN" in flags_on)
    if "NNPACK" in flags_on or "nnpack.h" not in lacking:
        yield present("nnpack", ["nnpack.h"], None, "NNPACK" in flags_on)
    if "OPENCL" in flags_on or link.facts.opencl_is_gpu:
        yield present("opencl-headers", ["CL/cl.h"], None, "OPENCL" in flags_on)
        device, is_gpu = environment.opencl_device, link.facts.opencl_is_gpu
        good = f"{device}, driver {environment.opencl_driver}"
        bad = f"{device} is not a GPU" if device else "no device"
        yield _check("opencl", is_gpu, good, bad, _FIX_OPENCL, "OPENCL" in flags_on)


def _sources(link: Link, find_forks: Callable[[Link], set[str]]) -> Iterator[Check]:
    try:
        forks = find_forks(link)
    except InputError as error:  # A sweep may still name another source.
        remedy = error.remedy or "Correct the board's `sources` in edgebench.toml."
        yield Check("source", "warning", error.cause, remedy)
        return
    if forks:
        yield Check("source", "ok", ", ".join(sorted(forks)))
    if "hank-ai" in forks:
        yield _hank_ai(link)


def _hank_ai(link: Link) -> Check:
    """Check the tools that only the hank-ai fork needs."""
    board = link.facts.environment
    if board.l4t and board.cuda and int(board.cuda.split(".")[0]) < 11:
        detail = f"for the GPU, this fork needs CUDA 11, and JetPack 4 stops at {board.cuda}"
        return Check("hank-ai", "warning", detail, "Use AlexeyAB's fork on this board.")
    good, bad, remedies = [], [], []
    for program, version_line in link.versions(_HANK_AI_NEEDS).items():
        minimum = _HANK_AI_NEEDS[program]
        numbers = re.findall(r"(\d+)\.(\d+)\.\d+", re.sub(r"\(.*?\)", "", version_line or ""))
        name = f"{program} {'.'.join(numbers[0])}" if numbers else None
        if name and tuple(map(int, numbers[0])) >= minimum:
            good.append(name)
            continue
        wanted = f"{program} {minimum[0]}.{minimum[1]} or later"
        bad.append(f"{wanted}, not {name}" if name else wanted)
        newer_gcc = "install a newer g++, and name it with --flag CPP=PROGRAM"
        remedies.append(newer_gcc if name and program == "g++" else INSTALL[program])
    if link.agent.lacking(programs=[], headers=[_OPENCV], folders=_OPENCV_FOLDERS):
        bad.append("OpenCV's headers")
        remedies.insert(0, INSTALL[_OPENCV])
    has, lacks = f"{', '.join(good)} and OpenCV", f"this fork needs: {'; '.join(bad)}"
    return _check("hank-ai", not bad, has, lacks, "; ".join(remedies))


def _engine(link: Link, name: str, python: str | None) -> Check:
    """List the values of --engine that a library gives on this board. Nothing is downloaded."""
    facts, row = link.library(name, python), f"engine-{name}"
    if not (reason := facts.why_unusable):
        source, built = f"the board's {libraries.TITLES[name]} {facts.version}", facts.targets
    elif facts.suits_pypi:
        source = f"a wheel that a sweep fetches for {facts.platform}, because {reason}"
        built = libraries.wheel_targets(name)
    else:
        detail = f"{reason}, and PyPI has no wheel for {facts.platform}"
        return Check(row, "warning", detail, libraries.install_remedy(name))
    has_cuda = link.facts.environment.compute_capability is not None
    has_device = {"": True, "opencl": link.facts.opencl_is_gpu}
    engines = [each for each in built if has_device.get(each.partition(":")[2], has_cuda)]
    detail = f"{', '.join(engines)}: from {source}"
    if has_cuda and f"{name}:cuda" not in engines:
        remedy = libraries.install_remedy(f"{name}:cuda")
        return Check(row, "warning", f"{detail}. It cannot use CUDA", remedy)
    return Check(row, "ok", detail)


def _work_folder(link: Link) -> Check:
    error = link.agent.try_program()
    remedy = "In edgebench.toml, set the board's `workdir` to a folder on another file system."
    good = "a program can be written and run there"
    return _check("work-folder", not error, good, error or "", remedy, needed=True)


def _disk_and_memory(facts: Facts, board: str) -> Iterator[Check]:
    free_mb = facts.free_bytes // 10**6
    text, remedy = f"{free_mb:,} MB free", f"edgebench board clean {board}"
    yield _check("disk", free_mb >= _MIN_DISK_MB, text, text, remedy, needed=True)
    memory_mb, swap_mb = facts.environment.memory_mb, facts.environment.swap_mb or 0
    if memory_mb:
        text = f"{memory_mb:,} MB, and {swap_mb:,} MB of swap"
        remedy = (
            "sudo fallocate -l 1G /swapfile && sudo chmod 600 /swapfile && sudo mkswap /swapfile "
            "&& sudo swapon /swapfile"
        )
        yield _check("memory", memory_mb + swap_mb >= _MIN_MEMORY_MB, text, text, remedy)


def _sensors(link: Link, profile: Profile) -> Iterator[Check]:
    facts, sources = link.facts, link.agent.telemetry_sources()
    soc = facts.environment.soc or ""
    jtop_error = sources.jtop_error
    if soc.startswith("tegra") or profile.cuda_arch or jtop_error != "not installed":
        remedy = jtop_remedies.remedy(jtop_error or "", sources.jtop_version, facts.environment)
        yield _check("jtop", not jtop_error, "running", f"{jtop_error}; using sysfs", remedy)
    if soc.startswith("tegra"):
        readable = facts.has_power or "power_mw" in (sources.jtop_reading or {})
        remedy = "Install jtop, or: sudo chmod -R a+rX /sys/bus/i2c/drivers/ina3221*/*-00*/"
        yield _check("power", readable, "readable", "no sensor can be read", remedy)
    if soc.startswith("bcm"):
        bad, remedy = "does not work, so throttling may be missed", "sudo usermod -aG video $USER"
        yield _check("vcgencmd", sources.vcgencmd_works, "works", bad, remedy)


def _settings(link: Link) -> Iterator[Check]:
    locked = link.facts.environment.clocks_locked
    if locked is not None:
        yield _check("clocks", locked, "locked", "not locked", "Sweep with --max-clocks.")
    reply = link.agent.sudo(password=None)
    good = "needs no password" if reply == "granted" else "asks for a password"
    bad = "not installed" if reply == "missing" else reply
    install = f"apt install sudo && usermod -aG sudo {link.facts.user}"
    remedy = f"--power-mode and --max-clocks need sudo. As root, run: {install}"
    asks = re.search("password is required|authentication is required", reply)  # sudo, sudo-rs
    yield _check("sudo", reply == "granted" or bool(asks), good, bad, remedy)
    if link.facts.unrestored:
        remedy = "Run doctor again, and enter the sudo password, to restore them."
        yield Check("settings", "failed", "an interrupted run left them changed", remedy)
