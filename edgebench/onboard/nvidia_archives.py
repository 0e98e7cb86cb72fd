"""Reads deb, tar and wheel files as streams, because NVIDIA's are larger than a board's memory."""

import contextlib
import io
import os
import re
from typing import IO, Any, Callable, Iterator, NamedTuple, Optional

from . import disk

SUFFIX = r"\.(?:deb|whl|tgz|tar|gz|xz|bz2)"
_DEB_START = b"!<arch>\n"
_DEB_HEADER_BYTES = 60
_UNPACK = "Unpack it yourself (a deb with `dpkg -x`), and give the folder."


class Member(NamedTuple):
    name: str
    size: int
    link: Optional[str]
    content: Optional[IO[bytes]]  # it can be read only until the next member is asked for


class _Part(io.RawIOBase):
    """The next `size` bytes of a stream that cannot seek."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._left = stream, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), self._left))
        if self._left and not data:
            raise EOFError
        self._left -= len(data)
        buffer[: len(data)] = data
        return len(data)


@contextlib.contextmanager
def explaining_damage(path: str) -> Iterator[None]:
    """Turn each way in which an archive can be unreadable into one OSError."""
    import lzma  # these are imported late, so that the agent starts sooner
    import tarfile
    import zipfile
    import zlib

    damage = (EOFError, ValueError, lzma.LZMAError, zlib.error)
    try:
        yield
    except (*damage, tarfile.TarError, zipfile.BadZipFile, OSError) as error:
        if getattr(error, "errno", None) or isinstance(error, UnusableError):
            raise
        message = "{} is not a complete deb, tar or wheel. Download it again."
        raise UnusableError(message.format(os.path.basename(path))) from error


class UnusableError(OSError):
    """The files cannot be used. The message has the cause and the remedy."""


def members(path: str, opens_nested: Callable[[str], bool]) -> Iterator[Member]:
    """Yield an archive's files and links. The deb of a local repository holds more debs."""
    import zipfile

    with open(path, "rb") as file:
        if file.peek(4).startswith(b"PK"):
            with zipfile.ZipFile(file) as wheel:
                for info in wheel.infolist():
                    if not info.is_dir():
                        with wheel.open(info) as content:
                            yield Member(info.filename, info.file_size, None, content)
        else:
            yield from _of_stream(file, os.path.getsize(path), opens_nested)


def _of_stream(raw: IO[bytes], size: int, opens_nested: Callable[[str], bool]) -> Iterator[Member]:
    import tarfile

    stream: Any = io.BufferedReader(_Part(raw, size), disk.CHUNK)
    if stream.peek(len(_DEB_START)).startswith(_DEB_START):
        yield from _of_stream(stream, _skip_to_data(stream), opens_nested)
        return
    stream = _decompressed(stream)
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        for entry in tar:
            content = tar.extractfile(entry) if entry.isfile() else None
            if content and entry.name.endswith(".deb") and opens_nested(entry.name):
                yield from _of_stream(content, entry.size, opens_nested)
            elif content or entry.issym() or entry.islnk():
                yield Member(entry.name, entry.size, entry.linkname or None, content)
    while stream.read(disk.CHUNK):  # the checksum comes last
        pass


def _skip_to_data(deb: IO[bytes]) -> int:
    """Read a deb up to the tar file that has its files, and return the size of that."""
    deb.read(len(_DEB_START))
    while True:
        header = deb.read(_DEB_HEADER_BYTES)
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            return size
        for _ in disk.chunks(deb.read, size + size % 2):
            pass


def _decompressed(stream: Any) -> Any:
    import bz2
    import gzip
    import lzma

    start = stream.peek(6)
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        raise UnusableError("It is compressed with zstd, which edgebench cannot read. " + _UNPACK)
    openers: Any = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
    for magic, opener in openers.items():
        if start.startswith(magic):
            return opener(stream)
    return stream


def is_archive(name: str) -> bool:
    return bool(re.search(SUFFIX + "$", name))
