"""Put the steps of a job in order."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

from edgebench.errors import InputError
from edgebench.onboard import rounds, turns
from edgebench.onboard.round_ratios import DEFAULT_MARGIN
from edgebench.store.records.base import RunWarning
from edgebench.store.records.job import DecisionGoal, Job, PrecisionGoal, Step
from edgebench.store.records.run import Case, Recipe
from edgebench.store.records.turns import TurnPlan
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.request import DEFAULT_DECISION_BUDGET_S, SweepRequest

MOST_LAUNCHES = 1000
MOST_LAUNCHES_WITHOUT_BUDGET = 100


def goal_fields(request: SweepRequest, earlier: Recipe) -> dict[str, Any]:
    """Return the recipe's fields that say when to stop, and the layer timer that they need."""
    if request.precision and request.until_decided:
        raise InputError(
            "--precision and --until-decided are two rules for when to stop.", "Give one of them."
        )
    # A new rule, or a number of launches, replaces the rule of the earlier run.
    inherits = not (request.launches or request.precision)
    until_decided = request.until_decided
    if until_decided is None:
        until_decided = inherits and earlier.until_decided
    if not until_decided and (request.margin is not None or request.layer is not None):
        raise InputError(
            "--margin and --layer work only with --until-decided.", "Add it, or leave them out."
        )
    same_rule = until_decided == earlier.until_decided and (until_decided or not request.launches)
    kept = ("precision", "budget_s", "margin", "layer")
    fields = {name: getattr(earlier, name) for name in kept} if same_rule else {}
    given = {name: value for name in kept if (value := getattr(request, name)) is not None}
    fields |= given | {"until_decided": until_decided, "timer": request.timer or earlier.timer}
    if fields.get("layer") is not None:
        if request.timer == "native":
            raise InputError(
                "--layer needs the probe's layer times, and --timer native gives darknet's.",
                "Leave out --timer.",
            )
        fields["timer"] = "probe"
    return fields


def with_decision(job: Job, recipe: Recipe, cases: Sequence[Case]) -> Job:
    """Add the goal of --until-decided.

    A case is compared with the first case of its model and size, and that with the very first.
    """
    if not recipe.until_decided:
        return job
    runnable, layer = [case for case in cases if case.id in job.cases], recipe.layer
    firsts: dict[tuple[str, str], Case] = {}
    bases = {}
    for case in runnable:
        first = firsts.setdefault((case.model, case.size), case)
        base = runnable[0] if first is case else first
        if base is not case and (layer is None or base.model_id == case.model_id):
            bases[case.id] = base.id
        if layer is not None and not case.is_darknet:
            raise InputError(
                f"--layer works only with darknet, because {case.engine} may fuse layers.",
                "Leave out --layer, or that engine.",
            )
        if layer is not None and layer >= len(case.layers):
            raise InputError(
                f"{case.model} has no layer {layer}.",
                f"Give a --layer from 0 to {len(case.layers) - 1}.",
            )
    if not bases:
        raise InputError(
            "--until-decided needs two cases to compare, and with --layer two of one network.",
            "Add a case, for example with --patch, a second --source, or --flag OPENMP=0,1.",
        )
    if recipe.passes == 0:
        raise InputError(
            "--until-decided needs timed passes, and --passes 0 makes none.",
            "Give --passes 1 or more.",
        )
    goal = DecisionGoal(
        bases=bases,
        margin=DEFAULT_MARGIN if recipe.margin is None else recipe.margin,
        layer=layer,
        sought=recipe.sought,
        budget_s=recipe.budget_s or DEFAULT_DECISION_BUDGET_S,
        most_launches=MOST_LAUNCHES,
        seed=recipe.seed,
    )
    return job.model_copy(update={"decision": goal})


def with_steps(job: Job, recipe: Recipe) -> Job:
    """Add the builds, trials, checks and rounds. With a goal, the board adds more rounds."""
    steps = [
        Step(id=f"build{number}", kind="build", target=key)
        for number, key in enumerate(job.builds, 1)
    ]
    cases = list(job.cases.values())
    steps += [
        Step(id=f"{c.id}-algorithms", kind="algorithms", target=c.id) for c in cases if c.algorithms
    ]
    steps += [Step(id=f"{c.id}-trial", kind="trial", target=c.id) for c in cases if not c.counts]
    steps += [Step(id=f"{c.id}-check", kind="check", target=c.id) for c in cases if c.checks_output]
    job = job.model_copy(update={"turns": _turn_plan(job, recipe)})
    order, specs = random.Random(recipe.seed), [case.model_dump() for case in cases]
    # No case stops for its precision before FEWEST_LAUNCHES, but a budget may stop it.
    fewest = rounds.FEWEST_LAUNCHES if recipe.precision and not recipe.budget_s else 0
    for number in range(1, max(recipe.launches, fewest) + 1):
        added = rounds.steps_of_round(number, specs, order)
        steps += map(Step.model_validate, turns.launches_first(added) if job.turns else added)
    return job.model_copy(update={"steps": tuple(steps), "goal": _goal(recipe)})


def turn_warnings(job: Job, recipe: Recipe) -> Iterator[RunWarning]:
    if recipe.interleave == "passes" and (cause := _why_no_turns(job)):
        yield WarningCode.NO_TURNS.warning(
            f"--interleave passes was not used, and the cases run as whole launches. {cause}"
        )


def _why_no_turns(job: Job) -> str | None:
    if len(job.cases) < 2:
        return "Taking turns needs two cases or more."
    if len({case.setting for case in job.cases.values()}) > 1:
        return (
            "They need different power modes, which cannot change between passes. Sweep one "
            "--power-mode at a time."
        )
    return None


def _turn_plan(job: Job, recipe: Recipe) -> TurnPlan | None:
    if recipe.interleave != "passes":
        return None
    if any(each.passes == 0 for each in recipe.setups.values() or [recipe]):
        raise InputError(
            "--interleave passes needs timed passes, and --passes 0 makes none.",
            "Give --passes 1 or more, or --interleave launches.",
        )
    return None if _why_no_turns(job) else TurnPlan(count=recipe.passes)


def _goal(recipe: Recipe) -> PrecisionGoal | None:
    if not recipe.precision:
        if recipe.budget_s and not recipe.until_decided:
            raise InputError(
                "--budget works only with --precision or --until-decided.",
                "Add one of them, or leave it out.",
            )
        return None
    if any(each.passes == 0 for each in recipe.setups.values() or [recipe]):
        raise InputError(
            "--precision needs a latency, and --passes 0 measures none.", "Give --passes 1 or more."
        )
    return PrecisionGoal(
        precision=recipe.precision,
        budget_s=recipe.budget_s,
        most_launches=MOST_LAUNCHES if recipe.budget_s else MOST_LAUNCHES_WITHOUT_BUDGET,
        seed=recipe.seed,
    )
