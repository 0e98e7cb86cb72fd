"""The `bisect` command."""

from typing import Any

import click
from click.exceptions import Exit

from edgebench.bisection import options
from edgebench.cli.context import FAILED, GATE_TRIPPED, Context, click_option, command


def _with_options(function: Any) -> Any:
    for option in reversed(options.BY_KEYWORD.values()):
        click_option(option)(function)
    return function


@command(
    examples=[
        "bisect --board nano --source ~/darknet --good v1 --bad master --flag CUDNN=1",
        "bisect --board pi --source ~/darknet --good HEAD~40 --bad HEAD --wrong-output",
    ],
    headings={o.keyword: heading for heading, group in options.BY_HEADING.items() for o in group},
)
@click.option("--board", required=True, metavar="NAME", help="The board to measure on.")
@click.option(
    "--source",
    required=True,
    metavar="REPO",
    help="darknet's git repository: a folder on this machine, a URL or github:OWNER/NAME.",
)
@click.option("--good", required=True, metavar="REV", help="A revision from before the change.")
@click.option("--bad", required=True, metavar="REV", help="A later revision that has the change.")
@_with_options
def bisect(
    context: Context, /, board: str, source: str, good: str, bad: str, as_json: bool, **given: Any
) -> None:
    """Find the darknet commit that made a case slower.

    With no --flag, it follows the last case of the board's default matrix. If it is interrupted,
    the same command continues it. It exits with 1 if it names no commit.
    """
    from edgebench.bisection import run, sections
    from edgebench.cli.progress import BriefProgress
    from edgebench.report.render.terminal import as_text

    terminal, request = context.terminal, options.build(board, source, good, bad, given)
    try:
        progress = BriefProgress(terminal)
        result = run.bisect(request, context.store, context.inventory, terminal, progress)
    finally:
        terminal.end_live()
    terminal.result(as_json, sections.as_json(result), list(as_text(sections.sections(result))))
    raise Exit({"found": 0, "end-failed": FAILED}.get(result.status, GATE_TRIPPED))
