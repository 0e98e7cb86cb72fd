"""Run networks in the real OpenCV and ONNX Runtime, which are in the tests' own Python."""

import csv
import io
import subprocess
import sys

import cv2
import numpy as np
import onnxruntime
import pytest
from PIL import Image

from edgebench.analysis.output_check import distance
from edgebench.darknet import cfg
from edgebench.darknet.cache import Cache
from edgebench.store.folder import RunFolder
from tests.support.lab import QUICK, STANDIN, codes
from tests.support.networks import cfg_text, conv, trained_weights
from tests.support.real import on_real_darknet

OWN_PYTHON = ("--engine-python", sys.executable)
ALL_THREE = ("--engine", "darknet,opencv,onnxruntime")
ANCHORS = "num=3 classes=2 anchors=4,4,8,6,10,14"
DETECTOR = cfg_text(
    24,
    16,
    conv(16, more=""),
    "maxpool size=2 stride=2",
    conv(16, more=""),
    conv(16, "linear", more=""),
    "shortcut from=-2 activation=linear",
    conv(16, more="stride=2"),
    conv(14, "linear", 1, ""),
    f"yolo mask=1,2 {ANCHORS}",
    "route layers=5",
    "upsample stride=2",
    "route layers=-1,4",
    conv(14, "linear", 1, ""),
    f"yolo mask=0,1 {ANCHORS}",
)
REGION = cfg_text(
    32,
    32,
    conv(16, more="stride=2"),
    "reorg stride=2",
    conv(16, "linear", 1, ""),
    "region num=2 classes=3 softmax=1 anchors=1,1,2,2",
)


def with_real_darknet(test):
    for mark in on_real_darknet:
        test = mark(test)
    return test


def model(lab, text=DETECTOR):
    return "--model", lab.write("small.cfg", text)


def trained(lab, text):
    """The options for weights and an image that give some detections."""
    weights = trained_weights(lab.cwd, cfg.parse(text, "small"))
    pixels = np.random.default_rng(0).integers(0, 255, (40, 50, 3), dtype="uint8")
    Image.fromarray(pixels).save(lab.cwd / "noise.png")
    return "--model", f"{lab.write('small.cfg', text)}={weights}", "--image", "noise.png"


def by_engine(run):
    return {case["engine"]: case for case in run["cases"]}


@pytest.fixture
def gpu_python(lab):
    """The options for a Python whose libraries pretend to have a GPU."""
    source, script = STANDIN / "engines", lab.cwd / "gpu-python"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", "libcuda.so.1", source / "libcuda.c"], check=True
    )
    variables = f"PYTHONPATH={source} LD_LIBRARY_PATH={lab.cwd}"
    script.write_text(f'#!/bin/sh\n{variables} exec {sys.executable} "$@"\n')
    script.chmod(0o755)
    return "--engine-python", script


@with_real_darknet
def test_three_engines_give_the_same_output_and_compare_layer_by_layer(lab):
    options = *ALL_THREE, *OWN_PYTHON, *trained(lab, DETECTOR), "--flag", "OPENMP=0"
    cases = by_engine(lab.sweep(*options, *QUICK, board="pi"))
    assert [(name, c["status"], codes(c)) for name, c in cases.items()] == [
        (name, "ok", []) for name in ("darknet", "opencv", "onnxruntime")
    ]
    reference = cases.pop("darknet")
    for case, library in zip(cases.values(), (cv2, onnxruntime), strict=True):
        agreement = case["output"]["agreement"]
        assert (agreement["reference"], agreement["agrees"]) == (reference["name"], True)
        assert agreement["detections"]["matched"] == len(reference["output"]["detections"]) > 10
        assert (case["library"]["version"], case["flags"]) == (library.__version__, {})
        assert (case["engine_facts"]["back_end"], case["layer_timer"]) == ("CPU", "engine")
        assert case["no_layer_ms"] > 0 < case["peak_memory_mb"]
        for layer in case["layers"]:
            assert layer["ms"] > 0 if layer["fused_into"] is None else layer["ms"] is None
    assert cases["onnxruntime"]["layers"][8]["fused_into"] == 5

    sides = "latest:engine=darknet", "latest:engine=onnxruntime"
    result = lab.run("compare", *sides, "--json").json
    groups = [[layer["index"], *layer["fused"]] for layer in result["cases"][0]["layers"]]
    assert sorted(index for group in groups for index in group) == list(range(13))
    assert [5, 8] in groups
    rows = csv.DictReader(io.StringIO(lab.run("export", "latest", "--format", "csv").out))
    assert [(row["engine"], row["back_end"]) for row in rows][1:] == [(n, "CPU") for n in cases]


