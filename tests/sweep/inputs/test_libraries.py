"""Which library an engine gets on a board, and the wheels that replace a missing one."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack

import numpy as np
import onnxruntime
import pytest

from edgebench.boards.inventory import Inventory
from edgebench.boards.libraries import LibraryFacts
from edgebench.boards.link import Link
from edgebench.cli.terminal import Terminal
from edgebench.darknet import cfg
from edgebench.darknet.cache import Cache
from edgebench.darknet.onnx_export import convert
from edgebench.errors import InputError
from edgebench.onboard import libraries
from edgebench.onboard.workspace import Workspace
from edgebench.sweep.inputs import wheels
from edgebench.sweep.inputs.libraries import LibraryFinder
from tests.support import boards
from tests.support import wheels as standins
from tests.support.networks import EXTENDED, trained_weights
from tests.support.real import DETECTOR

V3, V4 = cfg.parse(DETECTOR, "v3"), cfg.parse(DETECTOR.replace("leaky", "mish"), "v4")


def platform(machine, python, glibc, name="onnxruntime", bits=64):
    return LibraryFacts(
        name=name,
        error="",
        env={},
        python_version=python,
        implementation="CPython",
        abi_flags="m" if python.startswith("3.6.") else "",
        machine=machine,
        bits=bits,
        libc=f"glibc {glibc}",
    )


@pytest.fixture
def index(tmp_path, monkeypatch):
    return standins.use_only_folder(monkeypatch, tmp_path / "index")


@pytest.fixture
def finder(lab):
    with ExitStack() as stack:

        def make(python, dry_run=False):
            inventory = Inventory(lab.config)
            link = stack.enter_context(Link.to(inventory.get("local"), inventory, Terminal()))
            return LibraryFinder(link, Cache(lab.cache), str(python), dry_run)

        yield make


def run_on_board(lab, library, code):
    workspace = Workspace(lab.work)
    shutil.copytree(lab.cache / "blobs", workspace.blobs, dirs_exist_ok=True)
    argv, env = libraries.command(workspace, library.model_dump())
    return subprocess.check_output([*argv, "-c", code], env=env, text=True).strip()


def test_the_boards_own_library_is_recorded_without_its_paths(lab, finder, index):
    python = standins.make_python(
        lab.home / "env",
        cv2=standins.opencv("4.5.4", standins.CUDA_BUILD),
        onnxruntime=standins.onnxruntime("1.10.0", "CUDA"),
    )
    board = finder(python)
    library = board.find("opencv:cuda-fp16", V4)
    assert (library.origin, library.version, library.wheels) == ("board", "4.5.4", {})
    assert library.python == "~/env/bin/python"
    assert library.targets == ("opencv", "opencv:cuda", "opencv:cuda-fp16")
    assert "cuDNN: YES (ver 8.2.1)" in library.build
    assert "ada" not in library.build
    assert board.find("onnxruntime:cuda", V4).version == "1.10.0"
    error = board.find("onnxruntime:tensorrt", V4)
    assert "ONNX Runtime 1.10.0 is not built for onnxruntime:tensorrt" in error.cause
    assert "Jetson Zoo" in error.remedy


def test_a_wheel_replaces_an_opencv_that_is_too_old_and_says_so(
    lab, finder, index, capsys, monkeypatch
):
    monkeypatch.setattr(os, "sync", lambda: None)
    python = standins.make_python(lab.home / "env", cv2=standins.opencv("4.1.1"))
    for version in ("4.6.0.66", "5.0.0.1"):
        standins.make_wheel(index, "opencv_python_headless", version, cv2=standins.opencv(version))
    for version in ("1.19.5", "2.0.0"):
        standins.make_wheel(index, "numpy", version, numpy="")
    assert finder(python, dry_run=True).find("opencv", V4).version is None
    assert not lab.cache.exists()

    board = finder(python)
    assert board.find("opencv", V3).origin == "board"
    library = board.find("opencv", V4)
    assert (library.origin, library.version) == ("wheels", "4.6.0")
    assert [name.split("-")[1] for name in library.wheels] == ["4.6.0.66", "1.19.5"]
    assert "4.1.1 cannot read this network's mish" in library.instead_of
    assert "uses opencv_python_headless-4.6.0.66" in " ".join(capsys.readouterr().err.split())

    code = "import cv2, numpy; print(cv2.__version__)"
    assert run_on_board(lab, library, code) == "4.6.0.66"
    (unpacked,) = lab.work.glob("builds/*/cv2/__init__.py")
    unpacked.write_text("")  # as a power cut leaves it
    assert run_on_board(lab, library, code) == "4.6.0.66"

    shutil.rmtree(index)
    assert finder(python).find("opencv", V4) == library


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (standins.opencv("5.0.0", importer="readNet"), "OpenCV 5.0.0 has no darknet importer"),
        (standins.opencv("3.2.0"), "OpenCV 3.2.0 is older than 3.4.2"),
        ("import os; raise ImportError(os.environ['HOME'] + '/a.so')", "(ImportError: ~/a.so)"),
        ("import os; os.kill(os.getpid(), 9)", "killed by signal 9"),
    ],
)
def test_an_unusable_library_is_passed_over_with_its_reason(lab, finder, code, reason):
    python = standins.make_python(lab.home / "env", cv2=code)
    assert reason in finder(python, dry_run=True).find("opencv", V3).instead_of


def test_without_a_wheel_the_error_says_what_to_install(lab, finder, index):
    error = finder(standins.make_python(lab.home / "env")).find("opencv", V3)
    assert error.code == "library-missing"
    assert "OpenCV is not installed. pip finds no wheel" in error.cause
    assert "sudo apt install python3-opencv" in error.remedy


@pytest.mark.slow
def test_an_index_that_does_not_answer_is_not_taken_for_a_missing_wheel(index, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/simple")
        with pytest.raises(InputError, match="did not answer"):
            wheels.download(platform("aarch64", "3.6.9", "2.27"))


def test_wheels_are_chosen_for_the_board_and_not_for_the_controller(index):
    tags = {
        "1.10.0": "cp36-cp36m-manylinux2014_aarch64",
        "1.11.0": "cp36-cp36m-manylinux_2_28_aarch64",
        "1.12.0": "cp36-cp36m-manylinux2014_x86_64",
        "1.13.0": "cp311-cp311-manylinux2014_aarch64",
    }
    for version, tag in tags.items():
        standins.make_wheel(index, "onnxruntime", version, tag)
    standins.make_wheel(index, "numpy", "1.19.5", "cp36-abi3-manylinux_2_27_aarch64")
    chosen = wheels.download(platform("aarch64", "3.6.9", "2.27"))
    assert list(map(wheels.version_of, chosen)) == ["1.10.0", "1.19.5"]
    assert "--platform=linux_armv7l" in wheels.pip_options(
        platform("aarch64", "3.9.2", "2.31", bits=32)
    )


@pytest.mark.parametrize("python", ["/no/such/python", "true"])
def test_a_wrong_engine_python_is_an_error(lab, python):
    error = lab.refused("doctor", "--board", "local", "--engine-python", python)
    assert f"{python} does not run as Python on local" in error


def test_doctor_lists_the_engines_of_a_nano(lab, new_board):
    board = new_board(boards.nano)
    (board.site / "onnxruntime.py").write_text(standins.onnxruntime("1.10.0", "Tensorrt", "CUDA"))
    (board.site / "cv2.py").write_text(standins.opencv("4.1.1", "  OpenCL: YES"))
    checks = {c["name"]: c for c in lab.run("doctor", "--board", "b", "--json").json["checks"]}
    assert checks["engine-onnxruntime"]["detail"] == (
        "onnxruntime, onnxruntime:cuda, onnxruntime:tensorrt, onnxruntime:tensorrt-fp16: "
        "from the board's ONNX Runtime 1.10.0"
    )
    assert checks["engine-opencv"]["detail"].endswith("board's OpenCV 4.1.1. It cannot use CUDA")
    assert "-DWITH_CUDA=ON" in checks["engine-opencv"]["remedy"]


@pytest.mark.slow
def test_pypi_has_the_wheels_that_the_docs_name():
    nano = wheels.download(platform("aarch64", "3.6.9", "2.27"))
    assert list(map(wheels.version_of, nano)) == ["1.10.0", "1.19.5"]
    with pytest.raises(wheels.NoWheelError):
        wheels.download(platform("armv7l", "3.11.2", "2.36", bits=32))


@pytest.mark.slow
def test_the_real_wheel_for_the_oldest_python_runs_a_converted_model(lab, finder):
    network = cfg.parse(EXTENDED, "extended")
    model = convert.convert(network, trained_weights(lab.cwd, network), convert.Dialect())
    (lab.cwd / "model.onnx").write_bytes(model.SerializeToString())
    library = finder(standins.make_python(lab.home / "env")).find("onnxruntime", network)
    code = (
        "import numpy, onnxruntime as ort; session = ort.InferenceSession('model.onnx'); "
        "numpy.save('out', session.run(None, {'input': numpy.ones((1, 3, 16, 24), 'f')})[0])"
    )
    run_on_board(lab, library, code)
    given = {"input": np.ones((1, 3, 16, 24), "f")}
    expected = onnxruntime.InferenceSession("model.onnx").run(None, given)[0]
    np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-4)
