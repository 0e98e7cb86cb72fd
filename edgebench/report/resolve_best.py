"""This module chooses the runs that a recommendation may use, and makes it from their summaries."""

import math
from collections.abc import Callable, Iterator, Sequence

from edgebench.analysis.best import case_results, choices
from edgebench.analysis.best.case_results import CaseResult
from edgebench.analysis.best.choices import LeftOut, Result
from edgebench.analysis.best.recommendation import Limits, Recommendation, recommend
from edgebench.analysis.comparison import RunPair, environment_changes, hardware_changes
from edgebench.errors import InputError
from edgebench.report.labels import FIRMWARE_NAMES
from edgebench.store import references
from edgebench.store.records.run import UNNAMED_BOARD, Manifest, Run
from edgebench.store.store import Store
from edgebench.store.unreadable import UnreadableRun

RunResults = tuple[Manifest, Sequence[CaseResult]]
_LIMIT_OPTIONS = ("--target-fps", "--max-power", "--max-memory")


def limits(*typed: str | float | None) -> Limits:
    """Check the frame rate, the watts and the megabytes, in that order."""
    return Limits(*map(_positive, _LIMIT_OPTIONS, typed))


def _positive(option: str, typed: str | float | None) -> float | None:
    if typed is None:
        return None
    try:
        value = float(str(typed))
    except ValueError:
        value = math.nan
    if not 1e-9 < value < 1e12:
        raise InputError(f"{option} cannot be {typed!r}.", "Give a number above 0, with no unit.")
    return value


def of_store(
    store: Store, names: Sequence[str], wanted: Limits, warn: Callable[[str], None]
) -> Recommendation:
    """Recommend from the named runs, or from all runs if none is named."""
    runs = (run for _, run in references.named(store, names)) if names else _every(store, warn)
    results = [(run.manifest, case_results.of_run(run)) for run in runs]
    if not results:
        raise InputError(
            f"There are no runs in {store.root}.", "Try: edgebench sweep --board local"
        )
    return of_results(results, wanted, unnamed_too=bool(names))


def _every(store: Store, warn: Callable[[str], None]) -> Iterator[Run]:
    """Yield one run at a time. An older run must not pass for the newest of its board."""
    entries, unreadable = store.scan()
    readable = []
    for folder, manifest in entries:
        try:
            yield folder.run()
            readable.append(manifest)
        except InputError as error:
            unreadable.append(UnreadableRun.of(folder, error))
    references.require_newest(unreadable, readable)
    for run in unreadable:
        warn(str(run.error))


def of_results(
    runs: Sequence[RunResults], wanted: Limits, unnamed_too: bool = False
) -> Recommendation:
    # A log's date is that of its import, so a sweep knows better what the board has today.
    by_age = sorted((m for m, _ in runs), key=lambda m: (m.kind == "sweep", m.started_at))
    newest = {manifest.board: manifest for manifest in by_age}
    usable: list[Result] = []
    left_out: list[LeftOut] = []
    for manifest, cases in runs:
        results, reason = [Result(manifest, case) for case in cases], None
        if manifest.board == UNNAMED_BOARD:
            reason = None if unnamed_too else "The log was imported without --board."
        elif _has_other_firmware(manifest, newest[manifest.board]):
            reason = "The board's newest run has other firmware or hardware."
        if reason:
            left_out += [LeftOut.of(result, reason) for result in results]
        else:
            usable += results
    joined, not_trusted = choices.join(usable)
    return recommend(joined, wanted, [*not_trusted, *left_out])


def _has_other_firmware(manifest: Manifest, newest: Manifest) -> bool:
    pair = RunPair(*(Run(manifest=each, recipe=None, cases=()) for each in (manifest, newest)))
    return bool(hardware_changes(pair) or environment_changes(pair).keys() & FIRMWARE_NAMES.keys())
