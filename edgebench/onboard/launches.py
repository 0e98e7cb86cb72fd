"""Runs the steps of a case: its trial, output check, launches and darknet's layer timing."""

import json
import os
import tempfile
from pathlib import Path
from typing import IO, Dict, List, Optional

from . import (
    algorithms,
    board_state,
    commands,
    engine_launch,
    passes,
    probe_lines,
    secret_env,
    system,
    toolchain,
)
from .commands import IMAGE, LETTER, WEIGHTS
from .nvidia import Chosen
from .processes import CancelledError, Limits, Supervisor
from .protocol import DARKNET, FRAMES, PROBE, Json
from .workspace import JobFolder, Workspace

_TRIAL = {"warmup": 0, "passes": 1, "layer_passes": 0}
_USABLE_SOAK_WINDOWS = 12
_FRAMES_SPEC = "frames.json"


def _has_frames(built: Json) -> bool:
    return bool((built.get("facts") or {}).get("frames"))


def can_time(step: Json, case: Json, built: Json) -> bool:
    """Return whether the build has the program that this step needs."""
    is_untimed = step["kind"] in ("check", "algorithms")
    needs_probe = is_untimed or case["duration_s"] or not case["detector_test"]
    return (built["probe"] or not needs_probe) and (_has_frames(built) or not case["frames"])


def soak_is_usable(folder: JobFolder, step: Json, case: Json) -> bool:
    """Return whether a soak ran long enough to keep. It is one process, so it cannot resume."""
    stdout = folder.output(step["id"], "stdout")
    if step["kind"] != "launch" or not case["duration_s"] or not stdout.exists():
        return False
    text = stdout.read_bytes().decode(errors="replace")
    return probe_lines.count(text, "window") > _USABLE_SOAK_WINDOWS


def launch(
    workspace: Workspace,
    folder: JobFolder,
    supervisor: Supervisor,
    step: Json,
    case: Json,
    counts: Optional[Json],
    built: Json,
    takes_turns: bool = False,
) -> Json:
    """Run one process of a case. `counts` is None for the trial, which chooses the pass counts."""
    cut_short = {"ok": True, "cut_short": True, "program": "probe", "counts": counts}
    if soak_is_usable(folder, step, case):
        return cut_short
    kind = step["kind"]
    argv, expected = commands.of(kind, case, counts or _TRIAL, built["probe"], _has_frames(built))
    stdout, stderr = (folder.output(step["id"], stream) for stream in ("stdout", "stderr"))
    cwd = _prepare_folder(workspace, folder, case)
    if DARKNET in argv[0]:
        _link_label_images(cwd)
    env = toolchain.environment()
    if board_state.isolated_cpus():
        env["EDGEBENCH_USABLE_CORES"] = str(len(os.sched_getaffinity(0)))
    timeout_s = case["timeout_s"]
    if case.get("engine"):
        driver = engine_launch.driver(workspace, folder.root.name, case, cwd)
        argv, timeout_s = [*driver.argv, *argv[1:]], timeout_s + driver.extra_time_s
        env.update(driver.env)
    env.update({name: toolchain.with_home(text) for name, text in case["env"].items()})
    env.update(secret_env.values())
    nvidia = Chosen(workspace, case)
    soak_s = (kind == "launch" and case["duration_s"]) or 0
    silence_s = timeout_s + (commands.window_s(soak_s) if soak_s else 0)
    limits = Limits(silence_s, total_s=soak_s + timeout_s * (2 * expected + 3))
    before_s = system.cpu_s()
    with tempfile.TemporaryFile(dir=str(cwd)) as paths:
        paths.write((IMAGE + "\n").encode() * expected)  # darknet makes a pass for each line
        paths.seek(0)
        with stdout.open("wb", buffering=0) as out, stderr.open("wb") as err:

            def run(argv: List[str]) -> Json:
                own_env = nvidia.launch_environment(env, cwd)
                return supervisor.run(argv, cwd, own_env, [paths, out, err], limits, takes_turns)

            try:
                if kind == "launch" and case["frames"]:
                    stages = engine_launch.frame_stages(workspace, case, env)
                    files: List[IO[bytes]] = [paths, out, err]
                    command = [*stages.argv, _FRAMES_SPEC]
                    _note_opencv(supervisor.run(command, cwd, stages.env, files, limits), out)
                outcome = run(argv)
            except CancelledError:
                if not soak_is_usable(folder, step, case):
                    raise
                return dict(cut_short, cpu_s=system.cpu_s() - before_s)

    program = "darknet" if argv[0] == "./" + DARKNET else "probe"
    is_waiting = "waiting" in outcome  # the kernel adds a child's CPU time only when it has ended
    cpu_s = outcome["cpu_s"] if is_waiting else system.cpu_s() - before_s
    outcome.update(program=program, counts=counts, ok=False, cpu_s=cpu_s)
    if (is_waiting or outcome["exit_code"] == 0) and not outcome["stopped"]:
        text = (stdout.read_bytes() + stderr.read_bytes()).decode(errors="replace")
        times_ms = probe_lines.pass_times_ms(text)
        # darknet can exit with 0 after an error, so check that the output is complete.
        whole = probe_lines.count(text, "peak_memory_kb") if soak_s else len(times_ms) == expected
        outcome["ok"] = bool(whole) and all(times_ms) and _output_is_valid(text, case, program)
        if outcome["ok"] and kind == algorithms.STEP:
            outcome.update(algorithms.read_table(text))
        if outcome["ok"] and kind == "trial":
            outcome["pass_ms"] = min(times_ms)
            outcome["counts"] = passes.fit(min(times_ms), case["warmup"])
    return nvidia.verified(outcome, cwd, stdout)


def _note_opencv(ended: Json, out: IO[bytes]) -> None:
    """Say so in the launch's output if the process that times OpenCV's stages failed."""
    if ended["exit_code"] != 0:
        how = ended["stopped"] or ended["signal"] or "status {}".format(ended["exit_code"])
        out.write(probe_lines.format_line("no_opencv it ended with", how).encode())


def _output_is_valid(text: str, case: Json, program: str) -> bool:
    """Spot errors early, to skip the case's other launches. The controller explains them."""
    signs = [*case["wrong_network_signs"], *case["device_error_signs"]]
    return not any(sign in text for sign in signs) and (
        program != "probe" or case["outputs_line"] in text
    )


def _link_label_images(cwd: Path) -> None:
    """`detector test` loads these 760 files before anything else. The probe does not need them."""
    labels = cwd / "data" / "labels"
    if not labels.exists():
        labels.mkdir(parents=True)
        for name in ("{}_{}.png".format(c, size) for c in range(32, 127) for size in range(8)):
            (labels / name).symlink_to(cwd / LETTER)


def _prepare_folder(workspace: Workspace, folder: JobFolder, case: Json) -> Path:
    """Make the case's working folder. Relative names fit darknet's buffers and name no user."""
    cwd = folder.cases / str(case["id"])
    if not (cwd / WEIGHTS).is_symlink():
        workspace.unpack(case["kit"], cwd)
        if case["frames"]:
            (cwd / _FRAMES_SPEC).write_bytes(json.dumps(case["frames"]).encode())
        programs = (DARKNET, PROBE, FRAMES) if case["build"] else ()
        links: Dict[str, Path] = {n: workspace.builds / case["build"] / n for n in programs}
        links.update({name: workspace.blobs / blob for name, blob in case["files"].items()})
        links[WEIGHTS] = workspace.blobs / case["weights"]  # last: it marks the folder as ready
        for name, target in links.items():
            if not (cwd / name).is_symlink():
                (cwd / name).symlink_to(target)
    return cwd
