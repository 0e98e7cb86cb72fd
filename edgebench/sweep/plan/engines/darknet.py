"""darknet is the engine whose axes are sources, patches and Makefile flags."""

import math
from collections.abc import Iterator

from edgebench.analysis.algorithms import NOT_WITH_GRAPH, runs_fastest
from edgebench.darknet import case_files, failures, flags, network_check
from edgebench.darknet.cache import Cache
from edgebench.darknet.cfg import Cfg
from edgebench.darknet.network import Network
from edgebench.errors import InputError
from edgebench.store.records.base import CaseError
from edgebench.store.records.run import DARKNET_ENGINE, Case, Recipe
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.inputs import models
from edgebench.sweep.inputs.models import Model
from edgebench.sweep.inputs.variants import Variant
from edgebench.sweep.plan.engines import nvidia_axes
from edgebench.sweep.plan.engines.darknet_build import BuildPlan
from edgebench.sweep.plan.engines.engine import CaseInputs, Engine, JobPart, sized_case
from edgebench.sweep.plan.recipe import ResolvedRequest, assignments, combinations
from edgebench.sweep.plan.target_board import TargetBoard

_NO_NATIVE_TIMER = CaseError(
    code="no-native-timer",
    cause="--timer native needs a CUDA build of a tree that has -benchmark_layers.",
    remedy="Use --timer auto: the probe times the layers of any build.",
)
_NO_NATIVE_TIMER_WITH_GRAPH = CaseError(
    code="no-native-timer",
    cause="-benchmark_layers cannot time a cfg with use_cuda_graph=1.",
    remedy="Use --timer auto: the probe times the layers with the graph off.",
)


