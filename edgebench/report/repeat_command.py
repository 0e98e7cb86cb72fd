"""This module writes the command lines and the plan that repeat a run."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from edgebench.notation import join_commas
from edgebench.report import plan_text, privacy
from edgebench.report.sections.workload import WorkloadSections
from edgebench.store.records.run import DARKNET_ENGINE, UNNAMED_BOARD, ModelRef, Recipe, Run

_ID_DATE_LENGTH = len("20200101-120000")
_Option = tuple[str, ...]


def public_reference(run_id: str, board_names: Mapping[str, str]) -> str:
    """Return a name for a run that redaction leaves alone. The date in an id selects it too."""
    return run_id if privacy.public(run_id, board_names) == run_id else run_id[:_ID_DATE_LENGTH]


def spelled_out(
    run: Run, stored: Run, variables: dict[str, str] | None = None
) -> tuple[str, list[str]]:
    """Return the full command line of a redacted run, and the things that it needs.

    A value that redaction has changed would measure something else. So the command takes it from
    a shell variable, and the shell stops if that is not set. Commands that are printed together
    share `variables`, which has the variable of each such value.
    """
    variables = {} if variables is None else variables
    needs = list(_needs(run))

    def hide(shown: str, value: str) -> str:
        name = variables.setdefault(value, f"HIDDEN_{len(variables) + 1}")
        needs.append(f"the shell variable {name}, set to the value that is hidden in {shown}")
        return f"${{{name}:?}}"

    recipe = run.recipe_if_swept
    write = _with_plan_file if recipe and (recipe.setups or recipe.exclude) else _command_line
    return write(run, stored, hide), list(dict.fromkeys(needs))


def _command_line(run: Run, stored: Run, hide: Callable[[str, str], str]) -> str:
    return " \\\n  ".join(shell_words(_options(run), _options(stored), hide))


def shell_words(
    shown: Iterable[_Option], stored: Iterable[_Option], hide: Callable[[str, str], str]
) -> Iterator[str]:
    """Yield each option as shell text. `hide` gives the text for a value that is redacted."""
    for option, as_given in zip(shown, stored, strict=False):
        words = []
        for word, given in zip(option, as_given, strict=True):
            name = re.match(r"[\w.]+=", word) if option[0] in ("--env", "--flag", "--set") else None
            prefix = name[0] if name else ""
            words.append(shlex.quote(word) if word == given else f'{prefix}"{hide(word, given)}"')
        yield " ".join(words)


def _with_plan_file(run: Run, stored: Run, hide: Callable[[str, str], str]) -> str:
    """Return a command that writes the plan to a file, and then runs it."""

    def marked(shown: Any, given: Any, key: str) -> Any:
        if isinstance(shown, dict):
            pairs = zip(shown.items(), given.values(), strict=False)
            return {name: marked(value, other, name) for (name, value), other in pairs}
        if isinstance(shown, list):
            return [marked(*pair, key) for pair in zip(shown, given, strict=False)]
        return shown if shown == given else f"<<{hide(f'{key} = {shown}', given)}>>"

    both = (_plan_parts(each, each.recipe.setups) for each in (run, stored))
    text = plan_text.as_toml(plan_text.joined(marked(next(both), next(both), "")))
    # The shell reads this text, so all but the variables is escaped.
    parts = re.split(r"<<(\$\{HIDDEN_\d+:\?\})>>", text)
    parts[::2] = [re.sub(r"[\\$`]", r"\\\g<0>", part) for part in parts[::2]]
    file = f"plan-{run.manifest.id[:_ID_DATE_LENGTH]}.toml"
    return "\n".join(
        [
            f"cat > {shlex.quote(file)} <<PLAN &&",
            "".join(parts),
            "PLAN",
            shlex.join(["edgebench", run.manifest.workload, "--plan", file]),
        ]
    )


def plan(run: Run) -> tuple[plan_text.Keys, list[str]]:
    """Return the plan that gives a run's cases, and what it needs but cannot contain."""
    keys = plan_text.joined(_plan_parts(run, {case.setup for case in run.cases}))
    return keys, list(_needs(run))


def setups(run: Run) -> dict[str, plan_text.Keys]:
    """Return the keys that set each setup of `run`'s cases apart from the run's other setups."""
    every = plan_text.joined(_plan_parts(run, run.recipe.setups))["setup"]
    return {name: keys for name, keys in every.items() if any(c.setup == name for c in run.cases)}


def plan_file(run: Run, is_part: bool = False) -> str:
    """Return the text of `show --plan`. `is_part` says that not just setups were selected."""
    keys, needs = plan(run)
    notes = [f"It needs {need}." for need in needs]
    if is_part:
        notes.insert(0, "It also gives cases that were not selected. To drop them, add `exclude`.")
    return plan_text.as_file(run.manifest.workload, keys, notes)


def _plan_parts(run: Run, names: Collection[str | None]) -> plan_text.Keys:
    """Return all the keys of each of these setups, or those of a run that has no setups."""

    def keys(recipe: Recipe) -> plan_text.Keys:
        (_, _, *board), *options = sweep_options(run, recipe)
        return plan_text.keys_of([board, *options])

    recipe, names = run.recipe, names or {case.setup for case in run.cases}
    setups = {name: keys(own) for name, own in recipe.setups.items() if name in names}
    exclusions = [
        {**each, "setup": [name for name in each["setup"] if name in names]}
        if "setup" in each
        else each
        for each in recipe.exclude
    ]
    exclude = plan_text.exclude_of(each for each in exclusions if all(each.values()))
    return {"setup": setups, "exclude": exclude, "top": {} if setups else keys(recipe)}


