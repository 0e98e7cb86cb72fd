"""The `compare` command."""

from pathlib import Path

import click
from click.exceptions import Exit

from edgebench.cli.context import GATE_TRIPPED, Context, command
from edgebench.errors import InputError


@command(
    epilog="BASE and NEW name runs in the same way as RUN in `edgebench show`.",
    examples=["compare jp43 jp44 --fail-on-regression", "compare latest:OPENMP=0 latest:OPENMP=1"],
)
@click.argument("base")
@click.argument("new")
@click.option(
    "--margin",
    metavar="PERCENT",
    help="A smaller change counts as no change. [default: 5, or that of --until-decided]",
)
@click.option(
    "--offset",
    metavar="PERCENT",
    help="The standard deviation of the board's speed from run to run. [default: estimated from "
    "its earlier runs, else 2]",
)
@click.option(
    "--fail-on-regression",
    is_flag=True,
    help="Exit with 1 if a case is slower, or if it was ok in BASE and is not ok in NEW.",
)
@click.option(
    "--fail-on-inconclusive",
    is_flag=True,
    help="Exit with 1 if a case's interval allows a slowdown of more than the margin.",
)
@click.option("--markdown", is_flag=True, help="Print a whole bug report in Markdown.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write the comparison and its plots as one self-contained page.",
)
def compare(
    context: Context,
    base: str,
    new: str,
    margin: str | None,
    offset: str | None,
    fail_on_regression: bool,
    fail_on_inconclusive: bool,
    markdown: bool,
    html: Path | None,
    as_json: bool,
) -> None:
    """Compare two runs: what changed, in which layers, and why."""
    from edgebench.analysis.findings import find
    from edgebench.report import atomic_write, resolve_comparison
    from edgebench.report.render.markdown import as_markdown
    from edgebench.report.render.terminal import as_text
    from edgebench.report.sections import bug_report, comparison, comparison_json, verdict_notes

    if markdown and as_json:
        raise InputError("--json and --markdown conflict.", "Give one of them, not both.")
    result = resolve_comparison.compare(context.store, base, new, margin, offset)
    if html:
        from edgebench.report.site.comparison_page import standalone_page

        atomic_write.write(html, standalone_page(resolve_comparison.with_stable_names(result)))
        context.terminal.note(f"Wrote {html}")
    if as_json:
        context.terminal.json(comparison_json.as_json(result, find(result)))
    elif markdown:
        jobs = resolve_comparison.jobs_of(context.store, base, new)
        report = bug_report.sections(resolve_comparison.with_stable_names(result), jobs)
        context.terminal.lines(as_markdown(report))
    else:
        context.terminal.lines(as_text(comparison.sections(result, find(result))))
    is_gate = fail_on_regression or fail_on_inconclusive
    if is_gate and (warning := verdict_notes.gate_warning(result)):
        context.terminal.warn(warning)
    if (fail_on_regression and result.regressed) or (
        fail_on_inconclusive and result.may_have_regressed
    ):
        raise Exit(GATE_TRIPPED)
    if is_gate:
        resolve_comparison.refuse_if_superseded(context.store, new, result)
    if not result.cases:
        raise resolve_comparison.nothing_to_compare([])
