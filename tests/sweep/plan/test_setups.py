"""Test the cases that a plan's setups give, and the ways to repeat them."""

import json

import pytest

import edgebench
from edgebench.report import privacy, repeat_command
from edgebench.store.folder import RunFolder
from tests.report.test_repeat_command import plan_of, planned_runs  # noqa: F401
from tests.support import boards
from tests.support.lab import make_standin
from tests.support.tools import PROJECT
from tests.sweep.plan.test_planning import SLOWER
from tests.test_docs import blocks

TOP = 'board = "local"\nsource = "darknet"\nflag = {GPU = 1, CUDNN = 1}\nlaunches = 2\npasses = 1\n'
MIXED = f"""{TOP}size = [64, 96]
exclude = [{{setup = "plain", size = 96}}, {{env = {{A = "x,y"}}, size = 64}}]
[setup.stock]
[setup.plain]
flag = {{CUDNN = 0}}
timer = "probe"
[setup."other-1.0"]
source = "other/darknet"
size = 128
passes = 7
[setup.patched]
base_patch = "slower.patch"
env = {{A = ["$b `c` \\\\d", "x,y"], API_TOKEN = "hunter2hunter2"}}
cpus = 0
"""


def dry(lab, text, *options, code=0):
    return lab.run(
        "sweep", "--plan", lab.write("p.toml", text), "--dry-run", "--json", *options, code=code
    )


def names(run):
    return [case["name"].removeprefix("yolov3-tiny ") for case in run["cases"]]


@pytest.fixture
def other(lab, standin):
    """Make a second tree with the same name, other code and another cfg."""
    other = make_standin(lab.cwd / "other/darknet")
    (other / "src/extra.h").write_text("")
    cfg = other / "cfg/yolov3-tiny.cfg"
    cfg.write_text(cfg.read_text().replace("size=3", "size=5"))
    lab.write("slower.patch", SLOWER)
    return other


def test_setups_differ_in_anything_and_every_way_to_repeat_them_agrees(lab, other, planned_runs):  # noqa: F811
    first = dry(lab, MIXED).json
    assert names(first) == [
        *("64x64 stock", "96x96 stock", "64x64 plain", "128x128 other-1.0"),
        *("64x64 patched A=$b `c` \\d", "96x96 patched A=$b `c` \\d", "96x96 patched A=x,y"),
    ]
    cases = {case["setup"]: case for case in first["cases"]}
    assert [case["id"] for case in first["cases"]] == [f"case{n}" for n in range(1, 8)]
    assert [case["source"] for case in cases.values()] == ["darknet"] * 2 + ["darknet-2", "darknet"]
    assert cases["other-1.0"]["source_id"] != cases["stock"]["source_id"]
    assert len({case["model_id"] for case in cases.values()}) == 1
    assert "cfg-differs" in [warning["code"] for warning in first["warnings"]]
    assert [case["counts"]["passes"] for case in cases.values()] == [1, 1, 7, 1]
    assert [len(case["commands"]) for case in cases.values()] == [2, 1, 2, 2]
    assert (cases["patched"]["settings"], len(first["builds"])) == ({"cpus": "0"}, 4)

    run = planned_runs[0]
    printed = lab.write("elsewhere/again.toml", repeat_command.plan_file(run))
    assert (
        lab.run("sweep", "--plan", printed, "--dry-run", "--json").json["cases"] == first["cases"]
    )
    command, needs = repeat_command.spelled_out(privacy.public_run(run), run)
    assert "hunter2" not in command + "".join(needs)
    again = plan_of(lab, command, HIDDEN_1="hunter2hunter2")
    assert (again["cases"], again["recipe"]) == (first["cases"], first["recipe"])


def test_two_models_with_one_name_stay_apart(lab, other):
    models = "".join(
        f'[setup.{name}]\nmodel = "{folder}/cfg/yolov3-tiny.cfg"\n'
        for name, folder in (("a", "darknet"), ("b", "other/darknet"), ("c", "darknet"))
    )
    result = dry(lab, TOP + models)
    assert [c["model"] for c in result.json["cases"]] == [
        "yolov3-tiny",
        "yolov3-tiny-2",
        "yolov3-tiny",
    ]
    assert "The setups a and c are the same" in result.err


