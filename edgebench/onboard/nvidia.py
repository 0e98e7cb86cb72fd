"""Puts a chosen cuDNN or CUDA into the work folder, and verifies that a process really used it."""

import contextlib
import glob
import json
import os
import re
import shutil
from pathlib import Path
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Tuple

from . import disk, toolchain
from .nvidia_archives import Member
from .nvidia_files import LIBRARIES, Files
from .probe_lines import cudnn_version
from .protocol import PROBE_PREFIX, Json
from .workspace import Workspace

BLOB_SUFFIX = ".nvidia"
_STAMP = "unpacked.json"
_LOADER_LOG = "loader"
_TITLES = {"cudnn": "cuDNN", "cuda": "CUDA"}
_FAMILIES = {"cudnn": r"libcudnn\w*\.so", "cuda": r"lib(cudart|cublas|cublasLt|curand)\.so"}
_BUILD_FILES = {
    "cudnn": r"cudnn\w*\.h|libcudnn\.so.*",
    "cuda": r"cuda_runtime(_api)?\.h|libcudart(_static\.a|\.so)",
}
_PUBLIC_FOLDER = re.compile(r"/(usr|lib|lib64)/")
_CHANGED = "the files of --{} have changed on the board since the run began; start a new run"


def folder_of(workspace: Workspace, key: str) -> Path:
    return workspace.builds / "nvidia" / key


def is_unpacked(folder: Path) -> bool:
    """Check the sizes too. A power cut can shorten files that an SD card reported as written."""
    try:
        sizes = json.loads((folder / _STAMP).read_bytes().decode())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError, AttributeError):
        return False


def system_paths() -> Dict[str, List[str]]:
    """Return paths that choose the system's own cuDNN and CUDA, as if they were other versions."""
    nvcc = toolchain.find_nvcc()
    toolkits = [str(Path(nvcc).resolve().parent.parent)] if nvcc else []
    whole = [each for each in [*toolkits, "/usr/local/cuda"] if os.path.isdir(each + "/nvvm")]
    return {"cudnn": _system_cudnn(), "cuda": whole[:1]}


def _system_cudnn() -> List[str]:
    """Return patterns for the headers and the libraries of the system's cuDNN, or []."""
    env = toolchain.environment()
    folders = ["/usr/local/cuda/lib64", "/usr/local/cudnn/lib64"]
    folders += filter(None, env.get("LIBRARY_PATH", "").split(os.pathsep))
    folders += ["/usr/local/lib", *glob.glob("/usr/lib/*-linux-gnu*")]
    headers = [each + "/cudnn.h" for each in toolchain.cudnn_header_folders(env)]
    header = next(filter(os.path.exists, headers), None)
    library = next(filter(os.path.exists, [each + "/libcudnn.so" for each in folders]), None)
    if not header or not library:
        return []
    major = re.search(r"\.so\.(\d+)", os.path.realpath(library))
    libraries = "/libcudnn*.so.{}*".format(major.group(1) if major else "")
    return [os.path.dirname(header) + "/cudnn*.h", os.path.dirname(library) + libraries]


