"""`bundle`. The tests run the commands in a bundle's README, and compare what they compute."""

import json
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from pytest import approx

import edgebench
from edgebench.analysis import output_check
from edgebench.darknet import cfg
from edgebench.onboard.engine_outputs import digest
from edgebench.store.folder import RunFolder
from edgebench.store.records.output_check import LayerDigest
from edgebench.sweep.inputs import images
from tests.support import boards, networks, tools
from tests.support import wheels as standins
from tests.support.cudnn import make_cudnn, make_cudnn_standin
from tests.support.lab import QUICK, make_standin
from tests.support.nvidia import path_with_nvcc
from tests.support.real import DETECTOR, FAULTS

SUMS = r"(?m)^layer (\d+): (\d+) values, sum of squares (\S+)$"
FAST = (*QUICK, "--warmup", 0)


def stored_cases(lab, run):
    return RunFolder(lab.results / run["id"]).run().cases


def bundle(lab, run, case):
    """Write the bundle and move it, as a user does."""
    lab.run("bundle", f"{run['id']}:name={case.name}", "--out", "written")
    return (lab.cwd / "written").rename(lab.home / f"the bundle of {case.id}")


def shell(folder, script, **env):
    env = {"PATH": tools.PATH, "HOME": os.environ["HOME"], **env}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow_readme(folder, case, **env):
    """Run every command but that for the clocks, and compare the output with the run's."""
    readme = (folder / "README.md").read_text()
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", readme)
    printed = shell(folder, "".join(each for each in blocks if "sudo" not in each), **env)
    expected = np.array(re.findall(SUMS, readme), float)
    assert len(expected)
    np.testing.assert_allclose(np.array(re.findall(SUMS, printed), float), expected, rtol=1e-4)
    values = np.fromfile(folder / "output.bin", "<f4")
    assert len(values) == expected[:, 1].sum()
    parts = np.split(values, expected[:, 1].cumsum().astype(int))
    for index, part in zip(expected[:, 0].astype(int), parts, strict=False):
        count, not_finite, least, most, squares, *sums = digest(part)
        ours = LayerDigest(
            values=count,
            not_finite=not_finite,
            follows_input=True,
            least=least,
            most=most,
            squares=squares,
            sums=sums,
        )
        assert output_check.distance(case.answer.layers[index], ours) < 1e-5
    return printed


def objects(printed):
    pattern = r"class (\d+), score (\S+), centre (\S+) (\S+), size (\S+) (\S+)"
    return np.array(re.findall(pattern, printed), float)


def trained_model(lab, text):
    weights = networks.trained_weights(lab.cwd, cfg.parse(text, "net"))
    cv2.imwrite("photo.png", images.generate(96, 48))
    return "--model", f"{lab.write('net.cfg', text)}={weights}", "--image", "photo.png"


def test_a_librarys_bundle_gives_the_output_and_boxes_of_its_run(lab):
    options = ("--engine", "opencv,onnxruntime", "--size", "64x32", "--env", "OMP_NUM_THREADS=1")
    run = lab.sweep(*trained_model(lab, DETECTOR), *options, *FAST)
    shutil.rmtree(lab.cache)  # as on a colleague's computer
    for case in stored_cases(lab, run):
        folder = bundle(lab, run, case)
        shown = objects(follow_readme(folder, case))
        assert len(shown) == len(case.answer.detections) > 0
        centres = sorted(64 * each.x for each in case.answer.detections)
        assert sorted(shown[:, 2]) == approx(centres, abs=0.51)
        assert "width=64\nheight=32" in (folder / "model.cfg").read_text()
        assert "export OMP_NUM_THREADS=1" in (folder / "run.sh").read_text()
        assert "Warning:" not in (folder / "README.md").read_text()
    # The photo is the same image, and 1.5 times as large.
    of_photo = objects(shell(lab.cwd, f"sh '{folder}/run.sh' photo.png"))
    assert of_photo[0] == approx(shown[0] * [1, 1, 1.5, 1.5, 1.5, 1.5], abs=1.5)


def test_a_darknet_bundle_has_the_patch_settings_and_figures_of_its_case(lab, new_board):
    new_board(boards.nano)
    patch = lab.write("faster.patch", "--- /dev/null\n+++ b/src/new.h\n@@ -0,0 +1 @@\n+int x;\n")
    awkward = "it's $(touch hacked) `a`"
    env = ("--env", f"NOTE={awkward}", "--env", "API_TOKEN=hunter2hunter2")
    options = ("--flag", "CUDNN=0", "--base-patch", patch, "--max-clocks", "--cpus", "0", *env)
    run = lab.sweep(*options, *FAST, board="b")
    (case,) = stored_cases(lab, run)
    result = lab.run("bundle", "latest", "--out", "out", "--json")
    assert "generated from a seed" in result.err
    assert "generated from a seed" in result.json["warnings"][0]

    folder = lab.cwd / "out"
    texts = {name: (folder / name).read_bytes() for name in result.json["files"]}
    assert not [name for name, data in texts.items() if b"hunter2" in data]
    assert texts["darknet/src/new.h"] == b"int x;\n"
    assert b"+int x;" in texts["patches/1-faster.patch"]
    assert texts["clocks.sh"].endswith(b"nvpmodel -m 0\njetson_clocks\n")
    assert b"exec taskset -c 0 " in texts["run.sh"]
    readme = texts["README.md"].decode()
    assert re.search(r"(?m)^make .* CUDNN=0 .*GPU=1", readme)
    latency_ms = float(re.search(r"a warm pass.*: (\S+) ms", readme)[1])
    assert latency_ms == approx(case.launch_medians_ms[0], rel=0.01)
    assert "**Warning:** The weights were generated" in readme
    assert "clocks: locked" in readme
    follow_readme(folder, case, API_TOKEN="x")
    assert not (folder / "hacked").exists()
    with pytest.raises(AssertionError, match="API_TOKEN"):
        shell(folder, "sh run.sh check.ppm")


