"""Benchmark darknet builds, layer by layer, on embedded boards.

Start with `open_store()`. Only the names here are public, and docs/python.md describes them.
"""

from typing import TYPE_CHECKING

from edgebench import errors
from edgebench.errors import BoardError, EdgebenchError, InputError

if TYPE_CHECKING:
    from edgebench.api import Bisection, Comparison, Figures, Recommendation, Run, Store, open_store

__all__ = [
    "Bisection",
    "BoardError",
    "Comparison",
    "EdgebenchError",
    "Figures",
    "InputError",
    "Recommendation",
    "Run",
    "Store",
    "open_store",
]

if not TYPE_CHECKING:  # Otherwise a type checker would accept any name.

    def __getattr__(name: str) -> object:
        """Import the API on first use, so that the command line does not wait for pandas."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        errors.refuse_windows()
        from edgebench import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
