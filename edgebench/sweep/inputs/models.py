"""Find the files that `--model CFG[=WEIGHTS]` names, and prepare the weights for a board."""

import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from edgebench import paths, textfiles
from edgebench.darknet import cfg, weights
from edgebench.darknet.cache import Cache, weights_blob
from edgebench.darknet.cfg import Cfg
from edgebench.darknet.forks import Fork
from edgebench.darknet.network import Network
from edgebench.errors import InputError, suggestion
from edgebench.store.records.base import RunWarning
from edgebench.store.records.run import ModelRef, Weights
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.inputs.fetch import ON_BOARD, Fetcher
from edgebench.sweep.inputs.run_files import RunFiles, unique_name
from edgebench.sweep.inputs.variants import Variant


@dataclass(frozen=True)
class Model:
    ref: ModelRef
    cfg: Cfg
    data_files: dict[str, bytes]
    only_on: str | None = None  # With --own-cfg, only this source runs it.

    @property
    def warnings(self) -> list[RunWarning]:
        return [
            WarningCode.CFG_COMMENT.warning(
                f"{line} has a comment that most darknet forks read as part of the line. edgebench "
                "leaves it out, so it measures another network than they build from this file. "
                "Move the comment to a line of its own."
            )
            for line in self.cfg.misread_comments[:3]
        ]


def from_specs(
    specs: Sequence[str], variants: Sequence[Variant], fetcher: Fetcher, files: RunFiles
) -> list[Model]:
    """Read the models. A name is looked up in the first source that has it."""
    models: list[Model] = []
    for spec in dict.fromkeys(specs):
        cfg_spec, weights_spec = split_spec(spec)
        stem = posixpath.basename(cfg_spec.removeprefix(ON_BOARD)).removesuffix(".cfg")
        is_file = cfg_spec.startswith(ON_BOARD) or paths.expand(cfg_spec).is_file()
        ref = ModelRef(
            name=unique_name(stem, [model.ref.name for model in models]),
            file="unread",  # `_load` sets this.
            origin=fetcher.file_origin(cfg_spec) if is_file else None,
            name_in_source=None if is_file else cfg_spec.removeprefix("cfg/").removesuffix(".cfg"),
        )
        if is_file:
            read_data = partial(_read_data, cfg_spec=cfg_spec, variants=variants, fetcher=fetcher)
            model = _load(ref, fetcher.small_file(cfg_spec), cfg_spec, read_data, files)
        else:
            model = from_source(ref, variants, fetcher, files)
        given = fetcher.weights(weights_spec) if weights_spec else None
        models.append(replace(model, ref=model.ref.model_copy(update={"weights": given})))
    return models


def cfg_in(variant: Variant, ref: ModelRef) -> bytes | None:
    """Return a source's own copy of a model that was given by name."""
    return variant.darknet.tree.files.get(f"cfg/{ref.name_in_source}.cfg")


def from_source(
    ref: ModelRef, variants: Sequence[Variant], fetcher: Fetcher, files: RunFiles
) -> Model:
    """Read a model that was given by name from the first of `variants` that has it."""
    name = ref.name_in_source or ""
    for variant in variants:
        if (data := cfg_in(variant, ref)) is not None:
            read_data = partial(_read_data, cfg_spec=name, variants=variants, fetcher=fetcher)
            ref = ref.model_copy(update={"source": variant.name})
            return _load(ref, data, f"cfg/{name}.cfg of {variant.name}", read_data, files)
    names = {p[4:-4] for each in variants for p in each.darknet.tree.files if p.endswith(".cfg")}
    raise InputError(
        f"The model {name!r} is neither a file nor in the source's cfg folder.",
        suggestion(posixpath.basename(name), names) + "Name one with --model.",
    )


def _load(
    ref: ModelRef, content: bytes, label: str, read_data: Callable[[str], bytes], files: RunFiles
) -> Model:
    parsed = cfg.parse(textfiles.decode(content, label), label)
    moved = {path: f"data/{posixpath.basename(path)}" for path in parsed.data_files}
    data = {moved[path]: read_data(path) for path in moved}
    parsed = parsed.with_data_files(moved)
    stored = {
        "file": files.add(parsed.render(), ".cfg"),
        "data_files": {path: files.add(each, ".txt") for path, each in data.items()},
    }
    return Model(ref.model_copy(update=stored), parsed, data)


def from_refs(refs: Sequence[ModelRef], fetcher: Fetcher, files: RunFiles) -> list[Model]:
    models = []
    for ref in refs:
        if ref.weights:
            fetcher.refetch_weights(ref.weights)
        data = {path: files.get(file) for path, file in ref.data_files.items()}
        models.append(Model(ref, cfg.parse(files.get(ref.file).decode(), ref.name), data))
    return models


def check_weights(model: Model, net: Network, fork: Fork, cache: Cache) -> None:
    """Raise InputError if the user's weights file does not have the length that `net` needs."""
    if given := model.ref.weights:
        weights.check(cache.path(weights_blob(given.sha256)), str(given.origin), net, fork)


def cache_weights(
    model: Model, net: Network, fork: Fork, seed: int, userland_bits: int | None, cache: Cache
) -> tuple[Weights, str]:
    """Convert or generate the weights once. Return the case's record, and the blob to upload."""
    if given := model.ref.weights:
        sha256, path = given.sha256, cache.path(weights_blob(given.sha256))
        if userland_bits == 32:
            key = f"weights {('narrow', sha256)!r}"
            sha256 = cache.derive_weights(key, lambda: weights.for_32_bits(path))
        return Weights(generated=False, sha256=given.sha256), weights_blob(sha256)
    layout = (net.id, tuple(node.arrays for node in net.nodes), fork.batchnorm_has_bias)
    key = f"weights {(layout, seed)!r}"
    sha256 = cache.derive_weights(key, lambda: weights.generate(net, fork, seed))
    return Weights(generated=True, sha256=sha256), weights_blob(sha256)


def split_spec(spec: str) -> tuple[str, str | None]:
    """Split CFG=WEIGHTS. Prefer the `=` after `.cfg`, because a folder's name may have one too."""
    before, separator, after = spec.partition(".cfg=")
    if separator:
        cfg_spec = f"{before}.cfg"
    elif spec.endswith(".cfg") or "=" not in spec:
        return spec, None
    else:
        cfg_spec, _, after = spec.partition("=")
    if not after or not cfg_spec:
        raise InputError(f"--model {spec!r} is incomplete.", "Write CFG, or CFG=WEIGHTS.")
    return cfg_spec, after


def _read_data(path: str, cfg_spec: str, variants: Sequence[Variant], fetcher: Fetcher) -> bytes:
    """Read a file that the cfg names. Try first the folder above the cfg, where darknet runs."""
    prefix = ON_BOARD if cfg_spec.startswith(ON_BOARD) else ""
    folder = posixpath.dirname(cfg_spec.removeprefix(prefix))
    for start in (posixpath.join(folder, ".."), folder) if folder or prefix else (".",):
        with suppress(InputError):
            return fetcher.small_file(prefix + posixpath.join(start, path))
    for tree in (variant.darknet.tree for variant in variants):
        if path in tree.files:
            return tree.files[path]
    raise InputError(
        f"{cfg_spec} needs {path}, which is neither beside it nor in the source.",
        "Copy that file there, or correct its path in the cfg.",
    )
