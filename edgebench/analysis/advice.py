"""Turn a remedy into a command to paste, and find what it gained if the run has measured it."""

import shlex
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from edgebench.analysis import algorithms, comparison, effects, pairing
from edgebench.analysis.verdicts import DEFAULT_MARGIN, Verdict
from edgebench.notation import join_commas
from edgebench.store.records.run import UNNAMED_BOARD, Case, Run

# If a flag is turned off, these case variables go with it.
_DEPENDENT = {
    "GPU": ("CUDNN", "CUDNN_HALF", "cudnn", "cuda", "algorithms"),
    "CUDNN": ("CUDNN_HALF", "cudnn", "algorithms"),
}


@dataclass(frozen=True)
class Gain:
    """This compares a case with the case of the same run that has the remedy."""

    remedy: str  # This is the changed case variable, such as CUDNN=0.
    case: str
    remedy_case: str
    before_ms: float
    after_ms: float
    ratio: float  # This is the time with the remedy, divided by the time without it.
    interval: tuple[float, float] | None
    verdict: Verdict

    @property
    def sentence(self) -> str:
        times = f"{self.after_ms:,.1f} ms in place of {self.before_ms:,.1f} ms"
        meanings = {
            "faster": f"{1 / self.ratio:.2f}x faster",
            "slower": f"{self.ratio:.2f}x slower, so it does not help",
            "same": "no real change, so it does not help",
            "inconclusive": "too noisy to call a gain",
        }
        return f"In the same run, {self.remedy} takes {times}: {meanings[self.verdict]}."


def sweep(
    run: Run,
    cases: Case | Sequence[Case],
    *options: str,
    flags: Mapping[str, Sequence[str]] | None = None,
    all_setups: bool = False,
) -> str:
    """Return a command that measures these cases of a run again, with other options or flags."""
    cases = [cases] if isinstance(cases, Case) else cases
    axes = dict(flags or {})
    if recipe := run.recipe_if_swept:
        words = [run.manifest.workload, "--like", run.manifest.id]
        setups = dict.fromkeys(case.setup for case in cases if case.setup)
        if setups and not all_setups:
            words += ["--only-setup", join_commas(setups)]
        given = recipe.of_setup(cases[0].setup).flags
        for name in [name for name, values in axes.items() if "0" in values]:
            # A case with CUDNN=0 and CUDNN_HALF=1 would be skipped.
            axes |= {
                other: axes[name]
                for other in _DEPENDENT.get(name, ())
                if given.get(other) == ("1",)
            }
        if axes and not recipe.setups:  # One --flag would replace them all.
            axes = {**given, **axes}
    else:
        words = ["sweep", *_options_of_logs(run, cases)]
    for name, values in axes.items():
        words += ["--flag", f"{name}={join_commas(values)}"]
    return shlex.join(["edgebench", *words, *options])


def try_flag(run: Run, case: Case, name: str, value: str) -> tuple[str, Gain | None]:
    """Return the command that tries a flag's value beside the case's own, and its measured gain."""
    # A soak runs one case, so it gets only the remedy.
    own = () if run.manifest.workload == "soak" else (case.flags.get(name, "0"),)
    command = sweep(run, case, flags={name: sorted({value, *own})})
    return command, gain(run, case, {name: value})


def try_fastest(run: Run, case: Case) -> tuple[str, Gain | None]:
    """Return the command that measures the fastest algorithms, and their measured gain.

    If they are known to be faster, it is the command that writes them into darknet.
    """
    measured = gain(run, case, {"algorithms": "fastest"})
    if measured and measured.verdict == "faster":
        return algorithms.patch_command(run, case), measured
    values = "fastest" if run.manifest.workload == "soak" else "darknet,fastest"
    # darknet's own timer cannot run them.
    timer = ("--timer", "auto") if run.recipe.of_setup(case.setup).timer == "native" else ()
    return sweep(run, case, "--algorithms", values, *timer), measured


def try_patch(run: Run, cases: Sequence[Case], path: str, *options: str) -> str:
    """Return the command that measures a patch beside the plain build. A soak gets only it."""
    if run.manifest.workload != "soak":
        return sweep(run, cases, *options, "--patch", path)
    # One --base-patch would replace them all.
    earlier = run.recipe.of_setup(cases[0].setup).base_patches
    paths = [*(patch.path or f"{patch.name}.patch" for patch in earlier), path]
    return sweep(run, cases, *options, *(word for p in paths for word in ("--base-patch", p)))


def _options_of_logs(run: Run, cases: Sequence[Case]) -> list[str]:
    """Return the options for what logs show. NAME and CFG stand for what they do not show."""
    board = run.manifest.board
    words = ["--board", "NAME" if board == UNNAMED_BOARD else board]
    for model in dict.fromkeys(case.model for case in cases):
        words += ["--model", f"{model.removesuffix('.cfg')}.cfg" if model else "CFG"]
    sizes = ",".join(dict.fromkeys(case.size for case in cases if case.size))
    return [*words, "--size", sizes] if sizes else words


def gain(run: Run, case: Case, remedies: Mapping[str, str | None]) -> Gain | None:
    """Compare a case with the fastest one that differs from it in only one of the remedies.

    A remedy is a case variable with its value, or with None for any other value. A case with a
    wrong output is never used.
    """
    if not run.recipe_if_swept or not comparison.samples(case, "warm"):
        return None
    measured = [
        (other, remedy)
        for other in effects.eligible((*run.cases, *run.unselected))
        if _work(other) == _work(case) and (remedy := _only_remedy(case, other, remedies))
    ]
    return _best_gain(run, case, measured)


def gain_of_source(run: Run, case: Case, is_fixed: Callable[[Case], bool]) -> Gain | None:
    """Compare a case with the fastest one that differs only in its source, which has the fix."""
    measured = [
        (other, f"source={other.source}")
        for other in effects.eligible((*run.cases, *run.unselected))
        if _work(other)[:-1] == _work(case)[:-1] and not pairing.differences(case, other)
        if is_fixed(other)
    ]
    return _best_gain(run, case, measured)


def _best_gain(run: Run, case: Case, measured: Sequence[tuple[Case, str]]) -> Gain | None:
    if not (measured and run.recipe_if_swept and comparison.samples(case, "warm")):
        return None
    other, remedy = min(
        measured, key=lambda each: statistics.geometric_mean(comparison.samples(each[0], "warm"))
    )
    sides = ([run.model_copy(update={"cases": (each,)})] for each in (case, other))
    (result,) = comparison.compare(next(sides), next(sides), DEFAULT_MARGIN).cases
    change = result.change
    return Gain(
        remedy,
        case.name,
        other.name,
        result.base_ms,
        result.new_ms,
        change.ratio,
        change.interval,
        change.verdict,
    )


def _work(case: Case) -> tuple[object, ...]:
    return case.model, case.model_id, case.size, case.build and case.build.source_sha256


def _only_remedy(case: Case, other: Case, remedies: Mapping[str, str | None]) -> str | None:
    differences = pairing.differences(case, other)
    for key, wanted in remedies.items():
        is_alone = key in differences and differences.keys() <= {key, *_DEPENDENT.get(key, ())}
        if is_alone and wanted in (None, differences[key][1]):
            return f"{key}={differences[key][1]}"
    return None
