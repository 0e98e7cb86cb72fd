"""This module chooses and loads the runs from which a comparison estimates the offset between runs.

`compare`, the site and the history plot all use it, so that they give the same verdicts.
"""

import functools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edgebench.errors import InputError
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Case, Launch, Manifest, Run
from edgebench.store.store import Entry

MOST_RUNS = 20


@dataclass(frozen=True)
class EarlierRun:
    """Measurements are never rewritten, so the `repr` of this changes whenever its times do."""

    id: str
    launch_count: int
    status: str
    path: Path = field(repr=False)  # This is absolute, because it keys the cache of `_load`.


def choose(newest_first: Sequence[Manifest], sides: Iterable[Manifest]) -> list[int]:
    """Return the indexes of the last sweeps before the later side, for each board with two."""
    swept = {manifest.id: manifest for manifest in sides if manifest.kind == "sweep"}
    indexes: list[int] = []
    for board in sorted({manifest.board for manifest in swept.values()}):
        starts = [each.started_at for each in swept.values() if each.board == board]
        indexes += [
            at
            for at, each in enumerate(newest_first if len(starts) > 1 else ())
            if each.board == board and each.kind == "sweep" and each.id not in swept
            if each.started_at < max(starts)
        ][:MOST_RUNS]
    return indexes


class StoredRuns:
    """This holds what a store's `scan` returned."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._manifests = [manifest for _, manifest in entries]
        self._runs = [
            EarlierRun(manifest.id, manifest.launch_count, manifest.status, folder.path.absolute())
            for folder, manifest in entries
        ]

    def before(self, sides: Iterable[Manifest]) -> tuple[EarlierRun, ...]:
        return tuple(self._runs[at] for at in choose(self._manifests, sides))


def load(runs: Iterable[EarlierRun]) -> list[Run]:
    """Return the runs that can be read, without their layers. The output says how many it used."""
    loaded = []
    for each in runs:
        with suppress(InputError):
            loaded.append(_load(each))
    return loaded


@functools.lru_cache(2 * MOST_RUNS)
def _load(earlier: EarlierRun) -> Run:
    run = RunFolder(earlier.path).run()
    return run.model_copy(update={"cases": tuple(map(_only_pass_times, run.cases))})


def _only_pass_times(case: Case) -> Case:
    launches = tuple(Launch(passes_ms=e.passes_ms, warmup=e.warmup) for e in case.launches)
    return case.model_copy(update={"launches": launches, "layers": (), "answer": None})
