"""Finds the files of a cuDNN or a CUDA toolkit in folders and archives, and describes them.

Each file gets its name in one layout: include, lib64, bin, nvvm and compat. What darknet does not
need is left out. The controller uses this module too, for the paths on its own machine.
"""

import glob
import hashlib
import os
import re
from typing import Callable, Dict, List, Optional, Set, Tuple

from . import disk, nvidia_archives
from .nvidia_archives import Member, UnusableError
from .protocol import Json

LIBRARIES = "lib64"
_PACKAGES = {"cudnn": "cudnn", "cuda": "^(?!.*cudnn).*(cuda|cublas|curand|nvvm|nvjitlink)"}
_UNUSED_PACKAGE = re.compile(r"[-_](docs?|documentation|samples|static|cross|nsight)[-_]")
_UNUSED_FOLDER = re.compile(r"samples|extras|doc|share|src|nsight.*|libnvvp|nvvm-prev|.*anitizer")
_VERSIONED = r"\.so(?:\.\d+)+"
_CUDA_LIBRARY = "cudart|cublas|cublasLt|curand|nvrtc|nvrtc-builtins|nvJitLink|nvvm"
_CUDA_PROGRAM = r"nvcc|nvcc\.profile|ptxas|nvlink|fatbinary|cudafe\+\+|bin2c|__nvcc_\w+|crt/[^/]+"
# The first pattern that matches the end of a path gives the new name. None leaves the file out.
_LAYOUTS: Dict[str, List[Tuple[str, Optional[str]]]] = {
    "cudnn": [
        (r"(cudnn\w*?)(?:_v\d+)?\.h", r"include/\1.h"),  # a deb has only cudnn_v8.h
        (r"(libcudnn\w*" + _VERSIONED + ")", r"lib64/\1"),
    ],
    "cuda": [
        (r"cudnn\w*\.h|[^/]+\.py|nvvm/include/.+", None),
        (r"(nvvm/(?:bin|lib64|libdevice)/[^/]+)", r"\1"),
        (r"(include/.+)", r"\1"),
        (r"(compat/lib[\w-]+" + _VERSIONED + ")", r"\1"),
        (r"(stubs/libcuda\.so)", r"lib64/\1"),
        (r"(lib(?:" + _CUDA_LIBRARY + ")" + _VERSIONED + ")", r"lib64/\1"),
        (r"(lib(?:cudadevrt|cudart_static|culibos)\.a)", r"lib64/\1"),
        (r"(bin/(?:" + _CUDA_PROGRAM + "))", r"\1"),
    ],
}
_MACHINES = {3: "i686", 21: "ppc64le", 40: "arm", 62: "x86_64", 183: "aarch64"}
_CUBLAS = re.compile(rb"libcublas(?:Lt)?\.so\.(\d+)\0")
_CUDA_IN_NAME = re.compile(r"(?:cuda-?|[-_]cu|^cudnn-(?=\d+\.\d+-linux))(9|1\d)(?!\d)")
_VERSION_HEADER = re.compile(r"include/(cudnn|cudnn_version|cuda_runtime_api)\.h")
_VERSION_DEFINE = re.compile(
    rb"#define\s+(CUDNN_(?:MAJOR|MINOR|PATCHLEVEL)|CUDART_VERSION)\s+(\d+)"
)
_OLD_QUERY = b"cudnnGetConvolutionForwardAlgorithm("


def layout_name(kind: str, path: str) -> Optional[str]:
    """Return the name that a file gets, or None if it is not needed."""
    folders = ("/" + path).partition("/include/")[0].split("/")
    if ".." in path.split("/") or any(map(_UNUSED_FOLDER.fullmatch, folders)):
        return None
    for pattern, name in _LAYOUTS[kind]:
        match = re.search("(?:^|/)(?:" + pattern + ")$", path)
        if match:
            return name and match.expand(name)
    return None


def _is_package(kind: str, path: str) -> bool:
    name = os.path.basename(path)
    is_wanted = re.search(_PACKAGES[kind], name) and not _UNUSED_PACKAGE.search(name)
    return bool(is_wanted) and nvidia_archives.is_archive(name)


