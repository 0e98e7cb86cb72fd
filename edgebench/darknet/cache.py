"""The controller's cache of trees and weights. Files are named by content and checked when read."""

import gzip
import hashlib
import json
import threading
import uuid
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from edgebench.darknet import archives
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError
from edgebench.onboard import disk
from edgebench.store.records.run import Origin

T = TypeVar("T")
Write = Callable[[bytes], object]


def tree_blob(sha256: str) -> str:
    return f"{sha256}.tar.gz"


def weights_blob(sha256: str) -> str:
    return f"{sha256}.weights"


def _is_intact_gzip(path: Path) -> bool:
    """Verify the gzip checksum, which is much faster than reading the tree inside."""
    try:
        return bool(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error):
        return False


class Cache:
    """Each command makes one Cache, which the threads of its boards share."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do `work` in one thread while the others wait for it. If it fails, the next one tries."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = work()
            result: T = self._results[key]
            return result

    def path(self, blob: str) -> Path:
        return self._root / "blobs" / blob

    def tree(self, sha256: str) -> Tree | None:
        try:
            tree = Tree(archives.plain_files(self.path(tree_blob(sha256))))
        except InputError:
            return None
        return tree if tree.sha256 == sha256 else None

    def add_tree(self, tree: Tree) -> str:
        """Save the tree, and return its blob's name."""
        path = self.path(tree_blob(tree.sha256))
        if not self.once(("whole", path), lambda: _is_intact_gzip(path)):
            self.once(path, lambda: self._write(path, tree.pack()))
        return path.name

    def add_bytes(self, data: bytes, suffix: str) -> str:
        blob = hashlib.sha256(data).hexdigest() + suffix
        self.once(blob, lambda: self._write(self.path(blob), data))
        return blob

    def has_weights(self, sha256: str) -> bool:
        path = self.path(weights_blob(sha256))
        return path.is_file() and disk.sha256(path) == sha256

    def add_weights(self, chunks: Callable[[], Iterable[bytes]]) -> str:
        """Save the weights if they are new, and return their hash. `chunks` may be called twice."""
        digest = hashlib.sha256()
        for chunk in chunks():
            digest.update(chunk)
        if self.has_weights(digest.hexdigest()):
            return digest.hexdigest()
        return self.receive_weights(lambda write: [write(chunk) for chunk in chunks()])

    def derive_weights(self, recipe: str, chunks: Callable[[], Iterable[bytes]]) -> str:
        """Like `add_weights`, but skip the work if the result of this `recipe` is cached."""

        def derive() -> str:
            with suppress(OSError, ValueError):
                if self.has_weights(sha256 := self._index_file(recipe).read_text(encoding="ascii")):
                    return sha256
            sha256 = self.add_weights(chunks)
            self._write(self._index_file(recipe), sha256.encode())
            return sha256

        return self.once(self._index_file(recipe), derive)

    def derive_files(self, recipe: str, make: Callable[[], dict[str, bytes]]) -> dict[str, str]:
        """Return the blob of each file that `make` gives. Skip it if this `recipe` is cached."""

        def derive() -> dict[str, str]:
            if not (blobs := self.derived_files(recipe)):
                blobs = {name: self.add_bytes(d, Path(name).suffix) for name, d in make().items()}
                self._write(self._index_file(recipe), json.dumps(blobs).encode())
            return blobs

        return self.once(self._index_file(recipe), derive)

    def derived_files(self, recipe: str) -> dict[str, str] | None:
        """Return what `derive_files` saved for this recipe, if all of it is intact."""
        with suppress(OSError, ValueError):
            blobs: dict[str, str] = json.loads(self._index_file(recipe).read_bytes())
            if all(blob.startswith(disk.sha256(self.path(blob))) for blob in blobs.values()):
                return blobs
        return None

    def receive_weights(self, fill: Callable[[Write], object]) -> str:
        digest = hashlib.sha256()
        draft = self.path(f".incoming-{uuid.uuid4().hex}")
        with self._writing():
            with disk.replacing(draft) as file:

                def write(chunk: bytes) -> None:
                    digest.update(chunk)
                    with self._writing():  # report a full disk as the cache's error
                        file.write(chunk)

                fill(write)
            draft.replace(self.path(weights_blob(digest.hexdigest())))
        return digest.hexdigest()

    def remember(self, spec: str, origin: Origin, tree: Tree) -> None:
        """Save what a remote source last held, for use when the network is down."""
        self.add_tree(tree)
        self._write(self._index_file(spec), f"{tree.sha256} {origin.model_dump_json()}".encode())

    def recall(self, spec: str) -> tuple[Origin, Tree] | None:
        try:
            sha256, text = self._index_file(spec).read_text(encoding="utf-8").split(" ", 1)
            origin = Origin.model_validate_json(text)
        except (OSError, ValueError):
            return None
        tree = self.tree(sha256)
        return (origin, tree) if tree else None

    def _index_file(self, spec: str) -> Path:
        return self._root / "origins" / hashlib.sha256(ascii(spec).encode()).hexdigest()

    def _write(self, path: Path, data: bytes) -> None:
        with self._writing():
            disk.write(path, data)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to the cache in {self._root}: {error.strerror}.",
                "Free some space, or set XDG_CACHE_HOME to another folder.",
            ) from error
