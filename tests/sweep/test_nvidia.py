"""--cudnn and --cuda: each case is built with, and runs with, the version that it names."""

import csv
import io
import platform
import re
import shutil
import tomllib

import pytest
from pytest import approx

from edgebench.selftest import measure
from tests.support import boards
from tests.support.cudnn import make_cudnn, make_cudnn_standin
from tests.support.lab import QUICK, codes
from tests.support.nvidia import (
    cudnn_debs,
    cudnn_header,
    elf,
    path_with_nvcc,
    shared_library,
    toolkit_files,
    write,
)

CUDNN = ("--flag", "GPU=1", "--flag", "CUDNN=1")
OPENS_ITS_PART = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
extern char *program_invocation_name;
__attribute__((constructor)) static void open_part(void)
{
    if (strstr(program_invocation_name, PROGRAM)) dlopen("libcudnn_ops_infer.so.8", RTLD_NOW);
}
"""


@pytest.fixture
def darknet(lab, monkeypatch):
    monkeypatch.setenv("PATH", path_with_nvcc(lab.home / "nvcc"))
    tree = make_cudnn_standin(lab.cwd / "darknet")
    lab.set_board("local", profile="jetson-nano", sources=[str(tree)])
    return tree


def fake_cudnn(path, version, library=b""):
    files = {"include/cudnn.h": cudnn_header(version), f"lib/libcudnn.so.{version}": library}
    return write(path, files)


def errors(run):
    return [case["error"] and case["error"]["cause"] for case in run["cases"]]


def test_two_versions_are_compared_in_one_sweep_through_sshd(lab, new_sshd, darknet, tmp_path):
    server = new_sshd(options=[f'SetEnv "PATH={path_with_nvcc(tmp_path)}"'])
    lab.add_board("nano", server, profile="jetson-nano", sources=[str(darknet)])
    deb = cudnn_debs(lab.cwd / "debs", make_cudnn(tmp_path / "7", "7.6.3"))
    on_board = make_cudnn(tmp_path / "8", "8.0.0")
    options = "--flag", "CUDNN=0,1", "--cudnn", f"{deb},board:{on_board}", "--label", "two"
    run = lab.sweep(*options, *QUICK, board="nano")

    plain, old, new = run["cases"]
    assert [case["cudnn"] for case in run["cases"]] == [None, "7.6.3", "8.0.0"]
    assert (plain["status"], old["name"].split()[2:]) == ("ok", ["CUDNN=1", "cudnn=7.6.3"])
    for case, ms in ((old, 15), (new, 49)):
        build = case["build"]
        assert build["cudnn_loaded"] == build["cudnn_header"] == case["cudnn"]
        assert build["nvidia_loaded"] == [f"libcudnn.so.{case['cudnn']}"]
        assert case["latency_ms"]["value"] == approx(ms, abs=1)
        assert case["layer_timer"] == "native"
    assert run["recipe"]["cudnn"][0]["spec"] == f"~/project/debs/{deb.name}"
    assert str(lab.home) not in lab.stored_text()

    rows = csv.DictReader(io.StringIO(lab.run("export", "two", "--format", "csv").out))
    assert [(r["cudnn"], r["cudnn_choice"]) for r in rows][1:] == [("7.6.3",) * 2, ("8.0.0",) * 2]
    result = lab.run("compare", "two:cudnn=7.6.3", "two:cudnn=8.0.0", "--json").json
    assert [case["verdict"] for case in result["cases"]] == ["slower"]
    assert "cudnn-loaded-differs" in [finding["code"] for finding in result["findings"]]
    assert f"board:{on_board.parent}" in lab.run("show", "two", "--plan").out

    shutil.rmtree(deb.parent)  # The cache still has its files.
    again = lab.run("sweep", "--like", "two", "--json")
    assert "Reading" not in again.err
    assert "Uploading" not in again.err
    assert [(c["name"], c["build"]["cached"]) for c in again.json["cases"]] == [
        (case["name"], True) for case in run["cases"]
    ]
    with (on_board / "include/cudnn.h").open("a") as header:
        header.write("/* changed */")
    assert "has changed since the run" in lab.refused("sweep", "--like", "two")


@pytest.mark.parametrize(
    "program", [pytest.param("edgebench-probe", marks=pytest.mark.slow), "edgebench-darknet"]
)
def test_a_part_that_falls_through_to_the_systems_fails_the_case(lab, darknet, program):
    """Only -benchmark_layers runs darknet's own program, and a failure there is usually allowed."""
    system = shared_library(lab.home / "system/libcudnn_ops_infer.so.8").parent
    lacking = make_cudnn(lab.cwd / "lacking", "8.0.0")
    opener = shared_library(
        lacking / "lib/libcudnn_front.so.8", OPENS_ITS_PART, f'-DPROGRAM="{program}"'
    )
    whole = shutil.copytree(lacking, lab.cwd / "whole", symlinks=True)
    shutil.copy(system / "libcudnn_ops_infer.so.8", whole / "lib")
    env = "--env", f"LD_LIBRARY_PATH={system}", "--env", f"LD_PRELOAD={opener.name}"
    run = lab.sweep(*CUDNN, "--cudnn", "lacking,whole", *env, *QUICK, code=3)

    failed, passed = run["cases"]
    assert (failed["status"], failed["error"]["code"]) == ("failed", "wrong-library")
    assert "cuDNN 8.0.0, but libcudnn_ops_infer.so.8 came from another" in failed["error"]["cause"]
    assert failed["latency_ms"] is None
    assert (passed["status"], passed["cudnn"]) == ("ok", "8.0.0-2")
    assert "libcudnn_ops_infer.so.8" in passed["build"]["nvidia_loaded"]


