"""A set of files in memory, identified by content."""

import gzip
import hashlib
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from edgebench.errors import InputError
from edgebench.onboard import treefiles

_BUILD_FILES = ("Makefile", "CMakeLists.txt")
_MAX_BYTES = 512 << 20
_UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,  # an encrypted zip
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True, eq=False)
class Tree:
    files: Mapping[str, bytes]
    version: str | None = None  # from `git describe`, for a tree whose build asks for it

    @cached_property
    def sha256(self) -> str:
        """Of names and contents alone, so a folder, its archive and its commit all agree."""
        digest = hashlib.sha256()
        for path in sorted(self.files):
            digest.update(os.fsencode(path) + b"\0" + hashlib.sha256(self.files[path]).digest())
        return digest.hexdigest()

    @cached_property
    def code(self) -> "Tree":
        """What a build reads. A new cfg file is no reason to compile again."""
        return Tree({path: data for path, data in self.files.items() if treefiles.is_code(path)})

    def text(self, path: str) -> str:
        return self.files.get(path, b"").decode("latin-1").replace("\r\n", "\n")

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for path in sorted(self.files):
                entry = tarfile.TarInfo(path)
                entry.size = len(self.files[path])
                archive.addfile(entry, io.BytesIO(self.files[path]))
        return gzip.compress(buffer.getvalue(), compresslevel=6, mtime=0)


def from_folder(root: Path) -> Tree:
    try:
        is_top = any((root / name).is_file() for name in _BUILD_FILES)
        names = treefiles.list_kept(root) if is_top else []
        return Tree({name: (root / name).read_bytes() for name in names})
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def from_archive(path: Path) -> Tree:
    """The tree in a tar or zip file, whose top has the outermost Makefile or CMakeLists.txt."""
    files = archive_files(path, lambda name: treefiles.is_code(name) or _may_be_model(name))
    tops = [n.removesuffix(b) for n in files for b in _BUILD_FILES if f"/{n}".endswith(f"/{b}")]
    top = min(tops, key=lambda folder: (folder.count("/"), folder), default="")
    inside = {name.removeprefix(top): data for name, data in files.items() if name.startswith(top)}
    return Tree({name: inside[name] for name in treefiles.select(inside)})


def _may_be_model(name: str) -> bool:
    return name.endswith((".cfg", ".tree", ".map"))


def archive_files(path: Path, wanted: Callable[[str], bool]) -> dict[str, bytes]:
    """Read into memory: nothing in an archive is ever written to a path that it names."""
    files: dict[str, bytes] = {}
    total = 0
    try:
        for name, size, read in _members(path):
            parts = PurePosixPath(name.replace("\\", "/")).parts
            if ".." in parts or parts[:1] == ("/",):
                raise InputError(f"{path} has an entry outside its own folder: {name}")
            if size <= treefiles.MAX_FILE_BYTES and wanted("/".join(parts)):
                total += size
                if total > _MAX_BYTES:
                    raise InputError(f"{path} holds over {_MAX_BYTES >> 20} MB of source code.")
                files["/".join(parts)] = read()
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is not a whole tar or zip archive.",
            "Download it again, or unpack it yourself.",
        ) from error
    return files


def _members(path: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content.read
    else:
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    with archive.open(entry) as file:
                        yield entry.filename, entry.file_size, file.read
