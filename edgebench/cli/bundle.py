"""The `bundle` command."""

from dataclasses import asdict
from pathlib import Path

import click

from edgebench.cli.context import Context, command
from edgebench.cli.help import RUN_HELP
from edgebench.paths import expand


@command(
    epilog=RUN_HELP,
    examples=[
        "bundle latest:engine=onnxruntime,size=416 --out yolo",
        "bundle 'nano-run:name=yolov3-tiny 416x416 CUDNN=1' --out yolo",
    ],
)
@click.argument("reference", metavar="RUN:CASE")
@click.option(
    "--out",
    type=click.Path(readable=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="Write the bundle into this folder, which must be new or empty.",
)
def bundle(context: Context, reference: str, out: Path, as_json: bool) -> None:
    """Write the files that run one measured case without edgebench.

    CASE selects one case, by its variables or by `name=` and the name that `best` gives.
    """
    from edgebench.ship.bundle import write

    result = write(context.store, reference, expand(out), context.inventory, context.terminal)
    lines = [
        f"Wrote the bundle of `{result.name}` to {result.folder}.",
        f"Copy that folder to the board, and follow {result.folder / 'README.md'}.",
    ]
    context.terminal.result(as_json, asdict(result) | {"folder": str(result.folder)}, lines)