def test_a_bundle_is_for_one_working_case_and_overwrites_nothing(lab):
    models = ("--model", lab.write("a.cfg", DETECTOR), "--size", "32,33,64")
    run = lab.sweep(*models, "--engine", "opencv", *FAST)
    error = lab.refused("bundle", "latest", "--out", "out")
    assert f"'{run['id']}:name=a 64x64 engine=opencv'" in error
    mine = lab.write("mine/README.md", "mine")
    for out in (mine.parent, mine):
        assert "never overwrites" in lab.refused("bundle", "latest:size=32", "--out", out)
    assert "Cannot write" in lab.refused("bundle", "latest:size=32", "--out", mine / "below")
    assert (os.listdir(mine.parent), mine.read_text()) == (["README.md"], "mine")

    path = lab.results / run["id"] / "cases.json"
    small, odd, large = json.loads(path.read_text())
    odd["status"] = "failed"
    large["warnings"] = [{"code": "output-differs", "message": "It differs."}]
    path.write_text(json.dumps([small, odd, large]))
    assert "has no result" in lab.refused("bundle", "latest:size=33", "--out", "out")
    assert "is wrong" in lab.refused("bundle", "latest:size=64", "--out", "out")
    assert not (lab.cwd / "out").exists()

    store = edgebench.open_store()
    assert (store.bundle(store.run("latest:size=32"), "out") / "model.weights").is_file()


@pytest.mark.slow
def test_changed_weights_are_refused(lab):
    lab.sweep(*trained_model(lab, DETECTOR), "--engine", "opencv", *FAST)
    shutil.rmtree(lab.cache)
    (lab.cwd / "trained.weights").write_bytes(b"other")
    assert "It has changed" in lab.refused("bundle", "latest", "--out", "out")
    assert not (lab.cwd / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("face", ["cuda", "cmake"])
def test_a_bundle_uses_the_chosen_cudnn_and_the_fastest_algorithms(lab, monkeypatch, face):
    monkeypatch.setenv("PATH", path_with_nvcc(lab.home, "11.4"))
    cudnn = make_cudnn(lab.cwd / "cudnn 8", "8.0.0")
    lab.set_board("local", profile="jetson-nano")
    source = make_cudnn_standin(lab.cwd / "darknet", face)
    options = ("--flag", "CUDNN=1", "--cudnn", cudnn, "--algorithms", "fastest")
    run = lab.sweep("--source", source, *options, *FAST)
    (case,) = stored_cases(lab, run)
    folder = bundle(lab, run, case)
    assert b"WINOGRAD" in (folder / "patches/1-cudnn-algorithms.patch").read_bytes()
    printed = follow_readme(folder, case, CUDNN_FOLDER=str(cudnn))
    (pass_ms,) = re.findall(r"(?m)^(\S+) ms a pass$", printed)
    assert float(pass_ms) == approx(case.launch_medians_ms[0], rel=0.01)  # a fake clock


@pytest.mark.slow
@pytest.mark.parametrize(("face", "flag"), [("opencl", "OPENCL=1"), ("nnpack", "NNPACK=1")])
def test_the_program_builds_with_other_forks(lab, face, flag):
    run = lab.sweep("--source", make_standin(lab.cwd / "darknet", face), "--flag", flag, *FAST)
    for case in stored_cases(lab, run):
        follow_readme(bundle(lab, run, case), case)


@pytest.mark.slow
@pytest.mark.xdist_group("real-darknet")
def test_real_darknet_and_real_wheels_give_the_output_of_their_run(lab, real_pi):
    python = standins.make_python(lab.home / "env")
    engines = ("--engine", "darknet,opencv,onnxruntime", "--engine-python", python)
    options = ("--flag", "OPENMP=0", "--base-patch", lab.write("faults.patch", FAULTS))
    model = trained_model(lab, DETECTOR.replace("tanh", "leaky"))
    run = lab.sweep(*model, *engines, *options, *FAST, board="pi")
    for case in stored_cases(lab, run):
        folder = bundle(lab, run, case)
        assert (folder / "wheels").exists() != case.is_darknet
        assert len(objects(follow_readme(folder, case))) == len(case.answer.detections) > 0
        # This Python has no OpenCV of its own to decode a photo with.
        assert len(objects(shell(lab.cwd, f"sh '{folder}/run.sh' photo.png"))) > 0
