"""Give a bundle the model of OpenCV or ONNX Runtime, and a Python program that runs an image."""

import json
import shlex

from edgebench.boards.agent_bundle import modules_with_imports
from edgebench.boards.libraries import TITLES
from edgebench.darknet import engine_files
from edgebench.darknet.onnx_export.dialect import Dialect
from edgebench.onboard import disk
from edgebench.onboard.commands import CFG, WEIGHTS
from edgebench.onboard.engine_onnxruntime import OnnxRuntimeNetwork
from edgebench.onboard.engine_opencv import OpenCvNetwork
from edgebench.onboard.protocol import ENGINE_CACHE, ENGINE_NETWORK
from edgebench.ship import shell
from edgebench.ship.inputs import MeasuredCase
from edgebench.ship.program import Files, Program, packaged_file
from edgebench.store.records.libraries import Library

_NETWORKS = {"opencv": OpenCvNetwork, "onnxruntime": OnnxRuntimeNetwork}
_ONNX = "model.onnx"


def make(measured: MeasuredCase, board_python: str) -> Program:
    """`board_python` is the stored path of the Python that edgebench starts on the board."""
    case, library = measured.case, measured.case.library
    assert library
    files, warnings = _model_files(measured, library)
    weights = _ONNX if _ONNX in files else WEIGHTS
    files |= _program_files(measured, library, weights)
    contents = {
        weights: "The network and its weights." if weights == _ONNX else "The weights.",
        "run_image.py": "The program. It reads bundle.json and network.json.",
        "engine/": "The code that loads the network with the measured options, and decodes boxes.",
    }
    files["python.sh"] = _python_script(library.python or board_python)
    contents["python.sh"] = "It starts the measured Python, or the one that PYTHON names."
    needs = [
        f"It was measured with {TITLES[library.name]} {library.version} ({library.build}) in "
        f"Python {library.python_version}."
    ]
    if library.name != "opencv":
        needs.append("Any image other than a PPM file of the network's size also needs OpenCV.")
    setup = []
    environment = [f"export {name}={shlex.quote(value)}" for name, value in library.env.items()]
    wheels = {name: measured.cache.path(blob) for name, blob in library.wheels.items()}
    if all(path.is_file() and path.stem == disk.sha256(path) for path in wheels.values()):
        files |= {f"wheels/{name}": path for name, path in wheels.items()}
    else:
        warnings.append(
            f"These wheels are not in this computer's cache: {', '.join(wheels)}. Download them "
            "from PyPI into the bundle's folder `wheels`."
        )
    if wheels:
        contents["wheels/"] = "The library and numpy. They need no pip."
        unpack = "sh python.sh -m zipfile -e"
        setup = [f"{unpack} {shlex.quote('wheels/' + name)} packages" for name in wheels]
        environment.append('export PYTHONPATH="$PWD/packages"')
    if "tensorrt" in case.engine:
        environment.append(f"mkdir -p {ENGINE_CACHE}")
        needs.append(f"The first run builds TensorRT's engine, and keeps it in {ENGINE_CACHE}.")
    if "OMP_PROC_BIND" in measured.spec.env:
        environment.append("unset OMP_PROC_BIND")
        warnings.append(
            "The measurement bound each of the library's threads to a core. run_image.py does not, "
            "so on isolated cores it is slower."
        )
    start = "sh python.sh run_image.py"
    return Program(files, contents, needs, setup, start, environment, warnings)


def _python_script(python: str) -> bytes:
    return shell.script(
        "Starts the Python that was measured. To use another, export PYTHON.",
        f"measured={shell.quote_path(python)}",
        'exec "${PYTHON:-$measured}" "$@"',
    )


def _model_files(measured: MeasuredCase, library: Library) -> tuple[Files, list[str]]:
    """Return the files, and any warning about them."""
    cfg, cache = measured.cfg, measured.cache
    if library.name == "opencv":
        return {CFG: engine_files.opencv_cfg(cfg), WEIGHTS: cache.path(measured.weights_blob)}, []
    path = cache.path(measured.spec.weights)
    if not path.is_file() or path.stem != disk.sha256(path):
        from edgebench.darknet.onnx_export import convert  # onnx is slow to import.

        path = cache.path(convert.cached(cfg, measured.darknet, measured.weights_blob, cache))
    warning = (
        "The measured ONNX file is not in this computer's cache, and converting again gave another "
        "file. Compare its output and speed with the README's."
    )
    is_same = path.name == measured.spec.weights
    return {CFG: cfg.render(), _ONNX: path}, [] if is_same else [warning]


def _program_files(measured: MeasuredCase, library: Library, weights: str) -> Files:
    kind = _NETWORKS[library.name]
    module = kind.__module__.rpartition(".")[2]
    settings = {
        "engine": measured.case.engine,
        "version": library.version,
        "module": f"engine.{module}",
        "class": kind.__name__,
        "cfg": CFG,
        "weights": weights,
        "letterbox": measured.letterboxes,
        "checked_layers": measured.checked_layers,
    }
    interleaves = Dialect.of(measured.darknet).interleaves_region
    sources = {"__init__": "", **modules_with_imports(module, "engine_outputs")}
    return {
        "run_image.py": packaged_file("run_image.py.txt"),
        "bundle.json": json.dumps(settings, indent=1).encode(),
        ENGINE_NETWORK: engine_files.description(measured.cfg, measured.network, interleaves),
        **{f"engine/{name}.py": text.encode() for name, text in sources.items()},
    }
