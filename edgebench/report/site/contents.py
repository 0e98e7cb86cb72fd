"""This module decides which runs, comparisons and boards a site has, and names their pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from edgebench.analysis.best.choices import Result, known_wrong
from edgebench.analysis.comparison import Comparison
from edgebench.report import earlier_runs, plots, privacy
from edgebench.report.earlier_runs import StoredRuns
from edgebench.report.plots import fastest
from edgebench.report.plots.case_series import FirmwareChange, History, HistoryStep
from edgebench.report.render.document import Cell
from edgebench.report.sections import comparison_json
from edgebench.report.site import summaries
from edgebench.report.site.summaries import PairSource, PairSummary, RunSource, RunSummary
from edgebench.store.records.run import Manifest, Run
from edgebench.store.unreadable import UnreadableRun

ROOT = "../../"  # the path to the top of the site from every page but the index
INDEX_LINK = ("All runs", "index.html")


@dataclass(frozen=True)
class SiteRun:
    source: RunSource
    summary: RunSummary
    slug: str
    board_page: str

    @property
    def manifest(self) -> Manifest:
        return self.summary.manifest

    @property
    def page(self) -> str:
        return f"runs/{self.slug}/index.html"

    @property
    def parents(self) -> list[tuple[str, str]]:
        return [INDEX_LINK, (self.manifest.board, self.board_page)]

    @property
    def inputs(self) -> Sequence[object]:
        return self.summary.digest, self.page, self.board_page

    @property
    def file_prefix(self) -> str:
        label = self.manifest.label
        return f"{plots.slugs([label])[0][:30]}-{self.slug}" if label else self.slug

    @property
    def status(self) -> Cell:
        manifest = self.manifest
        return Cell(manifest.status, self.summary.statuses, manifest.warnings, tone=manifest.status)


@dataclass(frozen=True)
class SiteComparison:
    sides: tuple[SiteRun, ...]  # BASE and NEW of each board
    names: tuple[str, str]
    summary: PairSummary
    source: PairSource | Comparison  # Only the comparison that the user asked for is held whole.

    def load(self) -> Comparison:
        return self.source.compare() if isinstance(self.source, PairSource) else self.source

    @property
    def page(self) -> str:
        base, new, *others = self.sides
        return f"compare/{base.slug}--{new.slug}{'--all' if others else ''}/index.html"

    @property
    def inputs(self) -> Sequence[object]:
        sides = [entry.inputs for entry in self.sides]
        if isinstance(self.source, PairSource):
            return self.names, sides, self.source.earlier
        return self.names, sides, comparison_json.as_json(self.source, [])


@dataclass(frozen=True)
class BoardChange:
    """This is a change of firmware, a step in the times of some cases, or both."""

    first: SiteRun  # the first run after it
    pair: SiteComparison | None
    firmware: FirmwareChange | None
    steps: Sequence[HistoryStep]


class SiteBoard:
    def __init__(self, entries: Sequence[SiteRun], stored: StoredRuns) -> None:
        self.entries = entries  # oldest first
        self._stored = stored
        self.name, self.page = entries[0].manifest.board, entries[0].board_page
        self.history = History([e.manifest for e in entries], [e.summary.times for e in entries])
        wrong = known_wrong(Result(e.manifest, case) for e in entries for case in e.summary.results)
        self.fastest = list(fastest.of_history(self.history, wrong))
        self._pairs: dict[tuple[int, int], SiteComparison] = {}
        self._compare_consecutive()
        self.changes = sorted(self._changes(), key=lambda each: each.first.manifest.started_at)
        self.pairs = list(self._pairs.values())

    def load(self, ends: tuple[int, int]) -> list[Run]:
        """Return the two runs with these indexes, then the earlier runs. All are redacted."""
        source = self._pair_source(ends)
        earlier = earlier_runs.load(source.earlier)
        public = (privacy.public_run(run, source.base.board_names) for run in earlier)
        return [source.base.load().run, source.new.load().run, *public]

    def _pair_source(self, ends: tuple[int, int]) -> PairSource:
        base, new = (self.entries[at].source for at in ends)
        names = self.history.names[ends[0]], self.history.names[ends[1]]
        earlier = self._stored.before([base.folder.manifest(), new.folder.manifest()])
        return PairSource(base, new, names, earlier)

    def _compare(self, ends: tuple[int, int]) -> SiteComparison | None:
        base, new = (self.entries[at] for at in ends)
        source = self._pair_source(ends)
        summary = summaries.of_pair(source, (base.inputs, new.inputs))
        if summary.can_pair:
            self._pairs[ends] = SiteComparison((base, new), source.names, summary, source)
        return self._pairs.get(ends)

    def _compare_consecutive(self) -> None:
        """Compare each run with the last run of that workload in which a case was ok."""
        bases: dict[str, int] = {}
        for at, entry in enumerate(self.entries):
            if (workload := entry.manifest.workload) in bases:
                self._compare((bases[workload], at))
            if entry.summary.has_ok_case:
                bases[workload] = at

    def _changes(self) -> Iterator[BoardChange]:
        history, steps = self.history, self.history.steps
        for change in history.changes:
            ends = history.runs_across(change, history.series)
            own = [step for step in steps if step.ends[0] < change.at <= step.ends[1]]
            steps = [step for step in steps if step not in own]
            pair = self._compare(ends) if ends else None
            yield BoardChange(self.entries[change.at], pair, change, own)
        for ends in dict.fromkeys(step.ends for step in steps):
            own = [step for step in steps if step.ends == ends]
            yield BoardChange(self.entries[ends[1]], self._compare(ends), None, own)


class SiteContents:
    def __init__(
        self,
        runs: Sequence[tuple[RunSource, RunSummary]],
        named: Comparison | None,
        damaged: Sequence[UnreadableRun],
        stored: StoredRuns,
    ) -> None:
        """`runs` must be oldest first. The site also shows the comparison `named`, if given."""
        manifests = [summary.manifest for _, summary in runs]
        boards = list(dict.fromkeys(manifest.board for manifest in manifests))
        board_slugs = dict(zip(boards, plots.slugs(boards), strict=True))
        self.entries = [
            SiteRun(
                source, summary, slug, f"boards/{board_slugs[summary.manifest.board]}/index.html"
            )
            for (source, summary), slug in zip(
                runs, plots.slugs([m.id for m in manifests]), strict=True
            )
        ]
        self.boards = [
            SiteBoard([entry for entry in self.entries if entry.manifest.board == board], stored)
            for board in sorted(boards)
        ]
        board_names = runs[0][0].board_names
        if named:
            self._add(named)
        self.pairs = list({p.page: p for board in self.boards for p in board.pairs}.values())
        self.left_out = [
            privacy.public(
                run.error.cause.replace(str(run.folder.path), run.folder.path.name),
                {**privacy.board_names([run.fields.get("board", "")]), **board_names},
            )
            for run in damaged
        ]

    def _add(self, named: Comparison) -> None:
        board_names = self.entries[0].source.board_names
        redacted = privacy.public_comparison(named, board_names)
        by_id = {entry.manifest.id: entry for entry in self.entries}
        sides = tuple(by_id[run.manifest.id] for run in privacy.runs_of(redacted))
        summary = summaries.of_comparison(named, board_names)
        pair = SiteComparison(sides, redacted.names, summary, named)
        for board in self.boards:
            if any(entry.manifest.board == board.name for entry in sides):
                board.pairs = [*(each for each in board.pairs if each.page != pair.page), pair]
                board.changes = [
                    replace(each, pair=pair) if each.pair and each.pair.page == pair.page else each
                    for each in board.changes
                ]
