"""Works through a job's steps, with no controller attached.

The journal is the only state, so a runner that is started again goes on where the last stopped.
"""

import contextlib
import json
import shutil
import sys
import time
from pathlib import Path
from typing import Dict, List, Set, Tuple

from . import builds, disk, launches
from .conditions import Conditions
from .processes import CancelledError, Supervisor
from .workspace import JobFolder, Json, Workspace

_OPTIONAL = ("layers", "check")  # without these, the launches still give the latency


class Runner:
    def __init__(self, workspace: Workspace, job: str, helper: List[int]) -> None:
        self._workspace = workspace
        self._folder = JobFolder(workspace, job)
        self._job = json.loads(self._folder.spec.read_bytes().decode())
        self._supervisor = Supervisor(self._folder, helper)
        self.conditions = Conditions(self._folder, self._supervisor, self._job, helper)
        self._built: Dict[str, Json] = {}
        self._counts = {name: case["counts"] for name, case in self._job["cases"].items()}
        self._failed: Set[str] = set()
        self._given_up: Set[Tuple[str, str]] = set()

    def run(self) -> None:
        done = self._folder.outcomes()
        self._folder.reset_journal(done)
        shutil.rmtree(str(self._folder.cases), ignore_errors=True)  # a power cut may have hit them
        for index, step in enumerate(self._job["steps"]):
            self._supervisor.check_cancelled()
            if index >= len(done):
                self._learn(step, self._perform(step))
                continue
            self._learn(step, done[index])
            if step["target"] in self._built and not self._workspace.stamp(step["target"]).exists():
                self._rebuild(step)

    def _rebuild(self, step: Json) -> None:
        """After the work folder was cleaned. Failing here leaves the run as it was."""
        again = self._build(step)
        if not again["ok"] or again["probe"] != self._built[step["target"]]["probe"]:
            log = self._folder.output(step["id"], "stdout").read_bytes().decode(errors="replace")
            sys.exit("a build that had worked fails now: " + " | ".join(log.splitlines()[-3:]))

    def _learn(self, step: Json, outcome: Json) -> None:
        if not outcome["ok"] and step["kind"] in _OPTIONAL:
            self._given_up.add((step["kind"], step["target"]))
        elif not outcome["ok"]:
            self._failed.add(step["target"])
        elif step["kind"] == "build":
            self._built[step["target"]] = outcome
        elif step["kind"] == "trial":
            self._counts[step["target"]] = outcome["counts"]

    def _perform(self, step: Json) -> Json:
        started = time.monotonic()
        try:
            outcome = self._build(step) if step["kind"] == "build" else self._launch(step)
        except OSError as error:
            name = Path(error.filename).name + ": " if isinstance(error.filename, str) else ""
            outcome = {"ok": False, "os_error": name + (error.strerror or str(error))}
        for stream in ("stdout", "stderr"):
            with contextlib.suppress(FileNotFoundError):
                disk.sync(self._folder.output(step["id"], stream))
        outcome.update(step=step["id"], seconds=time.monotonic() - started)
        self._folder.record(outcome)
        return outcome

    def _build(self, step: Json) -> Json:
        spec = self._job["builds"][step["target"]]
        log = self._folder.output(step["id"], "stdout")
        return builds.build(self._workspace, self._supervisor, spec, log)

    def _launch(self, step: Json) -> Json:
        name = step["target"]
        case = self._job["cases"][name]
        if self._failed & {name, case["build"]} or (step["kind"], name) in self._given_up:
            return {"ok": False, "not_run": True}
        built = self._built[case["build"]]
        places = self._workspace, self._folder, self._supervisor
        return launches.refusal(step, case, built) or self.conditions.around(
            step, case, lambda: launches.launch(*places, step, case, self._counts[name], built)
        )


def main(root: str, job: str, *helper: str) -> None:
    runner = Runner(Workspace(Path(root)), job, list(map(int, helper)))
    with contextlib.suppress(CancelledError), contextlib.closing(runner.conditions):
        runner.run()
