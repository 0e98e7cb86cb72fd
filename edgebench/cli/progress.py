"""A line for each finished step and, on a terminal, a live one for the step under way."""

import statistics
import time
from typing import Self

from rich.live import Live
from rich.text import Text

from edgebench.cli.terminal import Terminal
from edgebench.report.text import duration, figure, harmless
from edgebench.store.job import Job, Step
from edgebench.store.outcome import Outcome
from edgebench.store.records import Case
from edgebench.sweep.estimate import TimeLeft


class StepProgress:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._title = ""
        self._since = time.monotonic()
        self._left = TimeLeft(0, complete=False)
        self._live: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def step_started(self, job: Job, index: int, left: TimeLeft) -> None:
        title = f"{_position(job, index)} {job.describe(job.steps[index])}"
        if title != self._title:
            self._title, self._since, self._left = title, time.monotonic(), left
        if not self._live and self._terminal.console.file.isatty():
            # Once a second: with --board local, this shares the cores that are being timed.
            self._live = Live(
                console=self._terminal.console,
                get_renderable=self._live_line,
                refresh_per_second=1,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

    def step_ended(
        self, job: Job, index: int, outcome: Outcome, case: Case, left: TimeLeft
    ) -> None:
        if not outcome.not_run:
            step = job.steps[index]
            line = f"{_position(job, index)} {job.describe(step)}: {_result(step, outcome, case)}"
            self._terminal.note(line + ("" if self._live else _time_left(left, 0)))

    def _live_line(self) -> Text:
        spent = time.monotonic() - self._since
        line = f"{self._title}: {duration(spent)}{_time_left(self._left, spent)}"
        return Text(harmless(line), style="bold")


def _position(job: Job, index: int) -> str:
    total = str(len(job.steps))
    return f"[{index + 1:>{len(total)}}/{total}]"


def _time_left(left: TimeLeft, spent_s: float) -> str:
    if left.seconds - spent_s < 1:
        return ""
    return f" ({'about' if left.complete else 'over'} {duration(left.seconds - spent_s)} left)"


def _result(step: Step, outcome: Outcome, case: Case) -> str:
    if case.error and (case.status == "failed" or outcome.refusal):
        return f"{case.status}. {case.error.cause}"
    if not outcome.ok:
        return "failed"
    if step.kind == "trial" and case.counts:
        return f"{figure(outcome.pass_ms)} ms, so {case.counts.passes} timed per launch"
    if step.kind == "launch" and case.launches[-1].timed_ms:
        return f"{figure(statistics.median(case.launches[-1].timed_ms))} ms"
    return "cached" if outcome.cached else f"done in {duration(outcome.seconds)}"