def test_onnxruntime_is_imported_only_with_its_usage_reports_off(lab, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    guard = """import os, sys
def check(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1", "usage reports are on"
        open(__file__ + ".ran", "w").close()
sys.addaudithook(check)
"""
    lab.write("sitecustomize.py", guard)
    python = lab.cwd / "guarded-python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={lab.cwd} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    options = "--engine", "onnxruntime", "--engine-python", python
    (case,) = lab.sweep(*options, *model(lab), *QUICK)["cases"]
    assert (case["status"], case["library"]["origin"]) == ("ok", "board")
    assert (lab.cwd / "sitecustomize.py.ran").exists()


def test_a_gpu_target_that_the_real_libraries_lack_fails_with_the_cause(lab):
    names = "opencv:cuda-fp16,opencv:opencl,onnxruntime:cuda,onnxruntime:tensorrt"
    options = "--engine", names, "--env", "OPENCV_OPENCL_RUNTIME=disabled", *OWN_PYTHON
    cases = by_engine(lab.sweep(*options, *model(lab), *QUICK, code=3))
    assert {(case["status"], case["latency_ms"]) for case in cases.values()} == {("failed", None)}
    assert "finds no OpenCL driver" in cases.pop("opencv:opencl")["error"]["cause"]
    for name, case in cases.items():
        assert f"is not built for {name}" in case["error"]["cause"]


def test_without_darknet_no_source_is_needed_and_the_reference_is_named(lab):
    options = "--engine", "opencv,onnxruntime", "--cpus", "0", *OWN_PYTHON, *model(lab)
    run = lab.sweep(*options, *QUICK)
    assert (run["recipe"]["sources"], run["cases"][0]["output"]["agreement"]["agrees"]) == (
        [],
        True,
    )
    assert [case["engine_facts"]["threads"] for case in run["cases"]] == [1, 1]
    shown = " ".join(lab.run("show", "latest").out.split())
    assert "The reference is engine=onnxruntime cpus=0, and no darknet case." in shown
    again = lab.sweep("--like", "latest", "--dry-run")
    assert [(c["name"], c["counts"]) for c in again["cases"]] == [
        (c["name"], c["counts"]) for c in run["cases"]
    ]


def test_a_layer_that_opencv_lacks_fails_that_case_by_name(lab):
    options = "--engine", "opencv", *model(lab, cfg_text(8, 8, conv(4), conv(4, "elu")))
    (case,) = lab.sweep(*options, "--dry-run")["cases"]
    assert (case["status"], case["error"]["code"]) == ("failed", "model-unsupported")
    assert "layer 1, [convolutional], has activation=elu" in case["error"]["cause"]


def test_opencv_s_own_fall_back_to_the_cpu_fails_the_case(lab, gpu_python):
    (case,) = lab.sweep("--engine", "opencv:cuda", *gpu_python, *model(lab), *QUICK, code=3)[
        "cases"
    ]
    assert case["error"]["code"] == "engine-target-unavailable"
    assert "ran the convolutions on OCV/CPU, not on CUDA/CUDA" in case["error"]["cause"]


@pytest.mark.slow
def test_opencv_on_a_gpu_has_a_latency_and_says_why_it_has_no_layer_times(lab, gpu_python):
    options = "--engine", "opencv:cuda,opencv:cuda-fp16", "--env", "STANDIN_GPU=used,absent"
    options += gpu_python
    cuda, absent, half, _ = lab.sweep(*options, *model(lab), *QUICK, code=3)["cases"]
    assert (cuda["status"], cuda["device"], codes(cuda)) == ("ok", "Tegra X1", ["no-layer-times"])
    assert "built without OPENCV_DNN_CUDA" in absent["error"]["cause"]
    assert "on CUDA/CUDA, not on CUDA/CUDA_FP16" in half["error"]["cause"]


@pytest.mark.slow
def test_onnx_runtime_is_checked_node_by_node(lab, gpu_python):
    faults = "--env", "STANDIN_FAULT=none,pooling,convolutions,not-started"
    options = "--engine", "onnxruntime:cuda", *faults, *gpu_python, *model(lab), *QUICK
    whole, partly, on_cpu, not_started = lab.sweep(*options, code=3)["cases"]
    assert (whole["engine_facts"]["back_end"], codes(whole)) == ("CUDA", ["no-layer-times"])
    assert (whole["output"]["arithmetic"], whole["layer_coverage"]) == ("cudnn", None)
    assert codes(partly) == ["partly-on-cpu", "no-layer-times"]
    assert "gave the work to the CPUExecutionProvider" in on_cpu["error"]["cause"]
    assert "could not start the CUDAExecutionProvider" in not_started["error"]["cause"]


@pytest.mark.slow
def test_tensorrt_builds_its_engine_once_and_outside_the_passes(lab, gpu_python):
    options = "--engine", "onnxruntime:tensorrt-fp16", *gpu_python, *model(lab), *QUICK

    def facts(*more):
        (case,) = lab.sweep(*options, *more)["cases"]
        assert case["output"]["arithmetic"] == "fp16"
        return case["engine_facts"]["build_s"], case["engine_facts"]["build_cached"]

    build_s, is_cached = facts()
    assert (build_s > 0.3, is_cached) == (True, False)
    assert facts() == (build_s, True)
    assert "in an earlier run. No pass includes" in " ".join(lab.run("show", "latest").out.split())
    assert facts("--rebuild")[1] is False
    (engine,) = lab.work.glob("builds/tensorrt-*/built.engine")
    assert engine.read_text() == "True"
    engine.write_text("")  # as after a power cut
    assert (facts()[1], engine.read_text()) == (False, "True")


@pytest.mark.slow
def test_the_two_libraries_decode_yolov4_s_heads_alike(lab):
    text = cfg_text(
        16,
        12,
        conv(16, "mish", more="stride=2"),
        "route layers=-1 groups=2 group_id=1",
        conv(14, "linear", 1, ""),
        f"yolo mask=1,2 {ANCHORS} scale_x_y=1.2",
        "route layers=0",
        conv(14, "logistic", 1, "stride=2"),
        f"yolo mask=0,1 {ANCHORS} scale_x_y=2 new_coords=1",
    )
    run = lab.sweep("--engine", "onnxruntime,opencv", *OWN_PYTHON, *trained(lab, text), *QUICK)
    reference, case = RunFolder(lab.results / run["id"]).run().cases
    assert case.agreement.detections.matched == len(reference.answer.detections) > 10
    for index in (3, 6):
        assert distance(reference.answer.layers[index], case.answer.layers[index]) < 1e-4


@pytest.mark.slow
@with_real_darknet
def test_a_wrong_engine_is_never_best(lab):
    # With variances as small as these, OpenCV's own epsilon gives another result.
    text = DETECTOR.replace("filters=16", "filters=16\nbatch_normalize=1", 1)
    options = "--engine", "darknet,opencv", *OWN_PYTHON, *trained(lab, text), "--flag", "OPENMP=0"
    run = lab.sweep(*options, *QUICK, board="pi")
    darknet, opencv = run["cases"]
    assert (codes(opencv), opencv["output"]["agreement"]["layer"]) == (["output-differs"], 0)
    assert run["rankings"][0]["contenders"] == [darknet["name"]]


@pytest.mark.slow
@with_real_darknet
@pytest.mark.parametrize("text", [DETECTOR, REGION], ids=["yolo", "region"])
def test_a_pipeline_selects_the_same_boxes_in_every_engine(lab, text):
    options = *ALL_THREE, *OWN_PYTHON, *trained(lab, text), "--flag", "OPENMP=0", *QUICK
    run = lab.run("pipeline", "--board", "pi", "--json", "--frames", 4, *options).json
    assert [case["status"] for case in run["cases"]] == ["ok"] * 3
    assert not any(case["output"]["wrong"] for case in run["cases"])
    opencv, onnx = (case["launches"][0]["frames"] for case in run["cases"][1:])
    assert opencv["boxes"] == pytest.approx(onnx["boxes"], rel=0.1)
    for frames in (opencv, onnx):
        assert frames["boxes"] > 0 < frames["boxes_ms"]
        assert {times["route"] for times in frames["times"]} == {"opencv"}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["opencv", "onnxruntime"])
