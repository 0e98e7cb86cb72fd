"""These tests check which pages a report draws, and which files it leaves alone."""

import csv
import html
import io
import json
import re
import shlex
import shutil
import threading

import pytest

from edgebench.onboard import disk
from edgebench.report import earlier_runs, plots
from edgebench.report.site import build, summaries
from edgebench.store.folder import RunFolder
from tests.support import showcase, tools
from tests.support.showcase import JP44, case, store


def add(lab, label, ms=50, **more):
    """Store a run that has only one plot, which keeps these tests quick."""
    return store(lab.results, label, [showcase.without_layers(case(ms, "GPU=1"))], **more)


def report(lab, *args):
    return lab.run("report", *args, "--out", "site", "--json").json


def files(lab):
    paths = (path for path in (lab.cwd / "site").rglob("*") if path.is_file())
    return {str(path.relative_to(lab.cwd / "site")): path.stat().st_mtime_ns for path in paths}


def test_an_unchanged_runs_plots_are_not_drawn_again(lab, monkeypatch):
    drawn, of_run = [], plots.of_run

    def counted(run, *args):
        drawn.append(run.manifest.label)
        return of_run(run, *args)

    monkeypatch.setattr(plots, "of_run", counted)
    first = add(lab, "a")
    assert report(lab)["drawn"] == 2  # the run and the board
    before, drawn[:] = files(lab), []
    assert (report(lab)["drawn"], drawn) == (0, [])
    assert {name for name, at in files(lab).items() if at != before[name]} <= {".edgebench-report"}

    add(lab, "b", day=1)
    assert (report(lab)["drawn"], set(drawn)) == (3, {"b"})  # and their comparison, and the board
    (lab.cwd / "site/runs" / first.path.name / "ranking.svg").unlink()
    assert (report(lab)["drawn"], drawn[-1]) == (1, "a")
    shutil.rmtree(first.path)
    add(lab, "a", ms=70)  # as when it is resumed
    assert report(lab)["drawn"] == 3
    monkeypatch.setattr(summaries, "_code_digest", lambda: "a later release")
    assert report(lab)["drawn"] == 4


@pytest.mark.parametrize("name", ["redaction.py", "workloads/soak/sections.py"])
def test_a_change_in_any_module_makes_the_pages_stale(tmp_path, monkeypatch, name):
    monkeypatch.setattr(summaries.edgebench, "__file__", str(tmp_path / "__init__.py"))
    module = tmp_path / name
    module.parent.mkdir(parents=True, exist_ok=True)
    digests = set()
    for code in ("old", "new"):
        module.write_text(code)
        digests.add(summaries._code_digest.__wrapped__())
    assert len(digests) == 2


def test_a_report_deletes_and_overwrites_only_its_own_files(lab):
    gone, _ = add(lab, "a"), add(lab, "b", board="pi")
    ours = [lab.write(f"site/{name}", "mine") for name in ("CNAME", f"runs/{gone.path.name}/x")]
    report(lab)
    shutil.rmtree(gone.path)
    report(lab)
    assert [name for name in files(lab) if "nano" in name] == [f"runs/{gone.path.name}/x"]
    assert [path.read_text() for path in ours] == ["mine", "mine"]
    index = lab.write("site/index.html", "edited")
    assert "has been changed" in lab.refused("report", "--out", "site")
    lab.write("docs/index.html", "mine")
    assert "was not made by a report" in lab.refused("report", "--out", "docs")
    assert (index.read_text(), len(list((lab.cwd / "docs").iterdir()))) == ("edited", 1)


def test_runs_are_compared_with_the_last_of_their_workload_or_as_named(lab):
    add(lab, "a")
    store(lab.results, "dead", [case(1, "GPU=1", status="failed")], day=1, status="failed")
    showcase.soak(lab.results, "soak", day=2, step_s=60, windows=40)
    add(lab, "b", ms=70, day=3, facts=JP44)
    add(lab, "other", day=4, board="pi")
    assert report(lab)["comparisons"] == 2
    index = (lab.cwd / "site/index.html").read_text()
    assert set(re.findall(r">(\w+) \u2192 (\w+)<", index)) == {("a", "dead"), ("a", "b")}
    counts = report(lab, "b", "other")
    assert (counts["runs"], counts["comparisons"], counts["boards"]) == (2, 1, 2)


def test_a_soak_does_not_displace_the_best_of_a_sweep(lab):
    add(lab, "swept")
    showcase.soak(lab.results, "soaked", day=1, windows=40)
    report(lab)
    best = (lab.cwd / "site/index.html").read_text().partition("<h2>What to run")[0]
    assert (">swept<" in best, ">soaked<" in best) == (True, False)


def test_a_damaged_run_hides_no_other(lab):
    assert "no runs" in lab.refused("report", "--out", "site")
    (add(lab, "a").path / "cases.json").write_text("{")
    good = add(lab, "b", day=1)
    done = lab.run("report", "--out", "site", "--json")
    assert (done.json["runs"], "damaged" in done.err) == (1, True)
    assert "never rewritten" in lab.refused("report", "--out", good.path)


