"""Join what each convolution of a case ran with the measured times of all algorithms."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from edgebench.store.records.algorithms import VARIABLE, AlgorithmTimes, Convolution
from edgebench.store.records.run import Case, Run

NOT_WITH_GRAPH = (
    "The algorithms cannot be changed with use_cuda_graph=1, because no workspace can be "
    "allocated while the graph is captured."
)


@dataclass(frozen=True)
class LayerAlgorithm:
    ran: Convolution  # This is from a launch that made the most common choice.
    launches: Counter[str]  # This counts the launches that ran each algorithm.
    measured: AlgorithmTimes | None

    def ms_of(self, algorithm: str | None) -> float | None:
        time = self.measured.times.get(algorithm or "") if self.measured else None
        return time.ms if time else None

    @property
    def ms(self) -> float | None:
        """Return the time of the convolution alone, without the layer's bias and activation."""
        return self.ms_of(self.ran.algorithm)

    @property
    def fastest(self) -> str | None:
        return self.measured.fastest if self.measured else None

    @property
    def fastest_ms(self) -> float | None:
        return self.ms_of(self.fastest)

    @property
    def saving_ms(self) -> float:
        """Return what the fastest algorithm would save. It is 0 if that is not known."""
        return max(0, self.ms - self.fastest_ms) if self.ms and self.fastest_ms else 0

    @property
    def sentence(self) -> str:
        return (
            f"layer {self.ran.layer} runs {self.ran.algorithm} in {format_ms(self.ms)}; "
            f"{self.fastest} takes {format_ms(self.fastest_ms)}."
        )


def format_ms(ms: float | None) -> str:
    return "an unknown time" if ms is None else f"{float(f'{ms:.3g}'):g} ms"


def of_case(case: Case) -> list[LayerAlgorithm]:
    """Return the case's convolutions in the order of a pass, or [] if none was recorded."""
    recorded = [launch.convolutions for launch in case.launches if launch.convolutions]
    times = case.algorithm_times
    # Calls are matched by their order, because a layer can make several.
    matches = bool(recorded) and [c.layer for c in recorded[0]] == [t.layer for t in times]
    convolutions = []
    for number, calls in enumerate(zip(*recorded, strict=False)):
        counts = Counter(call.algorithm for call in calls)
        usual = max(calls, key=lambda call: counts[call.algorithm])
        convolutions.append(LayerAlgorithm(usual, counts, times[number] if matches else None))
    return convolutions


def by_layer(case: Case) -> dict[int, list[LayerAlgorithm]]:
    layers: dict[int, list[LayerAlgorithm]] = {}
    for each in of_case(case):
        layers.setdefault(each.ran.layer, []).append(each)
    return layers


def names(convolutions: Sequence[LayerAlgorithm]) -> str | None:
    """Return the algorithm of one layer. A recurrent layer may have several."""
    return "+".join(dict.fromkeys(each.ran.algorithm for each in convolutions)) or None


def improvable(case: Case) -> list[LayerAlgorithm]:
    """Return the convolutions for which another algorithm is faster, largest saving first."""
    slow = [each for each in of_case(case) if each.saving_ms]
    return sorted(slow, key=lambda each: -each.saving_ms)


def has_better_choice(case: Case) -> bool:
    """Return whether darknet ever chose another algorithm than the fastest."""
    in_step = any(each.darknet != each.fastest for each in case.algorithm_times)
    return in_step or any(each.launches.keys() != {each.fastest} for each in of_case(case))


def patch_command(run: Run, case: Case) -> str:
    """Return the command that writes the patch for this case and the others of its source."""
    selector = f":source={case.source}" if len(run.recipe.sources) > 1 else ""
    if case.setup:
        selector = f"{selector},setup={case.setup}" if selector else f":setup={case.setup}"
    return shlex.join(["edgebench", "patch", run.manifest.id + selector])


def runs_fastest(case: Case) -> bool:
    return case.settings.get(VARIABLE) == "fastest"


def fastest_twin(run: Run, case: Case) -> Case | None:
    """Return the case that differs from this one only in `--algorithms fastest`."""

    def identity(each: Case) -> object:
        code = each.build and each.build.source_sha256  # Setups can differ in a base patch.
        return each.source, code, each.model, each.size, each.variables | {VARIABLE: ""}

    cases = (*run.cases, *run.unselected)
    twins = (each for each in cases if runs_fastest(each) and identity(each) == identity(case))
    return next((each for each in twins if each.id != case.id), None)
