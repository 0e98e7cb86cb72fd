"""The steps that run a case: its trial, its launches, and darknet's own layer timing."""

import re
import tempfile
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from . import passes, toolchain
from .builds import DARKNET, PROBE
from .processes import Supervisor
from .workspace import JobFolder, Json, Workspace

CFG = "model.cfg"
WEIGHTS = "model.weights"
IMAGE = "input.png"
_TRIAL = {"warmup": 0, "passes": 1, "layer_passes": 0}
_PASS = re.compile(r"^edgebench-probe pass ([\d.]+)|Predicted in ([\d.]+) (m?)", re.M)


def command(kind: str, case: Json, counts: Json, probe: bool) -> Tuple[List[str], int]:
    """A step's command line, and how many passes it reports."""
    if kind == "layers":
        argv = ["./" + DARKNET, *case["detector_test"], "-benchmark_layers"]
        return argv, 1 + counts["warmup"] + counts["layer_passes"]
    total = 1 + counts["warmup"] + counts["passes"]
    if not probe:
        return ["./" + DARKNET, *case["detector_test"]], total
    layer_passes = 0 if case["native_layers"] else counts["layer_passes"]
    return ["./" + PROBE, CFG, WEIGHTS, str(total), str(layer_passes)], total


def refusal(step: Json, case: Json, built: Json) -> Optional[Json]:
    """The outcome of a step that this build has no program for."""
    if not built["probe"] and not case["detector_test"]:
        return {"ok": False, "no_timer": True}
    return None


def launch(
    workspace: Workspace,
    folder: JobFolder,
    supervisor: Supervisor,
    step: Json,
    case: Json,
    counts: Optional[Json],
    built: Json,
) -> Json:
    """Run one process of a case. `counts` is None for the trial that fits them."""
    argv, expected = command(step["kind"], case, counts or _TRIAL, built["probe"])
    stdout, stderr = (folder.output(step["id"], stream) for stream in ("stdout", "stderr"))
    cwd = _prepare(workspace, folder, case)
    env = toolchain.environment()
    env.update({name: toolchain.with_home(text) for name, text in case["env"].items()})
    timeout_s = case["timeout_s"]
    with tempfile.TemporaryFile(dir=str(cwd)) as paths:
        paths.write((IMAGE + "\n").encode() * expected)  # darknet makes a pass for each line
        paths.seek(0)
        with stdout.open("wb") as out, stderr.open("wb") as err:
            limit_s = timeout_s * (2 * expected + 1)
            outcome = supervisor.run(argv, cwd, env, [paths, out, err], timeout_s, limit_s)

    program = "probe" if PROBE in argv[0] else "darknet"
    outcome.update(program=program, counts=counts, ok=False)
    if outcome["exit_code"] == 0 and not outcome["stopped"]:
        text = (stdout.read_bytes() + stderr.read_bytes()).decode(errors="replace")
        times_ms = _pass_times_ms(text)
        # The controller explains these. Seeing them here saves the case's remaining launches.
        signs = [*case["wrong_network_signs"], *case["device_error_signs"]]
        right = not any(sign in text for sign in signs)
        right = right and (program != "probe" or case["outputs_line"] in text)
        outcome["ok"] = right and len(times_ms) == expected and min(times_ms) > 0
        if outcome["ok"] and counts is None:
            outcome["pass_ms"] = min(times_ms)
            outcome["counts"] = passes.fit(min(times_ms), case["warmup"])
    return outcome


def _pass_times_ms(text: str) -> List[float]:
    found = _PASS.findall(text)
    return [float(ours or own) * (1 if ours or milli else 1000) for ours, own, milli in found]


def _prepare(workspace: Workspace, folder: JobFolder, case: Json) -> Path:
    """The case's working folder. Short relative names fit darknet's buffers and name no user."""
    cwd = folder.cases / str(case["id"])
    if not (cwd / WEIGHTS).is_symlink():
        workspace.unpack(case["kit"], cwd)
        home = workspace.builds / case["build"]
        links: Dict[str, Path] = {DARKNET: home / DARKNET, PROBE: home / PROBE}
        links[WEIGHTS] = workspace.blobs / case["weights"]  # last: it marks the folder as ready
        for name, target in links.items():
            if not (cwd / name).is_symlink():
                (cwd / name).symlink_to(target)
    return cwd
