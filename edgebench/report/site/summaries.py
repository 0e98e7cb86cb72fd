"""This module keeps a small, redacted summary of each run and comparison in edgebench's cache.

The pages that list runs are made from summaries. A whole run is read only for its own pages.
"""

import contextlib
import functools
import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import matplotlib
from pydantic import ValidationError

import edgebench
from edgebench import paths
from edgebench.analysis import comparison, pairing
from edgebench.analysis.best import case_results
from edgebench.analysis.comparison import Comparison
from edgebench.analysis.verdicts import DEFAULT_MARGIN
from edgebench.errors import InputError
from edgebench.onboard import disk
from edgebench.report import earlier_runs, privacy
from edgebench.report.earlier_runs import EarlierRun
from edgebench.report.labels import format_statuses, network_name
from edgebench.report.plots import case_times
from edgebench.report.plots.case_times import CaseTimes
from edgebench.report.render.text import format_list
from edgebench.report.sections.comparison import environment_section
from edgebench.report.sections.headline import headline
from edgebench.store.folder import RunFolder
from edgebench.store.records.base import Record
from edgebench.store.records.run import UNNAMED_BOARD, Manifest, Run

_MAX_LAYERS = 5


class DamagedStepsError(InputError):
    """A run's cases can be read, but the list of its steps cannot."""


@dataclass(frozen=True)
class LoadedRun:
    folder: RunFolder
    stored: Run
    run: Run  # redacted


@dataclass(frozen=True)
class RunSource:
    folder: RunFolder
    case_ids: frozenset[str] | None  # the selected cases, or None for all
    board_names: Mapping[str, str]

    def stored(self) -> Run:
        run = self.folder.run()
        cases = (c for c in run.cases if self.case_ids is None or c.id in self.case_ids)
        return run.model_copy(update={"cases": tuple(cases)})

    def load(self) -> LoadedRun:
        stored = self.stored()
        return LoadedRun(self.folder, stored, privacy.public_run(stored, self.board_names))


class RunSummary(Record):
    digest: str  # of everything that the run's page is made from
    manifest: Manifest
    times: tuple[CaseTimes, ...]
    results: tuple[case_results.CaseResult, ...]
    statuses: str
    networks: str
    has_ok_case: bool
    has_detections: bool
    variables: tuple[str, ...]
    redacted_variables: tuple[str, ...]


class PairSummary(Record):
    can_pair: bool
    headline: str
    differences: str  # of the source, the firmware and the clocks
    moved_layers: str


_Summary = TypeVar("_Summary", RunSummary, PairSummary)


def key_of(inputs: object) -> str:
    return hashlib.sha256(repr((_code_digest(), inputs)).encode()).hexdigest()


@functools.cache
def _code_digest() -> str:
    """Hash the whole edgebench package and matplotlib's version. Both can change a page."""
    digest = hashlib.sha256(matplotlib.__version__.encode())
    for path in sorted(Path(edgebench.__file__).parent.rglob("*.*")):
        if path.is_file() and path.parent.name != "__pycache__":
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _cached(
    kind: type[_Summary], sources: list[RunSource], inputs: object, make: Callable[[], _Summary]
) -> _Summary:
    """Return the stored summary if its inputs are the same. A new one takes the old one's place."""
    name = hashlib.sha256(repr([each.folder.path.absolute() for each in sources]).encode())
    path, key = paths.cache_dir() / "summaries" / name.hexdigest(), key_of(inputs).encode()
    with contextlib.suppress(OSError, ValidationError):
        if (data := path.read_bytes()).startswith(key):
            return kind.model_validate_json(data.removeprefix(key))
    summary = make()
    with contextlib.suppress(OSError):  # Without a cache, the next report only takes longer.
        disk.write(path, key + summary.model_dump_json().encode())
    return summary