def test_exclude_needs_no_setups_and_says_when_it_has_no_effect(lab, other):
    text = TOP + 'patch = "slower.patch"\nsize = [64, 96]\n'
    result = dry(lab, text + 'exclude = [{patch = "slower.patch", size = 64}, {size = 32}]')
    kept = [(case["size"], case["patch"], case["setup"]) for case in result.json["cases"]]
    assert kept == [("64x64", None, None), ("96x96", None, None), ("96x96", "slower", None)]
    assert "No case has size=32x32" in result.err
    assert "leaves no case" in dry(lab, text + "exclude = {size = [64, 96]}", code=2).err


def test_what_cannot_be_planned_names_its_setup(lab, new_board):
    new_board(boards.nano)
    top = 'board = "b"\n[setup.a]\n[setup.b]\n'
    assert "In the setup b: " in dry(lab, top + 'model = "none"', code=2).err
    assert "b sets a power mode and a does not" in dry(lab, top + "power_mode = 1", code=2).err
    assert "The setups are: a, b" in dry(lab, top, "--only-setup", "c", code=2).err
    run = dry(lab, "power_mode = 0\n" + top + "power_mode = 1").json
    assert {(c["setup"], c["settings"]["power_mode"]) for c in run["cases"]} == {
        ("a", "MAXN"),
        ("b", "5W"),
    }


def test_a_run_with_setups_is_selected_compared_and_repeated(lab, standin):
    slow = 'exclude = {setup = "slow", size = 128}\n[setup.stock]\n[setup.slow]\n'
    plan = lab.write(
        "p.toml", f"{TOP}timer = 'probe'\nsize = [64, 96, 128]\n{slow}env = {{STANDIN_SCALE = 3}}"
    )
    lab.run("sweep", "--plan", plan, "--label", "a", "--detach")
    plan.unlink()
    run = lab.run("resume", "a", "--json").json
    (effect,) = run["rankings"][0]["effects"]
    assert (effect["axis"], effect["to"], effect["along"]) == ("setup", "slow", ["STANDIN_SCALE"])
    assert effect["ratio"] == pytest.approx(3)
    assert "slow: env = {STANDIN_SCALE = 3}" in lab.run("show", "a:setup=slow").out
    stored = edgebench.open_store().run("a")
    assert list(stored.frame()["setup"]) == ["stock"] * 3 + ["slow"] * 2

    between = lab.run("compare", "a:setup=stock", "a:setup=slow", "--json").json
    assert [(case["name"], round(case["ratio"])) for case in between["cases"]] == [
        (f"yolov3-tiny {size} stock -> slow", 3) for size in ("64x64", "96x96")
    ]
    itself = lab.run("compare", "a", "a", "--json").json["cases"]
    assert [case["base_name"] for case in itself] == [case["new_name"] for case in itself]
    assert len(itself) == 5

    def again(*options):
        return lab.run("sweep", *options, "--dry-run", "--json").json

    assert names(again("--like", "a")) == names(run)
    assert names(again("--plan", lab.write("q.toml", stored.plan()))) == names(run)
    part = lab.write("q.toml", lab.run("show", "a:setup=stock", "--plan").out)
    assert names(again("--plan", part)) == names(run)[:3]
    assert "not selected" in lab.run("show", "a:size=64", "--plan").out
    changed = again("--like", "a", "--only-setup", "slow", "--env", "B=1", "--flag", "CUDNN=0")
    assert [(c["env"], c["flags"]["GPU"], c["flags"]["CUDNN"]) for c in changed["cases"]] == [
        ({"STANDIN_SCALE": "3", "B": "1"}, "1", "0")
    ] * 2

    report = lab.run("compare", "a:setup=stock", "a:setup=slow", "--markdown").out
    assert "\nmake ARCH=" in report
    assert "| 2 | convolutional 1x1/1 | 32x32x8 | 32x32x6 |" in report
    script, compare = report.split("```\n")[3].rstrip().rsplit("\n", 1)
    assert names(plan_of(lab, script)) == names(run)
    assert compare == "edgebench compare repeat:setup=stock repeat:setup=slow"


