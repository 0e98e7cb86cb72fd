"""This says how one darknet is built, what that needs, and under which key a board caches it."""

import hashlib
import re
from dataclasses import dataclass, field

from edgebench.boards.agent_bundle import probe_files
from edgebench.boards.doctor import CUDA_FOLDERS
from edgebench.darknet import git
from edgebench.darknet.cache import Cache
from edgebench.darknet.flags import NEON, NEON_OPTIONS, OPENCL, Configuration
from edgebench.darknet.forks import Darknet
from edgebench.darknet.tree import Tree
from edgebench.onboard.toolchain import HOME
from edgebench.store.records.builds import Build, BuildSpec
from edgebench.store.records.nvidia import Kind, NvidiaSpec
from edgebench.sweep.plan.engines import nvidia_axes
from edgebench.sweep.plan.recipe import assignments
from edgebench.sweep.plan.target_board import TargetBoard

_CUDNN_CALLS = (  # onboard/probe/algorithms.h has their wrappers.
    "cudnnConvolutionForward",
    "cudnnGetConvolutionForwardAlgorithm",
    "cudnnGetConvolutionForwardAlgorithm_v7",
)
_HEADERS = {"CUDNN": "cudnn.h", OPENCL: "CL/cl.h", "NNPACK": "nnpack.h"}


@dataclass(frozen=True)
class BuildPlan:
    name: str
    darknet: Darknet
    configuration: Configuration
    target: TargetBoard
    nvidia: nvidia_axes.Chosen = field(default_factory=dict)

    @property
    def _own_nvidia(self) -> dict[Kind, NvidiaSpec]:
        """Return the cuDNN and the CUDA that take the place of the system's."""
        return {kind: choice.spec for kind, choice in self.nvidia.items() if choice.spec.key}

    def specify(self, cache: Cache) -> tuple[BuildSpec, Build]:
        """Put the files into the cache. Return the build for the job, and for the case's record."""
        tree, overlay, programs = self.darknet.tree, self._overlay(), self._compilers()
        variables = assignments(dict(sorted(self.configuration.variables.items())))
        versions = self.target.versions(programs)
        compilers = {program: versions[program] for program in programs}
        identity = (tree.code.sha256, overlay.sha256, variables, compilers, self.target.toolchain)
        folders = [each.key for each in self._own_nvidia.values()]
        key = hashlib.sha256(repr((*identity, *folders)).encode()).hexdigest()[:24]
        jobs = self.target.build_jobs(self._uses_cmake or self.configuration.uses_cuda)
        spec = BuildSpec(
            key=key,
            name=self.name,
            source=cache.add_tree(tree.code),
            overlay=cache.add_tree(overlay),
            make=("make", "-f", "edgebench/Makefile", f"-j{jobs}", *variables),
            darknet=not self._uses_cmake,  # CMake optimises each program as a whole.
            compilers=compilers,
            nvidia=self._own_nvidia,
        )
        compiler = compilers[programs[1 if self._uses_cmake else 0]]
        return spec, Build(
            key=key, source_sha256=tree.code.sha256, version=tree.version, compiler=compiler
        )

    def missing_on_board(self) -> list[str]:
        """Check only what this tree uses, so that a sweep that would work is never refused."""
        files, configuration = self.darknet.tree.code.files, self.configuration
        compilers = self._compilers()
        has_kernels = configuration.uses_cuda and any(path.endswith(".cu") for path in files)
        needs_nvcc = has_kernels and "cuda" not in self._own_nvidia
        nvcc = [self._program("NVCC") or "nvcc"] if needs_nvcc else []
        if self._uses_cmake:  # CMake has its own search for libraries.
            return self.target.lacking(("make", *compilers, *nvcc), (), ())
        has_cpp = any(path.startswith("src/") and path.endswith(".cpp") for path in files)
        programs = ("make", *(compilers if has_cpp else compilers[:1]), *nvcc)
        make_text = " ".join([self.darknet.makefile.text, *configuration.variables.values()])
        folders = re.findall(r"(?:-I|-isystem) *(\S+)", make_text)
        # If only make can tell which folders are searched, the build reports a missing header.
        folders_known = compilers[0] == "gcc" and not any("$" in folder for folder in folders)
        headers = tuple(
            header
            for flag, header in _HEADERS.items()
            if folders_known and configuration.flags.get(flag) == "1"
            if not (flag == "CUDNN" and "cudnn" in self._own_nvidia)
            if any(header.encode() in data for data in files.values())
            and not any(path.endswith(header) for path in files)
        )
        absolute = {*CUDA_FOLDERS, *(folder for folder in folders if folder.startswith("/"))}
        return self.target.lacking(programs, headers, tuple(sorted(absolute)))

    @property
    def sees_algorithms(self) -> bool:
        """Return whether the probe intercepts this build's convolutions in cuDNN."""
        has_cudnn = self.configuration.uses_cuda and self.configuration.flags.get("CUDNN") == "1"
        return has_cudnn and self.darknet.calls_cudnn

    @property
    def _uses_cmake(self) -> bool:
        return bool(self.darknet.fork.build_files)

    def _compilers(self) -> tuple[str, ...]:
        """Return the C compiler, the C++ compiler, and CMake if the fork builds with it."""
        compilers = self._program("CC") or "gcc", self._program("CPP") or "g++"
        return (*compilers, self._program("CMAKE") or "cmake") if self._uses_cmake else compilers

    def _program(self, variable: str) -> str | None:
        """Return the program that a variable such as CC names, or None if only make can tell."""
        given = self.configuration.variables.get(variable)
        words = (given or self.darknet.makefile.last_value(variable) or "").split()
        return next((w for w in words if w != "ccache" and "$" not in w.replace(HOME, "")), None)

    def _overlay(self) -> Tree:
        """Return the files that are put beside the source. No file of the source is changed."""
        makefile, files = self.darknet.makefile, {**probe_files(), **self.darknet.fork.build_files}
        rules = files.pop("probe.mk")
        nvidia = [kind for kind, choice in self.nvidia.items() if choice.contents]
        lines = makefile_lines(self.darknet, self.configuration, nvidia, self.sees_algorithms)
        if not self._uses_cmake:
            launcher = "" if makefile.linker in makefile.compilers else "sh edgebench/launcher.sh "
            lines.append(f"EDGEBENCH_LINKER = {launcher}$({makefile.linker})")
            for name in makefile.compilers:
                lines.append(f"override {name} := sh edgebench/launcher.sh $({name})")
            lines.append(rules.decode())
        files["Makefile"] = "\n".join(lines).encode("latin-1")
        return Tree({f"edgebench/{name}": data for name, data in files.items()})