def of_run(source: RunSource) -> RunSummary:
    """Return the run's summary. The run is read only if one of its files has changed."""
    files = []
    for path in sorted(source.folder.path.rglob("*")):
        with contextlib.suppress(OSError):  # A running sweep renames its drafts.
            status = path.stat()
            files.append((path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    selected = None if source.case_ids is None else sorted(source.case_ids)
    inputs = files, selected, source.board_names, Path.home()
    return _cached(RunSummary, [source], inputs, lambda: _summarize_run(source.load()))


def _summarize_run(loaded: LoadedRun) -> RunSummary:
    run, folder = loaded.run, loaded.folder
    digest = hashlib.sha256(run.model_dump_json().encode())
    if run.recipe_if_swept:
        try:
            for result in folder.results():
                digest.update(repr(result).replace("\\r", "").encode())
        except InputError as error:
            raise DamagedStepsError(error.cause, error.remedy) from error
    shown, hidden = privacy.env_names([run])
    return RunSummary(
        digest=digest.hexdigest(),
        manifest=run.manifest,
        times=case_times.of_run(run),
        results=case_results.of_run(run),
        statuses=format_statuses(Counter(case.shown_status for case in run.cases)),
        networks=", ".join(dict.fromkeys(map(network_name, run.cases))),
        has_ok_case=any(case.status == "ok" for case in run.cases),
        has_detections=bool(run.recipe_if_swept and run.recipe.image),
        variables=tuple(shown),
        redacted_variables=tuple(hidden),
    )


@dataclass(frozen=True)
class PairSource:
    base: RunSource
    new: RunSource
    names: tuple[str, str]
    earlier: Sequence[EarlierRun]

    def compare(self) -> Comparison:
        base, new, earlier = self.base.stored(), self.new.stored(), earlier_runs.load(self.earlier)
        return comparison.compare([base], [new], DEFAULT_MARGIN, (), self.names, earlier)


def of_pair(source: PairSource, inputs: object) -> PairSummary:
    def make() -> PairSummary:
        return of_comparison(source.compare(), source.base.board_names)

    inputs = inputs, source.names, source.earlier
    return _cached(PairSummary, [source.base, source.new], inputs, make)


def of_comparison(stored: Comparison, board_names: Mapping[str, str]) -> PairSummary:
    redacted = privacy.public_comparison(stored, board_names)
    moved_ms = defaultdict[int, float](float)
    for layer in (layer for case in stored.cases for layer in case.layers):
        if layer.verdict in ("slower", "faster"):
            moved_ms[layer.row.index] += abs(layer.delta_ms)
    by_change = sorted(moved_ms, key=lambda index: -moved_ms[index])
    return PairSummary(
        can_pair=_can_pair(stored),
        headline=headline(redacted),
        differences="; ".join(dict.fromkeys(_differences(redacted))),
        moved_layers=format_list(list(map(str, by_change)), _MAX_LAYERS),
    )


def _differences(redacted: Comparison) -> Iterator[str]:
    for case in redacted.cases:
        if case.differing(lambda _, side: side.build.source_sha256 if side.build else None):
            pairs = (case.runs.base, case.base), (case.runs.new, case.new)
            commits = [
                source.origin.revision
                for run, side in pairs
                for source in (run.recipe.sources if run.recipe_if_swept else ())
                if source.origin.revision and side.source.partition("+")[0] == source.name
            ]
            hashes = [side.build.source_sha256 for _, side in pairs if side.build]
            word, ids = ("commit", commits) if len(set(commits)) == 2 else ("source", hashes)
            yield f"{word} {ids[0][:10]} \u2192 {ids[1][:10]}"
    for row in environment_section(redacted).table.rows:
        yield "{} {} \u2192 {}".format(*row.cells)


def _can_pair(result: Comparison) -> bool:
    """Return whether to compare two runs unasked. `compare` would pair any two single cases."""
    runs = result.runs[0]
    if runs.board == UNNAMED_BOARD and (comparison.hardware_changes(runs) or not result.cases):
        return False
    base, new = runs.base.cases, runs.new.cases
    if len(base) == len(new) == 1 and pairing.differences(base[0], new[0]):
        return False
    pairs = [(each.base, each.new) for each in result.cases]
    pairs += [(each.case, each.counterpart) for each in result.lost if each.counterpart]
    return any(pairing.same_network(a, b) and a.size == b.size for a, b in pairs)
