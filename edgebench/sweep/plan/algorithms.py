"""Plan --algorithms. It multiplies only the cases that use cuDNN."""

from edgebench.errors import InputError
from edgebench.store.records.algorithms import VARIABLE
from edgebench.store.records.run import Case, Recipe


def settings(recipe: Recipe, case: Case) -> list[dict[str, str]]:
    """Return the setting for each value of --algorithms, or one empty setting."""
    if not (recipe.algorithms and case.uses("cudnn")):
        return [{}]
    if "fastest" in recipe.algorithms and recipe.timer == "native":
        raise InputError(
            "--timer native runs darknet's own program, which --algorithms fastest cannot change.",
            "Use --timer auto, or write the algorithms into darknet with `edgebench patch`.",
        )
    return [{VARIABLE: value} for value in recipe.algorithms]
