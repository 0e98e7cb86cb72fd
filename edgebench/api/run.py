"""`Run` is the API's view of one stored run."""

import json
from pathlib import Path
from typing import Any

import pandas

from edgebench.api.conversions import Figures, TableName, as_frame
from edgebench.report import plots, repeat_command
from edgebench.report.render.text import strip_control_chars
from edgebench.report.sections import run_json
from edgebench.report.sections.run import show
from edgebench.report.tables import runs as tables
from edgebench.store import selection
from edgebench.store.folder import RunFolder
from edgebench.store.records import run as records
from edgebench.sweep import algorithm_patch


class Run:
    """A run holds a measurement or an import, as it was when it was read. Get one from a `Store`.

    `print(run)` prints what `edgebench show` does.
    """

    def __init__(self, folder: RunFolder, record: records.Run, selector: str = "") -> None:
        self._folder, self._record, self._selector = folder, record, selector

    @property
    def id(self) -> str:
        return self._record.manifest.id

    @property
    def label(self) -> str | None:
        return self._record.manifest.label

    @property
    def notes(self) -> list[str]:
        return [note.text for note in self._record.manifest.notes]

    @property
    def board(self) -> str:
        return self._record.manifest.board

    @property
    def status(self) -> records.RunStatus:
        return self._record.manifest.status

    @property
    def path(self) -> Path:
        """Return the run's folder."""
        return self._folder.path

    def frame(self, table: TableName = "cases") -> pandas.DataFrame:
        """Return a tidy table, with the columns of `edgebench export`."""
        return as_frame(tables.build(table, [(self._folder, self._record)]))

    def figures(self) -> Figures:
        """Draw the run's plots. Each call draws them again."""
        return Figures(plots.of_run(self._record, self._folder))

    def plan(self) -> str:
        """Return what `edgebench show --plan` prints."""
        selected = selection.split(self.id + self._selector)[1]
        return repeat_command.plan_file(self._record, bool(selected.keys() - {"setup"})) + "\n"

    def patch(self, source: str | Path | None = None) -> bytes:
        """Return the file that `edgebench patch` writes."""
        return algorithm_patch.make(
            self._folder, self._record, Path(source) if source else None
        ).diff

    def to_dict(self) -> dict[str, Any]:
        """Return what `edgebench show --json` prints."""
        return dict(json.loads(json.dumps(run_json.of_run(self._record))))

    def __str__(self) -> str:
        return strip_control_chars("\n".join(show(self._record)))

    def __repr__(self) -> str:
        label = f" {self.label!r}" if self.label else ""
        return f"<Run {self.id}{self._selector}{label}: {self.status}>"


def reference(run: "str | Run") -> str:
    """Return the run's name for the command line. It is a path, as the store may be another one."""
    return f"{run.path}{run._selector}" if isinstance(run, Run) else run
