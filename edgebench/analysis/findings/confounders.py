"""Report reasons to doubt a comparison: what else differs, and how the times were measured."""

from collections.abc import Iterator, Sequence

from edgebench.analysis import conditions, pairing
from edgebench.analysis.comparison import (
    CaseComparison,
    Reader,
    RunPair,
    hardware_changes,
    same_version,
)
from edgebench.analysis.findings.finding import Finding, per_case, repeat_warning
from edgebench.analysis.verdicts import STRONG_FROM_LAUNCHES
from edgebench.store.records.run import UNNAMED_BOARD, Case, Run
from edgebench.store.records.warning_codes import TIMES_IN_DOUBT, WarningCode

_COMPILER_OPTIONS = ("OPTS", "CFLAGS", "COMMON", "LDFLAGS", "ARCH", "DEBUG")
_SMALL_RATIO = 1.1


def _state(key: str) -> Reader:
    """Return a reader of the board's state: during the launches, or else at the run's start."""

    def read(run: Run, case: Case) -> str | None:
        states = [each.conditions.state for each in case.launches if each.conditions]
        values = {getattr(each, key) for each in states or [run.manifest.environment]} - {None}
        words = {"True": "locked", "False": "not locked"}
        return " and ".join(sorted(words.get(str(value), str(value)) for value in values)) or None

    return read


def _weights(_: Run, case: Case) -> str | None:
    if not case.weights:
        return None
    return f"{'generated' if case.weights.generated else 'file'} {case.weights.sha256[:8]}"


def _options(_: Run, case: Case) -> str | None:
    given = [f"{k}={case.flags[k]}" for k in _COMPILER_OPTIONS if case.flags.get(k, "0") != "0"]
    if case.imported or not case.is_darknet:
        return None
    return " ".join(given) or "the Makefile's default"


def _compiler(run: Run, case: Case) -> str | None:
    if not case.is_darknet:
        return None
    return case.build.compiler if case.build else run.manifest.environment.compiler


def _secret_names(run: Run, _: Case) -> str | None:
    recipe = run.recipe_if_swept
    return (", ".join(sorted(recipe.unstored_env)) or "none") if recipe else None


def _power_basis(_: Run, case: Case) -> str | None:
    return conditions.summarize(case).power_basis


def _actual_options(case: CaseComparison) -> Iterator[Finding]:
    """Report compiler options that differ although the flags are the same."""
    old, new = (each.build and each.build.options for each in (case.base, case.new))
    if not old or not new or case.base.flags != case.new.flags:
        return
    before, after = ({*" ".join(each.values()).split()} for each in (old, new))
    sides = {"BASE": before - after, "NEW": after - before}
    if only := [f"only {side} has {' '.join(sorted(o))}" for side, o in sides.items() if o]:
        yield Finding(
            "compiler-options-differ", f"The compiler's options differ: {'; '.join(only)}."
        )


_CONFOUNDERS: dict[str, tuple[str, Reader]] = {
    "power-mode-differs": ("The power mode", _state("power_mode")),
    "clock-lock-differs": ("The clock lock", _state("clocks_locked")),
    "governor-differs": ("The governor", _state("governors")),
    "cores-differ": ("The number of online cores", _state("cores")),
    "isolated-cores-differ": ("The set of isolated cores", _state("isolated_cpus")),
    "fork-differs": ("The darknet fork", lambda _, case: case.fork),
    "weights-differ": ("The weights file", _weights),
    "compiler-differs": ("The compiler", _compiler),
    "compiler-options-differ": ("The choice of compiler options", _options),
    "cudnn-loaded-differs": (
        "The loaded cuDNN",
        lambda _, c: c.build.cudnn_loaded if c.build else None,
    ),
    "cuda-loaded-differs": (
        "The loaded CUDA",
        lambda _, c: c.build.cuda_loaded if c.build else None,
    ),
    "back-end-differs": ("The back end", lambda _, c: c.build.back_end if c.build else None),
    "secret-env-differs": ("The choice of secret variables", _secret_names),
    "size-differs": ("The input size", lambda _, case: case.size),
}
_METHODS: dict[str, Reader] = {
    "The latency was timed by": lambda _, case: case.latency_source,
    "-benchmark_layers, which slows a pass, was": lambda _, case: (
        "on" if any(each.code == WarningCode.LAYER_TIMER_ON for each in case.warnings) else "off"
    ),
    "Converting the image and selecting the boxes was": lambda _, case: (
        "timed"
        if any(w.code == WarningCode.WHOLE_PREDICTION for w in case.warnings)
        else "left out"
    ),
    "jtop's service, which takes CPU time, was": lambda run, _: (
        run.manifest.telemetry_source
        and ("in use" if run.manifest.telemetry_source == "jtop" else "not in use")
    ),
    "The layers were timed by": lambda _, case: case.layer_timer if case.is_darknet else None,
    "Power was read from": lambda run, case: (
        run.manifest.telemetry_source if _power_basis(run, case) else None
    ),
    "Energy is not compared, because the power basis is": _power_basis,
}


def find(runs: RunPair, cases: Sequence[CaseComparison]) -> Iterator[Finding]:
    yield from _of_runs(runs, cases)
    yield from per_case(cases, _confounders, _actual_options, _settings, _methods, _replication)