@pytest.mark.slow
def test_a_library_of_another_version_than_its_name_fails_the_case(lab, darknet):
    mixed, other = make_cudnn(lab.cwd / "mixed", "8.0.0"), make_cudnn(lab.cwd / "other", "8.2.1")
    shutil.copy(other / "lib/libcudnn.so.8.2.1", mixed / "lib/libcudnn.so.8.0.0")
    run = lab.sweep(*CUDNN, "--cudnn", mixed, *QUICK, code=3)
    assert errors(run) == [
        "This case asked for cuDNN 8.0.0, but the library that was loaded is cuDNN 8.2.1."
    ]


@pytest.mark.slow
def test_a_build_that_reads_another_header_fails(lab, darknet):
    chosen, other = (make_cudnn(lab.cwd / name, "8.0.0") for name in ("chosen", "other"))
    run = lab.sweep(
        *CUDNN, "--flag", f"CC=gcc -I{other}/include", "--cudnn", chosen, *QUICK, code=3
    )
    assert "The build read cudnn.h from another folder" in errors(run)[0]


@pytest.mark.slow
def test_system_is_verified_too(lab, darknet, monkeypatch):
    system, other = make_cudnn(lab.home / "system", "8.0.0"), make_cudnn(lab.home / "b", "8.2.1")
    for name, folder in (("CPATH", "include"), ("LIBRARY_PATH", "lib")):
        monkeypatch.setenv(name, str(system / folder))
    folders = f"LD_LIBRARY_PATH={system}/lib,{other}/lib"
    run = lab.sweep(*CUDNN, "--cudnn", "system", "--env", folders, *QUICK, code=3)
    assert errors(run)[0] is None
    assert "the library that was loaded is cuDNN 8.2.1" in errors(run)[1]


@pytest.mark.slow
def test_cmake_builds_with_an_archive_on_the_board_and_clean_removes_it(lab, tmp_path):
    tree = make_cudnn_standin(lab.cwd / "hank", "cmake")
    deb = cudnn_debs(lab.home / "debs", make_cudnn(tmp_path / "9", "9.3.0"))
    options = "--source", tree, *CUDNN, "--cudnn", f"board:~/debs/{deb.name}", *QUICK
    for cached in (False, True):
        (case,) = lab.sweep(*options)["cases"]
        assert (case["build"]["cudnn_loaded"], case["build"]["cached"]) == ("9.3.0", cached)
    assert list(lab.work.rglob("libcudnn.so"))
    lab.run("board", "clean", "local")
    assert not list(lab.work.rglob("*cudnn*"))
    assert deb.exists()


