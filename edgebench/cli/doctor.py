"""doctor."""

import click

from edgebench.cli.context import FAILED, json_option, trust_option


@click.command()
@click.option("--board", "name", required=True, metavar="NAME", help="The board to examine.")
@trust_option
@json_option
@click.pass_context
def doctor(ctx: click.Context, name: str, trust: bool, as_json: bool) -> None:
    """Print what a board is, and check all that a sweep needs."""
    ctx.exit(FAILED)
