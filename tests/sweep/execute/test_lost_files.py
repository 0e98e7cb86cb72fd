"""No stored sample is lost, and no case is blamed, when files of a run or of a board are gone."""

import json
import shutil

import pytest

from edgebench.onboard import lock
from edgebench.onboard.workspace import is_locked
from edgebench.store.folder import RunFolder
from tests.support import runs, tools
from tests.support.lab import QUICK, codes
from tests.support.ledger import Ledger, tickets

SWEPT = tools.PROJECT / "tests/data/format1/20261225-154707-local-9de0"


@pytest.fixture
def ledger(lab, standin, tmp_path):
    lab.set_board("local", sources=[str(standin)])
    ledger = Ledger(tmp_path / "ledger")
    yield ledger
    ledger.release()


def wait_until_idle():
    tools.wait_for(lambda: not is_locked(lock.machine_file()), "the board's lock")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def keep_steps(folder, count):
    path = folder / "steps.json"
    path.write_text(json.dumps(json.loads(path.read_text())[:count]))


DAMAGE = {
    "no logs": lambda folder: shutil.rmtree(folder / "logs"),
    "no telemetry": lambda folder: shutil.rmtree(folder / "telemetry"),
    "cut logs": lambda folder: [cut(path) for path in folder.glob("logs/*")],
    "no steps": lambda folder: (folder / "steps.json").unlink(),
    "cut steps": lambda folder: cut(folder / "steps.json"),
    "older steps": lambda folder: keep_steps(folder, 7),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_cancel_keeps_the_cases_of_a_run_without_checksums(lab, damage):
    folder = shutil.copytree(SWEPT, lab.results / SWEPT.name)
    before = RunFolder(folder).run().cases
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete"', '"running"'))
    DAMAGE[damage](folder)
    lab.run("cancel", "latest")
    for old, new in zip(before, RunFolder(folder).run().cases, strict=True):
        assert new.model_dump(exclude={"warnings"}) == old.model_dump(exclude={"warnings"})
        assert [each.code for each in new.warnings] == [each.code for each in old.warnings]


def test_resume_adds_to_the_samples_that_have_lost_their_raw_output(lab, ledger):
    ledger.hold(4)
    lab.sweep("--detach", "--launches", 3, "--env", "CASE=a,b", *ledger.options)
    ledger.wait_for(4)
    before = lab.run("cancel", "held", "--json").json
    folder = lab.results / before["id"]
    copy = shutil.copytree(folder, lab.cwd / "copy")
    for name in ("no logs", "no telemetry"):
        DAMAGE[name](folder)
    done = lab.run("resume", "held", "--json")
    assert "logs/build1.stdout.txt is missing or damaged" in done.err
    assert "is missing or damaged" in lab.run("logs", "held").err
    for old, new in zip(before["cases"], done.json["cases"], strict=True):
        assert new["launches"][: len(old["launches"])] == old["launches"] != []
        assert (len(new["launches"]), new["build"]) == (3, old["build"])
        assert (new["output"], codes(new)) == (old["output"], codes(old))
    assert len(ledger.begun()) == 7

    DAMAGE["cut steps"](copy)
    assert "the run cannot continue" in lab.refused("resume", copy)
    assert lab.run("show", copy, "--json").json["cases"] == before["cases"]


def test_cancel_stops_the_board_even_if_the_run_cannot_be_read(lab):
    folder = shutil.copytree(SWEPT, lab.results / SWEPT.name)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete"', '"running"'))
    cut(folder / "job.json")
    assert "job.json" in lab.refused("cancel", "latest")
    assert (lab.work / "jobs" / SWEPT.name / "cancel").exists()


def test_an_older_cases_file_is_not_taken_for_the_whole_run(lab):
    folder = RunFolder(shutil.copytree(SWEPT, lab.results / SWEPT.name))
    folder.save(folder.run(), ())
    cases = json.loads((folder.path / "cases.json").read_text())
    cases[0]["launches"].pop()
    (folder.path / "cases.json").write_text(json.dumps(cases))
    assert "cases.json has only 9 of the 10 stored launches" in lab.refused("show", "latest")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("", "edgebench-work (the whole work folder)"),
        ("builds", "edgebench-work/builds (the builds)"),
        pytest.param("blobs", "edgebench-work/blobs (the uploads)", marks=pytest.mark.slow),
        pytest.param("jobs", "edgebench-work/jobs (the run's results)", marks=pytest.mark.slow),
    ],
)
def test_a_deleted_work_folder_stops_the_run_until_it_is_resumed(lab, ledger, name, words):
    ledger.hold(2)
    controller = lab.start("sweep", "--board", "local", "--json", "--launches", 3, *ledger.options)
    assert any("launch 1/3" in line for line in controller.stderr)
    ledger.wait_for(2)
    (lab.work / name).rename(lab.cwd / "deleted")
    ledger.release()
    out, err = controller.communicate()
    stopped = json.loads(out)
    assert (controller.returncode, stopped["status"]) == (3, "partial")
    assert f"{words} was deleted" in err
    wait_until_idle()
    (case,) = lab.run("resume", "held", "--json").json["cases"]
    assert (case["launches"][0], len(case["launches"])) == (stopped["cases"][0]["launches"][0], 3)
    assert tickets(RunFolder(lab.results / stopped["id"]))[0] == 1


def test_a_journal_or_a_program_that_is_damaged_is_made_again(lab, ledger):
    ledger.hold(2)
    run = lab.sweep("--detach", "--launches", 3, *ledger.options)
    ledger.wait_for(2)
    (lab.work / "jobs" / run["id"] / "journal.jsonl").unlink()
    ledger.release()
    lab.run("resume", "held")
    assert tickets(RunFolder(lab.results / run["id"])) == [1, 2, 3]
    cut(next(lab.work.glob("builds/*/edgebench-probe")))
    (case,) = lab.sweep(*ledger.options, *QUICK)["cases"]
    assert (case["status"], case["build"]["cached"]) == ("ok", False)


def test_a_gate_does_not_pass_on_the_run_before_an_unfinished_one(lab):
    runs.store(lab, "base", runs.case())
    runs.store(lab, "head", runs.case())
    manifest = lab.results / runs.store(lab, "head", runs.case(2)) / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete"', '"running"'))
    lab.run("compare", "base", "latest")
    error = lab.refused("compare", "base", "latest", "--fail-on-regression")
    assert f"cannot pass on `latest`, because {manifest.parent.name} is newer" in error
    manifest.write_bytes(manifest.read_bytes()[:-10])
    assert "cannot be read" in lab.refused("compare", "base", "latest", "--fail-on-regression")


def test_the_passes_can_be_exported_without_the_steps(lab):
    DAMAGE["cut steps"](shutil.copytree(SWEPT, lab.results / SWEPT.name))
    done = lab.run("export", "latest", "--format", "csv", "--table", "passes")
    assert ("steps.json" in done.err, ",timed," in done.out) == (True, True)
    assert "steps.json" in lab.run("logs", "latest").err
