"""Damage one file 200 times, and check the commands. Usage: `damage_campaign.py [SEED [TRIALS]]`

The store has three runs of a stand-in: `base`, a `head` that is as fast, and a newer `head` that is
twice as slow. It is recorded once with the board's work folder, at three stages of the slow run.
Each trial restores one stage, and cuts a file, deletes it, or swaps it for an older copy. It then
reads the store, runs the gate, finishes the run or makes a new one, and runs the gate again.
The exit code is 1 if any check fails.
"""

import collections
import json
import os
import random
import re
import shutil
import signal
import sys
import traceback

from click.testing import CliRunner

from benchmarks.support.laptop import laptop
from edgebench.cli import main as command_line
from edgebench.onboard import lock
from edgebench.onboard.workspace import is_locked
from tests.support import tools
from tests.support.gate import parent
from tests.support.lab import make_standin
from tests.support.ledger import Ledger

TRIALS = 200
LAUNCHES = 4  # Each of the two cases has this many.
SLOW_MS = 39
STAGES = ("cancelled", "interrupted", "finished")
DAMAGES = ("cut", "deleted", "older")
# A run cannot continue without these files. `resume` has to finish it after any other damage.
VITAL = ("manifest.json", "cases.json", "recipe.json", "job.json", "steps.json")
OUTCOMES = ("finished", "refused", "failed")


class Recording:
    """This records the stages, and every version that each file had on the way to them."""

    def __init__(self, lab):
        self.lab, self.ledger = lab, Ledger(lab.cwd / "ledger")
        script = self.ledger.folder / "launch"
        script.write_text(f"echo $1 > {self.ledger.folder}/pid\n{script.read_text()}")
        self.places = {"store": lab.results, "work folder": lab.work}
        self.versions = collections.defaultdict(list)
        source = make_standin(lab.cwd / "darknet")
        self.sweep = ("sweep", "--board", "local", "--source", source, "--launches", LAUNCHES)
        self.sweep += (*self.ledger.options, "--env", "CASE=a,b")
        for label in ("base", "head"):
            lab.run(*self.sweep, "--label", label)
        (self.fast_build,) = (stamp.parent for stamp in lab.work.glob("builds/*/built.json"))
        engine = source / "src/engine.c"
        engine.write_text("#define SLOW\n" + engine.read_text())
        self.sweep += ("--label", "head")
        self._record_slow_run()

    def _record_slow_run(self):
        lab, ledger, first = self.lab, self.ledger, len(self.ledger.begun()) + 1
        ledger.hold(*range(first, first + 3 * LAUNCHES))
        self.slow = lab.results / lab.run(*self.sweep, "--detach", "--json").json["id"]
        self._advance(first, first + 2)
        lab.run("cancel", "head")
        self._note_versions()
        controller = lab.start("resume", "head")
        self._advance(first + 3, first + 6)
        tools.wait_for(lambda: sum(map(len, launches(self.slow))) == 5, "five stored launches")
        self._note_versions()
        lab.run("cancel", "head")
        controller.wait()
        self._keep("cancelled")

        controller = lab.start("resume", "head")
        ledger.wait_for(first + 7)
        tools.wait_for(lambda: '"running"' in (self.slow / "manifest.json").read_text(), "resume")
        tools.kill(controller)
        self._advance(first + 7, first + 9)
        os.kill(parent(int((ledger.folder / "pid").read_text())), signal.SIGKILL)
        self._keep("interrupted")

        ledger.release()
        lab.run("resume", "head")
        self._keep("finished")

    def _advance(self, start, end):
        """Let the launches from `start` run, one at a time, until launch `end` has begun."""
        for number in range(start, end):
            self.ledger.wait_for(number)
            self._note_versions()
            (self.ledger.folder / f"hold{number}").unlink()
        self.ledger.wait_for(end)

    def _note_versions(self):
        for path in (*files(self.lab.results), *files(self.lab.work)):
            if (data := path.read_bytes()) not in self.versions[path]:
                self.versions[path].append(data)

    def _keep(self, stage):
        wait_until_idle()
        self._note_versions()
        for name, place in self.places.items():
            shutil.copytree(place, self.lab.home / stage / name, symlinks=True)

    def restore(self, stage):
        wait_until_idle()
        for name, place in self.places.items():
            shutil.rmtree(place)
            shutil.copytree(self.lab.home / stage / name, place, symlinks=True)

    def older_copies(self, path):
        """Return a file's earlier versions. For a file of the slow build, that is the fast one."""
        if path.parent.parent == self.fast_build.parent and path.parent != self.fast_build:
            return [(self.fast_build / path.name).read_bytes()]
        versions = self.versions[path]
        return versions[: versions.index(path.read_bytes())]


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path for path in paths if not re.search("/ccache/|/.draft-", str(path)))


def launches(run):
    return [case["launches"] for case in json.loads((run / "cases.json").read_text())]


def wait_until_idle():
    tools.wait_for(lambda: not is_locked(lock.machine_file()), "the board's lock")


