"""This module lists the runs in a results folder, and finds them by id, label or path."""

import glob
import os
import re
import secrets
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from edgebench.errors import InputError, suggestion
from edgebench.onboard import disk
from edgebench.store.folder import MANIFEST, RunFolder
from edgebench.store.records.run import Manifest
from edgebench.store.unreadable import RUN_ID, UnreadableRun, board_in_id

LATEST = "latest"
BISECTIONS = "bisections"  # Each folder in this one has the runs of one bisection.
Entry = tuple[RunFolder, Manifest]
_RUN_FILES = (MANIFEST, "cases.json", "recipe.json", "steps.json")
_NAME_ANOTHER = "To use another run, give its id. To see the ids, run: edgebench list"


def new_id(board: str, now: datetime) -> str:
    return f"{now:%Y%m%d-%H%M%S}-{board_in_id(board)}-{secrets.token_hex(2)}"


def check_label(label: str) -> None:
    if not label.strip() or not label.isprintable() or re.search("[@:]", label):
        raise InputError(
            f"{label!r} cannot be a label.",
            "Use printable text without '@' or ':'. Those two select a board and cases.",
        )
    if label == LATEST:
        raise InputError(
            f"{LATEST!r} cannot be a label, because it always means the last run.",
            "Choose another label.",
        )


class Store:
    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self.root = root
        self._warn = warn
        self._warned: set[str] = set()

    def folder(self, run_id: str) -> RunFolder:
        return RunFolder(self.root / run_id)

    def check_writable(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            probe = self.root / f".writable-{secrets.token_hex(4)}"
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise InputError(
                f"Cannot store results in {self.root}: {error.strerror}.",
                "Choose another folder with --results DIR.",
            ) from error

    def scan(self) -> tuple[list[Entry], list[UnreadableRun]]:
        """Return the runs whose manifest can be read, newest first, and the other runs."""
        entries, unreadable = [], []
        for path in sorted(filter(_is_run, self._paths())):
            folder = RunFolder(path)
            try:
                entries.append((folder, folder.manifest()))
            except InputError as error:
                unreadable.append(UnreadableRun.of(folder, error))
        return sorted(entries, key=lambda entry: entry[1].started_at, reverse=True), unreadable

    def _paths(self) -> list[Path]:
        try:
            return list(self.root.glob("*"))
        except OSError as error:
            cause = f"Cannot read the runs in {self.root}: {error.strerror}."
            raise InputError(cause, "Choose another folder with --results DIR.") from error

    def entries(self) -> list[Entry]:
        """Return every readable run's manifest, newest first, and report each damaged one."""
        entries, unreadable = self.scan()
        for run in unreadable:
            self._warn(str(run.error))
        return entries

    def find(self, reference: str, running_too: bool = False) -> list[RunFolder]:
        """Return the run that `RUN[@BOARD]` names. A label gives its newest run on each board.

        `latest` ignores runs that are still running, unless `running_too` is set. If the name
        could mean a run that cannot be read, this raises an error.
        """
        if "/" in reference and _has_manifest(Path(reference)):
            return [RunFolder(Path(reference))]
        name, _, board = reference.rpartition("@") if "@" in reference else (reference, "", "")
        everything, all_unreadable = self.scan()
        entries = [entry for entry in everything if not board or entry[1].board == board]
        unreadable = [run for run in all_unreadable if not board or run.may_be_on(board)]
        if name == LATEST:
            folders = self._latest(entries, unreadable, running_too)
        else:
            folders = (
                _by_id(name, entries, unreadable)
                or self._by_label(name, entries, unreadable)
                or _by_start_of_id(name, entries, unreadable)
            )
        steps = self.root.glob(f"{BISECTIONS}/*/{glob.escape(name)}") if _is_id(name) else ()
        for path in (self.root / name, Path(name), *steps):  # A run's folder may have been renamed.
            if not folders and name and _has_manifest(path):
                folder = RunFolder(path)
                folders = [folder] if board in ("", folder.manifest().board) else []
        if not folders:
            _refuse(name, [run for run in unreadable if run.may_have_label(name)])
            known = [manifest.label for _, manifest in everything if manifest.label]
            raise InputError(
                f"There is no run {reference!r} in {self.root}.",
                ("" if name in known else suggestion(name, known))
                + "To see the runs, run: edgebench list",
            )
        for run in all_unreadable:
            self._warn_once(str(run.error))
        return folders

    def find_one(self, reference: str, running_too: bool = False) -> RunFolder:
        folders = self.find(reference, running_too)
        if len(folders) > 1:
            boards = sorted(folder.manifest().board for folder in folders)
            raise InputError(
                f"{reference} has runs on several boards: {', '.join(boards)}.",
                f"Choose one, for example {reference}@{boards[0]}",
            )
        return folders[0]

    def _latest(
        self, entries: list[Entry], unreadable: list[UnreadableRun], running_too: bool
    ) -> list[RunFolder]:
        stopped = [entry for entry in entries if running_too or entry[1].status != "running"]
        rivals = [run for run in unreadable if running_too or run.fields.get("status") != "running"]
        if not stopped:
            _refuse(LATEST, rivals)
            if entries:
                raise InputError(
                    "`latest` means the last finished run, and no run has finished yet.",
                    f"For the one that is running, give its id: {entries[0][1].id}",
                )
            return []
        folder, last = max(reversed(stopped), key=lambda entry: entry[1].last_change)
        _refuse(LATEST, [run for run in rivals if run.may_have_stopped_after(last)])
        newest = entries[0][1]
        if newest.status == "running" and not running_too:
            self._warn_once(
                f"`latest` is {last.id}, because the newer run {newest.id} is not finished. "
                f"To collect that one, run: edgebench resume {newest.id}"
            )
        return [folder]

    def _by_label(
        self, label: str, entries: list[Entry], unreadable: list[UnreadableRun]
    ) -> list[RunFolder]:
        labelled = [entry for entry in entries if entry[1].label == label]
        newest = {manifest.board: (folder, manifest) for folder, manifest in reversed(labelled)}
        rivals = [
            run
            for run in unreadable
            if run.may_have_label(label)
            and (labelled or "label" in run.fields)  # Else the name may not be a label at all.
            and not any(run.is_replaced_by(manifest) for _, manifest in newest.values())
        ]
        _refuse(label, rivals)
        for board, (_, manifest) in newest.items():
            good = [m.id for _, m in labelled if m.board == board and m.case_counts.get("ok")]
            if not manifest.case_counts.get("ok") and (good or manifest.status == "failed"):
                self._warn_once(
                    f"{label!r} now means the {manifest.status} run {manifest.id}, in which no "
                    "case is ok. "
                    + (
                        f"The last good run with that label is {good[0]}. To use it, give its id."
                        if good
                        else f"No earlier run on {board} with that label has an ok case."
                    )
                )
        return [newest[board][0] for board in sorted(newest)]

    def _warn_once(self, message: str) -> None:
        """Warn only once, because one command may look a name up several times."""
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)


