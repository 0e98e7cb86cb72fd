"""This module writes the command lines that repeat a published run."""

import re
import shlex
from collections.abc import Iterator, Mapping

from edgebench.notation import join_commas
from edgebench.report import privacy
from edgebench.report.sections.workload import WorkloadSections
from edgebench.store.records.run import DARKNET_ENGINE, UNNAMED_BOARD, ModelRef, Recipe, Run

_ID_DATE_LENGTH = len("20200101-120000")
_Option = tuple[str, ...]


def public_reference(run_id: str, board_names: Mapping[str, str]) -> str:
    """Return a name for a run that redaction leaves alone. The date in an id selects it too."""
    return run_id if privacy.public(run_id, board_names) == run_id else run_id[:_ID_DATE_LENGTH]


def spelled_out(run: Run, stored: Run) -> tuple[str, list[str]]:
    """Return the full command line of a redacted run, and the things that it needs.

    A value that redaction has changed would measure something else. So the command takes it from
    a shell variable, and the shell stops if that is not set.
    """
    as_given = {word for option in _options(stored) for word in option}
    lines: list[str] = []
    hidden: list[str] = []
    for option in _options(run):
        words = []
        for word in option:
            if word in as_given:
                words.append(shlex.quote(word))
                continue
            name = re.match(r"[\w.]+=", word) if option[0] in ("--env", "--flag", "--set") else None
            prefix, variable = name[0] if name else "", f"HIDDEN_{len(hidden) + 1}"
            words.append(f'{prefix}"${{{variable}:?}}"')
            hidden.append(
                f"the shell variable {variable}, set to the value that is hidden in {word}"
            )
        lines.append(" ".join(words))
    return " \\\n  ".join(lines), [*_needs(run), *hidden]


def _options(run: Run) -> Iterator[_Option]:
    recipe = run.recipe_if_swept
    return _sweep_options(run, recipe) if recipe else _import_options(run)


def _needs(run: Run) -> Iterator[str]:
    recipe = run.recipe_if_swept
    if recipe is None:
        yield "the logs"
        return
    for source in recipe.sources:
        commit = f", {source.commit_text}" if source.commit_text else ""
        yield f"the source {source.name} as it was (id {source.id}{commit})"
    for model in recipe.models:
        if not (model.name_in_source and model.source):
            yield f"{_cfg(model)}, which the stored run has as inputs/{model.file}"
    yield from (f"the patch {patch.name}" for patch in (*recipe.base_patches, *recipe.patches))
    if image := recipe.image:
        yield f"the image {image.name}" + (" and its class names" if image.class_names else "")
    if flags := " ".join(f"{name}={value}" for name, value in recipe.base_flags.items()):
        yield f"the profile {run.manifest.profile}, which set {flags}"


def _cfg(model: ModelRef) -> str:
    """Name the cfg that was measured. A bare name would find the source's, which may differ."""
    if model.name_in_source and model.source:
        return model.name_in_source
    return str(model.origin or f"./{model.name}.cfg")


def _sweep_options(run: Run, recipe: Recipe) -> Iterator[_Option]:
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
