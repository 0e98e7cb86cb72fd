"""The Python API. Its public names are those of the package `edgebench`."""

from edgebench.api.best import Recommendation
from edgebench.api.bisection import Bisection
from edgebench.api.comparison import Comparison
from edgebench.api.conversions import Figures
from edgebench.api.run import Run
from edgebench.api.store import Store, open_store

__all__ = ["Bisection", "Comparison", "Figures", "Recommendation", "Run", "Store", "open_store"]
