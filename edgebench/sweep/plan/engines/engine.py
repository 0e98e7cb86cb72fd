"""This is the interface between the planner and an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from edgebench import notation
from edgebench.darknet import network
from edgebench.darknet.cache import Cache
from edgebench.darknet.cfg import Cfg
from edgebench.darknet.forks import Fork
from edgebench.darknet.network import Network
from edgebench.errors import InputError
from edgebench.store.records.base import CaseError, RunWarning
from edgebench.store.records.builds import BuildSpec
from edgebench.store.records.run import Case, Recipe
from edgebench.sweep.inputs import models
from edgebench.sweep.inputs.models import Model
from edgebench.sweep.plan.recipe import ResolvedRequest
from edgebench.sweep.plan.settings import SettingCombination
from edgebench.sweep.plan.target_board import TargetBoard


@dataclass(frozen=True)
class CaseInputs:
    engine: "Engine"
    model: Model
    cfg: Cfg
    network: Network
    combination: SettingCombination


@dataclass(frozen=True)
class JobPart:
    case: Case  # This now has its weights and its build.
    builds: dict[str, BuildSpec]  # The board makes these first. An engine may have none.
    spec_fields: dict[str, Any]  # These go into the CaseSpec.
    check_fields: dict[str, Any]  # These go into the CheckSpec.


def sized_case(
    model: Model, cfg: Cfg, fork: Fork, recipe: Recipe, cache: Cache
) -> tuple[Case, Network]:
    """Return the part of a case that all engines share. It has an error for an impossible size."""
    size = notation.size_text(*cfg.size)
    try:
        net, size_error = network.build(cfg), None
        models.check_weights(model, net, fork, cache)
    except InputError as error:
        net = network.build(model.cfg)
        size_error = CaseError(
            code="impossible-size",
            cause=f"The model does not work at {size}: {error.cause}",
            remedy="Choose another --size. Most detectors need a multiple of 32. "
            "The weights of a connected layer fit only one size.",
        )
    own: tuple[Literal["model", "size"], ...] = ("model",) if recipe.sizes else ("model", "size")
    return Case(
        id="",
        name=f"{model.ref.name} {size}",
        source="",
        fork="",
        model=model.ref.name,
        model_id=net.id,
        size=size,
        from_own_cfg=own if model.only_on else (),
        flags={},
        env={},
        status="skipped",
        error=size_error,
        layers=() if size_error else net.layers,
    ), net


class Engine(ABC):
    """An instance is one combination of the engine's own axes, such as one build of darknet."""

    letterboxes: bool  # By default it pads a frame to the network's size, and does not stretch it.
    warnings: tuple[RunWarning, ...] = ()  # The run gets these if a case of this instance can run.

    @classmethod
    @abstractmethod
    def count(cls, resolved: ResolvedRequest) -> int:
        """Return how many instances `expand` would yield, without making them."""

    @classmethod
    @abstractmethod
    def expand(
        cls, resolved: ResolvedRequest, target: TargetBoard, cache: Cache
    ) -> Iterator["Engine"]:
        """Yield an instance for each combination of the engine's own axes."""

    def runs(self, model: Model) -> bool:
        """Return whether this instance gets cases for a model."""
        return model.only_on is None

    @abstractmethod
    def plan_case(self, model: Model, cfg: Cfg) -> tuple[Case, Network]:
        """Return the case for a model at one size. It has an error if it cannot work.

        The planner adds the id, the environment and the board settings.
        """

    @abstractmethod
    def missing_on_board(self) -> list[str]:
        """Return the names of what the engine needs and the board does not have."""

    @abstractmethod
    def job_part(self, case: Case, inputs: CaseInputs) -> JobPart:
        """Put the files of a case into the cache, and return the engine's part of the job."""