class Trial:
    def __init__(self, recording, rng):
        self.recording, self.rng, self.lab = recording, rng, recording.lab
        self.failed, self.transcript = set(), ""
        self.place, self.damage = rng.choice(list(recording.places)), rng.choice(DAMAGES)
        self.stage = rng.choice(STAGES)
        recording.restore(self.stage)
        self.stored = {run: launches(run) for run in self.lab.results.iterdir()}
        self.path = self._choose_file()

    def _choose_file(self):
        """Choose a kind of file first, so that the many logs do not crowd out the rest."""
        recording, top = self.recording, self.recording.places[self.place]
        if self.place == "store" and (self.damage == "older" or self.rng.random() < 0.8):
            top = recording.slow
        kinds = collections.defaultdict(list)
        for path in files(top):
            can_apply = {"cut": path.stat().st_size, "deleted": True}.get(self.damage)
            if recording.older_copies(path) if can_apply is None else can_apply:
                is_numbered = path.parent.name in ("blobs", "inputs") or re.search(r"\d", path.name)
                kinds[path.suffix if is_numbered else path.name].append(path)
        return self.rng.choice(kinds[self.rng.choice(sorted(kinds))])

    def _apply_damage(self):
        if self.damage == "deleted":
            self.path.unlink()
        elif self.damage == "cut":
            os.truncate(self.path, int(self.rng.random() * self.path.stat().st_size))
        else:
            self.path.write_bytes(self.rng.choice(self.recording.older_copies(self.path)))

    def command(self, *arguments):
        done = CliRunner().invoke(command_line, list(map(str, arguments)))
        self.transcript += f"$ edgebench {' '.join(map(str, arguments))}  # {done.exit_code}\n"
        self.transcript += done.stderr
        if not isinstance(done.exception, SystemExit | None):
            self.transcript += "".join(traceback.format_exception(done.exception))
        for log in self.lab.work.glob("jobs/*/runner.txt"):
            self.transcript += log.read_text()
        return done.exit_code

    def gate(self):
        for name in ("head", "latest"):
            if self.command("compare", "base", name, "--fail-on-regression") == 0:
                self.failed.add("the gate passed the slow-down")

    def run(self):
        """Return `finished` if the slow run was measured in full, and `refused` if it was not."""
        self._apply_damage()
        if self.place == "store":
            self._read_store()
            self.gate()
        if self.stage != "finished" and self.rng.random() < 0.3:
            self.command("cancel", "head")
        is_new = (self.stage, self.place) == ("finished", "work folder")
        code = self.command(*self.recording.sweep) if is_new else self.command("resume", "head")
        self.gate()
        if code == 0:
            self._check_times(set(self.lab.results.iterdir()) - set(self.stored))
        elif self.place != "store" or self.path.name not in VITAL:
            self.failed.add("the run could not be finished")
        elif self.path.name not in self.transcript:
            self.failed.add("the damaged file was not named")
        self._check_samples()
        if "Traceback" in self.transcript:
            self.failed.add("there was a traceback")
        return "failed" if self.failed else "refused" if code else "finished"

    def _read_store(self):
        self.command("list")
        for arguments in (["show"], ["logs"], ["export", "--format", "perfetto"]):
            self.command(*arguments, "head")
        self.command("export", "head", "--format", "csv", "--table", "passes")
        if self.rng.random() < 0.1:  # A site costs more than all the rest of a trial.
            self.command("report", "head", "--jobs", 1, "--out", self.lab.cwd / "site")

    def _check_times(self, new_runs):
        (run,) = new_runs or [self.recording.slow]
        times_ms = [[each["passes_ms"][-1] for each in case] for case in launches(run)]
        if times_ms != [[SLOW_MS] * LAUNCHES] * 2:
            self.failed.add(f"the finished run has the times {times_ms}")

    def _check_samples(self):
        for run, before in self.stored.items():
            try:
                pairs = zip(before, launches(run), strict=True)
                is_kept = all(new[: len(old)] == old for old, new in pairs)
            except (OSError, ValueError):
                is_kept = False
            if not is_kept and self.path != run / "cases.json":
                self.failed.add("a stored sample was lost")
            elif not is_kept:
                self.transcript, earlier = "", self.transcript
                if self.command("show", run) != 2 or "cases.json" not in self.transcript:
                    self.failed.add("samples were lost without a word")
                self.transcript = earlier + self.transcript


def main():
    arguments = list(map(int, sys.argv[1:]))
    seed, trials = arguments + [0, TRIALS][len(arguments) :]
    counts = collections.Counter()
    with laptop() as (lab, _):
        recording = Recording(lab)
        for number in range(trials):
            trial = Trial(recording, random.Random(f"{seed}-{number}"))
            counts[trial.place, trial.damage, trial.run()] += 1
            if trial.failed:
                name = trial.path.relative_to(lab.home)
                print(f"Trial {number}, {trial.stage}, {trial.damage} {name}: ", end="")
                print("; ".join(sorted(trial.failed)), trial.transcript, sep="\n", flush=True)
        wait_until_idle()

    print(f"Seed {seed}:\n| file of the | damage | {' | '.join(OUTCOMES)} |")
    print("|---|---|---:|---:|---:|")
    for place in recording.places:
        for damage in DAMAGES:
            cells = (str(counts[place, damage, outcome]) for outcome in OUTCOMES)
            print(f"| {place} | {damage} | {' | '.join(cells)} |")
    sys.exit(any(outcome == "failed" for _, _, outcome in counts))


if __name__ == "__main__":
    main()
