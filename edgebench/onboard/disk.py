"""Writes that survive a power cut. The controller uses these too."""

import contextlib
import fcntl
import hashlib
import os
import uuid
from pathlib import Path
from typing import BinaryIO, Callable, Iterator

CHUNK = 1 << 18


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft-" + uuid.uuid4().hex)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            draft.unlink()


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextlib.contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Wait for the other threads and processes that change a file of `folder` in this way."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(str(folder), os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # a network file system that cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def chunks(read: Callable[[int], bytes], size: int) -> Iterator[bytes]:
    """Exactly `size` bytes from `read`."""
    while size:
        chunk = read(min(size, CHUNK))
        if not chunk:
            raise EOFError("the data ended early")
        size -= len(chunk)
        yield chunk


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK), b"")


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    for chunk in file_chunks(path):
        digest.update(chunk)
    return digest.hexdigest()
