"""OpenCV and ONNX Runtime are libraries that run a network. They have no build, and no flags."""

import hashlib
from collections.abc import Iterator

from edgebench.darknet import engine_files
from edgebench.darknet.cache import Cache
from edgebench.darknet.cfg import Cfg
from edgebench.darknet.network import Network
from edgebench.darknet.tree import Tree
from edgebench.onboard.commands import CFG
from edgebench.onboard.protocol import ENGINE_NETWORK
from edgebench.store.records.base import CaseError
from edgebench.store.records.engines import EngineSpec
from edgebench.store.records.libraries import Library
from edgebench.store.records.run import DARKNET_ENGINE, Case
from edgebench.sweep.inputs import models
from edgebench.sweep.inputs.libraries import LibraryFinder
from edgebench.sweep.inputs.models import Model
from edgebench.sweep.plan.engines.engine import CaseInputs, Engine, JobPart, sized_case
from edgebench.sweep.plan.recipe import ResolvedRequest
from edgebench.sweep.plan.target_board import TargetBoard

_OPENCV_EPSILON = "1e-6 inside the root"


class LibraryEngine(Engine):
    """An instance is one library on one target, such as `opencv:cuda`."""

    def __init__(
        self,
        name: str,
        finder: LibraryFinder | None,
        resolved: ResolvedRequest,
        target: TargetBoard,
        cache: Cache,
    ) -> None:
        """`finder` is None in a dry run with a board that is off."""
        self._name, self._finder, self._target, self._cache = name, finder, target, cache
        self._library_name, _, self._device = name.partition(":")
        self._recipe, self._darknet = resolved.recipe, resolved.first_darknet
        self._first_source = resolved.variants[0].name if resolved.variants else None
        self.letterboxes = self._darknet.fork.letterboxes

    @classmethod
    def count(cls, resolved: ResolvedRequest) -> int:
        return len(set(resolved.recipe.engines) - {DARKNET_ENGINE})

    @classmethod
    def expand(
        cls, resolved: ResolvedRequest, target: TargetBoard, cache: Cache
    ) -> Iterator[Engine]:
        recipe, finder = resolved.recipe, None
        if target.facts and cls.count(resolved):
            finder = LibraryFinder(target.link, cache, recipe.engine_python, target.dry_run)
        for name in recipe.engines:
            if name != DARKNET_ENGINE:
                yield cls(name, finder, resolved, target, cache)

    def runs(self, model: Model) -> bool:
        return model.only_on in (None, self._first_source)

    def plan_case(self, model: Model, cfg: Cfg) -> tuple[Case, Network]:
        case, net = sized_case(model, cfg, self._darknet.fork, self._recipe, self._cache)
        case = case.model_copy(
            update={"name": f"{case.name} engine={self._name}", "engine": self._name}
        )
        if case.error:
            return case, net
        spec = self._unsupported(cfg, net) or self._spec(cfg)
        if isinstance(spec, CaseError):
            return case.model_copy(update={"status": "failed", "error": spec}), net
        return case.model_copy(update={"library": spec.library}), net

    def _unsupported(self, cfg: Cfg, net: Network) -> CaseError | None:
        from edgebench.darknet.onnx_export import convert, limits  # onnx is slow to import.

        if self._library_name == "onnxruntime":
            return convert.unsupported(cfg)
        # OpenCV ignores the options that the converter lacks, and would run another network.
        if reason := engine_files.unsupported_by_opencv(net) or limits.first_unsupported(cfg, net):
            return CaseError(
                code="model-unsupported",
                cause=f"OpenCV cannot run this network as darknet does: {reason}.",
                remedy="Measure this model with another --engine.",
            )
        return None

    def _spec(self, cfg: Cfg) -> EngineSpec | CaseError:
        if isinstance(library := self._find(self._name, cfg), CaseError):
            return library
        if not self._recipe.footage:
            return EngineSpec(name=self._name, library=library)
        # Any OpenCV can prepare frames, whatever layers the network has.
        no_layers = Cfg(cfg.net, ())
        images = library if self._library_name == "opencv" else self._find("opencv", no_layers)
        if isinstance(images, CaseError):
            cause = f"A pipeline needs OpenCV to prepare its frames. {images.cause}"
            return images.model_copy(update={"cause": cause})
        return EngineSpec(name=self._name, library=library, image_library=images)

    def _find(self, engine: str, cfg: Cfg) -> Library | CaseError:
        if self._finder:
            return self._finder.find(engine, cfg)
        return Library(
            name=engine.partition(":")[0],
            version=None,
            build="not known while the board is off",
            origin="board",
            python=self._recipe.engine_python,
            python_version="",
            targets=(),
        )

    def missing_on_board(self) -> list[str]:
        return []

    def job_part(self, case: Case, inputs: CaseInputs) -> JobPart:
        from edgebench.darknet.onnx_export import convert

        darknet, cfg, net, cache = self._darknet, inputs.cfg, inputs.network, self._cache
        spec, facts = self._spec(cfg), self._target.facts
        assert isinstance(spec, EngineSpec)
        bits = facts.environment.userland_bits if facts else None
        seed = self._recipe.seed
        weights, blob = models.cache_weights(inputs.model, net, darknet.fork, seed, bits, cache)
        interleaves = convert.Dialect.of(darknet).interleaves_region
        files = {ENGINE_NETWORK: engine_files.description(cfg, net, interleaves)}
        guard = darknet.batchnorm_epsilon
        if self._library_name == "opencv":
            files[CFG], fork, guard = engine_files.opencv_cfg(cfg), "opencv", _OPENCV_EPSILON
        else:  # The converted model computes what this darknet does.
            dry_run, fork = self._target.dry_run, darknet.fork.name
            blob = "not-made.onnx" if dry_run else convert.cached(cfg, darknet, blob, cache)
        if self._device.startswith("tensorrt"):
            tensorrt = facts.environment.tensorrt if facts else None
            identity = (blob, spec.name, spec.library, case.env, tensorrt, self._target.toolchain)
            key = hashlib.sha256(repr((identity, case.settings)).encode()).hexdigest()[:24]
            spec = spec.model_copy(update={"cache_key": key})
        spec_fields = {
            "build": None,
            "engine": spec,
            "kit": cache.add_tree(Tree(files)),
            "weights": blob,
            "native_layers": False,
            "detector_test": (),
            "outputs_line": "",  # The output check compares the number of each layer's values.
            "wrong_network_signs": (),
            "device_error_signs": (),
        }
        device = {"": "cpu", "opencl": "opencl"}.get(self._device, "cuda")
        check_fields = {
            "fork": fork,
            "device": device,
            "guard": guard,
            "cudnn": device == "cuda",
            "half": self._device.endswith("-fp16"),
        }
        return JobPart(case.model_copy(update={"weights": weights}), {}, spec_fields, check_fields)
