"""How each configuration is built, and the key under which a board caches it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from edgebench.boards.payload import probe_files
from edgebench.darknet.cache import Cache
from edgebench.darknet.flags import Configuration
from edgebench.darknet.forks import Darknet
from edgebench.darknet.tree import Tree
from edgebench.onboard.toolchain import HOME
from edgebench.store.builds import Build, BuildSpec
from edgebench.sweep.target import Target

_MAKEFILE = "edgebench/Makefile"


@dataclass(frozen=True)
class BuildPlan:
    name: str
    darknet: Darknet
    configuration: Configuration

    @property
    def wants_probe(self) -> bool:
        # NNPACK has a start-up that the probe does not know. Without it, layers do no work.
        return self.configuration.variables.get("NNPACK") != "1"

    @cached_property
    def compilers(self) -> tuple[str, ...]:
        """The C compiler, then the C++ one."""
        return self.program("CC") or "gcc", self.program("CPP") or "g++"

    def program(self, variable: str) -> str | None:
        """The one that a variable such as CC names, unless only make could spell it out."""
        given = self.configuration.variables.get(variable)
        words = (given or self.darknet.makefile.last_value(variable) or "").split()
        return next((w for w in words if w != "ccache" and "$" not in w.replace(HOME, "")), None)

    @property
    def overlay(self) -> Tree:
        """What is laid beside the source. None of the source's own files is changed."""
        darknet = self.darknet
        defines = " ".join(f"-D{define}" for define in darknet.fork.probe_defines(darknet.tree))
        makefile = (
            f"{darknet.makefile.yielding_to(self.configuration.variables)}\n\n"
            f"EDGEBENCH_LINKER = $({darknet.makefile.linker})\n"
            f"EDGEBENCH_DEFINES = {defines}\n"
        )
        files = {f"edgebench/{name}": data for name, data in probe_files().items()}
        return Tree(
            {_MAKEFILE: makefile.encode("latin-1") + files.pop("edgebench/probe.mk")} | files
        )


def specify(
    plan: BuildPlan, target: Target, versions: dict[str, str | None], cache: Cache
) -> tuple[BuildSpec, Build]:
    code, overlay = plan.darknet.tree.code, plan.overlay
    settings = [f"{name}={value}" for name, value in sorted(plan.configuration.variables.items())]
    compilers = {program: versions[program] for program in plan.compilers}
    identity = (code.sha256, overlay.sha256, settings, compilers, target.toolchain)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    spec = BuildSpec(
        key=key,
        name=plan.name,
        source=cache.add_tree(code),
        overlay=cache.add_tree(overlay),
        make=("make", "-f", _MAKEFILE, f"-j{target.build_jobs}", *settings),
        probe=plan.wants_probe,
        compilers=compilers,
    )
    return spec, Build(key=key, source_sha256=code.sha256, compiler=compilers[plan.compilers[0]])