def test_a_run_with_damaged_steps_is_left_out_and_named(lab):
    add(lab, "a")
    damaged = add(lab, "b", day=1).path
    (damaged / "steps.json").write_text("[{")
    done = lab.run("report", "--out", "site", "--json")
    assert (done.json["runs"], "steps.json" in done.err) == (1, True)
    index = (lab.cwd / "site/index.html").read_text()
    assert f"The run in {damaged.name} is damaged: steps.json" in index
    assert str(lab.results) not in index


def test_only_the_runs_that_a_new_run_touches_are_read(lab, monkeypatch):
    monkeypatch.setattr(earlier_runs, "MOST_RUNS", 1)
    monkeypatch.setattr(plots, "of_run", lambda *_: [])
    monkeypatch.setattr(plots, "of_comparison", lambda *_: [])
    for day in range(4):
        add(lab, f"r{day}", day=day)
    report(lab)
    read, run = set(), RunFolder.run
    monkeypatch.setattr(RunFolder, "run", lambda f: read.add(f.manifest().label) or run(f))
    assert (report(lab)["drawn"], read) == (0, set())
    add(lab, "r4", day=4)
    assert (report(lab)["drawn"], read) == (3, {"r0", "r3", "r4"})  # The history's title needs r0.


def test_the_site_estimates_the_offset_between_runs_as_compare_does(lab, monkeypatch):
    monkeypatch.setattr(plots, "of_run", lambda *_: [])
    monkeypatch.setattr(plots, "of_comparison", lambda *_: [])
    for day, ms in enumerate([100, 100, 100, 100, 100, 101]):
        store(lab.results, f"r{day}", [case(ms, noise=0.001, seed=day)], day=day)
    report(lab)
    wanted = lab.run("compare", "r4", "r5", "--json").json
    assert (
        wanted["summary"] != lab.run("compare", "r4", "r5", "--offset=2", "--json").json["summary"]
    )
    (data,) = lab.cwd.glob("site/compare/*0004--*/comparison.json")
    assert json.loads(data.read_text())["cases"] == wanted["cases"]
    assert wanted["summary"] in (lab.cwd / "site/index.html").read_text()


def test_a_checkout_with_crlf_is_still_the_reports_own(lab):
    add(lab, "a")
    report(lab)
    for path in (lab.cwd / "site" / name for name in files(lab)):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert report(lab)["drawn"] == 0
    add(lab, "b", day=1)
    assert report(lab)["drawn"] == 3


def test_a_second_report_waits_for_the_first(lab, monkeypatch):
    add(lab, "a")
    lock, waiting = disk.folder_lock, threading.Event()
    monkeypatch.setattr(disk, "folder_lock", lambda folder: waiting.set() or lock(folder))
    second = threading.Thread(target=report, args=[lab])
    with lock(lab.cwd / "site"):
        second.start()
        tools.wait_for(waiting.is_set, "the second report")
        assert files(lab) == {}
    second.join()
    assert report(lab)["drawn"] == 0


@pytest.mark.slow
def test_several_processes_make_the_same_site(lab, monkeypatch):
    monkeypatch.setattr(build, "_MIN_PAGES_PER_PROCESS", 1)
    add(lab, "a")
    sites = []
    for jobs in (1, 2):
        lab.run("report", "--out", f"site{jobs}", "--jobs", jobs)
        sites.append((lab.cwd / f"site{jobs}/.edgebench-report").read_text())  # every file's hash
    assert sites[0] == sites[1]


@pytest.mark.parametrize(
    "options",
    [
        ("sweep", "--launches", "2", "--passes", "1", "--precision", "50%", "--env", r"A=x\,y,$z"),
        ("soak", "--duration", "10m"),
    ],
    ids=["sweep", "soak"],
)
def test_the_commands_on_a_real_runs_page_repeat_it(lab, standin, options):
    where = "--board", "local", "--source", standin, "--flag", "OPENMP=0"
    run = lab.run(*options, *where, "--json").json
    report(lab)
    folder = lab.cwd / "site/runs" / run["id"]
    commands = re.findall(r"<pre>(edgebench [^<]*)</pre>", (folder / "index.html").read_text())
    assert len(commands) == 2
    for command in commands:
        words = shlex.split(html.unescape(command).replace("\\\n", ""))
        assert lab.run(*words[1:], "--dry-run", "--json").json["recipe"] == run["recipe"]
    rows = csv.DictReader(io.StringIO((folder / "cases.csv").read_text()))
    assert {row["workload"] for row in rows} == {options[0]}
    assert (folder / "soak.svg").exists() == (options[0] == "soak")
    assert not any(str(lab.home) in path.read_text() for path in folder.iterdir())
