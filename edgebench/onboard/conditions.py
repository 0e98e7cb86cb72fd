"""Applies a launch's settings, waits for the board to cool, and records what happens to it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from typing import Any, Callable, Iterator, List, Optional

from . import board_state, commands, counters, launches, system
from .cooling import Cooling
from .processes import Supervisor, die_with_parent
from .protocol import Json
from .settings import SettingError
from .workspace import JobFolder


class Conditions:
    def __init__(
        self, folder: JobFolder, supervisor: Supervisor, job: Json, helper: List[int]
    ) -> None:
        """`helper` holds the root helper's input and output pipes, if the job has settings."""
        self._folder, self._supervisor, self._job, self._helper = folder, supervisor, job, helper
        self._setting: Optional[int] = None
        self._cooling = Cooling(job, supervisor.check_cancelled)
        self._last_sample = b""
        self._first_sample_deadline_s = 0.0
        self._sampler: Optional["subprocess.Popen[Any]"] = None

    def close(self) -> None:
        if self._sampler:
            self._sampler.kill()
            self._sampler.wait()

    def run_launch(self, step: Json, case: Json, launch: Callable[[], Json]) -> Json:
        if launches.soak_is_usable(self._folder, step, case):  # it ran before a crash
            if self._folder.samples.exists() and self._folder.samples.stat().st_size:
                self._keep_samples(step["id"])
            return launch()
        try:
            self._switch_to(case["setting"])
            self._start_sampler(commands.window_s(case["duration_s"] or 0))
            if step["kind"] not in ("check", "algorithms"):
                self._await_first_sample()
            cooled = self._cooling.wait(case["setting"])
            state, before = self._verified_state(case["setting"]), counters.Counters()
            with _on_cpus(case["cpus"]):
                started_s = time.monotonic()
                outcome = launch()
                ended_s = time.monotonic()
        except SettingError as error:
            return {"ok": False, "refusal": error.to_json()}
        observed = counters.Counters().since(before, outcome.pop("cpu_s"))
        observed.update(cooled, state=state, started_s=started_s, ended_s=ended_s)
        self._keep_samples(step["id"])
        return dict(outcome, observed=observed)

    def _switch_to(self, setting: Optional[int]) -> None:
        if setting is None or setting == self._setting:
            return
        self._setting = None
        try:
            os.write(self._helper[0], b"%d\n" % setting)
            reply = json.loads(os.read(self._helper[1], 1 << 16).decode())
        except (OSError, ValueError):
            sys.exit("the root helper, which applies the settings, has stopped")
        if reply:
            raise SettingError(**reply)
        self._setting = setting

    def _verified_state(self, number: Optional[int]) -> Json:
        """Read the board's state. Apply the setting again if a program such as jtop undid it."""
        for _ in range(2):
            state = board_state.state()
            wanted = {} if number is None else self._job["settings"][number]
            right_mode = wanted.get("power_mode_id") in (None, state["power_mode_id"])
            if right_mode and (state["clocks_locked"] or not wanted.get("max_clocks")):
                return state
            self._setting = None
            self._switch_to(number)
        raise SettingError("another program keeps changing it")

    def _start_sampler(self, interval_s: float) -> None:
        path = self._folder.samples
        if self._sampler is None:
            path.write_bytes(b"")
            arguments = map(str, (path, os.getpid(), interval_s, self._job["telemetry"]))
            argv = [sys.executable, "-I", sys.argv[0], "sampler", *arguments]
            quiet = subprocess.DEVNULL
            self._sampler = subprocess.Popen(
                argv, stdin=quiet, stdout=quiet, stderr=quiet, preexec_fn=die_with_parent
            )
            self._first_sample_deadline_s = time.monotonic() + 30

    def _await_first_sample(self) -> None:
        """Wait for the sampler to start, so that its start-up does not slow a timed step."""
        while self._sampler and time.monotonic() < self._first_sample_deadline_s:
            has_sample = self._last_sample or self._folder.samples.stat().st_size
            if has_sample or self._sampler.poll() is not None:
                return
            time.sleep(0.01)

    def _keep_samples(self, step: str) -> None:
        """Save all samples since the previous launch, so that they include a --cool-to wait."""
        with self._folder.samples.open("r+b") as file:
            lines = file.read()
            file.truncate(0)  # the sampler appends
        lines = lines or self._last_sample  # a short launch can fall between two samples
        self._last_sample = b"".join(lines.splitlines(True)[-1:])
        self._folder.output(step, "telemetry").write_bytes(lines)


@contextlib.contextmanager
def _on_cpus(cpus: List[int]) -> Iterator[None]:
    """Pin this process, and so its children, to `cpus`. With none given, avoid isolated cores.

    OpenMP starts a thread for each allowed core, but the kernel moves none to an isolated core.
    """
    before, isolated = os.sched_getaffinity(0), set(board_state.isolated_cpus())
    if not cpus and not isolated:
        yield
        return
    # `before` lacks the cores that are offline, and another power mode may bring them back.
    online = set(board_state.online_cpus())
    offline = set(range(os.sysconf("SC_NPROCESSORS_CONF"))) - online
    usual = (before | offline if before - isolated else online | offline) - isolated
    try:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, cpus or usual)
        if cpus and os.sched_getaffinity(0) != set(cpus):  # the kernel silently drops offline ones
            raise SettingError(system.format_cpus(sorted(online)), "cpus-offline")
        yield
    finally:
        os.sched_setaffinity(0, usual)
