"""What stands around the compilers of a build: ccache, and the notes of their real options."""

import collections
import os
import re
import shutil
from pathlib import Path
from typing import Dict, Iterator, List, Optional

from . import system, toolchain

_LANGUAGES = {".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".cu": "cuda"}
_PROBE = "edgebench-probe"
# Search paths, warnings and bookkeeping change no code, and paths would name the user.
_WITH_A_PATH = ("-o", "-I", "-L", "-isystem", "-include", "-MT", "-MF")
_IMMATERIAL = re.compile(
    r"-[cw]$|-M+D?$|-[IL]|-W(?![lap],)|-Wl,-(rpath|-wrap|-dependency-file)|.*\.o$"
)


def environment(notes: Path, ccaches: Path) -> Dict[str, str]:
    # With no date compiled in, a flag that changes nothing gives the very same program.
    env = dict(toolchain.environment(), SOURCE_DATE_EPOCH="1", EDGEBENCH_NOTES=str(notes))
    ccache = shutil.which("ccache", path=env["PATH"])
    boot = system.read("/proc/sys/kernel/random/boot_id")
    if not ccache or not boot:
        return env
    # Objects are kept for one boot. So none has been through a power cut, or was compiled with
    # -march=native while the card was in another board.
    for old in system.find(str(ccaches / "*")):
        if Path(old).name != boot:
            shutil.rmtree(old, ignore_errors=True)
    return dict(
        env,
        EDGEBENCH_CCACHE=ccache,
        CCACHE_DIR=str(ccaches / boot),
        CCACHE_CONFIGPATH=os.devnull,  # no `sloppiness` of the board's applies
        CCACHE_NODIRECT="1",  # only the preprocessor sees a new header that hides an old one
        CCACHE_COMPILERCHECK="content",
        CCACHE_MAXSIZE="200M",
    )


def options(notes: Path) -> Dict[str, str]:
    """For each language, the options that most of darknet's files got; and the program's link."""
    seen: Dict[str, List[str]] = collections.defaultdict(list)
    for argv in _commands(notes):
        kind = _kind(argv)
        if kind:
            seen[kind].append(" ".join(_material(argv)))
    usual = {kind: max(sorted(set(found)), key=found.count) for kind, found in seen.items()}
    if _PROBE in usual:
        usual["link"] = usual.pop(_PROBE)
    return usual


def link_of(program: str, notes: Path) -> Optional[List[str]]:
    return next((argv for argv in _commands(notes) if _output(argv) == program), None)


def _commands(notes: Path) -> Iterator[List[str]]:
    for note in notes.iterdir():
        yield note.read_bytes().decode(errors="replace").split("\0")[:-1]


def _output(argv: List[str]) -> str:
    return Path(argv[argv.index("-o") + 1]).name if "-o" in argv[:-1] else ""


def _kind(argv: List[str]) -> Optional[str]:
    if "-c" not in argv:
        return {_PROBE: _PROBE, "darknet": "link"}.get(_output(argv))
    source = next((Path(word) for word in argv if Path(word).suffix in _LANGUAGES), None)
    return _LANGUAGES[source.suffix] if source and source.parent.name != "edgebench" else None


def _material(argv: List[str]) -> List[str]:
    words = [word for argument in argv for word in argument.split()]  # nvcc's are nested
    kept = []
    for before, word in zip(words, words[1:]):
        if before in _WITH_A_PATH or word in _WITH_A_PATH or _IMMATERIAL.match(word):
            continue
        if word.startswith("-") or Path(word).suffix not in _LANGUAGES:
            kept.append(re.sub(r"(^|(?<=[=,\"]))/\S*/", "", word))
    return kept