class Chosen:
    """This holds the cuDNN and the CUDA that one build or case asks for. It may ask for none."""

    def __init__(self, workspace: Workspace, spec: Json) -> None:
        self._workspace = workspace
        self._specs: Dict[str, Json] = spec.get("nvidia") or {}
        self._folders = {
            kind: folder_of(workspace, self._specs[kind]["key"])
            for kind in ("cudnn", "cuda")
            if self._specs.get(kind, {}).get("key")
        }

    def unpack(self, check_cancelled: Callable[[], None]) -> None:
        """Make the folders that are missing. A board's own files must still be as they were."""
        for kind, folder in self._folders.items():
            spec = self._specs[kind]
            files = None
            if not spec["blob"]:
                files = Files(kind, [toolchain.personal_path(path) for path in spec["paths"]])
                if files.fingerprint() != spec["fingerprint"]:
                    raise OSError(_CHANGED.format(kind))
            if not is_unpacked(folder):
                upload = self._workspace.blobs / (spec["blob"] or "none")
                files = files or Files(kind, [str(upload)])
                _unpack(files, spec["version"], folder, check_cancelled)
                disk.remove(upload)

    def link_into(self, tree: Path) -> None:
        """Give the folders the names that our make files use."""
        for kind, folder in self._folders.items():
            (tree / "edgebench" / kind).symlink_to(folder)

    def environment(self, env: Dict[str, str]) -> Dict[str, str]:
        """Return `env` with the chosen folders first in each search path."""
        env = dict(env)
        inside = {
            "PATH": ["bin"],
            "CPATH": ["include"],
            "LIBRARY_PATH": [LIBRARIES, LIBRARIES + "/stubs"],
            "LD_LIBRARY_PATH": ["compat", LIBRARIES],
        }
        for variable, names in inside.items():
            paths = [folder / name for folder in self._folders.values() for name in names]
            first = [str(path) for path in paths if path.is_dir()]
            if first:
                env[variable] = os.pathsep.join(filter(None, [*first, env.get(variable)]))
        return env

    def check_build(self, files_read: Iterable[str]) -> None:
        """Raise OSError if a build has read a header or a library from somewhere else."""
        for path in sorted(files_read):
            for kind in self._folders:
                name = os.path.basename(path)
                if re.fullmatch(_BUILD_FILES[kind], name) and not self._is_chosen(kind, path):
                    message = "it read {} from {}, and not from the files of --{}"
                    raise OSError(message.format(name, _place(path), kind))

    def launch_environment(self, env: Dict[str, str], cwd: Path) -> Dict[str, str]:
        """Also make the dynamic loader list each library, even one that is opened later by name.

        The loader writes only when it loads something, so the list costs a warm pass no time.
        """
        if not self._specs:
            return env
        for log in cwd.glob(_LOADER_LOG + ".*"):
            log.unlink()
        return dict(self.environment(env), LD_DEBUG="libs", LD_DEBUG_OUTPUT=_LOADER_LOG)

    def verified(self, outcome: Json, cwd: Path, stdout: Path) -> Json:
        """Add what a process has loaded to its outcome. It fails if that was not asked for."""
        if not self._specs:
            return outcome
        loaded: List[str] = []
        for log in sorted(cwd.glob(_LOADER_LOG + ".*")):
            loaded += re.findall(r"calling init: (.+)", os.fsdecode(log.read_bytes()))
        paths = [str(cwd / path) for path in dict.fromkeys(loaded)]
        by_kind = {kind: self._of_kind(kind, paths) for kind in _FAMILIES}
        errors = [error for kind in self._specs for error in self._errors(kind, by_kind[kind])]
        errors += self._version_errors(stdout.read_bytes().decode(errors="replace"))
        if outcome["ok"]:  # else the process may have ended before it could load anything
            message = "no library of the chosen {} was loaded"
            errors += [message.format(_TITLES[kind]) for kind in self._folders if not by_kind[kind]]
        runtimes = [_version_in(path) for path in by_kind["cuda"] if "/libcudart." in path]
        if "cuda" in self._folders and by_kind["cuda"]:
            runtimes = [self._specs["cuda"]["version"]]
        report = {
            "files": sorted({_real_name(path) for each in by_kind.values() for path in each}),
            "cuda": runtimes[0] if runtimes and not errors else None,
            "error": "; ".join(errors[:3]) or None,
        }
        return dict(outcome, nvidia=report, ok=outcome["ok"] and not errors)

    def _of_kind(self, kind: str, paths: List[str]) -> List[str]:
        """Return the libraries that belong to cuDNN or to CUDA. With compat, the driver does."""
        return [
            path
            for path in paths
            if re.match(_FAMILIES[kind], os.path.basename(path))
            or _stem(path) in self._own_stems(kind)
        ]

    def _own_stems(self, kind: str) -> List[str]:
        folder = self._folders.get(kind)
        return [_stem(str(path)) for path in folder.glob("*/*.so")] if folder else []

    def _errors(self, kind: str, paths: List[str]) -> Iterator[str]:
        if kind in self._folders:
            for path in paths:
                # CUDA 10.1 and 10.2 keep cuBLAS outside the toolkit. Any part of cuDNN counts.
                must_be_ours = kind == "cudnn" or _stem(path) in self._own_stems(kind)
                if must_be_ours and not self._is_chosen(kind, path):
                    yield "{} came from {}".format(os.path.basename(path), _place(path))
            return
        installed = self._specs[kind]["version"]
        for path in paths:
            is_other_major = (
                installed and _version_in(path).split(".")[0] != installed.split(".")[0]
            )
            if (kind == "cudnn" or "/libcudart." in path) and is_other_major:
                message = "{} is not from the system's {} {}"
                yield message.format(_real_name(path), _TITLES[kind], installed)
        if kind == "cudnn" and len({os.path.dirname(os.path.realpath(p)) for p in paths}) > 1:
            yield "the parts of cuDNN came from several folders"

    def _version_errors(self, stdout: str) -> List[str]:
        """Compare the versions that the probe reports with the one that was asked for."""
        wanted = self._specs.get("cudnn", {}).get("version")
        line = re.search("^" + PROBE_PREFIX + r"cudnn (\d+) (\d+)\n", stdout, re.M)
        if not wanted or not line:
            return []
        subjects = ("the library that was loaded", "the header of the build")
        return [
            "{} is cuDNN {}".format(subject, version)
            for subject, version in zip(subjects, map(cudnn_version, map(int, line.groups())))
            if version.split(".") != wanted.split(".")[:3]
        ]

    def _is_chosen(self, kind: str, path: str) -> bool:
        """Follow links only in the folder's name, because its files can be links to anywhere."""
        folder = Path(os.path.realpath(str(self._folders[kind])))
        return folder in Path(os.path.realpath(os.path.dirname(path))).parents


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".so")[0]