class DarknetEngine(Engine):
    def __init__(
        self,
        variant: Variant,
        chosen: dict[str, str],
        nvidia: nvidia_axes.Chosen,
        resolved: ResolvedRequest,
        target: TargetBoard,
        cache: Cache,
    ) -> None:
        darknet, base_flags = variant.darknet, resolved.recipe.base_flags
        configuration = flags.configure(darknet, base_flags, chosen, target.hardware)
        if base_flags.get("GPU") == "1" and configuration.flags.get("GPU") != "1":
            # Without this in its name, a case that runs on the CPU would look like a GPU case.
            chosen = chosen | {"GPU": chosen.get("GPU", "0")}
        full_name = [variant.name, *assignments(chosen)]
        self._name_words = full_name if len(resolved.variants) > 1 else full_name[1:]
        if len(resolved.recipe.engines) > 1:
            self._name_words = [f"engine={DARKNET_ENGINE}", *self._name_words]
        self._nvidia: dict[str, str] = {kind: choice.ref.name for kind, choice in nvidia.items()}
        build_name = " ".join([*full_name, *assignments(self._nvidia)])
        self._build = BuildPlan(build_name, darknet, configuration, target, nvidia)
        self._error = configuration.error or nvidia_axes.impossible(
            darknet, configuration, nvidia, target
        )
        self._variant, self._recipe, self._cache = variant, resolved.recipe, cache
        # On a CPU build, -benchmark_layers prints nothing.
        self._has_native_timer = configuration.uses_cuda and darknet.has_benchmark_layers
        self.letterboxes = darknet.fork.letterboxes
        if configuration.uses_cuda and darknet.breaks_with_cudnn8 and "cudnn" not in nvidia:
            message = (
                f"{variant.name} uses an API that cuDNN 8 removed: with CUDNN=1 it does not "
                "build on JetPack 4.4 or later. To compare across that upgrade, sweep a tree that "
                "builds on both (AlexeyAB's does from 2020-07-10)."
            )
            self.warnings = (WarningCode.CUDNN8_API.warning(message),)

    @classmethod
    def count(cls, resolved: ResolvedRequest) -> int:
        if DARKNET_ENGINE not in resolved.recipe.engines:
            return 0
        return len(resolved.variants) * math.prod(map(len, resolved.recipe.flags.values()))

    @classmethod
    def expand(
        cls, resolved: ResolvedRequest, target: TargetBoard, cache: Cache
    ) -> Iterator[Engine]:
        if DARKNET_ENGINE not in resolved.recipe.engines:
            return
        for variant in resolved.variants:
            if not variant.patch and (flag := _unused_back_end(variant, resolved.recipe)):
                target.dialog.note(
                    f"{variant.name} is built without {flag}. To try it: --flag {flag}=0,1"
                )
            for chosen in combinations(resolved.recipe.flags):
                base_flags = resolved.recipe.base_flags
                configuration = flags.configure(
                    variant.darknet, base_flags, chosen, target.hardware
                )
                for nvidia in nvidia_axes.combinations(resolved.nvidia_axes, configuration):
                    yield cls(variant, chosen, nvidia, resolved, target, cache)

    def runs(self, model: Model) -> bool:
        return model.only_on in (None, self._variant.name)

    def plan_case(self, model: Model, cfg: Cfg) -> tuple[Case, Network]:
        fork = self._variant.darknet.fork
        case, net = sized_case(model, cfg, fork, self._recipe, self._cache)
        skip = self._error or case.error
        if not skip and self._recipe.timer == "native" and not self._has_native_timer:
            skip = _NO_NATIVE_TIMER
        if not skip and self._recipe.timer == "native" and self._uses_graph(cfg):
            skip = _NO_NATIVE_TIMER_WITH_GRAPH
        failure = None if skip else network_check.foreseen(net, fork)
        fields = {
            "name": " ".join([case.name, *self._name_words]),
            "source": self._variant.name,
            "patch": self._variant.patch,
            **self._nvidia,
            "fork": fork.name,
            "flags": self._build.configuration.flags,
            "status": "failed" if failure else "skipped",
            "error": skip or failure,
        }
        return case.model_copy(update=fields), net

    def _uses_graph(self, cfg: Cfg) -> bool:
        is_possible = self._build.configuration.uses_cuda and self._variant.darknet.has_cuda_graph
        return is_possible and cfg.net.options.get("use_cuda_graph") == "1"

    def missing_on_board(self) -> list[str]:
        return self._build.missing_on_board()

    def job_part(self, case: Case, inputs: CaseInputs) -> JobPart:
        darknet, net, cache = self._variant.darknet, inputs.network, self._cache
        fork, facts = darknet.fork, self._build.target.facts
        build_spec, build = self._build.specify(cache)
        half = case.flags.get("CUDNN_HALF") == "1"
        if half and darknet.half_needs_tensor_shapes and not net.suits_tensor_cores:
            half, build = False, build.model_copy(update={"half_active": False})
        if half and darknet.half_on_any_gpu:
            build = build.model_copy(update={"half_active": True})
        if case.flags.get("CUDNN") == "1":
            build = build.model_copy(update={"allows_workspace": darknet.allows_cudnn8_workspace})
        if uses_graph := self._uses_graph(inputs.cfg):
            build = build.model_copy(update={"cuda_graph": True})
        if uses_graph and runs_fastest(case):
            raise InputError(NOT_WITH_GRAPH, "Remove that line from the cfg, and sweep again.")
        bits = facts.environment.userland_bits if facts else None
        weights, blob = models.cache_weights(
            inputs.model, net, fork, self._recipe.seed, bits, cache
        )
        algorithms = "darknet" if self._build.sees_algorithms else None
        needs_probe = self._recipe.timer == "probe" or uses_graph
        spec_fields = {
            "build": build_spec.key,
            "kit": cache.add_tree(case_files.make(inputs.cfg, net, fork, inputs.model.data_files)),
            "weights": blob,
            "native_layers": self._has_native_timer and not needs_probe,
            "nvidia": {kind: choice.spec for kind, choice in self._build.nvidia.items()},
            "algorithms": "fastest" if runs_fastest(case) else algorithms,
            "detector_test": case_files.detector_test(fork, net),
            "outputs_line": network_check.outputs_line(net),
            "wrong_network_signs": network_check.signs(net),
            "device_error_signs": failures.DEVICE_ERROR_SIGNS,
        }
        device = "cuda" if self._build.configuration.uses_cuda else "cpu"
        check_fields = {
            "device": "opencl" if case.flags.get(flags.OPENCL) == "1" else device,
            "guard": darknet.batchnorm_epsilon,
            "cudnn": case.flags.get("CUDNN") == "1",
            "half": half,
            "converts_to_half": darknet.converts_to_half,
            "half_on_any_gpu": darknet.half_on_any_gpu,
        }
        case = case.model_copy(update={"build": build, "weights": weights})
        return JobPart(case, {build_spec.key: build_spec}, spec_fields, check_fields)


def _unused_back_end(variant: Variant, recipe: Recipe) -> str | None:
    """Return the switch that this fork exists for, if it stays off because nothing sets it."""
    fork = variant.darknet.fork
    opencl = fork.gpu_is_opencl and "GPU" not in recipe.flags
    flag = flags.OPENCL if opencl else "NNPACK" if "NNPACK" in fork.switches else None
    return None if flag in recipe.flags or flag in recipe.base_flags else flag
