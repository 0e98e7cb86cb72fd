"""An engine is what runs the network. Each is a subclass of `Engine` and an entry in `ENGINES`."""

from edgebench.sweep.plan.engines.darknet import DarknetEngine
from edgebench.sweep.plan.engines.engine import Engine
from edgebench.sweep.plan.engines.library import LibraryEngine

ENGINES: dict[str, type[Engine]] = {"darknet": DarknetEngine, "library": LibraryEngine}