def _of_runs(runs: RunPair, cases: Sequence[CaseComparison]) -> Iterator[Finding]:
    before, after = runs.base.manifest, runs.new.manifest
    if changes := hardware_changes(runs):
        listed = "; ".join(f"{key} {old} -> {new}" for key, (old, new) in changes.items())
        yield Finding(
            "different-board",
            f"These runs are from different hardware ({listed}). That may explain any change.",
        )
    elif len({before.board, after.board} - {UNNAMED_BOARD}) > 1:
        yield Finding(
            "different-board",
            f"The boards have different names, {before.board} and {after.board}. The runs show no "
            "difference in hardware, but if these are two boards, that may explain a change.",
        )
    if before.id == after.id and cases and all(each.base.id == each.new.id for each in cases):
        yield Finding(
            "same-run",
            "BASE and NEW are the same launches. Name two different runs.",
            "edgebench list",
        )


def _confounders(case: CaseComparison) -> Iterator[Finding]:
    for code, (subject, read) in _CONFOUNDERS.items():
        if values := case.differing(read):
            yield Finding(code, f"{subject} differs: {values[0]} in BASE, {values[1]} in NEW.")
    for workload in case.runs.workloads:
        yield from workload.input_findings(case)
    for (side, each), run in zip(case.sides.items(), (case.runs.base, case.runs.new), strict=True):
        installed, loaded = run.manifest.environment.cudnn, each.build and each.build.cudnn_loaded
        if installed and loaded and not each.cudnn and not same_version(installed, loaded):
            yield Finding(
                "other-cudnn-loaded",
                f"{side} loaded cuDNN {loaded}, not the installed {installed}. "
                "The findings go by the one that was loaded.",
            )
        for warning in each.warnings:
            if warning.code in TIMES_IN_DOUBT:
                yield repeat_warning(warning.code, f"The times of {side} may be wrong", run)
    lock = _state("clocks_locked")
    lock_known = lock(case.runs.base, case.base) and lock(case.runs.new, case.new)
    if (case.base.imported or case.new.imported) and case.changed and not lock_known:
        yield Finding(
            "clocks-unknown",
            "An imported log does not show the power mode or whether the clocks were locked. "
            "Either could explain the change, so check that both sides used the same.",
        )


def _settings(case: CaseComparison) -> Iterator[Finding]:
    flags = {*case.base.flags, *case.new.flags}
    reported_elsewhere = {"power_mode", "engine", *flags.intersection(_COMPILER_OPTIONS)}
    changes = [
        f"{key} {old} -> {new}"
        for key, (old, new) in pairing.differences(case.base, case.new).items()
        if key not in reported_elsewhere
    ]
    if changes:
        message = f"The flags or settings differ: {', '.join(changes)}."
        if not case.runs.is_one_run:
            message += " If you did not intend that, repeat BASE with `edgebench sweep --like`."
        yield Finding("flags-differ", message)
    same = pairing.same_network(case.base, case.new)
    if same is False:
        yield Finding("network-differs", "The networks differ, so their layers are not compared.")
    elif same is None:
        yield Finding(
            "network-unknown", "A log has no complete layer table, so the networks may differ."
        )


def _methods(case: CaseComparison) -> Iterator[Finding]:
    for subject, read in _METHODS.items():
        if values := case.differing(read):
            yield Finding(
                "method-differs", f"{subject} {values[0]} in BASE and {values[1]} in NEW."
            )
    for workload in case.runs.workloads:
        yield from workload.method_findings(case)


def _replication(case: CaseComparison) -> Iterator[Finding]:
    fewest, enough = min(case.launches), STRONG_FROM_LAUNCHES
    if case.basis == "cold":
        what = "one cold pass on each side" if max(case.launches) == 1 else "only cold passes"
        yield Finding(
            "cold-only",
            f"This compares {what}. A cold (first) pass includes start-up work and can be many "
            "times slower than later passes. The steady speed may have changed by a different "
            "amount. To measure it, use `edgebench sweep`.",
        )
    if case.basis == "demo":
        yield Finding(
            "demo-frames",
            "This compares the time of a demo's frame, which includes capture, drawing and "
            "display. Another video, camera or display could explain a change, and a camera's "
            "frame rate could hide one. To time the network alone, use `edgebench sweep`.",
        )
    two_runs = case.runs.base.manifest.id != case.runs.new.manifest.id
    if two_runs and case.changed and 1 / _SMALL_RATIO < case.change.ratio < _SMALL_RATIO:
        yield Finding(
            "small-change",
            "A reboot or a warmer day can also cause a change under 10%, if it shifts the board "
            "more than the interval allows for. Repeat both runs before you act on it.",
        )
    if fewest == 1:
        yield Finding(
            "unreplicated",
            "With one launch on a side there is no interval, so only a change of more than 2x is "
            f"called slower or faster. For an interval, sweep with --launches {enough}.",
        )
    elif fewest < enough:
        yield Finding(
            "weak-verdict",
            f"With only {fewest} launches the verdict is weak. Use --launches {enough} or more.",
        )
