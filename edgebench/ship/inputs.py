"""Get back the source, cfg and weights of a stored case, and check that they are the same ones."""

from dataclasses import dataclass

from edgebench import notation
from edgebench.darknet import network
from edgebench.darknet.cache import Cache
from edgebench.darknet.cfg import Cfg
from edgebench.darknet.forks import Darknet
from edgebench.darknet.network import Network
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError
from edgebench.store.folder import RunFolder
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.run import Case, Origin, PatchRef, Recipe, Run, SourceRef
from edgebench.sweep.inputs import models, variants
from edgebench.sweep.inputs.fetch import Fetcher
from edgebench.sweep.inputs.run_files import RunFiles
from edgebench.sweep.plan.recipe import NO_SOURCE


@dataclass(frozen=True)
class MeasuredCase:
    folder: RunFolder
    run: Run  # It has only this case.
    case: Case
    recipe: Recipe  # This is the recipe of the case's setup.
    spec: CaseSpec
    # Another engine has the source whose weights format and arithmetic it followed, or none.
    source: SourceRef | None
    patches: tuple[PatchRef, ...]
    darknet: Darknet  # The patches are applied.
    cfg: Cfg
    network: Network
    data_files: dict[str, bytes]
    weights_blob: str
    cache: Cache

    @property
    def letterboxes(self) -> bool:
        return self.spec.frames.letterbox if self.spec.frames else self.darknet.fork.letterboxes

    @property
    def checked_layers(self) -> list[int]:
        """Return the output layers. If the output check could not read one, take the one before."""
        digests = self.case.answer.layers if self.case.answer else ()
        readable = [index for index, digest in enumerate(digests) if digest.values]
        return [
            max((index for index in readable if index <= output), default=output)
            for output in self.network.output_layers
        ]


def restore(folder: RunFolder, run: Run, cache: Cache, fetcher: Fetcher) -> MeasuredCase:
    """Take the inputs from the cache, or else from where the run found them. No board is used."""
    (case,) = run.cases
    recipe, files = run.recipe.of_setup(case.setup), RunFiles(folder)
    source = recipe.source_of(case) if case.is_darknet else next(iter(recipe.sources), None)
    own_patches = [patch for patch in recipe.patches if patch.name == case.patch]
    darknet = NO_SOURCE
    if source:
        base, own = (
            variants.read_patches((), p, files) for p in (recipe.base_patches, own_patches)
        )
        sources = [(source, _source_tree(source, run, cache, fetcher))]
        darknet = (
            variants.apply_patches(sources, base, own, files, own_cfg=True).variants[-1].darknet
        )

    refs = [ref for ref in recipe.models if ref.name == case.model]
    owner = case.source or (source and source.name)  # With --own-cfg, each source has its cfg.
    ref = next((each for each in refs if each.source == owner), refs[0])
    if ref.weights and not cache.has_weights(ref.weights.sha256):
        _refuse_board(ref.weights.origin, run)
    (model,) = models.from_refs([ref], fetcher, files)
    cfg = model.cfg.resized(*notation.parse_size(case.size))
    net, bits = network.build(cfg), run.manifest.environment.userland_bits
    weights, blob = models.cache_weights(model, net, darknet.fork, recipe.seed, bits, cache)
    is_same_code = not case.build or case.build.source_sha256 == darknet.tree.code.sha256
    if (weights, net.id) != (case.weights, case.model_id) or not is_same_code:
        raise InputError(
            f"The inputs that {run.manifest.id} stores do not give the code, network and weights "
            f"that `{case.name}` was measured with.",
            f"Measure it again, and bundle the new run: edgebench sweep --like {run.manifest.id}",
        )
    return MeasuredCase(
        folder=folder,
        run=run,
        case=case,
        recipe=recipe,
        spec=folder.planned_job().cases[case.id],
        source=source,
        patches=(*recipe.base_patches, *own_patches),
        darknet=darknet,
        cfg=cfg,
        network=net,
        data_files=model.data_files,
        weights_blob=blob,
        cache=cache,
    )


def _source_tree(source: SourceRef, run: Run, cache: Cache, fetcher: Fetcher) -> Tree:
    if source.origin.kind == "board" and not cache.tree(source.sha256):
        _refuse_board(source.origin, run)
    return fetcher.refetch_source(source)


def _refuse_board(origin: Origin, run: Run) -> None:
    if origin.kind == "board":
        raise InputError(
            f"{origin} is not in this computer's cache, and `bundle` does not connect to a board.",
            f"To copy it from the board: edgebench sweep --like {run.manifest.id} --dry-run",
        )
