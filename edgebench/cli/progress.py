"""Prints a line for each finished step. A terminal also shows each board's current step."""

import importlib
import time

from rich.text import Text

from edgebench.boards.inventory import LOCAL
from edgebench.cli.terminal import Terminal
from edgebench.errors import StoppedError
from edgebench.report.render.text import (
    format_count,
    format_duration,
    format_number,
    strip_control_chars,
)
from edgebench.store.records.job import Step
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.sweep.progress import BoardResult, Position, Progress
from edgebench.sweep.time_left import TimeLeft

_BUILD_LINE_S = 30  # Without a terminal, a build in progress gets a line this often.


class StepProgress(Progress):
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._on_terminal = terminal.console.file.isatty()
        self._name_width = 0  # It stays 0 for a single board, whose name is not shown.
        self._current_steps: dict[str, tuple[Position, float]] = {}
        self._last_build_line_s: dict[str, float] = {}
        self._may_preload = False

    def began(self, boards: tuple[str, ...]) -> None:
        self._name_width = max(map(len, boards)) if len(boards) > 1 else 0
        self._may_preload = LOCAL not in boards

    def step_started(self, position: Position) -> None:
        previous = self._current_steps.get(position.board)
        since_s = now_s = time.monotonic()
        if previous and previous[0].step is position.step:
            since_s = previous[1]
        self._current_steps[position.board] = position, since_s
        last_line_s = max(since_s, self._last_build_line_s.get(position.board, since_s))
        if position.build and not self._on_terminal and now_s - last_line_s >= _BUILD_LINE_S:
            self._last_build_line_s[position.board] = now_s
            self._terminal.note(self._current_line(position, now_s - since_s))
        self._terminal.show_live(self._live_lines)
        # Import the report's modules while the boards work, unless this machine is being timed.
        if self._may_preload:
            importlib.import_module("edgebench.report.sections.run_json")
            importlib.import_module("edgebench.report.sections.run")
            importlib.import_module("scipy.special")

    def step_ended(self, position: Position, outcome: Outcome, case: Case) -> None:
        # With several boards on a terminal, the live lines show the steps that go well.
        failures_only = self._on_terminal and self._name_width
        if not outcome.not_run and not (failures_only and outcome.ok):
            line = f"{self._title(position)}: {_result(position.step, outcome, case)}"
            self._terminal.note(line + ("" if self._on_terminal else _time_left(position.left, 0)))

    def board_ended(self, result: BoardResult) -> None:
        self._current_steps.pop(result.board, None)
        prefix = f"{result.board}: " if self._name_width else ""
        if result.error and not isinstance(result.error, StoppedError):
            self._terminal.error(result.error, prefix)
        elif result.folder and prefix:
            self._terminal.note(prefix + result.folder.manifest().status)

    def _title(self, position: Position) -> str:
        total = str(len(position.job.steps))
        board = f"{position.board:{self._name_width}} " if self._name_width else ""
        counter = f"[{position.index + 1:>{len(total)}}/{total}]"
        return f"{board}{counter} {position.job.describe(position.step)}"

    def _live_lines(self) -> Text:
        """Return the live lines. rich calls this from its own thread, so it copies the steps."""
        lines = [
            strip_control_chars(self._current_line(position, time.monotonic() - since_s))
            for _, (position, since_s) in sorted(self._current_steps.copy().items())
        ]
        return Text("\n".join(lines), style="bold")

    def _current_line(self, position: Position, elapsed_s: float) -> str:
        title = self._title(position)
        if position.job.turns and position.step.kind == "launch":  # They all end together.
            title += " and the rest of its round"
        line = f"{title}: {format_duration(elapsed_s)}"
        if not (build := position.build):
            return line + _time_left(position.left, elapsed_s)
        line += f", {build.done} of {build.total} files"
        if build.done == build.total:
            return f"{line}, linking"
        if build.left_s is None or build.left_s < 1:
            return line
        return f"{line} (about {format_duration(build.left_s)} left in this build)"


class BriefProgress(StepProgress):
    """A self-test or a bisection has many runs, so only builds and failures get a line."""

    def step_ended(self, position: Position, outcome: Outcome, case: Case) -> None:
        if not outcome.ok or (position.step.kind == "build" and not outcome.cached):
            super().step_ended(position, outcome, case)

    def board_ended(self, result: BoardResult) -> None:
        """Print nothing, because the command itself reports an error."""


def _time_left(left: TimeLeft, elapsed_s: float) -> str:
    left_s = left.seconds - elapsed_s
    if left_s < 1:
        return ""
    return f" ({'about' if left.complete else 'over'} {format_duration(left_s)} left)"


def _turns(outcome: Outcome) -> str:
    if outcome.no_turns:
        return f"; no turns. {outcome.no_turns.cause}"
    return f"; {format_count(len(outcome.turns.passes_ms), 'turn')}" if outcome.turns else ""


def _result(step: Step, outcome: Outcome, case: Case) -> str:
    launch = case.launches[step.round - 1] if 0 < step.round <= len(case.launches) else None
    if step.kind == "launch" and launch and launch.median_ms is not None:
        return f"{format_number(launch.median_ms)} ms{_turns(outcome)}"
    step_failed = not outcome.ok or (step.kind == "launch" and not launch)
    if case.error and step_failed and (case.status == "failed" or outcome.refusal):
        return f"{case.status}. {case.error.cause}"
    if not outcome.ok:
        return "failed"
    if step.kind == "trial" and case.counts:
        return f"{format_number(outcome.pass_ms)} ms; timed passes per launch: {case.counts.passes}"
    done = f"done in {format_duration(outcome.seconds)}"
    if outcome.facts and outcome.facts.rebuilt_because:
        return f"{done}; built again, because {outcome.facts.rebuilt_because}"
    return "cached" if outcome.cached else done
