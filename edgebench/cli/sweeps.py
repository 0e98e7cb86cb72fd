"""sweep, resume and cancel: their options."""

from pathlib import Path
from typing import Any

import click

from edgebench.cli.context import Context, json_option, trust_option

_FILE = click.Path(dir_okay=False, path_type=Path)


def _count(least: int, most: int) -> dict[str, Any]:
    return {"type": click.IntRange(least, most), "metavar": "N"}


@click.command()
@click.option(
    "--board",
    "boards",
    multiple=True,
    metavar="NAME",
    help="A board of edgebench.toml, a Host of ~/.ssh/config, or `local`.",
)
@click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="SOURCE",
    help="A folder, an archive, a git URL or github:OWNER/NAME (with @REV), board:PATH or distro. "
    "[default: the board's, else distro]",
)
@click.option(
    "--base-patch", "base_patches", multiple=True, type=_FILE, help="A patch for every variant."
)
@click.option(
    "--patch", "patches", multiple=True, type=_FILE, help="A patch that adds one variant."
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="CFG[=WEIGHTS]",
    help="A cfg file, board:PATH, or a name in the source's cfg folder. [default: yolov3-tiny, "
    "with generated weights]",
)
@click.option(
    "--size",
    "sizes",
    multiple=True,
    metavar="416,640x352",
    help="Input sizes. [default: the cfg's]",
)
@click.option(
    "--flag",
    "flags",
    multiple=True,
    metavar="NAME=A,B",
    help="A Makefile variable as an axis. Any --flag replaces the profile's matrix.",
)
@click.option(
    "--env", multiple=True, metavar="NAME=A,B", help="An environment variable as an axis."
)
@click.option(
    "--power-mode",
    "power_modes",
    multiple=True,
    metavar="A,B",
    help="A Jetson's nvpmodel modes as an axis, by id or name. Needs sudo.",
)
@click.option(
    "--cpus", multiple=True, metavar="A,B", help="Cores as an axis: big, little, 4-7 or 0+2."
)
@click.option(
    "--max-clocks/--no-max-clocks",
    default=None,
    help="Lock the clocks at their highest during the sweep. Needs sudo.",
)
@click.option(
    "--cool-to",
    "cool_to_c",
    type=click.IntRange(-40, 120),
    metavar="CELSIUS",
    help="Before each launch, wait until the board is this cool.",
)
@click.option(
    "--cool-timeout",
    "cool_timeout_s",
    type=click.IntRange(1, 10**6),
    metavar="SECONDS",
    help="The longest wait of --cool-to. [default: 300]",
)
@click.option("--launches", **_count(1, 1000), help="Processes per case. [default: 5]")
@click.option("--passes", **_count(0, 10000), help="Timed passes per launch. [default: fitted]")
@click.option(
    "--warmup", **_count(0, 10000), help="Untimed passes after the cold one. [default: fitted]"
)
@click.option(
    "--timer",
    type=click.Choice(["auto", "native", "probe"]),
    help="What times the layers: -benchmark_layers (native) or the probe. [default: auto]",
)
@click.option(
    "--timeout",
    "timeout_s",
    type=click.IntRange(1, 10**6),
    metavar="SECONDS",
    help="Stop a launch that is silent for this long. [default: 600]",
)
@click.option(
    "--seed", **_count(0, 2**63), help="For launch order and generated weights. [default: 0]"
)
@click.option("--label", metavar="TEXT", help="A name for the run.")
@click.option("--like", metavar="RUN", help="Repeat a run. Other options override their part.")
@click.option("--dry-run", is_flag=True, help="Show the plan and its commands, and run nothing.")
@click.option("--detach", is_flag=True, help="Start the board and return; collect with `resume`.")
@trust_option
@json_option
@click.pass_context
def sweep(
    ctx: click.Context,
    /,
    boards: tuple[str, ...],
    like: str | None,
    detach: bool,
    trust: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Build darknet over a matrix of flags on a board, time it, and store the run.

    The options up to --cpus can be given several times.
    """
    from edgebench import notation
    from edgebench.cli.sweeping import Sweeper
    from edgebench.sweep.request import Request

    options["power_modes"] = notation.parse_list(options["power_modes"])
    options["cpus"] = notation.parse_list(options["cpus"])
    options["sizes"] = notation.parse_sizes(options["sizes"])
    options["flags"] = notation.parse_axes("--flag", options["flags"])
    options["env"] = notation.parse_axes("--env", options["env"])
    ctx.exit(Sweeper(ctx.obj, trust, as_json).sweep(Request(**options), boards, like, detach))


@click.command()
@click.argument("reference", metavar="RUN")
@trust_option
@json_option
@click.pass_context
def resume(ctx: click.Context, reference: str, trust: bool, as_json: bool) -> None:
    """Collect a run that was detached or cut off, and finish it."""
    from edgebench.cli.sweeping import Sweeper

    ctx.exit(Sweeper(ctx.obj, trust, as_json).resume(reference))


@click.command()
@click.argument("reference", metavar="RUN")
@trust_option
@json_option
@click.pass_obj
def cancel(context: Context, reference: str, trust: bool, as_json: bool) -> None:
    """Stop a run on its board, and keep what is done."""
    from edgebench.cli.sweeping import Sweeper

    Sweeper(context, trust, as_json).cancel(reference)
