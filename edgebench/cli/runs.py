"""The commands `list`, `show` and `logs`."""

import click

from edgebench.cli.context import Context, command
from edgebench.cli.help import RUN_HELP
from edgebench.errors import InputError
from edgebench.notation import parse_list


@command(
    "list",
    epilog="Separate several values with commas. In a name, * matches any text.",
    examples=["list", "list --board nano --label 'jp*' --since 7d", "list --status partial --json"],
)
@click.option("--board", "boards", multiple=True, metavar="NAME", help="Only runs on this board.")
@click.option("--label", "labels", multiple=True, metavar="TEXT", help="Only runs with this label.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    metavar="STATUS",
    help="Only runs that are running, complete, partial or failed.",
)
@click.option("--model", "models", multiple=True, metavar="NAME", help="Only runs of this model.")
@click.option(
    "--since", metavar="DATE", help="Only runs from this date on: 2026-03-31, today or 7d."
)
@click.option("--until", metavar="DATE", help="Only runs up to the end of this date.")
def list_runs(
    context: Context, since: str | None, until: str | None, as_json: bool, **names: tuple[str, ...]
) -> None:
    """List the stored runs, newest first."""
    from edgebench.report.sections import run_json
    from edgebench.report.sections.run import listing
    from edgebench.store.filters import RunFilter

    run_filter = RunFilter(since=since, until=until, **{k: parse_list(v) for k, v in names.items()})
    manifests = [manifest for _, manifest in run_filter.apply(context.store, context.terminal.warn)]
    lines = listing(manifests) if manifests else []
    if_empty = "No run matches. To see all runs, run: edgebench list"
    if not since and not until and not any(names.values()):
        if_empty = f"There are no runs in {context.store.root}. Try: edgebench sweep --board local"
    context.terminal.result(as_json, list(map(run_json.of_manifest, manifests)), lines, if_empty)


@command(epilog=RUN_HELP, examples=["show latest", "show jp43@nano:CUDNN=1 --layers 10"])
@click.argument("reference", metavar="RUN")
@click.option(
    "--layers",
    type=click.IntRange(min=0),
    metavar="N",
    help="Show the N slowest layers of every case. [default: 5 layers, of the fastest case only]",
)
@click.option("--plan", is_flag=True, help="Print the run as a plan file, for `sweep --plan`.")
def show(context: Context, reference: str, layers: int | None, plan: bool, as_json: bool) -> None:
    """Show a run's cases, fastest first, and the slowest layers."""
    if plan:
        _show_plan(context, reference, as_json)
        return
    from edgebench.report.sections import run_json
    from edgebench.report.sections.run import show as as_text
    from edgebench.store.references import resolve

    runs = [run for _, run in resolve(context.store, reference)]
    if as_json:
        payloads = list(map(run_json.of_run, runs))
        context.terminal.json(payloads[0] if len(payloads) == 1 else {"runs": payloads})
        return
    for run in runs:
        context.terminal.block(as_text(run) if layers is None else as_text(run, layers, True))


def _show_plan(context: Context, reference: str, as_json: bool) -> None:
    from edgebench.report import plan_text, repeat_command
    from edgebench.store import references, selection

    (_, run), *others = references.resolve(context.store, reference)
    name, selected = selection.split(reference)
    if others:
        raise InputError(
            f"{name} has a run on each of {len(others) + 1} boards, and their plans may differ.",
            f"Name one: edgebench show {run.manifest.id} --plan",
        )
    keys, needs = repeat_command.plan(run)
    payload = {
        "workload": run.manifest.workload,
        "plan": plan_text.simplified(keys),
        "needs": needs,
    }
    text = repeat_command.plan_file(run, is_part=bool(selected.keys() - {"setup"}))
    context.terminal.result(as_json, payload, text.split("\n"), "")


@command(epilog=RUN_HELP, examples=["logs latest --failed", "logs jp43:CUDNN=1"])
@click.argument("reference", metavar="RUN")
@click.option("--failed", is_flag=True, help="Print only the steps that failed.")
def logs(context: Context, reference: str, failed: bool, as_json: bool) -> None:
    """Print the raw output of a run's builds, launches or imports."""
    from edgebench.report.sections import logs as step_logs
    from edgebench.store.references import resolve

    runs = resolve(context.store, reference)
    losses = list(filter(None, (folder.lost_output() for folder, _ in runs)))
    for loss in losses:
        context.terminal.warn(loss)
    entries = [
        entry
        for folder, run in runs
        for entry in step_logs.entries(run, folder)
        if not (failed and entry["ok"])
    ]
    if_empty = "No step failed." if failed else "Those cases have not run yet."
    if_empty = "No such output is left." if losses else if_empty
    context.terminal.result(as_json, entries, list(step_logs.as_text(entries)), if_empty)
