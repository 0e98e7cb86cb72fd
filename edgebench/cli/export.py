"""The `export` command."""

import sys
from pathlib import Path

import click

from edgebench.cli.context import Context, command
from edgebench.cli.help import RUN_HELP
from edgebench.report import export_formats

_TABLES = (
    "cases",
    "layers",
    "passes",
    "telemetry",
    "stages",
    "windows",
    "detections",
    "algorithms",
)
_MEASURES = ("latency", "cold", "demo", "frame", "energy", "memory")


@command(
    epilog=RUN_HELP,
    examples=["export latest --out cases.csv", "export jp43 jp44 --format csv --table layers"],
)
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--format",
    "format_name",
    metavar="FORMAT",
    help=f"{', '.join(export_formats.FORMATS)}. [default: from the suffix of --out]",
)
@click.option(
    "--table",
    type=click.Choice(_TABLES, case_sensitive=False),
    help="The table to export. [default: cases for csv, else the whole run]",
)
@click.option(
    "--measure",
    "measures",
    type=click.Choice(_MEASURES, case_sensitive=False),
    multiple=True,
    help="The value to export for a tracker. Repeat it for several.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Write this file. [default: standard output]",
)
def export(
    context: Context,
    references: tuple[str, ...],
    format_name: str | None,
    table: str | None,
    measures: tuple[str, ...],
    out: Path | None,
    as_json: bool,
) -> None:
    """Export runs as CSV, JSON, Markdown, LaTeX, a trace or tracker data."""
    from edgebench.report import atomic_write
    from edgebench.store.references import named

    name = export_formats.choose_format(format_name, as_json, out)
    export_formats.check_options(name, table, measures)
    runs = named(context.store, references)
    text = export_formats.render(name, table, measures, runs, context.terminal.warn)
    data = text.encode(errors="replace")
    if out is None or str(out) == "-":
        sys.stdout.buffer.write(data)  # This is UTF-8, whatever the terminal's encoding is.
        sys.stdout.buffer.flush()
    else:
        atomic_write.write(out, data)
        context.terminal.note(f"Wrote {out}")
