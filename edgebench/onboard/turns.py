"""Keeps the launches of a round alive together, and lets them take turns, one pass each.

The launches start one after another. Each makes its usual passes back to back, while the earlier
ones wait. Then a driver that finds TURNS_VARIABLE in its environment does not exit, but repeats:

1. It sends SIGSTOP to its own process group, which stops all of its threads.
2. When the runner sends SIGCONT, it makes one pass, and prints the probe line `turn MS`. It may
   also print `turn_layers`, in the format of `layers`.

The runner kills the drivers after the last turn. A driver that exits at once made a usual launch.
"""

import itertools
import os
import statistics
import time
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Set

from . import memory, passes, probe_lines, step_logs
from .crashes import CrashRecord
from .processes import Limits, Process, Supervisor
from .protocol import Json
from .waiting import WaitCheck
from .workspace import JobFolder

_USABLE_MEMORY_SHARE = 0.8  # the rest is for the page cache, and for errors in the estimate
_MAX_CRASHED_ROUNDS = 2


def launches_first(steps: Sequence[Json]) -> List[Json]:
    """Return the steps of one round with its launches side by side, as they end together."""
    return sorted(steps, key=lambda step: step["kind"] != "launch")


def cycles(count: int) -> Iterator[List[int]]:
    """Yield the order of `count` cases for each cycle of turns, without end.

    No case follows itself, as it would find its caches warm. So two cases alternate. More cases
    follow a Williams design: each has every place, and follows every other, equally often.
    """
    first = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    rows = [[(case + shift) % count for case in first] for shift in range(count)]
    if count % 2:
        rows += [rows[-shift][::-1] for shift in range(count)]
    return itertools.cycle(rows if count > 2 else rows[:1])


class _Member:
    """This is a launch that waits for its turns."""

    def __init__(self, step: Json, case: Json, outcome: Json, process: Process) -> None:
        self.step, self.case, self.outcome, self.process = step, case, outcome, process
        self._check = WaitCheck(process.pid)

    def take_turn(self) -> None:
        started_s = time.monotonic()
        self._check.wait_ends()
        ended = self.process.wait(Limits(self.case["timeout_s"], 3 * self.case["timeout_s"]))
        if self.process.is_waiting:
            self._check.wait_begins()
        else:
            del ended["cpu_s"]
            self.outcome.update(ended, ok=False)
        self.outcome["seconds"] += time.monotonic() - started_s

    def record(self, text: str, group: str, count: int) -> None:
        times_ms = probe_lines.turn_times_ms(text)
        has_error = any(sign in text for sign in self.case["device_error_signs"])
        self.outcome["ok"] = len(times_ms) == count and all(times_ms) and not has_error
        if self.outcome["ok"]:
            self.outcome["turns"] = dict(self._check.result(), group=group, passes_ms=times_ms)


