"""Give a bundle the patched darknet source, its make line, and a C program that runs an image."""

import re
import shlex

from edgebench.analysis import algorithms
from edgebench.boards.agent_bundle import probe_files
from edgebench.darknet import forks, patches
from edgebench.darknet.flags import Configuration
from edgebench.darknet.forks import Darknet
from edgebench.errors import InputError
from edgebench.onboard.commands import CFG, WEIGHTS
from edgebench.ship.inputs import MeasuredCase
from edgebench.ship.program import Files, Program, packaged_file
from edgebench.store.records.nvidia import KINDS, TITLES
from edgebench.sweep import algorithm_patch
from edgebench.sweep.plan.engines.darknet_build import makefile_lines

_TARGET = "edgebench-run_image"
_NO_IMAGE_ROUTINES = (
    "This darknet's image routines did not compile with the probe. So the program reads only a PPM "
    "file of the network's size, and prints no objects."
)


def make(measured: MeasuredCase) -> Program:
    case, source = measured.case, measured.source
    assert source
    darknet, diffs = _with_patches(measured)
    command = measured.folder.planned_job().builds[measured.spec.build or ""].make
    variables = dict(word.split("=", 1) for word in command if "=" in word)
    configuration = Configuration(case.flags, variables, case.uses("cuda"))
    reads_images = _reads_images(measured)
    tree = {
        **darknet.tree.code.files,
        **_build_files(measured, darknet, configuration, reads_images),
    }
    files: Files = {f"darknet/{path}": data for path, data in tree.items()}
    files |= {f"patches/{name}": diff for name, diff in diffs.items()}
    files |= measured.data_files
    files[CFG] = measured.cfg.render(darknet.fork.has_yolo4_section)
    files[WEIGHTS] = measured.cache.path(measured.weights_blob)

    identity = ", ".join(filter(None, (source.fork, f"id {source.id}", source.commit_text)))
    contents = {
        WEIGHTS: "The weights.",
        "darknet/": f"The code of {source.origin} ({identity}), under that project's own licence. "
        "The build files and the program, run_image.c, are in its folder edgebench.",
    }
    for name in diffs:
        contents[f"patches/{name}"] = "It is already applied in darknet/."
    compiler = (case.build and case.build.compiler) or "a C compiler"
    needs, setup, environment = [f"The board needs make and {compiler}."], [], []
    if configuration.uses_cuda:
        files["paths.sh"] = _search_paths(measured)
        contents["paths.sh"] = "The search paths of CUDA and cuDNN."
        needs += _nvidia_needs(measured)
        setup = environment = [". ./paths.sh"]
    # make itself expands $(HOME).
    line = shlex.join(["make", "-C", "darknet", *command[1:], _TARGET])
    start, warnings = f"darknet/{_TARGET}", [] if reads_images else [_NO_IMAGE_ROUTINES]
    return Program(files, contents, needs, [*setup, line], start, environment, warnings)


def _reads_images(measured: MeasuredCase) -> bool:
    """Return whether the measured build could compile calls to darknet's image routines."""
    if measured.case.latency_source == "darknet":
        raise InputError(
            "The probe did not compile with this darknet, so a bundle's program would not either.",
            f"Build it by hand, with the make line in: edgebench logs {measured.run.manifest.id}",
        )
    steps = measured.folder.finished_steps()
    builds = [result.outcome for step, result in steps if step.target == measured.spec.build]
    return any(each.facts and each.facts.frames for each in builds)


def _with_patches(measured: MeasuredCase) -> tuple[Darknet, dict[str, bytes]]:
    """Return the tree and its patches. A last patch does what `--algorithms fastest` did."""
    darknet, case = measured.darknet, measured.case
    diffs = [(patch.name, measured.folder.input(patch.file)) for patch in measured.patches]
    if algorithms.runs_fastest(case) and algorithms.has_better_choice(case):
        diff = algorithm_patch.make(measured.folder, measured.run).diff
        name = "cudnn-algorithms"
        tree = patches.apply(darknet.tree, patches.parse(diff, name), name).tree
        darknet, diffs = forks.identify(tree, name), [*diffs, (name, diff)]
    return darknet, {
        "{}-{}.patch".format(number, re.sub(r"[^\w.-]", "_", name)): diff
        for number, (name, diff) in enumerate(diffs, 1)
    }


def _build_files(
    measured: MeasuredCase, darknet: Darknet, configuration: Configuration, reads_images: bool
) -> dict[str, bytes]:
    """Return the probe's build files, changed to build run_image.c and to record nothing."""
    settings = {
        "LETTERBOX": int(measured.letterboxes),
        "IS_DETECTOR": int(measured.network.is_detector),
        "CHECKED_LAYERS": ", ".join(map(str, measured.checked_layers)),
    }
    files = _with_includes(("fork.h", "hank_ai.h" if darknet.fork.build_files else "classic.h"))
    if reads_images:
        settings["EB_FRAMES"] = 1
        files |= _with_includes(("images.h",))
    else:
        files["ppm.h"] = packaged_file("ppm.h")
    files["run_image.c"] = packaged_file("run_image.c")
    files["bundle.h"] = "".join(f"#define {k} {v}\n" for k, v in settings.items()).encode()
    kinds = [kind for kind in KINDS if kind in measured.case.other_versions]
    makefile = "\n".join(makefile_lines(darknet, configuration, kinds, sees_algorithms=False))
    files |= darknet.fork.build_files
    if darknet.fork.build_files:
        files["launcher.sh"] = b'exec "$@"\n'
        cmake = files["hank_ai.cmake"].replace(b"name probe frames", b"name run_image")
        files["hank_ai.cmake"] = re.sub(rb".*edgebench-frames.*\n", b"", cmake)
        makefile = makefile.replace("edgebench-probe edgebench-frames", _TARGET)
    else:
        makefile += f"\nLINKER = $({darknet.makefile.linker})\n"
        makefile += packaged_file("run_image.mk").decode()
    files["Makefile"] = makefile.encode("latin-1")
    return {f"edgebench/{name}": data for name, data in files.items()}


def _with_includes(names: tuple[str, ...]) -> dict[str, bytes]:
    available = probe_files()
    files = {name: available[name] for name in names}
    for code in list(files.values()):
        included = re.findall(r'#include "(\w+\.h)"', code.decode())
        files |= _with_includes(tuple(name for name in included if name in available))
    return files


def _nvidia_needs(measured: MeasuredCase) -> list[str]:
    case, environment, needs = measured.case, measured.run.manifest.environment, []
    for kind in filter(case.uses, KINDS):
        if version := case.other_versions.get(kind):
            needs.append(
                f"It was measured with {TITLES[kind]} {version}, and not with the board's own. "
                f"Export {kind.upper()}_FOLDER as the folder that has that version's include and "
                "lib64 (or lib), both to build and to run."
            )
        else:
            version = getattr(environment, kind) or "of an unknown version"
            needs.append(f"It was measured with the board's {TITLES[kind]} {version}.")
    return needs


def _search_paths(measured: MeasuredCase) -> bytes:
    lines = ["# Read this with `. ./paths.sh`, in this folder."]
    lines.append('export PATH="$PATH:/usr/local/cuda/bin"')
    lines += [packaged_file("use_folder.sh").decode()] if measured.case.other_versions else []
    for kind, version in measured.case.other_versions.items():
        title = re.sub(r"[^\w. ]", "", f"{kind} {version}")
        lines.append(
            f'use_folder {kind} "${{{kind.upper()}_FOLDER:?export the folder of {title}}}"'
        )
    return "\n".join([*lines, ""]).encode()
