"""This module compares two runs that the user has named, and names them for publishing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from edgebench import notation
from edgebench.analysis import comparison
from edgebench.analysis.comparison import Comparison
from edgebench.analysis.verdicts import DEFAULT_MARGIN
from edgebench.errors import InputError
from edgebench.report import earlier_runs
from edgebench.report.sections.comparison import reasons as unpaired_reasons
from edgebench.store import references, selection
from edgebench.store.records.job import Job
from edgebench.store.records.run import Run
from edgebench.store.store import LATEST, Store


def _fraction(option: str, percent: str | float | None) -> float | None:
    try:
        return None if percent is None else notation.parse_percent(str(percent))
    except InputError as error:
        raise InputError(f"{option} {error.cause}", error.remedy) from None


def compare(
    store: Store,
    base: str,
    new: str,
    margin_percent: str | float | None = None,
    offset_percent: str | float | None = None,
) -> Comparison:
    margin, offset = _fraction("--margin", margin_percent), _fraction("--offset", offset_percent)
    base_runs, new_runs = ([run for _, run in references.resolve(store, r)] for r in (base, new))
    (_, base_selector), (_, new_selector) = selection.split(base), selection.split(new)
    free = selection.absent(base_selector, new_runs) + selection.absent(new_selector, base_runs)
    runs = [*base_runs, *new_runs]
    is_one_run = len({run.manifest.id for run in runs}) == 1
    if margin is None and is_one_run and runs[0].recipe_if_swept:
        margin = runs[0].recipe.margin  # --until-decided stopped by this margin.
    margin = DEFAULT_MARGIN if margin is None else margin
    entries = [] if is_one_run or offset is not None else store.scan()[0]
    earlier = earlier_runs.load(earlier_runs.StoredRuns(entries).before(r.manifest for r in runs))
    result = comparison.compare(base_runs, new_runs, margin, free, (base, new), earlier, offset)
    a_case_broke = any(each.counterpart for each in result.lost)
    if not result.cases and not a_case_broke:
        raise nothing_to_compare(unpaired_reasons(result))
    return result


def jobs_of(store: Store, *names: str) -> dict[str, Job]:
    """Return the job of each swept run that has one of these names, by the run's id."""
    runs = [each for name in names for each in references.resolve(store, name)]
    return {run.manifest.id: folder.planned_job() for folder, run in runs if run.recipe_if_swept}


def refuse_if_superseded(store: Store, new: str, result: Comparison) -> None:
    """Keep a gate from passing on `latest` while a newer run of that board is not collected."""
    if selection.split(new)[0].partition("@")[0] != LATEST:
        return
    entries, unreadable = store.scan()
    for used in (pair.new.manifest for pair in result.runs):
        for run in unreadable:
            if run.may_be_on(used.board) and run.may_have_stopped_after(used):
                raise run.error_for("The newest run", "To check another run, give its id.")
        for _, other in entries:
            is_newer = other.board == used.board and other.started_at > used.last_change
            if is_newer and other.status == "running":
                raise InputError(
                    f"The gate cannot pass on `latest`, because {other.id} is newer than "
                    f"{used.id} and is not finished.",
                    f"Give the id of the run to check, or first run: edgebench resume {other.id}",
                )


def compare_if_two(
    store: Store, names: Sequence[str], note: Callable[[str], None]
) -> Comparison | None:
    """Compare exactly two runs. If they do not pair, say so, and let `plot` or `report` go on."""
    if len(set(names)) != 2 or len(names) != 2:
        return None
    try:
        return with_stable_names(compare(store, names[0], names[1]))
    except InputError as error:
        note(error.cause)
        return None


def with_stable_names(result: Comparison) -> Comparison:
    """Name the runs by label or id, since `latest` or a path means nothing to a later reader."""
    sides = [pair.base for pair in result.runs], [pair.new for pair in result.runs]
    for by_label in (True, False):
        base, new = map(_stable_name, result.names, sides, [by_label] * 2)
        if base != new:
            return replace(result, names=(base, new))
    return result


def _stable_name(reference: str, runs: Sequence[Run], by_label: bool) -> str:
    name, _ = selection.split(reference)
    manifest = runs[0].manifest
    if runs[1:] or name == f"{manifest.label}@{manifest.board}":
        return reference
    return ((by_label and manifest.label) or manifest.id) + reference.removeprefix(name)


def nothing_to_compare(reasons: Sequence[str]) -> InputError:
    return InputError(
        "There is nothing to compare." + "".join(f"\n  {reason}" for reason in reasons[:12]),
        "To compare any two cases, select one on each side, as in RUN:OPENMP=1,size=416.",
    )
