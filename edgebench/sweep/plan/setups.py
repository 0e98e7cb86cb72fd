"""Plan each setup as a request of its own, then join the setups into one run."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from edgebench.darknet.cache import Cache
from edgebench.errors import InputError, suggestion
from edgebench.store import selection
from edgebench.store.records.run import Case, Recipe, Run
from edgebench.sweep.plan import matrix
from edgebench.sweep.plan.matrix import PlannedCase
from edgebench.sweep.plan.recipe import ResolvedRequest, resolve_request
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.plan.workload import WorkloadPlanner
from edgebench.sweep.request import Exclusion, SweepRequest, check_case_count


def plan_cases(
    request: SweepRequest,
    like: Run | None,
    workload: WorkloadPlanner,
    target: TargetBoard,
    cache: Cache,
) -> tuple[ResolvedRequest, list[PlannedCase]]:
    """Return the inputs of the whole run, and its cases without the excluded ones."""
    parts: dict[str, ResolvedRequest] = {}
    planned: list[PlannedCase] = []
    for name, own_request, own_like in _requests(request, like):
        with _in_setup(name):
            part = resolve_request(
                own_request, own_like, workload, target, cache, [*parts.values()]
            )
            planned += _named(name, matrix.expand(part, target, cache), part.recipe)
        check_case_count(len(planned))
        if twin := next((n for n, other in parts.items() if other.recipe == part.recipe), None):
            target.dialog.warn(
                f"The setups {twin} and {name} are the same, so only noise can tell them apart. "
                "An option on the command line holds for every setup."
            )
        parts[name] = part
    resolved = _joined(parts) if parts else resolve_request(request, like, workload, target, cache)
    planned = planned if parts else matrix.expand(resolved, target, cache)

    exclusions = like.recipe.exclude if like and request.exclude is None else request.exclude or ()
    planned, used = _without(exclusions, planned, target)
    return replace(resolved, recipe=resolved.recipe.model_copy(update={"exclude": used})), [
        replace(each, case=each.case.model_copy(update={"id": f"case{number}"}))
        for number, each in enumerate(planned, 1)
    ]


def _requests(
    request: SweepRequest, like: Run | None
) -> Iterator[tuple[str, SweepRequest, Run | None]]:
    """Yield each setup's name and request, with the part of the earlier run that it repeats."""
    stored = like.recipe.setups if like else {}
    requests = request.setups or dict.fromkeys(stored, request)
    for name in request.only_setups:
        if name not in requests:
            raise InputError(
                f"There is no setup {name!r}.",
                f"{suggestion(name, requests)}The setups are: {', '.join(requests) or 'none'}.",
            )
    for name, own in requests.items():
        if request.only_setups and name not in request.only_setups:
            continue
        if not like:
            yield name, own, None
            continue
        if stored and name not in stored:
            raise InputError(
                f"{like.manifest.id} has setups, but none is called {name}, so it is not clear "
                "which to repeat.",
                f"Write its plan out, and add to that: edgebench show {like.manifest.id} --plan",
            )
        recipe = like.recipe.of_setup(name)
        # A setup changes single names. To replace all flags would make the setups the same.
        flags = own.flags if request.flags and not stored else recipe.flags | own.flags
        env = own.env if request.env and not stored else recipe.env | own.env
        env = {key: values for key, values in env.items() if key not in own.secret_env}
        cases = [
            c.model_copy(update={"setup": name}) for c in like.cases if c.setup in (name, None)
        ]
        part = Run(manifest=like.manifest, recipe=recipe, cases=tuple(cases))
        yield name, replace(own, like=request.like, flags=flags, env=env), part


