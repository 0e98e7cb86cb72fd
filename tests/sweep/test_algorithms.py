"""The imitation cuDNN's planted costs are in tests/standin/README.md."""

import csv
import io
import re
import shlex
import subprocess

import pytest

import edgebench
from tests.support import tools
from tests.support.cudnn import make_cudnn, make_cudnn_standin
from tests.support.lab import QUICK, Lab, codes
from tests.support.nvidia import path_with_nvcc

MB = 1 << 20
CUDNN = ("--flag", "GPU=1", "--flag", "CUDNN=1")
BOTH = ("--algorithms", "darknet,fastest")


def install(lab, monkeypatch, version="8.0.0"):
    """Make an imitation the system's cuDNN."""
    folder = make_cudnn(lab.home / "cudnn", version)
    monkeypatch.setenv("CPATH", str(folder / "include"))
    for name in ("LIBRARY_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(name, str(folder / "lib"))


def ran(case):
    return [layer["algorithm"] for layer in case["layers"]]


def latency(case):
    return round(case["latency_ms"]["value"], 3)


def one_line(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The one sweep of two cuDNNs. Tests only read it."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        lab = Lab(tmp_path_factory.mktemp("algorithms"), monkeypatch)
        monkeypatch.setenv("PATH", path_with_nvcc(lab.home / "nvcc"))
        for version in ("7.6.3", "8.0.0"):
            make_cudnn(lab.cwd / version, version)
        tree = make_cudnn_standin(lab.cwd / "darknet")
        options = "--cudnn", "7.6.3,8.0.0", "--launches", 3, "--passes", 2, "--label", "two"
        return lab, lab.sweep("--source", tree, *CUDNN, *BOTH, *options)


@pytest.fixture
def two(swept, monkeypatch):
    lab, _ = swept
    monkeypatch.setenv("HOME", str(lab.home))
    monkeypatch.setenv("EDGEBENCH_LOCK_FILE", str(lab.home / "lock"))
    monkeypatch.setenv("PATH", path_with_nvcc(lab.home / "nvcc"))
    monkeypatch.chdir(lab.cwd)
    return swept


def test_each_launch_records_what_ran(two):
    _, run = two
    old, _, new, fixed = run["cases"]
    assert [latency(case) for case in run["cases"]] == [15, 15, 49, 17]
    assert [codes(case) for case in run["cases"]] == [[]] * 4
    assert ran(old) == ran(fixed) == ["WINOGRAD", None, "IMPLICIT_PRECOMP_GEMM", None]
    assert ran(new) == ["IMPLICIT_GEMM", None, "IMPLICIT_PRECOMP_GEMM", None]
    first = {"layer": 0, "algorithm": "WINOGRAD", "data_type": "FLOAT", "math_type": "TENSOR_OP"}
    first |= {"workspace_bytes": 4 * MB, "free_bytes": 1000 * MB}
    for case in (old, fixed):  # darknet asks version 7 and version 8 in different ways.
        assert [launch["convolutions"][0] for launch in case["launches"]] == [first] * 3
        assert case["build"]["placed_as_darknet"]
    assert fixed["output"]["agreement"]["agrees"]


def test_every_algorithm_that_fits_is_timed(two):
    lab, run = two
    wide, pointwise = run["cases"][2]["algorithm_times"]
    assert {name: time["ms"] for name, time in wide["times"].items()} == {
        "IMPLICIT_GEMM": 41,
        "IMPLICIT_PRECOMP_GEMM": 20,
        "GEMM": 30,
        "FFT": None,
        "FFT_TILING": 60,
        "WINOGRAD": 9,
        "WINOGRAD_NONFUSED": 11,
    }
    assert (wide["fastest"], pointwise["fastest"]) == ("WINOGRAD", "IMPLICIT_PRECOMP_GEMM")
    options = "--format", "csv", "--table", "algorithms"
    text = lab.run("export", "two:cudnn=8.0.0,algorithms=darknet", *options).out
    rows = {r["algorithm"]: r for r in csv.DictReader(io.StringIO(text)) if r["layer"] == "0"}
    assert [rows[name]["launches"] for name in ("IMPLICIT_GEMM", "WINOGRAD")] == ["3", "0"]
    assert (rows["FFT"]["ms"], rows["FFT"]["workspace_bytes"]) == ("", str(3000 * MB))


def test_show_names_the_layer_and_the_fix(two):
    lab, run = two
    text = one_line(lab.run("show", "two", "--layers", 2).out)
    assert "layer 0 runs IMPLICIT_GEMM in 41 ms; WINOGRAD takes 9 ms." in text
    assert "17.0 ms in place of 49.0 ms" in text
    assert f"edgebench patch {run['id']}" in text
    assert "0 IMPLICIT_GEMM FLOAT TENSOR_OP 0 1000 41.0 WINOGRAD 9.00" in text


@pytest.mark.slow
def test_the_site_has_the_advice_and_the_tables(two):
    lab, run = two
    lab.run("report", "two", "--out", "site")
    (page,) = lab.cwd.glob(f"site/**/{run['id']}/index.html")
    assert "IMPLICIT_GEMM in 41 ms; WINOGRAD takes 9 ms" in page.read_text()
    assert "FFT: not timed, workspace 3000 MB" in page.read_text()
    assert "WINOGRAD_NONFUSED" in page.with_name("algorithms.csv").read_text()


def test_compare_names_the_layers_and_their_shares(two):
    lab, run = two
    sides = (f"two:cudnn={version},algorithms=darknet" for version in ("7.6.3", "8.0.0"))
    result = lab.run("compare", *sides, "--json").json
    findings = {each["code"]: each for each in result["findings"]}
    changed = findings["algorithm-changed"]
    assert "layer 0 from WINOGRAD to IMPLICIT_GEMM" in changed["message"]
    assert "41 ms in place of 9 ms, which is 94% of the change" in changed["message"]
    assert changed["command"] == f"edgebench patch {run['id']}"
    layer = result["cases"][0]["layers"][0]
    assert (layer["base_algorithm"], layer["new_algorithm"]) == ("WINOGRAD", "IMPLICIT_GEMM")

    sides = (f"two:cudnn={version},algorithms=fastest" for version in ("7.6.3", "8.0.0"))
    findings = {
        each["code"]: each for each in lab.run("compare", *sides, "--json").json["findings"]
    }
    assert "algorithm-changed" not in findings
    assert findings["same-algorithm"]["message"].startswith("Same algorithm, slower: layer 2 ran")
    assert "6 ms in place of 4 ms, which is 100%" in findings["same-algorithm"]["message"]


def test_the_patch_does_what_the_setting_does(two):
    lab, _ = two
    written = lab.run("patch", "two", "--json").json
    assert (written["convolutions"], written["output_checked"]) == (4, True)
    assert (lab.cwd / written["file"]).read_bytes() == edgebench.open_store().run("two").patch()
    _, *command = shlex.split(written["command"])
    again = "--cudnn", "8.0.0", "--size", "32,64", "--label", "patched", *QUICK
    run = lab.run(*command, *again, "--json").json
    # The table has no row for the second size.
    assert [latency(case) for case in run["cases"]] == [49, 17, 49, 49]
    assert run["cases"][1]["output"]["agreement"]["agrees"]
    assert run["cases"][1]["layer_timer"] == "native"
    assert run["cases"][1]["layers"][0]["ms"] == pytest.approx(9)  # This is darknet's own program.
    assert "darknet chooses its algorithm" in lab.run("logs", "patched:size=64").out
    subprocess.run(["git", "apply", "--check", "../algorithms.patch"], cwd="darknet", check=True)


def test_the_patch_has_the_algorithms_whose_output_was_checked(two):
    lab, _ = two
    written = lab.run("patch", "two:cudnn=8.0.0,algorithms=darknet", "--out", "y", "--json").json
    assert (written["convolutions"], written["output_checked"]) == (2, True)


def test_all_setups_have_one_layer_timer(lab, standin):
    text = "flag = {GPU = 1, CUDNN = 1}\n[setup.a]\n[setup.b]\nalgorithms = 'fastest'"
    options = "--source", standin, "--plan", lab.write("p.toml", text), "--dry-run"
    assert "-benchmark_layers" not in str(lab.sweep(*options)["cases"])
    assert "-benchmark_layers" in str(lab.sweep(*options, "--only-setup", "a")["cases"])


@pytest.mark.slow
def test_the_advice_of_a_soak_can_be_run(lab, monkeypatch):
    install(lab, monkeypatch)
    tree = make_cudnn_standin(lab.cwd / "darknet")
    text = lab.run("soak", "--board", "local", "--source", tree, *CUDNN, "--duration", "2s").out
    measure = re.search(r"edgebench (soak --like \S+ --algorithms \S+)", one_line(text))[1]
    confirm = lab.run("patch", "latest", "--json").json["command"].removeprefix("edgebench")
    for command in (measure, confirm):
        (case,) = lab.run(*shlex.split(command), "--json").json["cases"]
        assert (latency(case), ran(case)[0]) == (17, "WINOGRAD")


def test_there_is_no_patch_without_a_gain(two):
    lab, _ = two
    assert "already runs the fastest" in lab.refused("patch", "two:cudnn=7.6.3", "--out", "x")
    assert not (lab.cwd / "x").exists()


@pytest.mark.slow
def test_a_fast_algorithm_with_a_wrong_output_is_no_remedy(lab, monkeypatch):
    install(lab, monkeypatch)
    options = "--algorithms", "fastest,darknet", "--env", "STANDIN_WRONG_ALGORITHM=6", *QUICK
    tree = make_cudnn_standin(lab.cwd / "darknet")
    fastest, plain = lab.sweep("--source", tree, *CUDNN, *options)["cases"]
    assert (codes(fastest), codes(plain)) == (["output-differs"], [])
    assert "is wrong, so do not use them" in one_line(lab.run("show", "latest").out)
    assert "must not be used" in lab.refused("patch", "latest:algorithms=darknet")


def test_launches_that_choose_differently_get_a_warning(lab, monkeypatch):
    install(lab, monkeypatch, "9.3.0")
    free = lab.write("free", "3\n")
    script = lab.write("swap.sh", f"grep -qx 3 {free} && echo 900 >{free} || echo 3 >{free}")
    env = "--env", f"STANDIN_FREE_MB_FILE={free}", "--env", f"STANDIN_RUN=sh {script}"
    tree = make_cudnn_standin(lab.cwd / "darknet")
    options = "--flag", "CUDNN_HALF=1", "--launches", 3, "--passes", 1, "--timer", "probe"
    (case,) = lab.sweep("--source", tree, *CUDNN, *env, *options)["cases"]
    (message,) = (each["message"] for each in case["warnings"] if each["code"] == "algorithms-vary")
    assert "Layer 0 ran IMPLICIT_GEMM in 2 and WINOGRAD in 1 of the launches" in message
    assert "Between 3 and 900 MB were free" in message
    # The stand-in's banner says that FP16 is off, but its second convolution uses it.
    assert (case["build"]["half_active"], case["output"]["arithmetic"]) == (True, "fp16")


@pytest.mark.slow
def test_only_cudnn_cases_are_multiplied_and_none_falls_back(lab, standin):
    """The plain stand-in never calls cuDNN."""
    options = "--source", standin, "--flag", "GPU=1", *BOTH, *QUICK
    run = lab.sweep(*options, "--flag", "CUDNN=0,1", code=3)
    assert [(case["settings"].get("algorithms"), case["status"]) for case in run["cases"]] == [
        (None, "ok"),
        ("darknet", "ok"),
        ("fastest", "failed"),
    ]
    assert run["cases"][2]["error"]["code"] == "no-algorithms"
    assert [effect["axis"] for effect in run["rankings"][0]["effects"]] == ["CUDNN"]
    assert "has measured" in lab.refused("patch", "latest")
    sweep = "sweep", "--board", "local", *options
    assert "none of its cases uses cuDNN" in lab.refused(*sweep, "--flag", "CUDNN=0")
    assert "--timer native" in lab.refused(*sweep, "--flag", "CUDNN=1", "--timer", "native")
    assert "darknet, fastest" in lab.refused(*sweep, "--algorithms", "best")


@pytest.mark.slow
def test_a_failed_measurement_costs_only_the_fastest_case(lab, monkeypatch):
    install(lab, monkeypatch)
    crash = lab.write("crash.sh", "! grep -qa algorithms /proc/$1/cmdline")
    tree = make_cudnn_standin(lab.cwd / "darknet")
    env = "--env", f"STANDIN_RUN=sh {crash} $PPID"
    plain, fastest = lab.sweep("--source", tree, *CUDNN, *BOTH, *env, *QUICK, code=3)["cases"]
    assert (latency(plain), codes(plain)) == (49, ["algorithms-unmeasured"])
    assert (fastest["status"], fastest["launches"]) == ("failed", [])


@pytest.mark.slow
def test_a_run_keeps_its_algorithms_when_it_resumes_on_a_cleaned_board(lab, new_sshd):
    server = new_sshd(options=[f'SetEnv "PATH={path_with_nvcc(lab.home)}"'])
    lab.add_board("nano", server, sources=[str(make_cudnn_standin(lab.cwd / "darknet"))])
    held, opened = lab.cwd / "held", lab.cwd / "open"
    wait = f"touch {held}; until [ -e {opened} ]; do sleep 0.1; done"
    hold = lab.write("hold.sh", f"grep -qa algorithms /proc/$1/cmdline && exit; {wait}")
    options = "--cudnn", make_cudnn(lab.cwd / "cudnn", "8.0.0"), "--algorithms", "fastest"
    options += "--env", f"STANDIN_RUN=sh {hold} $PPID", "--detach"
    lab.run("sweep", "--board", "nano", *CUDNN, *options, *QUICK)
    tools.wait_for(held.exists, "the first launch")
    lab.run("cancel", "latest")
    opened.touch()
    lab.run("board", "clean", "nano")
    (case,) = lab.run("resume", "latest", "--json").json["cases"]
    assert (latency(case), ran(case)[0]) == (17, "WINOGRAD")


@pytest.mark.slow
def test_a_cmake_build_is_recorded_and_patched(lab, monkeypatch):
    monkeypatch.setenv("PATH", path_with_nvcc(lab.home, "11.4"))
    options = "--cudnn", make_cudnn(lab.cwd / "cudnn", "8.0.0"), "--flag", "CUDNN_HALF=1", *QUICK
    options += "--flag", "CFLAGS=-O2 -flto"  # hank-ai's release builds optimise at link time.
    tree = make_cudnn_standin(lab.cwd / "darknet", "cmake")
    run = lab.sweep("--source", tree, *CUDNN, *BOTH, *options)
    assert [latency(case) for case in run["cases"]] == [48.5, 16.5]  # It has no upload.
    assert run["cases"][0]["build"]["half_active"]
    calls = run["cases"][0]["launches"][0]["convolutions"]
    assert [call["data_type"] for call in calls] == ["FLOAT", "HALF"]
    _, *command = shlex.split(lab.run("patch", "latest", "--json").json["command"])
    assert [latency(case) for case in lab.run(*command, "--json").json["cases"]] == [48.5, 16.5]


@pytest.mark.slow
def test_the_self_test_checks_the_algorithms(lab, monkeypatch):
    install(lab, monkeypatch)
    monkeypatch.setenv("PATH", path_with_nvcc(lab.home, "13.0"))  # It does not suit cuDNN 8.
    monkeypatch.setattr("edgebench.selftest.measure._IDLE_MS", 0)
    monkeypatch.setattr("edgebench.selftest.measure._LOAD_MS", 1)
    tree = make_cudnn_standin(lab.cwd / "darknet")

    def statuses(*options, code):
        command = "selftest", "--board", "local", "--source", tree, *CUDNN, "--json", *options
        checks = lab.run(*command, code=code).json["checks"]
        (chosen,) = (each for each in checks if each["name"] == "cuda/chosen-cudnn")
        assert (chosen["status"], "has CUDA 13.0" in chosen["detail"]) == ("skipped", True)
        return {each["name"]: each["status"] for each in checks if "algorithm" in each["name"]}

    names = "cuda/algorithms", "cuda/algorithm-times", "cuda/fastest-algorithms"
    assert statuses(code=0) == dict.fromkeys(names, "ok")
    assert statuses("--env", "STANDIN_WRONG_ALGORITHM=6", code=3)[names[2]] == "failed"
