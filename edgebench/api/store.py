"""`Store` is the entry point of the API: it reads, compares, reports and measures runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas

from edgebench import paths
from edgebench.api.best import Recommendation
from edgebench.api.bisection import Bisection
from edgebench.api.comparison import Comparison
from edgebench.api.conversions import Figures, TableName, as_frame
from edgebench.api.log_dialog import LogDialog
from edgebench.api.options import BisectOptions, File, PipelineOptions, SoakOptions, SweepOptions
from edgebench.api.run import Run, reference
from edgebench.errors import InputError
from edgebench.notation import parse_list
from edgebench.report import plots, resolve_best, resolve_comparison
from edgebench.report.site_files import write_site
from edgebench.report.tables import runs as tables
from edgebench.store import housekeeping, references, selection, store
from edgebench.store.filters import RunFilter
from edgebench.store.folder import RunFolder

_LOG = LogDialog()


def open_store(results: File | None = None, *, config: File | None = None) -> "Store":
    """Open a results folder, writing nothing. The defaults are those of the command line."""
    results = results or os.environ.get("EDGEBENCH_RESULTS") or "results"
    config = config or os.environ.get("EDGEBENCH_CONFIG")
    return Store(_absolute(results), _absolute(config) if config else None)


def _absolute(path: File) -> Path:
    """Make the path absolute now, because a notebook may change its working folder later."""
    return paths.expand(Path(path)).absolute()


class Store:
    """A store is a folder of runs. Get one from `open_store`.

    Name a run with a `Run`, or with `RUN[@BOARD][:KEY=VALUE,...]` as on the command line. A
    method that takes `*runs` uses all runs if you give none.
    """

    def __init__(self, path: Path, config: Path | None) -> None:
        self._store, self._config = store.Store(path, _LOG.warn), config

    @property
    def path(self) -> Path:
        return self._store.root

    def runs(
        self,
        *,
        board: str | None = None,
        label: str | None = None,
        status: str | None = None,
        model: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> list[Run]:
        """Return the runs, newest first. The keywords filter as those of `edgebench list` do."""
        names = [parse_list([text] if text else []) for text in (board, label, status, model)]
        matching = RunFilter(names[0], names[1], names[2], names[3], since, until)
        runs = []
        for folder, _ in matching.apply(self._store, _LOG.warn):
            try:
                runs.append(Run(folder, folder.run()))
            except InputError as error:
                _LOG.warn(str(error))
        return runs

    def label(self, run: str | Run, name: str | None) -> Run:
        """Set the label of one run, or with None take it away. Return the changed run."""
        folder = self._whole_run(run)
        housekeeping.set_label([folder], name)
        return Run(folder, folder.run())

    def note(self, run: str | Run, text: str) -> Run:
        """Add a note to one run, and return the changed run."""
        folder = self._whole_run(run)
        housekeeping.add_note([folder], text)
        return Run(folder, folder.run())

    def remove(self, run: str | Run) -> None:
        """Delete one run without asking. A run that is running is refused."""
        housekeeping.remove(self._store, self._whole_run(run))

    def run(self, name: str) -> Run:
        """Return one run, with only the cases that `name` selects."""
        run_name, wanted = selection.split(name)
        folder = self._store.find_one(run_name)
        record, selector = selection.select(folder.run(), wanted), name.removeprefix(run_name)
        return Run(RunFolder(folder.path.absolute()), record, selector)

    def frame(self, table: TableName = "cases", *runs: str | Run) -> pandas.DataFrame:
        """Return a tidy table of several runs, with the columns of `edgebench export`."""
        return as_frame(tables.build(table, self._named(runs)))

    def compare(
        self,
        base: str | Run,
        new: str | Run,
        *,
        margin_percent: float | None = None,
        offset_percent: float | None = None,
    ) -> Comparison:
        """Compare as `edgebench compare` does. A change within the margin counts as no change."""
        result = resolve_comparison.compare(
            self._store, reference(base), reference(new), margin_percent, offset_percent
        )
        return Comparison(resolve_comparison.with_stable_names(result))

    def best(
        self,
        *runs: str | Run,
        target_fps: float | None = None,
        max_power: float | None = None,
        max_memory: float | None = None,
    ) -> Recommendation:
        """Recommend what to run, as `edgebench best` does. Power is in W, and memory in MB."""
        limits = resolve_best.limits(target_fps, max_power, max_memory)
        names = list(map(reference, runs))
        return Recommendation(resolve_best.of_store(self._store, names, limits, _LOG.warn))

    def history(self, *runs: str | Run) -> Figures:
        """Plot the runs over time, with one plot for each board and model."""
        return Figures(plots.of_history(record for _, record in self._named(runs)))

    def report(self, out: File, *runs: str | Run, title: str | None = None) -> Path:
        """Write the site of `edgebench report`, and return the path of its front page."""
        write_site(self._store, list(map(reference, runs)), _absolute(out), title, _LOG)
        return _absolute(out) / "index.html"

    def bundle(self, case: str | Run, out: File) -> Path:
        """Write the bundle of one selected case into a new or empty folder, and return its path."""
        from edgebench.boards.inventory import Inventory, default_path
        from edgebench.ship import bundle

        inventory = Inventory(self._config or default_path())
        return bundle.write(self._store, reference(case), _absolute(out), inventory, _LOG).folder

    def sweep(self, board: str | None = None, **options: Unpack[SweepOptions]) -> Run:
        """Do what `edgebench sweep` does on one board, and return the stored run.

        A failed case is in the run, with its cause. If the board fails, this raises `BoardError`.
        """
        return self._measure("sweep", board, options)

    def pipeline(self, board: str | None = None, **options: Unpack[PipelineOptions]) -> Run:
        """Do what `edgebench pipeline` does. See `sweep` for the result and the errors."""
        return self._measure("pipeline", board, options)

    def soak(self, board: str | None = None, **options: Unpack[SoakOptions]) -> Run:
        """Do what `edgebench soak` does. See `sweep` for the result and the errors."""
        return self._measure("soak", board, options)

    def bisect(
        self, board: str, *, source: File, good: str, bad: str, **options: Unpack[BisectOptions]
    ) -> Bisection:
        """Do what `edgebench bisect` does. If the board fails, this raises `BoardError`."""
        from edgebench.api.sweeps import bisect

        return bisect(self._store, self._config, board, os.fspath(source), good, bad, options)

    def __repr__(self) -> str:
        return f"<Store {self.path}>"

    def _whole_run(self, run: str | Run) -> RunFolder:
        housekeeping.whole_runs(self._store, [reference(run)])  # This refuses a selection of cases.
        return self._store.find_one(reference(run), running_too=True)

    def _named(self, runs: Sequence[str | Run]) -> references.StoredRuns:
        if runs:
            return references.named(self._store, map(reference, runs))
        return references.every(self._store, _LOG.warn)

    def _measure(self, workload: str, board: str | None, options: Mapping[str, Any]) -> Run:
        from edgebench.api.sweeps import measure

        return measure(self._store, self._config, workload, board, options)