def test_a_plan_can_add_setups_to_an_earlier_run(lab, standin):
    plan = {"board": "local", "source": standin, "flag": {"GPU": 1, "CUDNN": 1}, "passes": 1}
    edgebench.open_store().sweep(plan=plan, launches=1, label="a")
    run = dry(lab, 'like = "a"\n[setup.same]\n[setup.plain]\nflag = {CUDNN = 0}').json
    assert [(c["flags"]["GPU"], c["flags"]["CUDNN"]) for c in run["cases"]] == [
        ("1", "1"),
        ("1", "0"),
    ]


@pytest.mark.parametrize(
    ("workload", "keys"),
    [
        ("pipeline", "frames = 2\nletterbox = false\ninput_size = 64\n"),
        ("soak", 'duration = "3s"\n'),
    ],
)
def test_other_workloads_take_and_print_plans(lab, standin, planned_runs, workload, keys):  # noqa: F811
    text = f'board = "local"\nsource = "darknet"\n{keys}[setup.a]\n[setup.b]\nsize = 64'
    options = ("--only-setup", "b", "--dry-run", "--json")
    first = lab.run(workload, "--plan", lab.write("p.toml", text), *options).json
    assert names(first) == ["64x64 b"]
    printed = lab.write("q.toml", repeat_command.plan_file(planned_runs[0]))
    assert lab.run(workload, "--plan", printed, *options).json["recipe"] == first["recipe"]


def test_the_plan_of_a_run_of_the_first_release(lab):
    samples = PROJECT / "tests/data/format1"
    for name in ("run", "precise", "soak", "pipeline"):
        run = RunFolder(samples / name).run()
        shown = lab.run("show", samples / name, "--plan", "--json").json
        assert shown["workload"] == run.manifest.workload
        assert set(shown["plan"].get("flag", ())) == set(run.recipe.flags)
        assert run.recipe.sources[0].id in json.dumps(shown["needs"])
        for patch in run.recipe.patches:
            assert f"inputs/{patch.file}" in json.dumps(shown["needs"])
    assert "imported from logs" in lab.refused("show", samples / "imported", "--plan")


@pytest.mark.xdist_group("real-darknet")
def test_the_plan_of_the_manual_runs_on_real_darknet(lab, real_pi):
    """This is its CPU form: OpenMP stands for cuDNN, and one thread for the old cuDNN."""
    text = blocks("docs/plans.md", "toml")[0]
    for gpu, cpu in {
        "nano": "pi",
        "yolov4": "yolov3",
        "416": "64",
        "608": "96",
        "GPU = 1, CUDNN": "OPENMP",
        "CUDNN": "OPENMP",
        'cudnn = "board:~/cudnn-7.6.3"': "env = {OMP_NUM_THREADS = 1}",
    }.items():
        text = text.replace(gpu, cpu)
    quick = ("--launches", 1, "--passes", 1, "--warmup", 0, "--json")
    run = lab.run("sweep", "--plan", lab.write("bench.toml", text), *quick).json
    assert [(c["name"], c["status"], c["flags"]["OPENMP"], c["env"]) for c in run["cases"]] == [
        ("yolov3-tiny 64x64 stock", "ok", "1", {}),
        ("yolov3-tiny 96x96 stock", "ok", "1", {}),
        ("yolov3-tiny 64x64 old-cudnn", "ok", "1", {"OMP_NUM_THREADS": "1"}),
        ("yolov3-tiny 96x96 old-cudnn", "ok", "1", {"OMP_NUM_THREADS": "1"}),
        ("yolov3-tiny 64x64 no-cudnn", "ok", "0", {}),
    ]
    assert [case["output"]["wrong"] for case in run["cases"]] == [False] * 5
    assert run["cases"][2]["build"]["threads"] == 1