def _real_name(path: str) -> str:
    return os.path.basename(os.path.realpath(path))


def _version_in(path: str) -> str:
    return _real_name(path).partition(".so.")[2] or os.path.basename(path).partition(".so.")[2]


def _place(path: str) -> str:
    """Name a file's folder only if it is the system's, as any other can name the user."""
    return os.path.dirname(path) if _PUBLIC_FOLDER.match(path) else "another folder"


def _unpack(files: Files, version: str, folder: Path, check_cancelled: Callable[[], None]) -> None:
    """Write the files of archives, and link to those that are already on the board."""
    shutil.rmtree(str(folder), ignore_errors=True)
    links: List[Tuple[Path, str]] = []
    sizes: Dict[str, int] = {}

    def prepare(member: Member) -> Optional[Path]:
        check_cancelled()
        path = folder / member.name
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.link:
            links.append((path, member.link))
        if member.link or member.name in sizes:
            return None
        sizes[member.name] = member.size
        return path

    def link(member: Member) -> None:
        path = prepare(member)
        if path and member.content:
            path.symlink_to(member.content.name)

    def write(member: Member) -> None:
        path = prepare(member)
        if path and member.content:
            with path.open("wb") as file:
                shutil.copyfileobj(member.content, file, disk.CHUNK)
            path.chmod(0o755 if path.parent.name == "bin" else 0o644)
            os.utime(str(path), (1, 1))  # so that unpacking again makes no build stale

    try:
        files.read_loose(link)
        files.read_archives(write)
    except BaseException:
        shutil.rmtree(str(folder), ignore_errors=True)  # it may have filled the disk
        raise
    # Without libcudnn.so, which no deb or wheel has, the linker would take the system's.
    for path in (folder / name for name in sorted(sizes) if ".so." in name):
        # cuDNN 9 first looks for a part under its full version, which a wheel's names lack.
        full_name = _stem(path.name) + ".so." + version if files.kind == "cudnn" else path.name
        parts = full_name.split(".")
        names = [".".join(parts[: n + 1]) for n in range(1, len(parts))]
        links += [(path.with_name(name), path.name) for name in names]
    for path, target in links:
        if path.with_name(target).is_file():
            with contextlib.suppress(FileExistsError):
                path.symlink_to(target)
    os.sync()  # the writes must also be over before a launch is timed
    disk.write(folder / _STAMP, json.dumps(sizes).encode())