def _is_run(path: Path) -> bool:
    """Return whether the path is a run's folder. Its name shows that even if it is locked."""
    has_files = any(os.path.lexists(path / name) for name in _RUN_FILES)
    has_id = bool(RUN_ID.fullmatch(path.name)) and os.path.isdir(path)
    return (has_files or has_id) and not path.name.startswith(disk.DRAFT)


def _is_id(name: str) -> bool:
    return bool(RUN_ID.fullmatch(name)) and "/" not in name


def _has_manifest(path: Path) -> bool:
    return os.path.isfile(path / MANIFEST)  # Path.is_file raises an error for a very long name.


def _refuse(name: str, rivals: list[UnreadableRun]) -> None:
    if rivals:
        raise rivals[-1].error_for(repr(name), _NAME_ANOTHER)


def _by_id(name: str, entries: list[Entry], unreadable: list[UnreadableRun]) -> list[RunFolder]:
    if exact := [folder for folder, manifest in entries if manifest.id == name]:
        return exact[:1]
    if named := [run for run in unreadable if name in run.ids]:
        raise named[0].error
    return []


def _by_start_of_id(
    start: str, entries: list[Entry], unreadable: list[UnreadableRun]
) -> list[RunFolder]:
    if not start:
        return []
    _refuse(start, [run for run in unreadable if any(each.startswith(start) for each in run.ids)])
    prefixed = [entry for entry in entries if entry[1].id.startswith(start)]
    if len(prefixed) > 1:
        ids = ", ".join(manifest.id for _, manifest in prefixed[:5])
        raise InputError(
            f"{start!r} starts {len(prefixed)} run ids: {ids}.",
            "Type more characters of the id.",
        )
    return [folder for folder, _ in prefixed]
