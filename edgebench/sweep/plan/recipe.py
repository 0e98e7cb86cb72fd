"""Turn a request into a recipe and the files that it names. All is checked before any upload."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from edgebench import paths
from edgebench.darknet import flags, network
from edgebench.darknet.cache import Cache
from edgebench.darknet.forks import Darknet
from edgebench.darknet.forks.alexeyab import ALEXEYAB
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError
from edgebench.onboard.toolchain import HOME
from edgebench.store.records.base import RunWarning
from edgebench.store.records.nvidia import Kind
from edgebench.store.records.run import DARKNET_ENGINE, Case, Recipe, Run, SourceRef
from edgebench.sweep import secret_env
from edgebench.sweep.inputs import check_image, models, nvidia, own_cfgs, shared_names, variants
from edgebench.sweep.inputs.fetch import DISTRO, ON_BOARD, SOURCE_KINDS, Fetcher, absolute_spec
from edgebench.sweep.inputs.models import Model
from edgebench.sweep.inputs.run_files import RunFiles, unique_name
from edgebench.sweep.inputs.variants import Variant
from edgebench.sweep.plan import schedule, settings
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.request import (
    DEFAULT_LAUNCHES,
    DEFAULT_LAUNCHES_WITH_TURNS,
    DEFAULT_MODEL,
    DEFAULT_TIMEOUT_S,
    SweepRequest,
)

if TYPE_CHECKING:
    from edgebench.sweep.plan.workload import WorkloadPlanner

T = TypeVar("T")
Axes = dict[str, tuple[str, ...]]

NO_SOURCE = Darknet(Tree({}), ALEXEYAB)  # It reads any fork's usual weights file.
_DEFAULTS = Recipe(
    sources=(),
    base_patches=(),
    patches=(),
    models=(),
    sizes=(),
    base_flags={},
    flags={},
    env={},
    launches=DEFAULT_LAUNCHES,
    passes=None,
    warmup=None,
    timer="auto",
    timeout_s=DEFAULT_TIMEOUT_S,
    seed=0,
)


@dataclass(frozen=True)
class ResolvedRequest:
    recipe: Recipe
    variants: tuple[Variant, ...]
    models: tuple[Model, ...]
    files: dict[str, bytes]  # The run stores these, so that it can be repeated.
    warnings: tuple[RunWarning, ...]
    earlier_cases: tuple[Case, ...]  # These are from the --like run, if it ran on the same board.
    cfg_is_patched: bool = False
    nvidia_axes: dict[Kind, tuple[nvidia.Choice, ...]] = field(default_factory=dict)

    @property
    def first_darknet(self) -> Darknet:
        """Return the darknet whose weights format and arithmetic the other engines follow."""
        return self.variants[0].darknet if self.variants else NO_SOURCE


def combinations(axes: Axes) -> list[dict[str, str]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def assignments(values: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in values.items()]


def resolve_request(
    request: SweepRequest,
    like: Run | None,
    workload: "WorkloadPlanner",
    target: TargetBoard,
    cache: Cache,
    earlier_setups: Sequence[ResolvedRequest] = (),
) -> ResolvedRequest:
    """Take each value from the request, else from the run to repeat, else from the defaults."""
    earlier = like.recipe if like else _DEFAULTS
    secret_names, env = secret_env.choose(request, earlier)
    fetcher, files = Fetcher(cache, target.link, target.dialog), RunFiles(request.like)
    image = check_image.read(request, earlier.image, files)
    workload_fields = workload.recipe_fields(request, earlier, cache, target.dialog)
    base_patches = variants.read_patches(request.base_patches, earlier.base_patches, files)
    patches = variants.read_patches(request.patches, earlier.patches, files)
    engines = request.engines or earlier.engines
    builds_darknet = DARKNET_ENGINE in engines
    if earlier.sources and not request.sources:
        sources = [(ref, fetcher.refetch_source(ref)) for ref in earlier.sources]
    elif builds_darknet or request.sources or _reads_a_source(request, like):
        sources = _sources(request, target, fetcher, builds_darknet)
    else:
        sources = []
    named_sources = [ref for each in earlier_setups for ref in each.recipe.sources]
    sources = list(shared_names.of_sources(sources, named_sources))
    own_cfg = _given_or(request.own_cfg, earlier.own_cfg)
    patched = variants.apply_patches(sources, base_patches, patches, files, own_cfg)
    darknets = [variant.darknet for variant in patched.variants]
    if builds_darknet:
        flags.check(request.flags, darknets)
    elif request.flags or request.patches:
        target.dialog.note("--flag and --patch have no effect, because --engine lacks darknet.")

    if like and not request.models:
        if request.base_patches and patched.base_changes_a_cfg and not own_cfg:
            raise InputError(
                "The base patch changes a cfg, but --like takes its models from the earlier run.",
                "Name the model with --model.",
            )
        stored = models.from_refs(earlier.models, fetcher, files)
        chosen = list(own_cfgs.for_all_sources(stored, patched.variants))
    else:
        specs = request.models or [DEFAULT_MODEL]
        chosen = models.from_specs(specs, patched.variants, fetcher, files)
    cfg_is_patched = patched.base_changes_a_cfg and not own_cfg
    any_is_patched = cfg_is_patched or any(each.cfg_is_patched for each in earlier_setups)
    named_models = [model for each in earlier_setups for model in each.models]
    chosen = list(shared_names.of_models(chosen, named_models, any_is_patched))
    if own_cfg:
        chosen = list(own_cfgs.for_each_source(chosen, patched.variants, fetcher, files))
    for model in chosen:
        models.check_weights(model, network.build(model.cfg), [*darknets, NO_SOURCE][0].fork, cache)

    base_flags, axes = earlier.base_flags, earlier.flags
    if builds_darknet and not (like and DARKNET_ENGINE in earlier.engines):
        base_flags, axes = _profile_flags(request, workload, target, darknets)
    home = target.facts.home if target.facts else ""
    python = request.engine_python or earlier.engine_python
    if request.interleave == "passes" and not workload.takes_turns:
        raise InputError(
            "That run is a pipeline or a soak, and only the cases of a sweep can take turns.",
            "Leave out --interleave.",
        )
    interleave = request.interleave or (earlier.interleave if workload.takes_turns else "launches")
    is_new_with_turns = interleave == "passes" and not like and not request.until_decided
    launches = DEFAULT_LAUNCHES_WITH_TURNS if is_new_with_turns else earlier.launches
    named = [each.recipe for each in earlier_setups]
    nvidia_axes = nvidia.resolve(request, earlier, named, target, cache)
    recipe = Recipe(
        sources=tuple(ref for ref, _ in sources),
        base_patches=patched.base_patches,
        patches=patched.patches,
        models=tuple(model.ref for model in chosen),
        own_cfg=own_cfg,
        engines=engines,
        engine_python=target.link.stored_python(python) if python and target.facts else python,
        algorithms=request.algorithms or earlier.algorithms,
        sizes=request.sizes or earlier.sizes,
        base_flags={name: _without_home(value, home) for name, value in base_flags.items()},
        flags=_axes_without_home(request.flags or axes, home),
        env=_axes_without_home(env, home),
        cudnn=tuple(choice.ref for choice in nvidia_axes["cudnn"]),
        cuda=tuple(choice.ref for choice in nvidia_axes["cuda"]),
        unstored_env=secret_names,
        launches=_given_or(request.launches, launches),
        interleave=interleave,
        passes=_given_or(request.passes, earlier.passes),
        warmup=_given_or(request.warmup, earlier.warmup),
        timeout_s=_given_or(request.timeout_s, earlier.timeout_s),
        seed=_given_or(request.seed, earlier.seed),
        **schedule.goal_fields(request, earlier),
        image=image,
        controls=settings.resolve(request, earlier.controls, target.facts),
    ).model_copy(update=workload_fields)
    earlier_cases = like.cases if like and like.manifest.board == target.link.board.name else ()
    if interleave != earlier.interleave:  # Their pass counts were chosen for the other method.
        earlier_cases = ()
    warnings = (*patched.warnings, *own_cfgs.warnings(chosen, patched.variants, bool(recipe.sizes)))
    return ResolvedRequest(
        recipe,
        patched.variants,
        tuple(chosen),
        files.files,
        warnings,
        earlier_cases,
        cfg_is_patched,
        nvidia_axes=nvidia_axes,
    )


def _profile_flags(
    request: SweepRequest, workload: "WorkloadPlanner", target: TargetBoard, darknets: list[Darknet]
) -> tuple[dict[str, str], Axes]:
    """Return the base flags and the axes that the board's profile gives a new darknet sweep."""
    base_flags, axes = target.profile.base_flags, {} if request.flags else target.matrix
    try:
        flags.check(_as_axes(base_flags), darknets)
        flags.check(axes, darknets)
    except InputError as error:
        cause = f"In the profile {target.profile.name}: {error.cause}"
        raise InputError(cause, error.remedy) from error
    if not workload.sweeps_profile_matrix:
        # The values become base flags, because those are left off in a tree that lacks them.
        base_flags, axes = base_flags | {name: values[-1] for name, values in axes.items()}, {}
    return base_flags, axes


