"""A path in a plan file is relative to that file. These functions find the paths in its values."""

import os
import re
from pathlib import Path

from edgebench import notation, paths
from edgebench.store.records.nvidia import SYSTEM
from edgebench.sweep.inputs.fetch import DISTRO, ON_BOARD
from edgebench.sweep.inputs.models import split_spec
from edgebench.sweep.inputs.nvidia import split_paths
from edgebench.sweep.options import Option

_FILE_PARSERS = (notation.parse_file, notation.parse_files, notation.parse_paths)


def anchored(option: Option, text: str, folder: Path) -> str:
    """Return one value of an option in a form that does not depend on the current folder."""
    if option.parse in _FILE_PARSERS:
        return _file(text, folder)
    if option.keyword == "model":
        cfg, weights = split_spec(text)
        return _cfg(cfg, folder) + (f"={_file(weights, folder)}" if weights else "")
    if option.keyword in ("cudnn", "cuda"):
        specs = notation.parse_list([text])
        return notation.join_commas(_nvidia(spec, folder) for spec in specs)
    if option.keyword == "source":
        is_address = re.match(r"[^/]+:", text) and not os.path.exists(folder / text)
        return text if text in (DISTRO, "") or is_address else _file(text, folder)
    if option.keyword == "like" and "/" in text:
        return _file(text, folder)
    return text


def _file(text: str, folder: Path) -> str:
    return text if text.startswith(ON_BOARD) else str(folder / paths.expand(text))


def _nvidia(spec: str, folder: Path) -> str:
    if spec in (SYSTEM, "") or spec.startswith(ON_BOARD):
        return spec
    return "+".join(_file(path, folder) for path in split_paths(spec))


def _cfg(text: str, folder: Path) -> str:
    """Return the file beside the plan, or else the name to look up in the source's cfg folder."""
    name = text.removeprefix("cfg/").removesuffix(".cfg")
    is_path = "/" in name and text.endswith(".cfg") and not text.startswith("cfg/")
    if is_path or text.startswith(ON_BOARD) or os.path.isfile(_file(text, folder)):
        return _file(text, folder)
    return name
