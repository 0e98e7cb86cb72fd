"""The runner works through a job's steps, with no controller attached.

The journal is its only state, so a restarted runner continues where the previous one stopped.
"""

import contextlib
import errno
import functools
import json
import os
import shutil
import statistics
import sys
import time
import zlib
from pathlib import Path
from typing import Dict, List, Optional, Set, Tuple

from . import (
    algorithms,
    builds,
    decision,
    disk,
    engine_launch,
    launches,
    passes,
    probe_lines,
    step_logs,
    system,
    work_files,
)
from .conditions import Conditions
from .crashes import CrashRecord
from .nvidia import Chosen
from .processes import CancelledError, Supervisor
from .protocol import Json
from .rounds import Rounds
from .turns import Turns, launches_first
from .workspace import JobFolder, Workspace

_OPTIONAL = ("layers", "check", "algorithms")  # without these, launches still give the latency
_SHUTDOWN_SIGNALS = ("SIGTERM", "SIGHUP")
_SHUTDOWN_WAIT_S = 2
_OTHER_DEPENDENCIES = (
    "a header or a library outside the source has changed since this run began, so its launches "
    "would time two different programs; put the file back, or start a new run with --like"
)


class Runner:
    def __init__(self, workspace: Workspace, job: str, helper: List[int]) -> None:
        self._workspace = workspace
        self._folder = JobFolder(workspace, job)
        self._job = json.loads(self._folder.spec.read_bytes().decode())
        self._crashes = CrashRecord(self._folder)
        self._supervisor = Supervisor(self._folder, helper)
        self.conditions = Conditions(self._folder, self._supervisor, self._job, helper)
        self._rounds = Rounds(self._job)
        self._turns = Turns(self._job, self._folder, self._supervisor, self._crashes)
        self._needed_files = work_files.NeededFiles(workspace, self._job)
        self._built: Dict[str, Json] = {}
        self._counts = {name: case["counts"] for name, case in self._job["cases"].items()}
        self._failed: Set[str] = set()
        self._given_up: Set[Tuple[str, str]] = set()
        boot = system.read(system.BOOT_ID)
        self._boot = zlib.crc32(boot.encode()) if boot else None

    def run(self) -> None:
        done = self._folder.outcomes()
        shutil.rmtree(str(self._folder.cases), ignore_errors=True)  # a power cut can damage them
        steps = list(self._job["steps"])
        for index, step in enumerate(steps):  # the list grows as rounds are added
            self._supervisor.check_cancelled()
            if index < len(done):
                outcome = self._repair(step, done, index)
            else:
                journal_version = self._folder.journal_version()
                self._take_turns(self._turns.round_at(steps, index))
                outcome = self._perform(step)
                self._note_outcome(step, outcome)
                if index == len(steps) - 1:  # the next round is saved with the step before it
                    added = self._rounds.after(step["round"], self._can_run)
                    outcome["added"] = launches_first(added) if self._job.get("turns") else added
                if self._folder.journal_version() != journal_version:  # someone has damaged it
                    self._folder.reset_journal(done)
                self._folder.record(outcome)
                done.append(outcome)
            known = {each["id"] for each in steps} if outcome.get("added") else set()
            steps.extend(each for each in outcome.get("added", ()) if each["id"] not in known)

    def _repair(self, step: Json, done: List[Json], index: int) -> Json:
        """Check a step that an earlier runner finished, and redo it if its files are lost."""
        outcome = done[index]
        if not step_logs.are_intact(self._folder, outcome):
            if outcome["ok"] and step["kind"] != "build":  # its timings were in those files
                decided = ("counts", "added", "algorithm_table")
                kept = {key: outcome[key] for key in decided if key in outcome}
                outcome = done[index] = dict(self._perform(step), **kept)
            step_logs.seal(self._folder, outcome)
            self._folder.reset_journal(done)
        self._note_outcome(step, outcome)
        stamp = self._workspace.stamp(step["target"])
        if step["target"] in self._built and (
            not stamp.exists() or builds.has_other_dependencies(stamp, outcome)
        ):
            self._rebuild(step)
            if builds.has_other_dependencies(stamp, outcome):
                sys.exit(_OTHER_DEPENDENCIES)
            step_logs.seal(self._folder, outcome)
            self._folder.reset_journal(done)
        return outcome

    def _rebuild(self, step: Json) -> None:
        """Build again after the work folder was cleaned. If that fails, the run stays as it was."""
        again = self._build(step)
        if not again["ok"] or again["probe"] != self._built[step["target"]]["probe"]:
            log = self._folder.output(step["id"], "stdout").read_bytes().decode(errors="replace")
            sys.exit("a build that worked before now fails: " + " | ".join(log.splitlines()[-3:]))

    def _note_outcome(self, step: Json, outcome: Json) -> None:
        self._rounds.learn(step, outcome)
        self._turns.learn(step, outcome)
        case = self._job["cases"].get(step["target"])
        gives_table = algorithms.is_needed(step, case)
        has_wrong_library = (outcome.get("nvidia") or {}).get("error")
        is_optional = step["kind"] in _OPTIONAL and not (gives_table or has_wrong_library)
        if not outcome["ok"] and is_optional:
            self._given_up.add((step["kind"], step["target"]))
        elif not outcome["ok"]:
            self._failed.add(step["target"])
        elif step["kind"] == "build":
            self._built[step["target"]] = outcome
        elif gives_table:
            algorithms.use_table(case, outcome)
        elif step["kind"] == "trial":
            self._counts[step["target"]] = outcome["counts"]

    def _can_run(self, name: str) -> bool:
        return not self._failed & {name, self._job["cases"][name]["build"]}

    def _take_turns(self, launches_of_round: List[Json]) -> None:
        """Run a round's launches together. `_perform` then gets their outcomes, one by one."""
        steps = [step for step in launches_of_round if self._can_run(step["target"])]
        for step in steps:
            self._needed_files.check(step, self._built)
        if steps:
            self._turns.run(steps, self._attempt)

    def _perform(self, step: Json) -> Json:
        started = time.monotonic()
        self._needed_files.check(step, self._built)
        outcome = self._turns.outcome_of(step) or self._attempt(step)
        self._turns.explain(step, outcome)
        if self._job.get("turns") and step["kind"] == "trial" and outcome["ok"]:
            warmup = self._job["cases"][step["target"]]["warmup"]
            outcome["counts"] = passes.fit_before_turns(outcome["pass_ms"], warmup)
        if not outcome["ok"]:
            self._needed_files.check(step, self._built)
        if outcome.get("signal") in _SHUTDOWN_SIGNALS:
            time.sleep(_SHUTDOWN_WAIT_S)  # in a shutdown, the runner is stopped next
        if outcome.get("stopped") == "flood":
            step_logs.truncate_flood(self._folder, step["id"])
        # darknet does not notice when a full disk loses its output. Stop, and do not fail the case.
        ran = step["kind"] != "build" and not outcome.get("not_run")
        if ran and disk.is_full(self._folder.root, suspected=not outcome["ok"]):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if self._job.get("goal") and step["kind"] == "launch" and outcome["ok"]:
            outcome["median_ms"] = self._median_ms(step, outcome["counts"])
        if self._job.get("decision") and step["kind"] == "launch" and outcome["ok"]:
            texts = step_logs.texts(self._folder, step["id"])
            text = texts["stdout"] + texts["stderr"]
            outcome["judged"] = decision.judged_times(self._job["decision"], outcome, text)
        outcome.update(step=step["id"], boot=self._boot, losses=self._crashes.count(step))
        step_logs.seal(self._folder, outcome)
        outcome["seconds"] = outcome.get("seconds", 0) + time.monotonic() - started
        return outcome

    def _attempt(self, step: Json, together: Optional[Json] = None) -> Json:
        """Run a step. For a launch that takes turns, `together` names all that are alive."""
        if self._crashes.crashed_board_repeatedly(step):
            return {"ok": False, "stopped": "board-down"}
        try:
            if step["kind"] == "build":
                return self._crashes.run_marked(step, lambda: self._build(step))
            return self._launch(step, together)
        except OSError as error:
            if error.errno in disk.NO_ROOM and step["kind"] != "build":
                raise
            path = Path(error.filename) if isinstance(error.filename, str) else None
            if path and error.errno == errno.ENOENT and self._workspace.root in path.parents:
                sys.exit(work_files.describe_loss(self._workspace, path))
            name = path.name + ": " if path else ""
            return {"ok": False, "os_error": name + (error.strerror or str(error))}

    def _median_ms(self, step: Json, counts: Json) -> float:
        texts = step_logs.texts(self._folder, step["id"])
        passes_ms = probe_lines.pass_times_ms(texts["stdout"] + texts["stderr"])
        return statistics.median(passes_ms[1 + counts["warmup"] :] or [0])

    def _build(self, step: Json) -> Json:
        spec = self._job["builds"][step["target"]]
        log = self._folder.output(step["id"], "stdout")
        outcome = builds.build(self._workspace, self._supervisor, spec, log)
        if not self._workspace.builds.exists():
            sys.exit(work_files.describe_loss(self._workspace, self._workspace.builds))
        return outcome

    def _launch(self, step: Json, together: Optional[Json]) -> Json:
        name = step["target"]
        case = self._job["cases"][name]
        if not self._can_run(name) or (step["kind"], name) in self._given_up:
            return {"ok": False, "not_run": True}
        built = self._built[case["build"]] if case["build"] else engine_launch.BUILT
        if not launches.can_time(step, case, built):
            return {"ok": False, "no_timer": True}
        Chosen(self._workspace, case).unpack(self._supervisor.check_cancelled)
        context = self._workspace, self._folder, self._supervisor
        launch = functools.partial(
            launches.launch, *context, step, case, self._counts[name], built, bool(together)
        )
        marked_launch = functools.partial(self._crashes.run_marked, together or step, launch)
        return self.conditions.run_launch(step, case, marked_launch)


def main(root: str, job: str, *helper: str) -> None:
    workspace = Workspace(Path(root))
    try:
        runner = Runner(workspace, job, list(map(int, helper)))
        with contextlib.suppress(CancelledError), contextlib.closing(runner.conditions):
            runner.run()
    except OSError as error:
        disk.remove(JobFolder(workspace, job).reserved_space)
        sys.exit("its disk is full" if error.errno in disk.NO_ROOM else str(error))
