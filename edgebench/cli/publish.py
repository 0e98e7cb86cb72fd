"""plot and report."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edgebench.cli import compare
from edgebench.cli.context import Context, json_option
from edgebench.cli.runs import RUN_HELP
from edgebench.errors import InputError

if TYPE_CHECKING:
    from edgebench.analysis.comparison import Comparison
    from edgebench.report.plots import Plot
    from edgebench.store.folder import RunFolder
    from edgebench.store.records import Run

    Runs = list[tuple[RunFolder, Run]]

_FORMATS = ("png", "svg", "pdf")
_NOTE_EVERY = 25
_out_option = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write to.",
)


@click.command(epilog=RUN_HELP)
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@_out_option
@click.option(
    "--format",
    "formats",
    multiple=True,
    metavar=",".join(_FORMATS),
    help="One or several. [default: png]",
)
@click.option(
    "--history", is_flag=True, help="Draw the history from every stored run of these boards."
)
@json_option
@click.pass_obj
def plot(
    context: Context,
    references: tuple[str, ...],
    out: Path,
    formats: tuple[str, ...],
    history: bool,
    as_json: bool,
) -> None:
    """Draw the plots of runs. Two runs are also compared, and several give a history."""
    from edgebench import notation, places
    from edgebench.report.plots import files

    forms = notation.parse_list(each.lower() for each in formats) or _FORMATS[:1]
    if unknown := [form for form in forms if form not in _FORMATS]:
        raise InputError(f"Plots cannot be {unknown[0]!r}.", f"The formats: {', '.join(_FORMATS)}.")
    written, left_out = [], []
    for name, found in _plots(context, references, history):
        if found.figure is None:
            left_out.append({"name": name, "reason": found.reason})
            context.terminal.note(f"Left out {name}: {found.reason}.")
            continue
        paths = [places.expand(out) / f"{name}.{form}" for form in forms]
        for path, form in zip(paths, forms, strict=True):
            compare.save(path, files.render(found.figure, form))
        written.append({"name": name, "title": found.title, "files": list(map(str, paths))})
        if not as_json:
            context.terminal.lines(map(str, paths))
    if as_json:
        context.terminal.json({"plots": written, "left_out": left_out})


def _plots(
    context: Context, references: Sequence[str], history: bool
) -> Iterator[tuple[str, "Plot"]]:
    from edgebench.report import plots, privacy
    from edgebench.report.plots import captions

    runs = _named(context, references)
    aliases = privacy.board_names(run.manifest.board for _, run in runs)
    manifests = [privacy.public_run(run, aliases).manifest for _, run in runs]
    boards = {manifest.board for manifest in manifests}
    names = [captions.run_name(m) + f" {m.board}" * (len(boards) > 1) for m in manifests]
    for (folder, run), slug in zip(runs, plots.slugs(names), strict=True):
        prefix = f"{slug}-" * (len(runs) > 1)
        yield from ((prefix + each.name, each) for each in plots.of_run(run, folder))
    if found := _comparison(context, references):
        yield from ((each.name, each) for each in plots.of_comparison(found))
    if history:
        wanted = {run.manifest.board for _, run in runs}
        stored = [each for each in _stored(context) if each[1].manifest.board in wanted]
        runs = list({run.manifest.id: (folder, run) for folder, run in stored + runs}.values())
    if history or len(runs) > len(boards):
        yield from ((each.name, each) for each in plots.of_history(run for _, run in runs))


@click.command(epilog=RUN_HELP)
@click.argument("references", metavar="[RUN]...", nargs=-1)
@_out_option
@click.option("--title", metavar="TEXT", help="The heading of the index.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 61),
    metavar="N",
    help="The most processes that draw at once. [default: one for each core, up to 8]",
)
@json_option
@click.pass_obj
def report(
    context: Context,
    references: tuple[str, ...],
    out: Path,
    title: str | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Write a static site of the runs named, or of all. Two named runs are compared."""
    from dataclasses import asdict

    from edgebench import places
    from edgebench.report.site import build
    from edgebench.report.text import count

    runs = _named(context, references) if references else _stored(context)
    if not runs:
        raise InputError(
            f"There are no runs in {context.store.root}.", "Try: edgebench sweep --board local"
        )

    def on_page(done: int, total: int) -> None:
        if done % _NOTE_EVERY == 0:
            context.terminal.note(f"Made {done} of {total} pages")

    named, out = _comparison(context, references), places.expand(out)
    jobs = jobs or min(os.cpu_count() or 1, 8)
    built = build.write(out, runs, named, title or build.DEFAULT_TITLE, on_page, jobs)
    tally = [count(built.runs, "run"), count(built.comparisons, "comparison")]
    context.terminal.result(
        as_json,
        {"index": str(out / "index.html"), **asdict(built)},
        f"{out / 'index.html'}: {', '.join(tally)}, {count(built.boards, 'board')}",
    )


def _named(context: Context, references: Sequence[str]) -> "Runs":
    """Each run once, with every case that any reference picks."""
    picked: dict[str, tuple[RunFolder, set[str]]] = {}
    for reference in references:
        for folder, run in context.runs(reference):
            picked.setdefault(run.manifest.id, (folder, set()))[1].update(c.id for c in run.cases)
    return [
        (folder, run.model_copy(update={"cases": tuple(c for c in run.cases if c.id in ids)}))
        for folder, ids in picked.values()
        for run in [folder.run()]
    ]


def _stored(context: Context) -> "Runs":
    """A damaged run is reported, and hides no other."""
    found = {}
    for folder, manifest in context.store.entries():
        try:
            found[manifest.id] = folder, folder.run()
        except InputError as error:
            context.terminal.warn(str(error))
    return list(found.values())


def _comparison(context: Context, references: Sequence[str]) -> "Comparison | None":
    from edgebench.analysis.verdicts import DEFAULT_MARGIN

    if len(set(references)) != 2 or len(references) != 2:
        return None
    try:
        return compare.compared(context, references[0], references[1], DEFAULT_MARGIN)
    except InputError as error:
        context.terminal.note(error.cause)
        return None