def test_a_toolkit_brings_its_compiler_headers_and_compat_driver(lab, standin):
    driver = shared_library(lab.home / "driver/libcuda.so.1", "int driver(void) { return 0; }")
    code = "int driver(void); int runtime(void) { return driver(); }"
    runtime = shared_library(lab.home / "libcudart.so.12", code, "-xnone", driver)
    files = toolkit_files("12.2", runtime.read_bytes()) | {"include/chosen.h": b""}
    files["bin/nvcc"] = b"#!/bin/sh\necho the chosen nvcc\n"
    top = "./usr/local/cuda-12.2"
    write(lab.cwd / "debs/cuda-toolkit.deb", {f"{top}/{n}": data for n, data in files.items()})
    write(lab.cwd / "debs/cuda-compat.deb", {f"{top}/compat/libcuda.so.1.1": driver.read_bytes()})
    lines = "NVCC=/usr/local/cuda/bin/nvcc\nCFLAGS+=-include chosen.h\n"
    lines += "LDFLAGS+=-L/usr/local/cuda/lib64 -Wl,--no-as-needed -lcudart\n"
    makefile = (standin / "Makefile").read_text().replace("\t@echo", "\t$(NVCC)\n\t@echo")
    (standin / "Makefile").write_text(makefile + lines)

    options = "--flag", "GPU=1", "--cuda", "debs", "--env", f"LD_PRELOAD=,{driver}"
    good, bad = lab.sweep("--source", standin, *options, *QUICK, code=3)["cases"]
    assert (good["cuda"], good["build"]["cuda_loaded"], codes(good)) == ("12.2", "12.2", [])
    assert good["build"]["nvidia_loaded"] == ["libcuda.so.1.1", "libcudart.so.12"]
    assert "the chosen nvcc" in lab.run("logs", "latest").out
    assert "libcuda.so.1 came from another folder" in bad["error"]["cause"]


def test_files_that_cannot_work_are_refused_before_a_build(lab, darknet):
    lab.write("page.deb", "<html>Please log in</html>")
    refusals = {
        "absent": "does not exist",
        "board:~/absent": "does not exist",
        "page.deb": "page.deb is not a complete deb",
        fake_cudnn(
            lab.cwd / "a.tgz", "8.0.0", elf(21)
        ): f"ppc64le, and local is {platform.machine()}",
        write(lab.cwd / "libcudnn8_1_a.deb", {"libcudnn.so.8": b""}): "lacks cudnn.h",
        write(lab.cwd / "b.whl", {"cudnn.h": cudnn_header("8.0.0")}): "lacks libcudnn.so.8",
        write(
            fake_cudnn(lab.cwd / "mixed", "8.0.0"), {"libcudnn_ops.so.8.2.1": b""}
        ): "one version",
    }
    for spec, text in refusals.items():
        assert text in lab.refused("sweep", "--board", "local", *CUDNN, "--cudnn", spec)
    toolkit = write(lab.cwd / "cudart.deb", {"lib/libcudart.so.12": b""})
    assert "lacks nvcc" in lab.refused("sweep", "--board", "local", "--cuda", toolkit)
    unused = "--flag", "CUDNN=0", "--cudnn", "system"
    assert "none of its cases uses cuDNN" in lab.refused("sweep", "--board", "local", *unused)
    assert not list(lab.results.glob("*/*"))
    assert not (lab.work / "builds").exists()


def test_impossible_pairs_are_skipped_and_the_rest_are_planned(lab, new_board):
    new_board(boards.nano)  # It has JetPack 4.3, with CUDA 10.0.
    for version in ("10.0", "11.4", "13.0"):
        write(lab.cwd / version, toolkit_files(version))
    fake_cudnn(lab.cwd / "cudnn-10.2-linux-v7.tgz", "7.6.3")
    fake_cudnn(lab.cwd / "nine", "9.3.0", b"libcublasLt.so.12\0")
    axes = "--cuda", "10.0,11.4,13.0", "--cudnn", "cudnn-10.2-linux-v7.tgz,nine"
    run = lab.sweep("--flag", "CUDNN=1", *axes, "--dry-run", board="b")
    assert errors(run) == [
        None,
        "This cuDNN 9.3.0 is built for CUDA 12, and the case has CUDA 10.0.",
        *["CUDA 11.4 is too new for the driver of L4T 32.3.1."] * 2,
        *["CUDA 13.0 does not support this GPU (compute capability 5.3)."] * 2,
    ]
    assert not list(lab.cache.rglob("*.nvidia"))


