"""Read the values of --cudnn and --cuda. Files on this machine are packed for one upload."""

import gzip
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edgebench import paths
from edgebench.boards.link import RefusedError
from edgebench.darknet.cache import Cache
from edgebench.errors import InputError
from edgebench.onboard import disk, nvidia_archives, nvidia_files
from edgebench.onboard.nvidia import BLOB_SUFFIX
from edgebench.store.records.base import Record
from edgebench.store.records.nvidia import KINDS, SYSTEM, TITLES, Kind, NvidiaRef, NvidiaSpec
from edgebench.store.records.run import Recipe
from edgebench.sweep.inputs.fetch import ON_BOARD, stored_path
from edgebench.sweep.inputs.run_files import unique_name
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.request import SweepRequest

_SEVERAL = "Give all its packages: their folder, a pattern in quotes, or FILE+FILE."


class Contents(Record):
    """onboard/nvidia_files.py finds these facts in the files."""

    sha256: str
    version: str | None
    programs: tuple[str, ...]  # These are the names of all files but the headers.
    has_header: bool
    unpacked_bytes: int
    machines: tuple[str, ...]
    cuda_majors: tuple[int, ...]  # A cuDNN was built for one of these. It is empty if not known.
    for_servers: bool
    has_old_query: bool  # It has the function that cuDNN 8 removed, as 8.0's preview did.
    blob_sha256: str | None = None

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self.programs)


@dataclass(frozen=True)
class Choice:
    """This is one value of --cudnn or --cuda, for one board."""

    ref: NvidiaRef
    spec: NvidiaSpec
    contents: Contents | None = None  # It is None for the system's.


def split_paths(spec: str) -> list[str]:
    """Split FILE+FILE. A `+` in a name stays, as in 7.6.3.28-1+cuda10.0_arm64.deb or c++/."""
    marked = re.sub(rf"({nvidia_archives.SUFFIX})\+|(?<!\+)\+(?=~?/)", "\\1\0", spec)
    return marked.split("\0")


def resolve(
    request: SweepRequest,
    earlier: Recipe,
    other_setups: Sequence[Recipe],
    target: TargetBoard,
    cache: Cache,
) -> dict[Kind, tuple[Choice, ...]]:
    """Return the choices of each axis: those that were given, or else the earlier run's."""
    axes: dict[Kind, tuple[Choice, ...]] = {}
    for kind in KINDS:
        reader = Reader(kind, target, cache)
        given = [reader.read(spec, None) for spec in getattr(request, kind)]
        choices = given or [reader.read(ref.spec, ref.sha256) for ref in getattr(earlier, kind)]
        names = {r.sha256: r.name for recipe in other_setups for r in getattr(recipe, kind)}
        axes[kind] = tuple(_named(choices, names, target))
    return axes


def _named(
    choices: Sequence[Choice], names: dict[str | None, str], target: TargetBoard
) -> Iterator[Choice]:
    """Give each content one name in the run. Two builds of one version must not share theirs."""
    specs: dict[str | None, str] = {}
    for choice in choices:
        ref = choice.ref
        if ref.sha256 in specs:
            target.dialog.note(
                f"{ref.spec} is the same as {specs[ref.sha256]}, so it is swept once."
            )
            continue
        specs[ref.sha256] = ref.spec
        name = names.setdefault(ref.sha256, unique_name(ref.name, [*names.values()]))
        yield replace(choice, ref=ref.model_copy(update={"name": name}))


