"""This module writes the `bisect` command for a case that changed between two runs."""

import re

from edgebench.report import repeat_command
from edgebench.store.records.nvidia import KINDS
from edgebench.store.records.run import Case, Recipe, Run, SourceRef

_COMMIT_DIGITS = 12
# These options of the repeat command describe the case or its conditions, and `bisect` has them.
_KEPT = {
    *("--base-patch", "--model", "--own-cfg", "--size", "--flag", "--env", "--secret-env"),
    *("--cudnn", "--cuda", "--algorithms", "--power-mode", "--cpus", "--max-clocks"),
    *("--cool-to", "--cool-timeout"),
}
Side = tuple[Run, Case]


def spelled_out(
    before: Side, after: Side, stored_after: Side, faster: bool
) -> tuple[str, list[str]] | None:
    """Return the command and what it needs, or None if the darknet commit is not known to differ.

    `before` and `after` are redacted. `stored_after` shows which values redaction has changed.
    """
    old, new = _source(*before), _source(*after)
    good, bad = _commit(old), _commit(new)
    if not (old and new and good and bad) or good == bad:
        return None
    needs = []
    if new.origin.kind == "board":
        needs.append(f"a clone of {new.origin} in ./darknet")
    if old.dirty or new.dirty:
        needs.append("the cause to be committed: a run had changes that were not")

    def hide(shown: str, value: str) -> str:
        name = f"HIDDEN_{len(needs) + 1}"
        needs.append(f"the shell variable {name}, set to the value that is hidden in {shown}")
        return f"${{{name}:?}}"

    ends = ("--good", good[:_COMMIT_DIGITS], "--bad", bad[:_COMMIT_DIGITS])
    direction = [("--faster",)] if faster else []
    shown, given = ([*_options(*side, ends), *direction] for side in (after, stored_after))
    return " ".join(repeat_command.shell_words(shown, given, hide)), needs


def _source(run: Run, case: Case) -> SourceRef | None:
    return run.recipe.source_of(case) if run.recipe_if_swept else None


def _commit(source: SourceRef | None) -> str | None:
    """Return the commit of a source. An early run has it only in the origin."""
    commit = source and (source.commit or source.origin.revision)
    return commit if commit and re.fullmatch("[0-9a-f]{40,}", commit) else None


def _options(run: Run, case: Case, ends: tuple[str, ...]) -> list[tuple[str, ...]]:
    source = _source(run, case)
    assert source
    repository = "./darknet" if source.origin.kind == "board" else source.origin.location
    of_sweep = repeat_command.sweep_options(run, _only(run.recipe.of_setup(case.setup), case))
    return [
        ("edgebench", "bisect", "--board", run.manifest.board),
        ("--source", repository, *ends),
        *(option for option in of_sweep if option[0] in _KEPT),
    ]


def _only(recipe: Recipe, case: Case) -> Recipe:
    """Return the recipe with only this case's value of each axis."""

    def setting(name: str) -> tuple[str, ...]:
        return (case.settings[name],) if name in case.settings else ()

    settings = {"power_modes": setting("power_mode"), "cpus": setting("cpus")}
    own_patch = (patch for patch in recipe.patches if patch.name == case.patch)
    return recipe.model_copy(
        update={
            "base_patches": (*recipe.base_patches, *own_patch),
            "models": tuple(model for model in recipe.models if model.name == case.model),
            "sizes": () if "size" in case.from_own_cfg else (case.size,),
            "flags": {name: (case.flags[name],) for name in recipe.flags if name in case.flags},
            "env": {name: (value,) for name, value in case.env.items()},
            "algorithms": setting("algorithms"),
            "controls": recipe.controls.model_copy(update=settings),
            **{
                kind: tuple(ref for ref in getattr(recipe, kind) if ref.name == getattr(case, kind))
                for kind in KINDS
            },
        }
    )