class Files:
    """These are the files that some paths name. A path may be a pattern, such as debs/*.deb."""

    def __init__(self, kind: str, paths: List[str]) -> None:
        self.kind = kind
        self.loose: List[Tuple[str, str]] = []  # each has its new name, and its path
        archives: Set[str] = set()
        for pattern in paths:
            matches = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
            if not matches:
                raise UnusableError("{} does not exist. Check the path.".format(pattern))
            for path in matches:
                archives.update(self._add(path))
        self.archives = sorted(archives)

    def _add(self, path: str) -> List[str]:
        """Add the loose files of a path, and return its archives."""
        if os.path.isdir(path):
            inside = [os.path.join(top, name) for top, _, names in os.walk(path) for name in names]
            if self._add_loose(inside, path):
                return []
            return [each for each in inside if _is_package(self.kind, each)]
        if re.search(r"\.(h|a|so[.\d]*)$", path):
            self._add_loose([path], os.path.dirname(path))
            return []
        # cuDNN's debs of one version belong together. Their names end alike.
        ending = re.search(r"/libcudnn[^/_]+(_[^/]+\.deb)$", path)
        folder = glob.escape(os.path.dirname(path))
        siblings = glob.glob(folder + "/libcudnn*" + glob.escape(ending.group(1))) if ending else []
        cuda = _CUDA_IN_NAME.findall(os.path.basename(path))
        alike = [each for each in siblings if _CUDA_IN_NAME.findall(os.path.basename(each)) == cuda]
        return [path, *(each for each in alike if _is_package(self.kind, each))]

    def _add_loose(self, paths: List[str], top: str) -> bool:
        named = [(layout_name(self.kind, os.path.relpath(path, top)), path) for path in paths]
        needed = sorted((name, path) for name, path in named if name and os.path.isfile(path))
        self.loose += needed
        return bool(needed)

    def fingerprint(self) -> str:
        """Return a hash of the files' paths, sizes and dates, which is quick to get."""
        paths = [*self.archives, *(path for _, path in self.loose)]
        states = [(path, os.path.getsize(path), os.stat(path).st_mtime_ns) for path in paths]
        return hashlib.sha256(ascii((self.kind, states)).encode()).hexdigest()

    def read_loose(self, take: Callable[[Member], None]) -> None:
        for name, path in self.loose:
            real = os.path.realpath(path)
            is_beside = os.path.dirname(real) == os.path.realpath(os.path.dirname(path))
            if os.path.islink(path) and is_beside and ".so." in name:
                take(Member(name, 0, os.path.basename(real), None))
                continue
            with open(path, "rb") as content:
                take(Member(name, os.path.getsize(path), None, content))

    def read_archives(self, take: Callable[[Member], None]) -> None:
        """Call `take` for each file. A link is always to a library in the same folder."""
        for path in self.archives:
            with nvidia_archives.explaining_damage(path):
                for member in nvidia_archives.members(path, lambda n: _is_package(self.kind, n)):
                    name = layout_name(self.kind, member.name)
                    if name and member.content:
                        take(member._replace(name=name))
                    elif name and member.link and ".so." in name:
                        take(Member(name, 0, os.path.basename(member.link), None))


def describe(files: Files, write_tar: Callable[[bytes], object] = len) -> Json:
    """Read all the files once, and say what they are. `write_tar` gets them as one tar file."""
    import tarfile

    hashes: Dict[str, str] = {}
    sizes: Dict[str, int] = {}
    defines: Dict[bytes, bytes] = {}
    machines: Set[str] = set()
    cublas_majors: Set[bytes] = set()
    old_queries: List[str] = []

    def inspect(name: str, chunk: bytes, is_first: bool) -> None:
        if is_first and chunk.startswith(b"\x7fELF"):
            machines.add(_MACHINES.get(int.from_bytes(chunk[18:20], "little"), "another processor"))
        if name.startswith("lib64/libcudnn"):
            cublas_majors.update(_CUBLAS.findall(chunk))
        elif _VERSION_HEADER.fullmatch(name):
            defines.update(_VERSION_DEFINE.findall(chunk))
        if name.startswith("include/cudnn") and _OLD_QUERY in chunk:
            old_queries.append(name)

    def take(member: Member) -> None:
        entry = tarfile.TarInfo(member.name)
        entry.size = member.size
        if member.link:
            entry.type, entry.linkname = tarfile.SYMTYPE, member.link
        write_tar(entry.tobuf())
        if not member.content:
            return
        digest = hashlib.sha256()
        for number, chunk in enumerate(disk.chunks(member.content.read, member.size)):
            digest.update(chunk)
            write_tar(chunk)
            inspect(member.name, chunk, number == 0)
        write_tar(bytes(-member.size % tarfile.BLOCKSIZE))
        sizes[member.name] = member.size
        if hashes.setdefault(member.name, digest.hexdigest()) != digest.hexdigest():
            message = "It has two different copies of {}. Give the files of one version only."
            raise UnusableError(message.format(os.path.basename(member.name)))

    files.read_loose(take)
    files.read_archives(take)
    write_tar(bytes(2 * tarfile.BLOCKSIZE))
    packages = [os.path.basename(path) for path in files.archives]
    named_majors = {major for name in packages for major in _CUDA_IN_NAME.findall(name)}
    return {
        "sha256": hashlib.sha256(ascii(sorted(hashes.items())).encode()).hexdigest(),
        "version": _version(defines),
        "programs": sorted(name for name in hashes if not name.startswith("include/")),
        "has_header": bool(hashes.keys() & {"include/cudnn.h", "include/cuda_runtime_api.h"}),
        "unpacked_bytes": sum(sizes.values()),
        "machines": sorted(machines),
        "cuda_majors": sorted(map(int, named_majors) if named_majors else map(int, cublas_majors)),
        "for_servers": any("sbsa" in name for name in packages),
        "has_old_query": bool(old_queries),
    }


def _version(defines: Dict[bytes, bytes]) -> Optional[str]:
    if b"CUDART_VERSION" in defines:
        major, rest = divmod(int(defines[b"CUDART_VERSION"]), 1000)
        return "{}.{}".format(major, rest // 10)
    parts = [defines.get(b"CUDNN_" + part, b"") for part in (b"MAJOR", b"MINOR", b"PATCHLEVEL")]
    return b".".join(parts).decode() if all(parts) else None
