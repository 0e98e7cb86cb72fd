"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import sys
from pathlib import Path
from typing import Any

import click

from edgebench.cli import (
    best,
    bisect,
    boards,
    bundle,
    compare,
    completion,
    export,
    housekeeping,
    imports,
    patch,
    publish,
    runs,
    selftest,
    streams,
    sweep,
)
from edgebench.cli.context import INTERRUPTED, Context
from edgebench.cli.help import Group
from edgebench.errors import EdgebenchError, InputError, explaining_file_errors, refuse_windows
from edgebench.workloads import PACKAGES

_COMMANDS = [
    *(boards.board, boards.doctor, selftest.selftest),
    *map(sweep.workload_command, PACKAGES),
    *(sweep.resume, sweep.cancel, imports.import_logs),
    *(runs.list_runs, runs.show, runs.logs, compare.compare, bisect.bisect, best.best),
    *(publish.plot, publish.report, export.export, patch.patch, bundle.bundle),
    *(housekeeping.label, housekeeping.note, housekeeping.remove, housekeeping.cache),
    completion.completion,
]


class _Main(Group):
    """This group turns an expected error, or Ctrl-C, into a message and an exit code."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        streams.guard()
        try:
            return super().main(*args, **kwargs)
        except InputError as error:  # Only --help and --version write before `invoke`.
            click.echo(f"Error: {error.cause}\n{error.remedy}", err=True)
            sys.exit(error.exit_code)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with explaining_file_errors():
                return super().invoke(ctx)
        except EdgebenchError as error:
            ctx.obj.terminal.error(error)
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Main,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
    examples=["sweep --board local", "--results results/example show demo"],
)
@click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    envvar="EDGEBENCH_RESULTS",
    metavar="DIR",
    help="The folder where runs are stored. [default: EDGEBENCH_RESULTS, else ./results]",
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="EDGEBENCH_CONFIG",
    metavar="FILE",
    help="The file that lists the boards. [default: EDGEBENCH_CONFIG, else ./edgebench.toml if "
    "it exists, else ~/.config/edgebench/edgebench.toml]",
)
@click.version_option(package_name="edgebench")
@click.pass_context
def main(ctx: click.Context, results: Path, config: Path | None) -> None:
    """Benchmark darknet builds, layer by layer, on Jetson, ODroid and Raspberry Pi boards."""
    ctx.obj = Context(results, config)
    refuse_windows()


completion.add_completions(main)
