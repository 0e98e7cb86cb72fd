"""Report differences in what the two sides were built from."""

from collections.abc import Iterator

from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import WarningCode


def find(case: CaseComparison) -> Iterator[Finding]:
    runs, old, new = case.runs, case.base.build, case.new.build
    if not old or not new:
        return
    before, after = _describe(runs.base, case.base), _describe(runs.new, case.new)
    if before != after:
        warnings = dict.fromkeys((*runs.base.manifest.warnings, *runs.new.manifest.warnings))
        yield from (
            Finding(w.code, w.message) for w in warnings if w.code == WarningCode.CFG_DIFFERS
        )
    dependencies = {old.dependencies_sha256, new.dependencies_sha256} - {None}
    if old.source_sha256 != new.source_sha256:
        how = f"{before} in BASE, {after} in NEW"
        if before == after:
            how = f"both sides are {before}, but the contents of the patches differ"
        yield Finding("source-differs", f"The darknet source differs: {how}.")
    elif old.key == new.key and len(dependencies) > 1:
        yield Finding(
            "dependencies-differ",
            "The source and the flags are the same, but a header or a library outside the source "
            "differs between the two builds.",
        )


def _describe(run: Run, case: Case) -> str:
    """Name a case's source by the id that `show` prints, with its commit and its patches."""
    source = run.recipe.source_of(case) if run.recipe_if_swept else None
    if source is None:
        return case.source
    base_patches = run.recipe.of_setup(case.setup).base_patches
    patches = [*(patch.name for patch in base_patches), *filter(None, [case.patch])]
    commit = f" ({source.commit_text})" if source.commit_text else ""
    return " + ".join([source.id + commit, *patches])
