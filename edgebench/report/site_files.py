"""This module chooses the runs of a report, and writes its site."""

from collections.abc import Sequence
from pathlib import Path

from edgebench.dialog import Dialog
from edgebench.errors import InputError
from edgebench.report import privacy, resolve_comparison
from edgebench.report.earlier_runs import StoredRuns
from edgebench.report.site import build, summaries
from edgebench.report.site.contents import SiteContents
from edgebench.report.site.summaries import RunSource
from edgebench.store import references
from edgebench.store.store import Store
from edgebench.store.unreadable import UnreadableRun

_RUNS_PER_NOTE = 100


def write_site(
    store: Store, names: Sequence[str], out: Path, title: str | None, dialog: Dialog, jobs: int = 1
) -> build.Built:
    """Write the site of the named runs, or of all runs if none is named."""
    contents = _read_contents(store, names, dialog)
    site = build.write(out, contents, title or build.DEFAULT_TITLE, dialog.note, jobs)
    # Only the names are listed, because the log of a CI job can be public too.
    if site.variables:
        dialog.note(
            f"The site shows the values of these variables: {', '.join(site.variables)}. If one "
            "is a secret, do not publish the site. Sweep with --secret-env in place of --env."
        )
    if site.redacted_variables:
        dialog.note(f"The site hides the values of: {', '.join(site.redacted_variables)}.")
    return site


def _read_contents(store: Store, names: Sequence[str], dialog: Dialog) -> SiteContents:
    """Summarize one run at a time, and leave out those that are damaged."""
    sources, unreadable = _sources(store, names)
    runs, without_steps = [], []
    for number, source in enumerate(sources, 1):
        try:
            summary = summaries.of_run(source)
        except summaries.DamagedStepsError as error:
            without_steps.append(UnreadableRun.of(source.folder, error))
        except InputError as error:
            unreadable.append(UnreadableRun.of(source.folder, error))
        else:
            runs.append((source, summary))
        if number % _RUNS_PER_NOTE == 0:
            dialog.note(f"Read {number} of {len(sources)} runs")
    if unreadable:
        references.require_newest(unreadable, [source.folder.manifest() for source, _ in runs])
    for run in (*unreadable, *without_steps):
        dialog.warn(f"{run.error.cause} The site leaves it out. {run.error.remedy}")
    if not runs:
        readable_only = " that can be read" if unreadable or without_steps else ""
        raise InputError(
            f"There are no runs{readable_only} in {store.root}.",
            "Try: edgebench sweep --board local",
        )
    named = None if without_steps else resolve_comparison.compare_if_two(store, names, dialog.warn)
    return SiteContents(runs, named, [*unreadable, *without_steps], StoredRuns(store.scan()[0]))


def _sources(store: Store, names: Sequence[str]) -> tuple[list[RunSource], list[UnreadableRun]]:
    """Return the runs of the site, oldest first, and those whose manifest cannot be read."""
    entries, unreadable = ([], []) if names else store.scan()
    selected: dict[str, frozenset[str]] = {}
    for name in names:
        for folder, run in references.resolve(store, name):
            entries.append((folder, run.manifest))
            earlier = selected.get(run.manifest.id, frozenset())
            selected[run.manifest.id] = earlier | {case.id for case in run.cases}
    by_id = {manifest.id: (folder, manifest) for folder, manifest in entries}
    ordered = sorted(by_id.values(), key=lambda entry: entry[1].started_at)
    boards = privacy.board_names(manifest.board for _, manifest in ordered)
    return [RunSource(folder, selected.get(m.id), boards) for folder, m in ordered], unreadable
