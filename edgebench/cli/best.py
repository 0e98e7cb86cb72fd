"""The `best` command."""

import click

from edgebench.cli.context import Context, command
from edgebench.cli.help import RUN_HELP


@command(
    epilog=f"With no RUN, it uses all runs. {RUN_HELP}",
    examples=["best latest --target-fps 15", "best nano pi4 --target-fps 5 --max-power 10"],
)
@click.argument("references", metavar="[RUN]...", nargs=-1)
@click.option("--target-fps", metavar="N", help="The slow end of the interval must reach this.")
@click.option("--max-power", metavar="W", help="The board's mean power must be at most this.")
@click.option("--max-memory", metavar="MB", help="The process's peak memory must be at most this.")
def best(
    context: Context,
    references: tuple[str, ...],
    target_fps: str | None,
    max_power: str | None,
    max_memory: str | None,
    as_json: bool,
) -> None:
    """Recommend what to run on which board."""
    from edgebench.report import resolve_best
    from edgebench.report.render.terminal import as_text
    from edgebench.report.sections import best as sections

    limits = resolve_best.limits(target_fps, max_power, max_memory)
    result = resolve_best.of_store(context.store, references, limits, context.terminal.warn)
    lines = list(as_text(sections.sections(result)))
    context.terminal.result(as_json, sections.as_json(result), lines)
