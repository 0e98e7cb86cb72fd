"""What a board is and what it runs, from the raw texts that its agent sends."""

import re
from dataclasses import dataclass
from typing import Any

from edgebench.boards import jetpack
from edgebench.store.conditions import Environment


@dataclass(frozen=True)
class Facts:
    environment: Environment
    device_tree: str
    cpu_flags: frozenset[str]
    opencl_vendors: str
    # None of these is stored.
    search_paths: str
    home: str
    user: str


def interpret(survey: dict[str, Any]) -> Facts:
    texts: dict[str, str] = survey["texts"]

    def find(name: str, pattern: str) -> str | None:
        found = re.search(pattern, texts.get(name, ""), re.MULTILINE)
        return ".".join(found.groups()).strip() if found else None

    l4t = find("tegra_release", r"^# R(\d+) .*?REVISION: ([\d.]+)") or find(
        "packages", r"^.i +nvidia-l4t-core ([\d.]+)"
    )
    memory_kb = find("meminfo", r"^MemTotal:\s+(\d+)")
    environment = Environment(
        model=find("model", r"([^\0\n]+)"),
        jetpack=jetpack.for_l4t(l4t) if l4t else None,
        l4t=l4t,
        cuda=find("nvcc", r"release .*, V([\d.]+)"),
        cudnn=_cudnn(texts.get("cudnn_defines", ""), texts.get("packages", "")),
        gpu=find("gpu", r"^(.+), \d+\.\d+$"),
        compute_capability=find("gpu", r"^.+, (\d+\.\d+)$"),
        opencv=find("opencv", r"^([\d.]+)"),
        os=find("os_release", r'^PRETTY_NAME="?([^"\n]+)'),
        kernel=texts.get("kernel"),
        machine=texts.get("machine"),
        userland_bits=survey["bits"],
        compiler=compiler_version(texts.get("compiler", "")),
        libc=find("libc", r"^(.+)"),
        cpu=find("cpuinfo", r"^model name\s*:(.+)"),
        cores=survey["cores"],
        memory_mb=int(memory_kb) // 1024 if memory_kb else None,
    )
    return Facts(
        environment=environment,
        device_tree=f"{texts.get('model', '')} {texts.get('compatible', '')}".replace("\0", " "),
        cpu_flags=frozenset((find("cpuinfo", r"^flags\s*:(.+)") or "").split()),
        opencl_vendors=texts.get("opencl_vendors", ""),
        search_paths=texts.get("search_paths", ""),
        home=texts["home"],
        user=texts.get("user", ""),
    )


def compiler_version(output: str) -> str | None:
    return output.strip().partition("\n")[0] or None


def _cudnn(defines: str, packages: str) -> str | None:
    """The header's version, with the package's fourth number.

    That number is all that tells JetPack 4.4 from its preview.
    """
    numbers = dict(re.findall(r"CUDNN_(\w+)\s+(\d+)", defines))
    header = ".".join(numbers[part] for part in ("MAJOR", "MINOR", "PATCHLEVEL") if part in numbers)
    installed: list[str] = re.findall(r"^.i +libcudnn\S* (\d+(?:\.\d+)+)", packages, re.MULTILINE)
    agreeing = [version for version in installed if not header or version.startswith(f"{header}.")]
    return next(iter(agreeing), header or None)
