"""The `patch` command."""

import shlex
from pathlib import Path

import click

from edgebench.cli.context import Context, command
from edgebench.cli.help import RUN_HELP
from edgebench.errors import InputError


@command(
    epilog=RUN_HELP,
    examples=["patch latest", "patch jp44:size=416 --source ~/darknet --out fast.patch"],
)
@click.argument("reference", metavar="RUN")
@click.option(
    "--source",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Write the patch for this tree. [default: the run's source, with its base patches]",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    default="algorithms.patch",
    help="Write this file. [default: algorithms.patch]",
)
def patch(context: Context, reference: str, source: Path | None, out: Path, as_json: bool) -> None:
    """Write a patch that makes darknet use the fastest cuDNN algorithms."""
    from edgebench.analysis import advice
    from edgebench.report import atomic_write
    from edgebench.report.render.text import format_count
    from edgebench.store.references import resolve
    from edgebench.sweep import algorithm_patch

    (folder, run), *others = resolve(context.store, reference)
    if others:
        raise InputError(
            f"{reference} names runs on several boards, and a patch is for one.",
            f"Name the board, as in RUN@{run.manifest.board}.",
        )
    result = algorithm_patch.make(folder, run, source)
    atomic_write.write(out, result.diff)
    options = ["--source", str(source)] if source else []
    options += ["--algorithms", "darknet"] if run.recipe.algorithms else []
    confirm = advice.try_patch(run, result.cases, str(out), *options)
    versions = dict.fromkeys(case.build.cudnn_loaded or "" for case in result.cases if case.build)
    payload = {
        "file": str(out),
        "cases": [case.name for case in result.cases],
        "convolutions": result.convolutions,
        "cudnn": list(versions),
        "output_checked": result.output_checked,
        "command": confirm,
    }
    check = "" if result.output_checked else "The output with these algorithms is not checked yet. "
    lines = [
        f"Wrote {out}, with the algorithms of {format_count(result.convolutions, 'convolution')} "
        f"as measured on {run.manifest.board} with cuDNN {' and '.join(versions)}.",
        f"{check}To measure the patch and check its output:",
        f"  {confirm}",
        "To apply it, run this in darknet's folder, and then build darknet again:",
        f"  git apply {shlex.quote(str(out.expanduser().absolute()))}",
    ]
    context.terminal.result(as_json, payload, lines)