class Turns:
    def __init__(
        self, job: Json, folder: JobFolder, supervisor: Supervisor, crashes: CrashRecord
    ) -> None:
        self._job, self._folder = job, folder
        self._supervisor, self._crashes = supervisor, crashes
        self._peaks_mb = dict.fromkeys(job["cases"], 0.0)
        self._seen: Set[str] = set()
        self._outcomes: Dict[str, Json] = {}
        self._no_turns: Dict[str, Json] = {}
        self._crashed_rounds: Set[int] = set()
        self._given_up: Optional[Json] = None

    def learn(self, step: Json, outcome: Json) -> None:
        """Note how much memory a case needs, and any sign that the cases cannot run together."""
        if step["kind"] in ("trial", "check", "launch") and outcome.get("peak_memory_kb"):
            name = step["target"]
            self._peaks_mb[name] = max(self._peaks_mb[name], outcome["peak_memory_kb"] / 1024)
        no_turns = outcome.get("no_turns") or {}
        if no_turns.get("reason") == "board-down":
            self._crashed_rounds.add(step["round"])
        crashes_again = no_turns and len(self._crashed_rounds) >= _MAX_CRASHED_ROUNDS
        if crashes_again or no_turns.get("reason") == "failed-together":
            self._given_up = no_turns

    def round_at(self, steps: Sequence[Json], index: int) -> List[Json]:
        """Return the launches that start together with this step, if it is the first of them."""
        first = steps[index]
        if not self._job.get("turns") or first["kind"] != "launch" or first["id"] in self._seen:
            return []
        same_round = itertools.takewhile(lambda s: s["round"] == first["round"], steps[index:])
        launches = [step for step in same_round if step["kind"] == "launch"]
        self._seen.update(step["id"] for step in launches)
        return launches

    def outcome_of(self, step: Json) -> Optional[Json]:
        """Return the outcome that `run` left for a step. With None, the step has to run alone."""
        return self._outcomes.pop(step["id"], None)

    def explain(self, step: Json, outcome: Json) -> None:
        """Add to the outcome of a launch why it took no turns, if it should have."""
        is_launch = step["kind"] == "launch" and outcome["ok"]
        if self._job.get("turns") and is_launch and "turns" not in outcome:
            outcome["no_turns"] = self._no_turns.get(step["id"], {"reason": "alone"})

    def run(self, steps: Sequence[Json], launch: Callable[[Json, Json], Json]) -> None:
        """Run the launches of a round. `launch` gets a step, and the steps to blame for a crash."""
        no_turns = self._given_up or self._lack_of_memory(steps, 0)
        if any(map(self._crashes.count, steps)):  # only launches that run alone show which did it
            no_turns = {"reason": "board-down"}
        members: List[_Member] = []
        try:
            if len(steps) > 1:
                no_turns = no_turns or self._start(steps, launch, members)
            if no_turns:
                self._no_turns.update((step["id"], no_turns) for step in steps)
            elif len(members) > 1:
                marker = _marker([member.step for member in members])
                self._crashes.run_marked(marker, lambda: self._take_turns(members))
        finally:
            for member in members:
                member.process.end()

    def _lack_of_memory(self, steps: Sequence[Json], unseen_mb: float) -> Optional[Json]:
        """Check that the steps fit. Each may need `unseen_mb` more than its resident set."""
        needed_mb = sum(self._peaks_mb[step["target"]] + unseen_mb for step in steps)
        available_mb = memory.available_mb()
        if available_mb is None:
            return {"reason": "memory"}
        usable_mb = _USABLE_MEMORY_SHARE * available_mb
        if needed_mb <= usable_mb:
            return None
        return {"reason": "memory", "needed_mb": needed_mb, "available_mb": usable_mb}

    def _start(
        self, steps: Sequence[Json], launch: Callable[[Json, Json], Json], members: List[_Member]
    ) -> Optional[Json]:
        """Start each launch, and add those that wait to `members`. Stop if memory runs short."""
        at_start_mb = memory.on_board_mb() or 0
        for index, step in enumerate(steps):
            held_mb = max(0, at_start_mb - (memory.on_board_mb() or 0)) if members else 0
            if members:  # a resident set leaves out what a GPU's driver holds, so check again
                resident_mb = sum(self._peaks_mb[member.step["target"]] for member in members)
                unseen_mb = max(0, held_mb - resident_mb) / len(members)
                lack = self._lack_of_memory(steps[index:], unseen_mb)
                if lack:
                    return lack
            started_s = time.monotonic()
            outcome = launch(step, _marker([*(member.step for member in members), step]))
            process = outcome.pop("waiting", None)
            self._outcomes[step["id"]] = outcome
            outcome["seconds"] = time.monotonic() - started_s
            if "observed" in outcome:
                outcome["observed"]["waiting_memory_mb"] = held_mb
            if outcome["ok"] and process:
                self.learn(step, outcome)
                members.append(_Member(step, self._job["cases"][step["target"]], outcome, process))
            elif outcome["ok"]:
                self._no_turns[step["id"]] = {"reason": "driver"}
            else:
                if process:
                    process.end()
                if members and not outcome.get("stopped") and "refusal" not in outcome:
                    self._repeat_alone(step)  # the others may have taken its memory or its device
        return None

    def _repeat_alone(self, step: Json) -> None:
        del self._outcomes[step["id"]]
        self._no_turns[step["id"]] = {"reason": "failed-together"}

    def _take_turns(self, members: Sequence[_Member]) -> Json:
        count = self._job["turns"]["count"] or passes.turns(list(map(self._pass_ms, members)))
        for order in itertools.islice(cycles(len(members)), count):
            self._supervisor.check_cancelled()
            for member in (members[index] for index in order):
                if member.outcome["ok"]:
                    member.take_turn()
            if sum(member.outcome["ok"] for member in members) < 2:
                break
        survivors = [member for member in members if member.outcome["ok"]]
        group = os.urandom(4).hex()
        for member in survivors if len(survivors) > 1 else ():
            member.record(self._text(member), group, count)
        for member in members:
            if member.outcome.get("signal") == "SIGKILL" and not member.outcome["stopped"]:
                self._repeat_alone(member.step)  # the kernel kills like this when memory runs out
        return {}

    def _pass_ms(self, member: _Member) -> float:
        return statistics.median(probe_lines.pass_times_ms(self._text(member))[1:])

    def _text(self, member: _Member) -> str:
        texts = step_logs.texts(self._folder, member.step["id"])
        return texts["stdout"] + texts["stderr"]


def _marker(steps: Sequence[Json]) -> Json:
    """Return a step that stands for all of these in the record of crashes."""
    return {"id": " ".join(step["id"] for step in steps)}