def test_a_soak_has_windows_and_layer_times(lab, engine):
    options = "--engine", engine, *OWN_PYTHON, *model(lab), "--duration", "5s"
    (case,) = lab.run("soak", "--board", "local", "--json", *options).json["cases"]
    trace = case["trace"]
    assert (case["status"], case["layer_timer"]) == ("ok", "engine")
    assert len(trace["ends_s"]) > 1
    assert 0 < trace["p50_ms"] <= trace["p95_ms"] <= trace["p99_ms"]
    assert {len(row) for row in trace["layers_ms"]} == {13}


@pytest.mark.slow
def test_engines_take_turns_and_a_detached_run_resumes(lab):
    options = "--engine", "opencv,onnxruntime", "--interleave", "passes", *OWN_PYTHON, *model(lab)
    lab.run("sweep", "--board", "local", *options, "--launches", 2, "--passes", 3, "--detach")
    for case in lab.run("resume", "latest", "--json").json["cases"]:
        assert [len(launch["turns"]["passes_ms"]) for launch in case["launches"]] == [3, 3]


@pytest.mark.slow
@with_real_darknet
@pytest.mark.parametrize("board", ["local", "pi"])
def test_yolov3_tiny_in_three_engines(lab, debian_darknet, board):
    """The board behind sshd has Python 3.6 and no library, so this downloads wheels."""
    Cache(lab.cache).remember("distro", *debian_darknet)
    options = "--source", "distro", "--model", "yolov3-tiny", "--size", "160,416", *ALL_THREE
    run = lab.sweep(*options, "--flag", "OPENMP=1", "--launches", 1, "--passes", 4, board=board)
    assert [(case["status"], codes(case)) for case in run["cases"]] == [("ok", [])] * 6
    assert min(case["layer_coverage"] for case in run["cases"]) >= 0.9
    assert sum(bool(case["output"]["agreement"]) for case in run["cases"]) == 4