def _options(run: Run) -> Iterator[_Option]:
    recipe = run.recipe_if_swept
    return sweep_options(run, recipe) if recipe else _import_options(run)


def _needs(run: Run) -> Iterator[str]:
    recipe = run.recipe_if_swept
    if recipe is None:
        yield "the logs"
        return
    for source in recipe.sources:
        commit = f", {source.commit_text}" if source.commit_text else ""
        yield f"the source {source.name} as it was (id {source.id}{commit})"
    for title, refs in (("cuDNN", recipe.cudnn), ("CUDA", recipe.cuda)):
        yield from (f"{title} {ref.name} in {ref.spec}" for ref in refs if ref.sha256)
    for model in recipe.models:
        if not (model.name_in_source and model.source):
            yield f"{_cfg(model)}, which the stored run has as inputs/{model.file}"
    recipes = recipe.setups.values() or [recipe]
    patches = [patch for each in recipes for patch in (*each.base_patches, *each.patches)]
    for patch in dict.fromkeys(patches):
        stored = f" as ./{patch.name}.patch, which the stored run has as inputs/{patch.file}"
        yield f"the patch {patch.name}" + ("" if patch.path else stored)
    if image := recipe.image:
        yield f"the image {image.name}" + (" and its class names" if image.class_names else "")
    if flags := " ".join(f"{name}={value}" for name, value in recipe.base_flags.items()):
        yield f"the profile {run.manifest.profile}, which set {flags}"


def _cfg(model: ModelRef) -> str:
    """Name the cfg that was measured. A bare name would find the source's, which may differ."""
    if model.name_in_source and model.source:
        return model.name_in_source
    return str(model.origin or f"./{model.name}.cfg")


def sweep_options(run: Run, recipe: Recipe) -> Iterator[_Option]:
    yield "edgebench", run.manifest.workload, "--board", run.manifest.board
    for source in recipe.sources:
        yield "--source", "distro" if source.origin.kind == "distro" else str(source.origin)
    for option, patches in (("--base-patch", recipe.base_patches), ("--patch", recipe.patches)):
        yield from ((option, patch.path or f"{patch.name}.patch") for patch in patches)
    for model in {model.name: model for model in recipe.models}.values():
        yield "--model", _cfg(model) + (f"={model.weights.origin}" if model.weights else "")
    for option, axes in (("--flag", recipe.flags), ("--env", recipe.env)):
        yield from ((option, f"{name}={join_commas(values)}") for name, values in axes.items())
    yield from (("--secret-env", name) for name in recipe.unstored_env)
    image = recipe.image
    settings = recipe.controls
    values = {
        "--engine": None if recipe.engines == (DARKNET_ENGINE,) else join_commas(recipe.engines),
        "--engine-python": recipe.engine_python,
        "--cudnn": tuple(join_commas([ref.spec]) for ref in recipe.cudnn),
        "--cuda": tuple(join_commas([ref.spec]) for ref in recipe.cuda),
        "--size": join_commas(recipe.sizes) or None,
        "--algorithms": join_commas(recipe.algorithms) or None,
        "--power-mode": join_commas(settings.power_modes) or None,
        "--cpus": join_commas(settings.cpus) or None,
        "--cool-to": settings.cool_to,
        "--cool-timeout": settings.cool_timeout_s if settings.cool_to else None,
        "--telemetry": None if settings.telemetry == "auto" else settings.telemetry,
        "--own-cfg": recipe.own_cfg or None,
        "--image": image and (image.path or image.name),
        "--names": (image.names_path or "names.txt") if image and image.class_names else None,
        "--timeout": f"{recipe.timeout_s:.0f}",
        "--max-clocks": settings.max_clocks or None,
        "--seed": recipe.seed or None,
        **WorkloadSections.of(run.manifest.workload).repeat_options(recipe),
    }
    for option, value in values.items():
        if value is True:
            yield (option,)
        elif isinstance(value, tuple):
            yield from ((option, each) for each in value)
        elif value is not None:
            yield option, str(value)


def _import_options(run: Run) -> Iterator[_Option]:
    manifest = run.manifest
    names = [f"./{log.name}" if log.name.startswith("-") else log.name for log in manifest.logs]
    yield "edgebench", "import", *names
    if manifest.board != UNNAMED_BOARD:
        yield "--board", manifest.board
    imported = [(case, case.imported) for case in run.cases if case.imported]
    if any(len(details.logs) > 1 for _, details in imported):
        yield ("--same-case",)
    given = {
        "board_model" if key == "model" else key: getattr(manifest.environment, key)
        for key, origin in manifest.fact_origins.items()
        if origin == "set"
    }
    for case, details in imported:
        given |= {
            f"flag.{name}": case.flags[name]
            for name, origin in details.flag_origins.items()
            if origin == "set"
        }
        given |= {f"env.{name}": value for name, value in case.env.items()}
    # The run does not store whether these came from a log or from --set. Repeating them is safe.
    for key in ("model", "size"):
        if len(values := {getattr(case, key) for case in run.cases}) == 1 and all(values):
            given[key] = values.pop()
    yield from (("--set", f"{key}={value}") for key, value in given.items())
