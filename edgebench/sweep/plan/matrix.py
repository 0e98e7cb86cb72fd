"""The matrix has a case for each model, size, engine, environment and board setting."""

import itertools
import math
from dataclasses import dataclass

from edgebench import notation
from edgebench.darknet.cache import Cache
from edgebench.store.records.base import CaseError
from edgebench.store.records.run import NOT_RUN_CODE, Case, flag_names
from edgebench.sweep.plan import algorithms, settings
from edgebench.sweep.plan.engines import ENGINES
from edgebench.sweep.plan.engines.engine import CaseInputs
from edgebench.sweep.plan.recipe import ResolvedRequest, assignments, combinations
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.request import check_case_count

NOT_RUN = CaseError(
    code=NOT_RUN_CODE,
    cause="The run has not reached this case.",
    remedy="Continue the run with `edgebench resume`.",
)


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    inputs: CaseInputs | None  # This is None if the case is already known to fail or be skipped.


def expand(resolved: ResolvedRequest, target: TargetBoard, cache: Cache) -> list[PlannedCase]:
    recipe = resolved.recipe
    board_settings = settings.combinations(recipe.controls, target.facts)
    count = len({model.ref.name for model in resolved.models}) * (len(recipe.sizes) or 1)
    count *= len(board_settings) * math.prod(map(len, recipe.env.values()))
    check_case_count(count * sum(engine.count(resolved) for engine in ENGINES.values()))

    sized_models = [
        (model, model.cfg.resized(*notation.parse_size(size)))
        for model in resolved.models
        for size in recipe.sizes or [notation.size_text(*model.cfg.size)]
    ]
    engines = [each for kind in ENGINES.values() for each in kind.expand(resolved, target, cache)]
    planned: list[PlannedCase] = []
    for (model, cfg), engine in itertools.product(sized_models, engines):
        if not engine.runs(model):
            continue
        base, network = engine.plan_case(model, cfg)
        axes = combinations(recipe.env), board_settings, algorithms.settings(recipe, base)
        for env, combination, algorithm in itertools.product(*axes):
            status, error = base.status, base.error
            if combination.error and (status == "failed" or not error):
                status, error = "skipped", combination.error
            fields = {
                "id": f"case{len(planned) + 1}",
                "env": env,
                "settings": combination.settings | algorithm,
                "status": status,
                "error": error or NOT_RUN,
            }
            inputs = None if error else CaseInputs(engine, model, cfg, network, combination)
            planned.append(PlannedCase(base.model_copy(update=fields), inputs))
    check_case_count(len(planned))
    return _with_full_names(planned)


def _with_full_names(planned: list[PlannedCase]) -> list[PlannedCase]:
    """Add the environment variables and the settings to the names that the engines gave."""
    flags, named = flag_names(each.case for each in planned), []
    for each in planned:
        name = " ".join([each.case.name, *assignments(each.case.run_time_variables(flags))])
        named.append(PlannedCase(each.case.model_copy(update={"name": name}), each.inputs))
    return named
