"""Turn the algorithms that a run has measured into a patch for the run's darknet source."""

from dataclasses import dataclass
from pathlib import Path

from edgebench import paths
from edgebench.analysis import algorithms, output_check
from edgebench.darknet import algorithm_patch, forks, patches
from edgebench.darknet import tree as trees
from edgebench.darknet.cache import Cache
from edgebench.errors import InputError
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Case, Run, SourceRef


@dataclass(frozen=True)
class AlgorithmPatch:
    diff: bytes
    cases: tuple[Case, ...]  # Its algorithms come from these.
    convolutions: int  # This counts the rows of its table.
    output_checked: bool  # If true, every row ran in a case whose output agreed with another's.


def make(folder: RunFolder, run: Run, source: Path | None = None) -> AlgorithmPatch:
    """Return the patch for the selected cases of a run. `source` replaces the run's own tree."""
    cases = _usable_cases(run)
    table: dict[tuple[int, ...], str] = {}
    checked = set()
    # A case that ran its fastest algorithms comes first, also if it was not selected: the gain
    # was measured, and the output was checked, with exactly those.
    twins = filter(None, (algorithms.fastest_twin(run, case) for case in cases))
    for case in sorted([*cases, *twins], key=lambda each: not algorithms.runs_fastest(each)):
        has_run = algorithms.runs_fastest(case)
        for each in algorithms.of_case(case):
            if each.measured and each.measured.key not in table:
                table[each.measured.key] = each.ran.algorithm if has_run else each.measured.fastest
                if has_run and case.agreement:
                    checked.add(each.measured.key)
    tree, name = _given_tree(source) if source else _measured_tree(folder, run, cases)
    diff = algorithm_patch.write(tree, table, name)
    return AlgorithmPatch(diff, tuple(cases), len(table), checked == table.keys())


def _usable_cases(run: Run) -> list[Case]:
    cases = [case for case in run.cases if any(each.measured for each in algorithms.of_case(case))]
    if not cases:
        raise InputError(
            f"No case of {run.manifest.id} has measured cuDNN's algorithms.",
            "Sweep a build with --flag GPU=1 --flag CUDNN=1, and write the patch from that run.",
        )
    for case in cases:
        if case.build and case.build.cuda_graph:
            remedy = f"Remove that line from the cfg of {case.model}, and sweep again."
            raise InputError(algorithms.NOT_WITH_GRAPH, remedy)
        fastest = algorithms.fastest_twin(run, case) or case
        if output_check.is_wrong(fastest):
            raise InputError(
                f"The output of `{fastest.name}` is wrong, so its algorithms must not be used.",
                "Select other cases, as in RUN:size=416. `edgebench show` has the details.",
            )
    if not any(map(algorithms.has_better_choice, cases)):
        raise InputError(
            "darknet already runs the fastest algorithm in every convolution.",
            "There is nothing to patch.",
        )
    return cases


def _given_tree(source: Path) -> tuple[trees.Tree, str]:
    path = paths.expand(source)
    tree = trees.from_archive(path) if path.is_file() else trees.from_folder(path)
    return forks.identify(tree, str(source)).tree, str(source)


def _measured_tree(folder: RunFolder, run: Run, cases: list[Case]) -> tuple[trees.Tree, str]:
    """Return the cases' source with its base patches, which is what `--patch` is applied to."""
    recipes = [(run.recipe.of_setup(case.setup), case) for case in cases]
    bases = {(recipe.source_of(case), recipe.base_patches) for recipe, case in recipes}
    (source, base_patches), *others = bases
    if others:
        raise InputError(
            "These cases were built from several sources, and a patch is for one.",
            "Select one, as in RUN:source=NAME, or name the tree to patch with --source.",
        )
    assert isinstance(source, SourceRef)
    if not (tree := Cache(paths.cache_dir()).tree(source.sha256)):
        raise InputError(
            f"The source {source.name} ({source.origin}) is not in this machine's cache.",
            "Name a folder that has it with --source.",
        )
    for patch in base_patches:
        changes = patches.parse(folder.input(patch.file), patch.name)
        tree = patches.apply(tree, changes, patch.name).tree
    return tree, source.name
