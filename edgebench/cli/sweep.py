"""The command of each workload, and the commands `resume` and `cancel`."""

import gc
import os
from typing import Any

import click
from click.exceptions import Exit

from edgebench.cli.context import Context, click_option, command, trust_option
from edgebench.sweep.options import WorkloadOptions


def workload_command(workload: str) -> click.Command:
    def start(context: Context, /, as_json: bool, **given: Any) -> None:
        # The board is idle until all modules are loaded. Garbage collection and the threads of
        # BLAS would make that take longer.
        gc.set_threshold(100_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from edgebench.cli.sweep_output import SweepCommands
        from edgebench.sweep.plan_file import read_options

        request, rest = read_options(workload, given)
        commands = SweepCommands(
            context, rest.get("trust", False), as_json, rest.get("wait", False)
        )
        boards, detach = rest.get("board", ()), rest.get("detach", False)
        raise Exit(commands.sweep(request, boards, rest.get("like"), detach))

    part = WorkloadOptions.of(workload)
    groups = part.by_heading()
    headings = {option.keyword: heading for heading in groups for option in groups[heading]}
    for option in reversed(part.by_keyword().values()):
        click_option(option)(start)
    return command(workload, help=part.description, examples=part.examples, headings=headings)(
        start
    )


@command(examples=["resume latest", "resume jp43@nano --wait"])
@click.argument("reference", metavar="RUN")
@click.option("--wait", is_flag=True, help="If the board is busy or down, wait for it.")
@trust_option
def resume(context: Context, reference: str, wait: bool, trust: bool, as_json: bool) -> None:
    """Finish and collect a run that was detached or interrupted."""
    from edgebench.cli.sweep_output import SweepCommands

    raise Exit(SweepCommands(context, trust, as_json, wait).resume(reference))


@command(examples=["cancel latest", "cancel jp43@nano"])
@click.argument("reference", metavar="RUN")
@trust_option
def cancel(context: Context, reference: str, trust: bool, as_json: bool) -> None:
    """Stop a run on its board, and keep the results so far."""
    from edgebench.cli.sweep_output import SweepCommands

    raise Exit(SweepCommands(context, trust, as_json).cancel(reference))