@dataclass(frozen=True)
class Reader:
    """A reader checks the values of one axis for one board."""

    kind: Kind
    target: TargetBoard
    cache: Cache

    def read(self, spec: str, stored_sha256: str | None) -> Choice:
        facts = self.target.facts
        if spec == SYSTEM:
            version = getattr(facts.environment, self.kind) if facts else None
            return Choice(NvidiaRef(name=SYSTEM, spec=SYSTEM), NvidiaSpec(version=version))
        if not spec.removeprefix(ON_BOARD):
            raise InputError(f"--{self.kind} has an empty value.", "Give system, or a path.")
        with self._explaining(spec):
            if spec.startswith(ON_BOARD):
                choice = self._on_board(split_paths(spec.removeprefix(ON_BOARD)))
            else:
                choice = self._here(split_paths(spec), stored_sha256)
        if stored_sha256 and choice.ref.sha256 != stored_sha256:
            raise InputError(
                f"The {TITLES[self.kind]} in {spec} has changed since the run that is repeated.",
                f"Restore it, or accept the new files with --{self.kind} {spec}",
            )
        return choice

    def _on_board(self, typed: list[str]) -> Choice:
        link = self.target.link
        absolute = [os.path.normpath(link.absolute(path)) for path in typed]
        stored = [paths.anonymous_path(p, link.facts.home, link.facts.user) for p in absolute]
        spec = ON_BOARD + "+".join(stored)
        fingerprint = link.agent.nvidia_fingerprint(self.kind, absolute)
        note_name = f"{link.board.name} {fingerprint}"
        if not (contents := self._recall(note_name)):
            self.target.dialog.note(f"Reading {spec}")
            contents = Contents.model_validate(link.agent.describe_nvidia(self.kind, absolute))
            self._remember(note_name, contents)
        key = f"{self.kind}-{contents.sha256[:12]}{fingerprint[:12]}"
        return self._choice(spec, contents, key=key, paths=stored, fingerprint=fingerprint)

    def _here(self, typed: list[str], stored_sha256: str | None) -> Choice:
        absolute = [os.path.abspath(paths.expand(path)) for path in typed]
        spec = "+".join(map(stored_path, absolute))
        contents = self.cache.once(
            (self.kind, spec, stored_sha256), lambda: self._packed(spec, absolute, stored_sha256)
        )
        blob = self._blob(contents)
        return self._choice(spec, contents, key=blob.stem, blob=blob.name)

    def _packed(self, spec: str, absolute: list[str], stored_sha256: str | None) -> Contents:
        """Pack the needed files into the cache, unless they are there. A dry run only reads."""
        if stored_sha256 and (contents := self._recall_packed(stored_sha256)):
            return contents
        files = nvidia_files.Files(self.kind, absolute)
        if contents := self._recall_packed(fingerprint := files.fingerprint()):
            return contents
        self.target.dialog.note(f"Reading {spec}")
        if self.target.dry_run:
            contents = Contents.model_validate(nvidia_files.describe(files))
        else:
            contents = self._pack(spec, files)
            self._remember(contents.sha256, contents)
        self._remember(fingerprint, contents)
        return contents

    def _pack(self, spec: str, files: nvidia_files.Files) -> Contents:
        draft = disk.draft_beside(self.cache.path(self.kind))
        try:
            with disk.replacing(draft) as file, gzip.GzipFile("", "wb", 1, file, 0) as packed:
                contents = Contents.model_validate(nvidia_files.describe(files, packed.write))
            self._check_complete(spec, contents)
            draft.replace(self._blob(contents))
        finally:
            disk.remove(draft)
        return contents.model_copy(update={"blob_sha256": disk.sha256(self._blob(contents))})

    def _blob(self, contents: Contents) -> Path:
        return self.cache.path(f"{self.kind}-{contents.sha256[:24]}{BLOB_SUFFIX}")

    def _recall_packed(self, name: str) -> Contents | None:
        contents = self._recall(name)
        if not contents or self.target.dry_run:
            return contents
        blob = self._blob(contents)
        return contents if blob.is_file() and disk.sha256(blob) == contents.blob_sha256 else None

    def _note_file(self, name: str) -> Path:
        return self.cache.path(hashlib.sha256(name.encode()).hexdigest() + ".json")

    def _recall(self, name: str) -> Contents | None:
        with suppress(OSError, ValueError):
            return Contents.model_validate_json(self._note_file(name).read_bytes())
        return None

    def _remember(self, name: str, contents: Contents) -> None:
        disk.write(self._note_file(name), contents.model_dump_json().encode())

    def _choice(self, spec: str, contents: Contents, **where: object) -> Choice:
        version = self._check_complete(spec, contents)
        self._check_architecture(spec, contents)
        for_board = {"version": version, "unpacked_bytes": contents.unpacked_bytes, **where}
        ref = NvidiaRef(name=version, spec=spec, sha256=contents.sha256)
        return Choice(ref, NvidiaSpec.model_validate(for_board), contents)

    def _check_complete(self, spec: str, contents: Contents) -> str:
        """Return the version. What is missing here would silently come from the system's copy."""
        version, remedy = contents.version, _SEVERAL
        if self.kind == "cudnn":
            needed = [
                f"lib64/libcudnn.so.{version.split('.')[0]}" if version else "lib64/libcudnn."
            ]
            remedy = "Give cuDNN for Linux. For a deb, put its -dev deb into the same folder."
        else:
            needed = ["bin/nvcc", "nvvm/bin/cicc", "lib64/libcudart.so", "lib64/libcurand.so"]
            if version not in ("10.1", "10.2"):  # These install cuBLAS outside the toolkit.
                needed.append("lib64/libcublas.so")
        missing = [os.path.basename(name).rstrip(".") for name in needed if not contents.has(name)]
        if not version or not contents.has_header:
            missing.append("cudnn.h" if self.kind == "cudnn" else "cuda_runtime_api.h")
        if missing or not version:
            cause = f"--{self.kind} {spec} is not a whole {TITLES[self.kind]}"
            raise InputError(f"{cause}: it lacks {', '.join(missing)}.", remedy)
        for name in contents.programs if self.kind == "cudnn" else ():
            if not f"{version}.".startswith(".".join(name.split(".")[2:5]) + "."):
                raise InputError(
                    f"--cudnn {spec} has the headers of {version}, and {os.path.basename(name)}.",
                    "Give the files of one version only.",
                )
        return version

    def _check_architecture(self, spec: str, contents: Contents) -> None:
        if not (facts := self.target.facts):
            return
        board, name = facts.environment, self.target.link.board.name
        machine = board.machine or ""
        if board.userland_bits == 32:
            machine = "arm" if machine.startswith(("arm", "aarch")) else "i686"
        if others := [each for each in contents.machines if each != machine]:
            raise InputError(
                f"--{self.kind} {spec} is built for {others[0]}, and {name} is {machine}.",
                f"Get the packages for {machine}. A Jetson needs those of a JetPack.",
            )
        if contents.for_servers and board.l4t and int(board.l4t.split(".")[0]) < 38:
            raise InputError(
                f"--{self.kind} {spec} is for ARM servers (sbsa), and {name} is a Jetson.",
                "Get the packages that NVIDIA calls aarch64-jetson or tegra.",
            )

    @contextmanager
    def _explaining(self, spec: str) -> Iterator[None]:
        try:
            yield
        except (RefusedError, OSError) as error:
            reason = error.reason if isinstance(error, RefusedError) else str(error)
            cause, _, remedy = reason.rstrip(".").rpartition(". ")
            if not cause:
                cause, remedy = reason, "Check the path, its permissions and the free disk space"
            raise InputError(
                f"--{self.kind} {spec} cannot be used: {cause}.", f"{remedy}."
            ) from error
