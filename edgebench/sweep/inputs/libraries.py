"""Choose the library for an engine on one board: the board's own, or else wheels that we upload."""

from functools import cache as remember

from edgebench.boards.libraries import (
    TITLES,
    install_remedy,
    version_numbers,
    wheel_targets,
)
from edgebench.boards.link import Link
from edgebench.darknet.cache import Cache
from edgebench.darknet.cfg import Cfg
from edgebench.errors import InputError
from edgebench.onboard.libraries import OPENBLAS_FIX
from edgebench.store.records.base import CaseError
from edgebench.store.records.libraries import Library
from edgebench.sweep.inputs import wheels

# An OpenCV older than this refuses the option, or ignores it and computes another network.
_OPENCV_SINCE = {"new_coords": "4.5.4", "scale_x_y": "4.4", "group_id": "4.4"}
_OPENCV_ACTIVATIONS_SINCE = {"mish": "4.4", "swish": "4.4"}


class LibraryFinder:
    """It asks the board about each library once, and downloads each library's wheels once."""

    def __init__(self, link: Link, cache: Cache, python: str | None, dry_run: bool) -> None:
        self._link, self._cache, self._dry_run = link, cache, dry_run
        self._facts = remember(lambda name: link.library(name, python))
        self._wheels = remember(self._fetch_wheels)
        self._note = remember(link.dialog.note)

    def find(self, engine: str, cfg: Cfg) -> Library | CaseError:
        """Return the library that runs this network with `engine`, or what to install."""
        name, board = engine.partition(":")[0], self._link.board.name
        facts = self._facts(name)
        reason = facts.why_unusable or _too_old(name, facts.version, cfg)
        if not reason and engine not in facts.targets:
            reason = f"{TITLES[name]} {facts.version} is not built for {engine}"
        if not reason:
            return Library(
                name=name,
                version=facts.version,
                build=facts.build,
                origin="board",
                python=facts.python,
                python_version=facts.python_version or "",
                targets=facts.targets,
                env=facts.env,
            )
        cause = f"On {board}, {reason}."
        if engine not in wheel_targets(name):
            return _missing(f"{cause} PyPI's wheel cannot replace it.", install_remedy(engine))
        library = self._wheels(name)
        if isinstance(library, InputError):
            return _missing(f"{cause} {library.cause}", library.remedy or install_remedy(engine))
        self._note(f"{cause} edgebench uses {library.build} instead.")
        return library.model_copy(update={"instead_of": reason})

    def _fetch_wheels(self, name: str) -> Library | InputError:
        facts = self._facts(name)
        try:
            blobs = wheels.cached(facts, self._cache, self._note, self._dry_run)
        except InputError as error:
            return error
        if not blobs and not facts.suits_pypi:
            return wheels.NoWheelError(f"PyPI has no wheel for {facts.platform}.")
        needs_fix = facts.architecture == "aarch64" and any("numpy-1.19.5-" in b for b in blobs)
        return Library(
            name=name,
            version=wheels.version_of(next(iter(blobs))) if blobs else None,
            build=next(iter(blobs), "a wheel that the sweep will download"),
            origin="wheels",
            python=facts.python,
            python_version=facts.python_version or "",
            targets=wheel_targets(name),
            wheels=blobs,
            env=OPENBLAS_FIX if needs_fix else {},
        )


def _too_old(name: str, version: str | None, cfg: Cfg) -> str | None:
    """Name a part of the network that this version of OpenCV does not read."""
    for section in cfg.layers if name == "opencv" else ():
        needs = {key: since for key, since in _OPENCV_SINCE.items() if key in section.options}
        if (activation := section.options.get("activation")) in _OPENCV_ACTIVATIONS_SINCE:
            needs[activation] = _OPENCV_ACTIVATIONS_SINCE[activation]
        for feature, since in needs.items():
            if version_numbers(version or "") < version_numbers(since):
                return f"OpenCV {version} cannot read this network's {feature}, which needs {since}"
    return None


def _missing(cause: str, remedy: str) -> CaseError:
    return CaseError(code="library-missing", cause=cause, remedy=remedy)
