"""A pipeline is planned as a sweep whose cases also read frames from feeds."""

from edgebench.darknet.cache import Cache
from edgebench.dialog import Dialog
from edgebench.errors import InputError
from edgebench.store.records.base import PassCounts
from edgebench.store.records.case_spec import CaseSpec, FramesSpec
from edgebench.store.records.run import Recipe
from edgebench.sweep.plan.engines.engine import CaseInputs
from edgebench.sweep.plan.workload import WorkloadPlanner
from edgebench.sweep.request import SweepRequest
from edgebench.workloads.pipeline import feeds


class PipelinePlanner(WorkloadPlanner):
    sweeps_profile_matrix = False
    takes_turns = False

    def recipe_fields(
        self, request: SweepRequest, earlier: Recipe, cache: Cache, dialog: Dialog
    ) -> dict[str, object]:
        if (earlier.passes if request.passes is None else request.passes) == 0:
            raise InputError("A pipeline needs timed passes.", "Give --passes 1 or more.")
        return {"footage": feeds.prepare(request.workload_options, earlier.footage, cache, dialog)}

    def pass_counts(self, recipe: Recipe, earlier: PassCounts | None) -> PassCounts | None:
        return super().pass_counts(recipe, earlier if earlier and earlier.passes else None)

    def extend_spec(self, spec: CaseSpec, recipe: Recipe, inputs: CaseInputs) -> CaseSpec:
        assert recipe.footage
        shape, letterbox = inputs.network.input, recipe.footage.letterbox
        if shape.c not in (1, 3):
            raise InputError(
                f"{inputs.model.ref.name} takes {shape.c} channels, but frames have 1 or 3.",
                "Choose a model for grey or colour images with --model.",
            )
        if letterbox is None:
            letterbox = inputs.engine.letterboxes or bool(inputs.cfg.net.integer("letter_box", 0))
        frames = FramesSpec(
            feeds=recipe.footage.feeds,
            shape=shape,
            letterbox=letterbox,
            boxes=inputs.network.is_detector,
        )
        files = {name: blob for feed in frames.feeds for name, blob in feed.files.items()}
        return spec.model_copy(update={"files": spec.files | files, "frames": frames})
