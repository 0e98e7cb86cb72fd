"""This module says what the controller's cache holds, and which runs depend on it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgebench.errors import InputError
from edgebench.store.references import StoredRuns

_KIND_BY_SUFFIX = {
    ".gz": "source trees",
    ".weights": "weights",
    ".nvidia": "cuDNN and CUDA",
    ".onnx": "ONNX models",
    ".whl": "wheels",
}


@dataclass(frozen=True)
class Usage:
    kind: str
    files: int
    bytes: int


def usage(cache_dir: Path) -> list[Usage]:
    """Return the number and size of the cached files of each kind, largest first."""
    sizes: dict[str, list[int]] = {}
    for path in filter(Path.is_file, cache_dir.rglob("*")):
        kind = _KIND_BY_SUFFIX.get(path.suffix, "images, video and other files")
        sizes.setdefault(kind, []).append(path.stat().st_size)
    kinds = [Usage(kind, len(each), sum(each)) for kind, each in sizes.items()]
    return sorted(kinds, key=lambda each: -each.bytes)


def runs_that_need_it(runs: StoredRuns) -> Iterator[str]:
    """Yield a sentence for each run that could lose something if the cache were cleared."""
    for _, run in runs:
        if not (recipe := run.recipe_if_swept):
            continue
        origins = [source.origin for source in recipe.sources]
        origins += [model.weights.origin for model in recipe.models if model.weights]
        if run.manifest.status in ("running", "partial"):
            yield f"{run.manifest.id} is not finished, and `resume` may need to upload its files."
        elif on_board := [str(origin) for origin in origins if origin.kind == "board"]:
            yield f"{run.manifest.id} used {on_board[0]}. After a reflash, `--like` needs the copy."


def clear(cache_dir: Path) -> None:
    try:
        for path in cache_dir.glob("*"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot clear the cache: {error.filename}: {error.strerror}.",
            f"Check the permissions in {cache_dir}.",
        ) from error
