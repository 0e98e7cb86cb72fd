"""Benchmark darknet builds, layer by layer, on embedded boards.

Start with `open_store()`. docs/python.md describes the names here, which are all that is public.
"""

from typing import TYPE_CHECKING

from edgebench.errors import BoardError, EdgebenchError, InputError

if TYPE_CHECKING:
    from edgebench.api import Comparison, Figures, Run, Store, open_store

__all__ = [
    "BoardError",
    "Comparison",
    "EdgebenchError",
    "Figures",
    "InputError",
    "Run",
    "Store",
    "open_store",
]

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """The command line imports this package too, and must not wait for pandas."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from edgebench import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
