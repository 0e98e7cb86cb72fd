"""Run each command that edgebench prints for repeating a run, and compare the plans."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from edgebench.report import privacy, repeat_command
from edgebench.report.sections import dry_run
from edgebench.store.folder import RunFolder
from edgebench.sweep.inputs import images
from tests.analysis.test_compare import findings
from tests.darknet.test_links import commit_all
from tests.support import tools
from tests.support.lab import QUICK, make_standin
from tests.sweep.inputs.test_repeating import real_weights
from tests.sweep.plan.test_builds import edit
from tests.sweep.plan.test_planning import SLOWER

_PLANNED = (
    "model",
    "model_id",
    "size",
    "patch",
    "flags",
    "env",
    "settings",
    "weights",
    "source_id",
)


@pytest.fixture
def planned_runs(monkeypatch):
    """Collect the record of each dry run."""
    runs, as_json = [], dry_run.as_json
    monkeypatch.setattr(dry_run, "as_json", lambda run, *a: runs.append(run) or as_json(run, *a))
    return runs


def words_of(command, **variables):
    """Let a real shell read the command, and return the arguments that edgebench would get."""
    script = f"edgebench() {{ printf '%s\\0' \"$@\"; }}\n{command}"
    printed = subprocess.check_output(["sh", "-c", script], env=os.environ | variables, text=True)
    return printed.split("\0")[:-1]


def plan_of(lab, command, **variables):
    return lab.run(*words_of(command, **variables), "--dry-run", "--json").json


def work(plan):
    return [{key: case[key] for key in _PLANNED} for case in plan["cases"]]


def published(run):
    return repeat_command.spelled_out(privacy.public_run(run), run)


@pytest.fixture
def files(lab, monkeypatch, tmp_path):
    """Make inputs in a folder that has the user's name, outside the home folder."""
    monkeypatch.setenv("LOGNAME", "alice")
    folder = tmp_path / "alice" / "my files"
    make_standin(folder / "darknet")
    head = make_standin(folder / "head")
    edit(head / "cfg/yolov3-tiny.cfg", "size=3", "size=7")
    commit_all(head)
    shutil.copy(head / "cfg/yolov3-tiny.cfg", folder)
    (folder / "real.weights").write_bytes(real_weights(head))
    (folder / "slow.diff").write_text(SLOWER)
    (folder / "names.txt").write_text("cat\n")
    (folder / "cat.png").write_bytes(images.encode(images.generate(64, 48), ".png"))
    return folder


@pytest.mark.parametrize(
    "options",
    [
        "sweep --source F/darknet --model F/yolov3-tiny.cfg=F/real.weights --model yolov3-tiny",
        "sweep --source F/darknet --source F/head@HEAD --own-cfg --size 64,96x32 --seed 3",
        "sweep --source F/darknet --patch F/slow.diff --image F/cat.png --names F/names.txt",
        r"sweep --source F/darknet --env A=$USER,x\,y --flag CFLAGS=-I$(HOME) --precision 2%",
        "soak --source F/darknet --base-patch F/slow.diff --duration 90s",
        "pipeline --source F/darknet --input F/cat.png --frames 2 --no-letterbox",
    ],
)
def test_the_full_command_gives_the_same_plan(lab, files, planned_runs, options):
    words = [word.replace("F/", f"{files}/") for word in options.split()]
    first = lab.run(*words, "--board", "local", "--dry-run", "--json").json
    command, _ = published(planned_runs[0])
    assert "alice" not in command
    again = plan_of(lab, command)
    assert work(again) == work(first)
    for plan in (first, again):
        for entry in (*plan["recipe"]["sources"], *plan["recipe"]["models"]):
            entry.update(name=None, source=None)  # A git source is now named by its commit.
    assert again["recipe"] == first["recipe"]


def test_a_value_that_is_hidden_must_be_given(lab, standin, planned_runs):
    first = lab.sweep("--source", standin, "--env", "DB_USER=bob", "--dry-run")
    command, needs = published(planned_runs[0])
    assert "bob" not in command
    assert "HIDDEN_1" in needs[-1]
    assert work(plan_of(lab, command, HIDDEN_1="bob")) == work(first)
    with pytest.raises(subprocess.CalledProcessError):
        plan_of(lab, command)


def test_an_early_run_names_its_stored_cfg_and_not_the_sources(lab):
    run = RunFolder(tools.PROJECT / "tests/data/format1/run").run()
    command, needs = published(run)
    (model,) = run.recipe.models
    assert f"--model ./{model.name}.cfg" in command
    assert f"inputs/{model.file}" in " ".join(needs)


def test_the_commands_of_the_site_and_of_a_finding(lab, files, planned_runs):
    lab.set_board("local", profile="jetson-nano")
    options = ("--source", files / "darknet", "--model", f"board:{files}/yolov3-tiny.cfg")
    flags = ("--flag", "CUDNN=1", "--flag", "OPTS=-O1")
    first = lab.sweep(*options, *flags, "--size", 64, *QUICK, "--label", "a")
    lab.run("report", "--out", "site")
    (page,) = lab.cwd.glob("site/runs/*/index.html")
    commands = re.findall(r"(?s)>(edgebench sweep .*?)</", page.read_text())
    assert len(commands) == 2
    for command in commands:
        assert work(plan_of(lab, html.unescape(command))) == work(first)

    (path,) = lab.results.glob("*/cases.json")
    shutil.copytree(path.parent, "slower")
    (case,) = json.loads(path.read_text())
    for launch in case["launches"]:
        launch["passes_ms"] = [5 * ms for ms in launch["passes_ms"]]
    lab.write("slower/cases.json", json.dumps([case]))
    message = findings(lab, "a", "./slower")["no-control"]
    control = plan_of(lab, message[message.index("edgebench sweep") :])
    assert [case["flags"]["CUDNN"] for case in control["cases"]] == ["0", "1"]
    assert work(control)[1:] == work(first)


@tools.needs_shared
def test_the_command_for_imported_logs_names_their_network(lab, standin):
    for label in ("43", "44"):
        log = tools.SHARED / f"logs/nano_jetpack{label}.txt"
        lab.run("import", log, "--label", label, "--set", "model=mine")
    message = findings(lab, "43", "44")["no-control"]
    lab.set_board("local", profile="jetson-nano", sources=[str(standin)])
    shutil.copy(standin / "cfg/yolov3-tiny.cfg", "mine.cfg")
    plan = plan_of(lab, message[message.index("edgebench sweep") :].replace("NAME", "local"))
    assert [case["name"] for case in plan["cases"]] == [f"mine 416x416 CUDNN={n}" for n in (0, 1)]


@tools.needs_shared
def test_the_command_that_repeats_an_import(lab):
    shutil.copy(tools.SHARED / "logs/nano_jetpack43.txt", "my log.txt")
    settings = ("--set", "model=mine", "--set", "env.DB_USER=bob")
    first = lab.run("import", "my log.txt", *settings, "--json").json
    command, _ = published(RunFolder(lab.results / first["id"]).run())
    again = lab.run("--results", "other", *words_of(command, HIDDEN_1="bob"), "--json").json
    assert again["cases"] == first["cases"]
