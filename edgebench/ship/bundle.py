"""Choose one measured case, collect its files, and write them into a new folder."""

import os
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgebench import notation, paths
from edgebench.analysis import output_check
from edgebench.boards.inventory import LOCAL, Board, Inventory
from edgebench.boards.link import Link
from edgebench.darknet.cache import Cache
from edgebench.dialog import Dialog
from edgebench.errors import InputError
from edgebench.onboard.commands import CFG
from edgebench.ship import darknet_program, inputs, library_program, readme, shell
from edgebench.ship.inputs import MeasuredCase
from edgebench.ship.program import Files
from edgebench.store import references
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Run
from edgebench.store.store import Store
from edgebench.sweep.inputs import images
from edgebench.sweep.inputs.fetch import Fetcher, stored_path

_MAX_LISTED = 12
_GENERATED_WEIGHTS = (
    "The weights were generated from a seed. The speed is valid, but the detections and classes "
    "are meaningless. For a bundle that you can ship, sweep with --model CFG=WEIGHTS."
)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    run: str
    name: str  # This is the case's name.
    engine: str
    files: list[str]
    warnings: list[str]


def write(store: Store, reference: str, out: Path, inventory: Inventory, dialog: Dialog) -> Bundle:
    """Write the bundle of the one case that `reference` selects. `out` must be new or empty."""
    folder, run = _one_case(store, reference)
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(
            f"{out} already exists and is not an empty folder. A bundle never overwrites a file.",
            "Give --out a new folder.",
        )
    cache = Cache(paths.cache_dir())
    with Link.to(Board(name=LOCAL), inventory, dialog) as unused_link:
        measured = inputs.restore(folder, run, cache, Fetcher(cache, unused_link, dialog))
    files, warnings = _collect(measured, inventory, dialog)
    _write_new(out, files)
    for warning in warnings:
        dialog.warn(warning)
    case = measured.case
    return Bundle(out, run.manifest.id, case.name, case.engine, sorted(files), warnings)


def _one_case(store: Store, reference: str) -> tuple[RunFolder, Run]:
    runs = references.resolve(store, reference)
    choices = [
        shlex.quote(f"{run.manifest.id}:name={notation.join_commas([case.name])}")
        for _, run in runs
        for case in run.cases
    ]
    if len(choices) != 1:
        raise InputError(
            f"{reference} selects {len(choices)} cases, and a bundle is for one.",
            "Give one of these, or ask `edgebench best`:"
            + "".join(f"\n  {choice}" for choice in choices[:_MAX_LISTED])
            + ("\n  ..." if len(choices) > _MAX_LISTED else ""),
        )
    folder, run = next(each for each in runs if each[1].cases)
    (case,) = run.cases
    see_cases = f"Choose another case. To see them: edgebench show {run.manifest.id}"
    if not run.recipe_if_swept:
        raise InputError(
            f"{run.manifest.id} was imported from logs, which hold no cfg, weights or source.",
            "Measure the model first: edgebench sweep --board NAME --model CFG=WEIGHTS",
        )
    if case.status != "ok":
        raise InputError(f"`{case.name}` has no result: it is {case.shown_status}.", see_cases)
    if output_check.is_wrong(case):
        raise InputError(f"The output of `{case.name}` is wrong, so do not ship it.", see_cases)
    return folder, run


def _collect(
    measured: MeasuredCase, inventory: Inventory, dialog: Dialog
) -> tuple[Files, list[str]]:
    """Return the bundle's files, and its warnings."""
    case, image = measured.case, measured.recipe.image
    if case.is_darknet:
        program = darknet_program.make(measured)
    else:
        program = library_program.make(measured, _board_python(measured.run, inventory), dialog)
    warnings = [_GENERATED_WEIGHTS] if case.weights and case.weights.generated else []
    warnings += program.warnings
    files = program.files | {
        "run.sh": shell.run_script(measured, program),
        readme.CHECK_IMAGE: _check_image(measured),
    }
    contents = {
        CFG: f"The network at {case.size}.",
        **program.contents,
        "run.sh": "It sets the measured variables and cores, and starts the program.",
        readme.CHECK_IMAGE: f"The output check's image: {image.name if image else 'a pattern'}.",
    }
    if commands := shell.clock_commands(measured):
        files["clocks.sh"] = shell.script("Sets the measured clocks. Run it as root.", *commands)
        contents["clocks.sh"] = "The commands for the power mode and the clocks."
    if image and image.class_names:
        files["classes.txt"] = "".join(f"{name}\n" for name in image.class_names).encode()
        contents["classes.txt"] = "The names of the classes. The first line is class 0."
    files["README.md"] = readme.write(measured, program, contents, warnings)
    return files, warnings


def _board_python(run: Run, inventory: Inventory) -> str:
    """Return the Python that edgebench starts on the run's board, as `Link.to` chooses it."""
    name = run.manifest.board
    board = inventory.boards().get(name) or Board(name=name)
    if not board.is_local:
        return board.python
    python = board.python if "python" in board.model_fields_set else sys.executable
    return stored_path(python) if "/" in python else python


def _check_image(measured: MeasuredCase) -> bytes:
    """Return the input of the output check as a PPM file, which every program can read."""
    image, (width, height, channels) = measured.recipe.image, measured.network.input
    if channels not in (1, 3):
        raise InputError(
            f"The network's input has {channels} channels, so no image can be its input.",
            "A bundle needs a network with 1 or 3 channels.",
        )
    pixels = images.of_output_check(measured.folder.input(image.file) if image else None)
    planes = np.frombuffer(images.network_input(pixels, measured.network.input), np.uint8)
    header = f"P{6 if channels == 3 else 5}\n{width} {height}\n255\n"
    return header.encode() + planes.reshape(channels, -1).T.tobytes()


def _write_new(out: Path, files: Files) -> None:
    """Create each file, and fail if it exists. After an error, remove only what was created."""
    created: list[Path] = []
    try:
        for name, content in files.items():
            path = out / name
            if not path.resolve().is_relative_to(out.resolve()):
                raise InputError(f"The run names a file outside the bundle: {name}.")
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    parent.mkdir()
                    created.append(parent)
            with path.open("xb") as file:
                created.append(path)
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    with content.open("rb") as cached:
                        shutil.copyfileobj(cached, file)
            if path.suffix == ".sh":
                path.chmod(0o755)
    except BaseException as error:
        for path in reversed(created):
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        if isinstance(error, OSError):
            cause = f"Cannot write the bundle in {out}: {error.strerror}."
            raise InputError(cause, "Free some space, or give --out another folder.") from error
        raise
