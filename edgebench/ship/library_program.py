"""Give a bundle the model of OpenCV or ONNX Runtime, and a Python program that runs an image."""

import json
import shlex
from pathlib import Path

from edgebench.boards.agent_bundle import modules_with_imports
from edgebench.boards.libraries import TITLES, LibraryFacts, version_numbers
from edgebench.darknet import engine_files
from edgebench.darknet.onnx_export.dialect import Dialect
from edgebench.dialog import Dialog
from edgebench.errors import InputError
from edgebench.onboard import disk
from edgebench.onboard.commands import CFG, WEIGHTS
from edgebench.onboard.engine_onnxruntime import OnnxRuntimeNetwork
from edgebench.onboard.engine_opencv import OpenCvNetwork
from edgebench.onboard.protocol import ENGINE_CACHE, ENGINE_NETWORK
from edgebench.ship import shell
from edgebench.ship.inputs import MeasuredCase
from edgebench.ship.program import Files, Program, packaged_file
from edgebench.store.records.libraries import Library
from edgebench.sweep.inputs import wheels

_NETWORKS = {"opencv": OpenCvNetwork, "onnxruntime": OnnxRuntimeNetwork}
_ONNX = "model.onnx"
_NEEDS_OPENCV = "Any image other than a PPM file of the network's size also needs OpenCV."


def make(measured: MeasuredCase, board_python: str, dialog: Dialog) -> Program:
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
    setup, blobs = [], dict(library.wheels)
    if library.name != "opencv" and not blobs:
        needs.append(_NEEDS_OPENCV)
    elif library.name != "opencv":
        try:
            blobs |= _opencv_wheel(measured, library, dialog)
        except InputError as error:
            warnings.append(f"{_NEEDS_OPENCV} This bundle lacks it, because {error.cause}")
    environment = [f"export {name}={shlex.quote(value)}" for name, value in library.env.items()]
    paths = {name: measured.cache.path(blob) for name, blob in blobs.items()}
    missing = [name for name, path in paths.items() if not _is_intact(path)]
    files |= {f"wheels/{name}": path for name, path in paths.items() if name not in missing}
    if missing:
        warnings.append(
            f"These wheels are not in this computer's cache: {', '.join(missing)}. Download them "
            "from PyPI into the bundle's folder `wheels`."
        )
    if blobs:
        contents["wheels/"] = "The libraries that the program imports. They need no pip."
        unpack = "sh python.sh -m zipfile -e"
        setup = [f"{unpack} {shlex.quote('wheels/' + name)} packages" for name in blobs]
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


def _opencv_wheel(measured: MeasuredCase, library: Library, dialog: Dialog) -> dict[str, str]:
    """Return an OpenCV that decodes images. The board's own may not suit the wheel of numpy."""
    board = measured.run.manifest.environment
    facts = LibraryFacts(
        name="opencv",
        error="",
        env={},
        python_version=library.python_version,
        implementation="CPython",
        abi_flags="m" if version_numbers(library.python_version) < (3, 8) else "",
        machine=board.machine or "",
        bits=board.userland_bits or 0,
        libc=board.libc,
    )
    name, blob = next(iter(wheels.cached(facts, measured.cache, dialog.note).items()))
    return {name: blob}


def _is_intact(blob: Path) -> bool:
    return blob.is_file() and blob.stem == disk.sha256(blob)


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
    if not _is_intact(path):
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