def test_a_cudnn_that_does_not_name_its_cuda_is_refused_too(lab, new_board):
    board = new_board(boards.nano)
    board.put("etc/nv_tegra_release", "# R35 (release), REVISION: 4.1, BOARD: generic")
    board.prints("nvcc", "Cuda compilation tools, release 11.4, V11.4.315")
    write(lab.cwd / "12.2", toolkit_files("12.2") | {"compat/libcuda.so.1": b""})
    for version in ("7.6.3", "8.9.4"):
        fake_cudnn(lab.cwd / "c++" / version, version)
    axes = "--cuda", "12.2", "--cudnn", "c++/7.6.3,system,c++/8.9.4"
    assert errors(lab.sweep("--flag", "CUDNN=1", *axes, "--dry-run", board="b")) == [
        "This cuDNN 7.6.3 is built for CUDA 8 or 9 or 10, and the case has CUDA 12.2.",
        "The board's cuDNN is built for CUDA 11, and the case has CUDA 12.2.",
        None,
    ]


def test_a_setup_whose_choice_has_no_effect_says_so(lab, darknet):
    for name in "ab":
        fake_cudnn(lab.cwd / name, "8.0.0", name.encode())
    text = "[setup.a]\ncudnn = 'a'\nflag = {CUDNN = 1}\n[setup.b]\nflag = {CUDNN = 0}\n"
    plan = lab.write("p.toml", f"{text}cudnn = 'b'\nalgorithms = 'fastest'")
    said = " ".join(lab.run("sweep", "--board", "local", "--plan", plan, "--dry-run").err.split())
    assert re.findall(r"(--\w+ \S+) has no effect", said) == [
        "--cudnn ~/project/b",
        "--algorithms fastest",
    ]


def test_hank_ai_is_not_built_for_the_gpu_on_jetpack_4(lab, new_board):
    new_board(boards.nano)
    tree = make_cudnn_standin(lab.cwd / "hank", "cmake")
    (tree / "CM_dependencies.cmake").write_text("\tSET (CMAKE_CUDA_STANDARD 17)\n")
    lab.set_board(
        "b", **tomllib.loads(lab.config.read_text())["boards"]["b"] | {"sources": [str(tree)]}
    )
    checks = {
        each["name"]: each for each in lab.run("doctor", "--board", "b", "--json").json["checks"]
    }
    assert checks["hank-ai"]["remedy"] == "Use AlexeyAB's fork on this board."
    error = lab.refused("sweep", "--board", "b")
    assert "C++17" in error
    assert "AlexeyAB" in error
    assert "pip3" not in error


def test_setups_that_choose_two_builds_of_one_version_keep_them_apart(lab, darknet):
    for name in "ab":
        fake_cudnn(lab.cwd / "plans" / name, "8.0.0", name.encode())
    text = "flag = {CUDNN = 1}\n[setup.a]\ncudnn = 'a'\n[setup.b]\ncudnn = 'b/include+/B'\n"
    plan = lab.write("plans/p.toml", text.replace("/B", f"{lab.cwd}/plans/b/lib"))
    run = lab.sweep("--plan", plan, "--dry-run")
    assert [case["cudnn"] for case in run["cases"]] == ["8.0.0", "8.0.0-2"]


@pytest.mark.slow
def test_the_self_test_checks_the_choice_and_the_verification(lab, darknet, monkeypatch):
    for name, value in {"_LAUNCHES": 2, "_IDLE_MS": 0, "_LOAD_MS": 1}.items():
        monkeypatch.setattr(measure, name, value)
    system = make_cudnn(lab.home / "system", "8.0.0")
    for name, folder in {
        "CPATH": "include",
        "LIBRARY_PATH": "lib",
        "LD_LIBRARY_PATH": "lib",
    }.items():
        monkeypatch.setenv(name, str(system / folder))
    toolkit = write(lab.home / "cuda", toolkit_files("12.2"))
    runtime = shared_library(toolkit / "lib64/libcudart.so.12")
    runtime.with_name("libcudart.so").symlink_to(runtime.name)
    monkeypatch.setenv("PATH", path_with_nvcc(toolkit, "12.2"))
    with (darknet / "Makefile").open("a") as makefile:
        makefile.write("ifeq ($(GPU), 1)\nLDFLAGS+=-Wl,--no-as-needed -lcudart\nendif\n")
    checks = lab.run("selftest", "--board", "local", *CUDNN, "--json").json["checks"]
    by_name = {each["name"]: each for each in checks}
    assert by_name["cuda/chosen-cudnn"]["detail"].endswith("libcudnn.so.8.0.0")
    assert by_name["cuda/chosen-cuda"]["status"] == "ok"
    assert by_name["cuda/chosen-cuda"]["detail"].endswith(" libcudart.so.12")
    assert by_name["cuda/wrong-library"]["status"] == "ok"
