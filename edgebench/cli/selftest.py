"""The `selftest` command."""

from dataclasses import asdict
from pathlib import Path

import click
from click.exceptions import Exit

from edgebench.cli.context import FAILED, Context, command, trust_option
from edgebench.sweep.options import build_request


@command(
    examples=[
        "selftest --board local",
        "selftest --board nano --source ~/darknet --max-clocks --out nano.zip",
    ]
)
@click.option("--board", "name", required=True, metavar="NAME", help="The board to test.")
@click.option(
    "--source",
    metavar="SOURCE",
    help="The darknet source, as for `sweep`. [default: the board's source, else distro]",
)
@click.option(
    "--flag",
    multiple=True,
    metavar="NAME=VALUE",
    help="Set a Makefile variable. GPU, OPENCL or NNPACK turns that back end on or off.",
)
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="Set an environment variable.")
@click.option(
    "--max-clocks",
    is_flag=True,
    help="Also check that the clocks lock and are put back. This needs sudo.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.zip",
    help="Write a bundle for a bug report, with no address, user name, path or serial number.",
)
@click.option("--wait", is_flag=True, help="If the board is busy, wait for it.")
@trust_option
def selftest(
    context: Context,
    name: str,
    source: str | None,
    flag: tuple[str, ...],
    env: tuple[str, ...],
    max_clocks: bool,
    out: Path | None,
    wait: bool,
    trust: bool,
    as_json: bool,
) -> None:
    """Check on a board that edgebench's numbers can be trusted."""
    from edgebench.cli import board_tables
    from edgebench.cli.progress import BriefProgress
    from edgebench.selftest import bundle, checks, measure

    terminal, inventory = context.terminal, context.inventory
    sources = () if source is None else (source,)
    given = {"source": sources, "flag": flag, "env": env, "max_clocks": max_clocks}
    request = build_request("sweep", given)
    if out:
        bundle.check_writable(out)
    try:
        progress = BriefProgress(terminal)
        evidence = measure.measure(name, request, inventory, terminal, progress, trust, wait)
    finally:
        terminal.end_live()
    environment, results = evidence.environment, checks.run(evidence)
    payload = {
        "environment": environment.model_dump(mode="json"),
        "checks": [*map(asdict, results)],
    }
    terminal.result(as_json, payload, board_tables.selftest_report(environment, results))
    if out:
        bundle.write(out, payload, evidence, inventory.get(name))
        terminal.note(f"Wrote {out}")
    raise Exit(FAILED if any(check.status == "failed" for check in results) else 0)