@contextmanager
def _in_setup(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the setup {name}: {error.cause}", error.remedy) from error


def _named(setup: str, planned: Sequence[PlannedCase], recipe: Recipe) -> Iterator[PlannedCase]:
    """Put the setup's name in place of all that its cases have in common."""
    words = [_words(each.case) for each in planned]
    common = set(words[0]).intersection(*words)
    if recipe.flags.get("GPU") != ("0",):
        common.discard("GPU=0")  # A GPU was expected, and the name must show that there is none.
    for each, own in zip(planned, words, strict=True):
        name = " ".join(
            [each.case.model, each.case.size, setup, *(w for w in own if w not in common)]
        )
        yield replace(each, case=each.case.model_copy(update={"name": name, "setup": setup}))


def _words(case: Case) -> list[str]:
    """Return what follows the model and size in a case's name. A value may contain spaces."""
    rest = case.name.removeprefix(f"{case.model} {case.size}").strip()
    return re.split(r" (?=[\w.]+=)", rest) if rest else []


def _joined(parts: Mapping[str, ResolvedRequest]) -> ResolvedRequest:
    recipes = {name: part.recipe for name, part in parts.items()}
    with_mode = [name for name, recipe in recipes.items() if recipe.controls.power_modes]
    if with_mode and (without := [name for name in recipes if name not in with_mode]):
        raise InputError(
            f"The setup {with_mode[0]} sets a power mode and {without[0]} does not, so "
            f"{without[0]} would run in the mode of whichever launch came before it.",
            "Give power_mode at the top level too, or in every setup.",
        )
    every = list(parts.values())
    shared = tuple(
        patch
        for patch in every[0].recipe.base_patches
        if all(patch in recipe.base_patches for recipe in recipes.values())
    )
    recipe = _union([*recipes.values()]).model_copy(
        update={"setups": recipes, "base_patches": shared}
    )
    return replace(
        every[0],
        recipe=recipe,
        variants=tuple(variant for part in every for variant in part.variants),
        models=_union([part.models for part in every]),
        files={name: data for part in every for name, data in part.files.items()},
        warnings=_union([part.warnings for part in every]),
        earlier_cases=tuple(case for part in every for case in part.earlier_cases),
    )


def _union(values: Sequence[Any]) -> Any:
    """Join lists, tables and records. Of a single value, keep the first setup's."""
    first = values[0]
    if any(value is None for value in values) or all(value == first for value in values):
        return first
    if isinstance(first, BaseModel):
        return first.model_copy(update=_union([dict(value) for value in values]))
    if isinstance(first, dict):
        keys = dict.fromkeys(key for value in values for key in value)
        return {key: _union([value[key] for value in values if key in value]) for key in keys}
    if isinstance(first, tuple):
        items = [item for value in values for item in value]
        return tuple(item for number, item in enumerate(items) if item not in items[:number])
    return first


def _without(
    exclusions: Sequence[Exclusion], planned: list[PlannedCase], target: TargetBoard
) -> tuple[list[PlannedCase], tuple[Exclusion, ...]]:
    """Return the cases that are left, and the exclusions that concern the setups of this run."""
    if not exclusions:
        return planned, ()
    values = selection.selectable_values([each.case for each in planned])
    setups = {each.case.setup for each in planned}
    excluded: set[int] = set()
    used = []
    for exclusion in exclusions:
        if "setup" in exclusion:
            exclusion = exclusion | {"setup": tuple(n for n in exclusion["setup"] if n in setups)}
            if not exclusion["setup"]:
                continue
        exclusion = {
            key: tuple(_as_selected(text, {each.get(key) for each in values}) for text in texts)
            for key, texts in exclusion.items()
        }
        matches = {
            number
            for number, each in enumerate(values)
            if all(each.get(key) in texts for key, texts in exclusion.items())
        }
        if matches:
            used.append(exclusion)
        else:
            terms = " ".join(f"{key}={','.join(texts)}" for key, texts in exclusion.items())
            known = dict.fromkeys(
                f"{k}={each[k]}" for k in exclusion for each in values if k in each
            )
            target.dialog.warn(
                f"No case has {terms}, so that entry of exclude has no effect. "
                f"The cases have: {', '.join(known) or 'none of its keys'}."
            )
        excluded |= matches
    if len(excluded) == len(planned):
        raise InputError("exclude leaves no case to run.", "Remove one of its entries.")
    return [each for number, each in enumerate(planned) if number not in excluded], tuple(used)


def _as_selected(text: str, values: set[str | None]) -> str:
    """Return the name that cases have for a source, patch or model that is given by its path."""
    name = posixpath.basename(text.partition(".cfg=")[0].rstrip("/"))
    names = (text, name, posixpath.splitext(name)[0]) if re.search("[./]", text) else ()
    return next((each for each in names if each in values), text)
