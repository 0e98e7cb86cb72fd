"""This module holds what plots and pages say of a run. It claims only what the statistics show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from edgebench.analysis import effects
from edgebench.analysis.comparison import RunPair, samples
from edgebench.analysis.output_check import is_wrong
from edgebench.analysis.summary import Summary, ranked
from edgebench.analysis.verdicts import STRONG_FROM_LAUNCHES
from edgebench.report import labels
from edgebench.report.labels import format_ratio, network_name, short_name
from edgebench.report.render.text import format_count, format_number
from edgebench.report.warning_words import in_words
from edgebench.store.records.conditions import Environment
from edgebench.store.records.run import UNNAMED_BOARD, Case, Manifest, Run

DOT = " \u00b7 "


@dataclass(frozen=True)
class ModelGroup:
    """This holds the cases of a run that have one model and one size, fastest first."""

    run: Run
    summaries: Sequence[Summary]

    @property
    def network(self) -> str:
        return network_name(self.summaries[0].case)

    @cached_property
    def standing(self) -> effects.Standing:
        return effects.standing([each.case for each in self.summaries])

    @cached_property
    def contenders(self) -> list[Summary]:
        top = {case.id for case in self.standing.contenders}
        return [each for each in self.summaries if each.case.id in top]

    @property
    def timed(self) -> list[Summary]:
        return [each for each in self.summaries if each.latency_ms]

    @property
    def all_cases(self) -> list[Case]:
        """Return every case of this model and size, including the failed and skipped ones."""
        first = self.summaries[0].case
        return [c for c in self.run.cases if (c.model, c.size) == (first.model, first.size)]

    def leads(self, summary: Summary) -> bool:
        return len(self.timed) > 1 and any(summary is each for each in self.contenders)

    @property
    def headline(self) -> str:
        top, timed = self.contenders, self.timed
        if not timed:
            return self._without_latency()
        if not top:
            return "No case is the best, because none gave the right output"
        ms = span(_latencies_ms(top))
        if len(top) > 1:
            return f"No clear winner: {len(top)} cases cannot be told apart, at {ms} ms"
        name = short_name(top[0].case)
        if len(timed) == 1:
            return f"{name} takes {ms} ms per pass"
        if not self.standing.best:
            return f"No clear winner: {name} leads at {ms} ms, but more launches are needed"
        if any(is_wrong(each.case) for each in timed):
            return f"{name} is the fastest with the right output, at {ms} ms"
        ratio = format_ratio(max(_latencies_ms(timed)) / _latencies_ms(top)[0])
        other = "the other" if len(timed) == 2 else "the slowest"
        return f"{name} is the fastest, at {ms} ms; {other} takes {ratio} as long"

    def _without_latency(self) -> str:
        if cold := [each.cold_ms for each in self.summaries if each.cold_ms]:
            if len(cold) == 1:
                return f"The cold pass took {span(cold)} ms; no warm pass was timed"
            return f"Cold passes took {span(cold)} ms; their order may be due to chance"
        if rates := [each.demo_fps for each in self.summaries if each.demo_fps]:
            return f"The demo ran at {span(rates)} FPS; the log has no latency"
        return "No pass was timed"

    @property
    def weakness(self) -> str:
        """Return a note if there are too few launches to trust the ranking."""
        fewest = min((len(samples(each.case, "warm")) for each in self.timed), default=0)
        if fewest == 1:
            return "A case with one launch has no interval."
        return few_launches_note(fewest) if len(self.timed) > 1 else ""


def _latencies_ms(summaries: Iterable[Summary]) -> list[float]:
    return [each.latency_ms.value for each in summaries if each.latency_ms]


def groups(run: Run) -> list[ModelGroup]:
    return [ModelGroup(run, summaries) for summaries in ranked(run.cases)]


def span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(format_number, (ordered[0], ordered[-1]))))


def run_name(manifest: Manifest) -> str:
    return manifest.label or manifest.id


def firmware(environment: Environment) -> list[str]:
    """Return the main versions. On a Jetson, JetPack or L4T implies the system and the kernel."""
    if environment.jetpack or environment.l4t:
        release = "jetpack" if environment.jetpack else "l4t"
        return labels.firmware(environment, (release, "cuda", "cudnn"))
    return labels.firmware(environment, ("os", "cuda", "cudnn", "kernel", "opencl_driver"))


def hardware(environment: Environment) -> str:
    chips = ", ".join(filter(None, [environment.cpu, environment.gpu]))
    return environment.model or chips or environment.opencl_device or ""


def _setting_parts(manifest: Manifest) -> list[str]:
    environment = manifest.environment
    mode = f"power mode {environment.power_mode}" if environment.power_mode else ""
    state = ", ".join(filter(None, [mode, "clocks locked" if environment.clocks_locked else ""]))
    kind = hardware(environment)
    board = f"{manifest.board} ({kind})" if kind else manifest.board
    if manifest.board == UNNAMED_BOARD:
        board = kind or "unknown board"
    versions = ", ".join(firmware(environment)) or "firmware unknown"
    return [board, versions + labels.other_versions_note(manifest), state]


def board_line(manifest: Manifest) -> str:
    return DOT.join(filter(None, _setting_parts(manifest)))


def pair_subtitles(names: tuple[str, str], runs: RunPair) -> list[str]:
    """Return one line with what two runs share, and one for each run with what differs."""
    pairs = list(zip(*(_setting_parts(run.manifest) for run in (runs.base, runs.new)), strict=True))
    own = [DOT.join(p[side] for p in pairs if p[side] and p[0] != p[1]) for side in (0, 1)]
    return [
        DOT.join(ours for ours, theirs in pairs if ours and ours == theirs),
        *(f"{name}: {text}" for name, text in zip(names, own, strict=True) if text),
    ]


def subtitles(run: Run, *subject: str) -> tuple[str, str]:
    """Return the two lines under a title: what was measured in which run, and on what."""
    origin = "imported as" if run.manifest.kind == "import" else "run"
    return DOT.join([*subject, f"{origin} {run_name(run.manifest)}"]), board_line(run.manifest)


def warnings_in_words(*records: Case | Manifest) -> str:
    codes = dict.fromkeys(each.code for record in records for each in record.warnings)
    return ", ".join(map(in_words, codes))


def warning_mark(*cases: Case) -> str:
    return f"! {words}" if (words := warnings_in_words(*cases)) else ""


def warning_lines(run: Run, *shown: Case) -> list[str]:
    """Return the warnings that a plot must carry, because it may be shared without its run."""
    name, lines = run_name(run.manifest), []
    if words := warnings_in_words(*shown):
        lines.append(f"! Warnings on {'this case' if len(shown) == 1 else 'these cases'}: {words}.")
    if words := warnings_in_words(run.manifest):
        lines.append(f"! Warnings on {name}: {words}.")
    if run.manifest.status in ("partial", "running"):
        lines.append(f"! The run {name} is not finished.")
    return lines


def few_launches_note(launches: int) -> str:
    weak = launches < STRONG_FROM_LAUNCHES
    return f"With only {launches} launches, a verdict is weak." if weak else ""


def not_shown(count: int, noun: str, why: str = "") -> str:
    return f"Not shown: {format_count(count, noun)} {why}".strip() + "." if count else ""


def time_label(cold: Sequence[bool], log: bool) -> str:
    """Return the label of an axis of times. `cold` says which of the times are cold passes."""
    what = "cold pass" if all(cold) else "time of a pass" if any(cold) else "latency"
    return f"{what} (ms{', log scale' if log else ''}), lower is better"
