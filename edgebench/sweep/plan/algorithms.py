"""Plan --algorithms. It multiplies only the cases that use cuDNN."""

from collections.abc import Iterable

from edgebench.errors import InputError
from edgebench.store.records.algorithms import VARIABLE
from edgebench.store.records.run import Case, Recipe


def uses_cudnn(case: Case) -> bool:
    return case.flags.get("CUDNN") == "1" and case.flags.get("GPU") == "1"


def settings(recipe: Recipe, case: Case) -> list[dict[str, str]]:
    """Return the setting for each value of --algorithms, or one empty setting."""
    if not (recipe.algorithms and uses_cudnn(case)):
        return [{}]
    if "fastest" in recipe.algorithms and recipe.timer == "native":
        raise InputError(
            "--timer native runs darknet's own program, which --algorithms fastest cannot change.",
            "Use --timer auto, or write the algorithms into darknet with `edgebench patch`.",
        )
    return [{VARIABLE: value} for value in recipe.algorithms]


def require_cudnn(recipe: Recipe, cases: Iterable[Case]) -> None:
    if "fastest" in recipe.algorithms and not any(map(uses_cudnn, cases)):
        raise InputError(
            "--algorithms fastest chooses among cuDNN's algorithms, and no case uses cuDNN.",
            "Add --flag GPU=1 --flag CUDNN=1, or give --algorithms darknet.",
        )