def _given_or(given: T | None, otherwise: T) -> T:
    return otherwise if given is None else given


def _as_axes(values: dict[str, str]) -> Axes:
    return {name: (value,) for name, value in values.items()}


def _without_home(value: str, home: str) -> str:
    """Replace the board's home folder with a placeholder, which the board expands again."""
    return re.sub(rf"{re.escape(home)}(?![\w.-])", HOME, value) if len(home) > 1 else value


def _axes_without_home(axes: Axes, home: str) -> Axes:
    return {name: tuple(_without_home(v, home) for v in values) for name, values in axes.items()}


def _reads_a_source(request: SweepRequest, like: Run | None) -> bool:
    """Return whether a request without darknet needs a source: for a model's name, or a patch."""
    specs = request.models or (() if like else [DEFAULT_MODEL])
    cfgs = [models.split_spec(spec)[0] for spec in specs]
    are_files = all(cfg.startswith(ON_BOARD) or paths.expand(cfg).is_file() for cfg in cfgs)
    return bool(request.base_patches or request.patches) or not are_files


def _sources(
    request: SweepRequest, target: TargetBoard, fetcher: Fetcher, builds_darknet: bool
) -> list[tuple[SourceRef, Tree]]:
    if not (specs := request.sources or target.link.board.sources):
        if not builds_darknet:
            return [fetcher.source(DISTRO, Path())]
        return [_default_source(request, target, fetcher)]
    sources: list[tuple[SourceRef, Tree]] = []
    for spec in specs:
        ref, tree = fetcher.source(spec, Path() if request.sources else target.inventory.folder)
        if same := next((each for each, _ in sources if each.sha256 == ref.sha256), None):
            target.dialog.note(f"{ref.origin} is the same as {same.name}, so it is swept once.")
        else:
            name = unique_name(ref.name, [each.name for each, _ in sources])
            sources.append((ref.model_copy(update={"name": name}), tree))
    return sources


def _default_source(
    request: SweepRequest, target: TargetBoard, fetcher: Fetcher
) -> tuple[SourceRef, Tree]:
    """Use `distro`, or ask if a GPU is wanted: that tree has no OpenCL and needs cuDNN 7."""
    axes = _as_axes(target.profile.base_flags) | (request.flags or target.profile.matrix)
    back_ends = {"GPU": "CUDA", flags.OPENCL: "OpenCL"}
    wanted = " and ".join(name for flag, name in back_ends.items() if "1" in axes.get(flag, ()))
    if not wanted:
        return fetcher.source(DISTRO, Path())
    board, dialog = target.link.board.name, target.dialog
    cause = f"{board} has no darknet source, and the default one is too old for {wanted}."
    if not dialog.interactive:
        raise InputError(cause, f"Name one with --source: {SOURCE_KINDS}.")
    dialog.note(cause)
    spec = absolute_spec(dialog.ask(f"Source ({SOURCE_KINDS})").strip())
    source = fetcher.source(spec, Path())
    if not request.dry_run:
        target.inventory.update(board, {"sources": [spec]})
        dialog.note(f"Saved as the source of {board} in {target.inventory.path}")
    return source