def makefile_lines(
    darknet: Darknet, configuration: Configuration, nvidia: list[Kind], sees_algorithms: bool
) -> list[str]:
    """Return the tree's Makefile and our variables. `nvidia` lists what replaces the system's."""
    tree, fork, makefile = darknet.tree, darknet.fork, darknet.makefile
    variables, uses_cmake = configuration.variables, bool(fork.build_files)
    macros = fork.probe_defines(tree)
    wrapped = fork.wrapped_calls if variables.get("GPU") == "1" else ()
    if sees_algorithms:
        macros, wrapped = [*macros, "EB_ALGORITHMS"], (*wrapped, *_CUDNN_CALLS)
    defines = " ".join(f"-D{macro}" for macro in macros)
    lines = [makefile.yielding_to(variables), f"\nEDGEBENCH_DEFINES = {defines}"]
    lines.append("EDGEBENCH_WRAPS = " + " ".join(f"-Wl,--wrap={call}" for call in wrapped))
    if configuration.uses_cuda and darknet.has_cuda_graph:
        lines.append("EDGEBENCH_DEFINES += -DEB_CUDA_GRAPH")
    lines += nvidia_axes.make_lines(nvidia, uses_cmake)
    if configuration.flags.get(NEON) == "1" and NEON not in variables:
        lines.append(f"override CFLAGS += {NEON_OPTIONS}")
    if uses_cmake:
        lines.append(f"EDGEBENCH_VERSION = {tree.version or git.untagged(tree.code.sha256)}\n")
    return lines
