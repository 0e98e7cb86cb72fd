"""The order of a job's steps."""

import random

from edgebench.store.job import Job, Step
from edgebench.store.records import Recipe


def with_steps(job: Job, recipe: Recipe) -> Job:
    """Builds first. Then rounds in shuffled order, so that heat falls on all cases alike."""
    steps = [
        Step(id=f"build{number}", kind="build", target=key)
        for number, key in enumerate(job.builds, 1)
    ]
    cases = list(job.cases.values())
    steps += [Step(id=f"{c.id}-trial", kind="trial", target=c.id) for c in cases if not c.counts]
    steps += [Step(id=f"{c.id}-check", kind="check", target=c.id) for c in cases if c.checks_output]
    order = random.Random(recipe.seed)
    for number in range(1, recipe.launches + 1):
        for case in sorted(cases, key=lambda _: order.random()):
            steps += [
                Step(id=f"{case.id}-{kind}{number}", kind=kind, target=case.id, round=number)
                for kind in ("launch", "layers")
                if kind == "launch" or case.native_layers
            ]
    return job.model_copy(update={"steps": tuple(steps)})
