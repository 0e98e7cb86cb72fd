"""Compare BASE with NEW. Each side is one run, or one run on each of several boards."""

import functools
import re
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from edgebench.analysis import (
    conditions,
    pairing,
    placement,
    ratios,
    run_offset,
    throughput,
    verdicts,
)
from edgebench.analysis.layer_changes import LayerChange, with_layers
from edgebench.analysis.pair_changes import WHOLE_FRAME, OutputChange, StageChange, output_change
from edgebench.analysis.run_offset import RunOffset
from edgebench.analysis.summary import Basis
from edgebench.analysis.verdicts import CASE_LEVEL, Change, Design
from edgebench.analysis.workload import WorkloadAnalysis
from edgebench.store.records.run import Case, Run

_VERSIONS = ("cuda", "cudnn", "l4t", "tensorrt", "opencv")
_HARDWARE = ("model", "soc", "cpu", "gpu", "compute_capability", "opencl_device", "memory_mb")
_OTHER_MEMORY_RATIO = 1.4  # A Raspberry Pi's firmware can give a quarter of the memory to its GPU.
TimeBasis = Basis | Literal["demo"]  # A demo has the time of a frame, which is not a pass.
Reader = Callable[[Run, Case], str | None]  # A reader describes one property of a side, if known.


@dataclass(frozen=True)
class RunPair:
    base: Run
    new: Run

    @property
    def board(self) -> str:
        return self.new.manifest.board

    @property
    def is_one_run(self) -> bool:
        return self.base.manifest.id == self.new.manifest.id

    @property
    def workloads(self) -> list[WorkloadAnalysis]:
        """Return the analysis of each workload that either side has."""
        names = {self.base.manifest.workload, self.new.manifest.workload}
        return [WorkloadAnalysis.of(name) for name in sorted(names)]


@dataclass(frozen=True)
class CaseComparison:
    runs: RunPair
    base: Case
    new: Case
    basis: TimeBasis
    base_ms: float
    new_ms: float
    change: Change
    cold_change: Change | None  # This is given only if the basis is warm.
    energy_ratio: float | None
    output: OutputChange
    stages: tuple[StageChange, ...]
    design: Design
    offset: RunOffset | None  # This is None within one run.
    layers: tuple[LayerChange, ...] = ()
    layers_took_turns: bool = False

    @property
    def name(self) -> str:
        old, new = _words(self.base), _words(self.new)
        common = " ".join(word for word in old if word in new)
        removed = " ".join(word for word in old if word not in new)
        added = " ".join(word for word in new if word not in old)
        if removed and added:
            return f"{common} {removed} -> {added}".strip()
        return common + (f" (BASE: {removed})" if removed else f" (NEW: {added})" if added else "")

    @property
    def sides(self) -> dict[str, Case]:
        return {"BASE": self.base, "NEW": self.new}

    @property
    def same_network(self) -> bool:
        """Return whether the network and the input size are the same, as far as is known."""
        sizes = {self.base.size, self.new.size} - {""}
        return len(sizes) < 2 and pairing.same_network(self.base, self.new) is not False

    @property
    def same_work(self) -> bool:
        """Return whether, as far as is known, only the board and its firmware can differ."""
        a, b = self.base, self.new
        code = {case.build.source_sha256 for case in (a, b) if case.build}
        alike = len(code) < 2 and len({a.fork, b.fork} - {""}) < 2
        alike = (
            alike and len({c.library and (c.library.version, c.library.build) for c in (a, b)}) < 2
        )
        return alike and self.same_network and not pairing.differences(a, b)

    def differing(self, read: Reader) -> tuple[str, str] | None:
        """Return a property's values in BASE and NEW, if both are known and they differ."""
        old, new = read(self.runs.base, self.base), read(self.runs.new, self.new)
        return (old, new) if old and new and old != new else None

    def share(self, layer: LayerChange) -> float | None:
        """Return the layer's share of the change, or None if the layers cancel each other out."""
        return layer.delta_ms / self._shared_ms if self._shared_ms else None

    @functools.cached_property
    def _shared_ms(self) -> float | None:
        total_ms = sum(each.delta_ms for each in self.layers)
        moved_ms = sum(abs(each.delta_ms) for each in self.layers)
        return total_ms if self.changed and abs(total_ms) > moved_ms / 2 else None

    @property
    def only_placed_differently(self) -> list[LayerChange]:
        """Return the layers that run the same machine code on both sides, at other addresses."""
        is_same_work = self.same_network and not self.output.differs
        types = placement.differs_alone(self.base, self.new, self.runs.is_one_run)
        return [each for each in self.layers if is_same_work and each.row.type in types]

    @property
    def may_be_placement(self) -> bool:
        """Return whether most of the change is in layers that differ only in their placement."""
        total_ms = sum(each.tested_delta_ms for each in self.layers)
        placed_ms = sum(each.tested_delta_ms for each in self.only_placed_differently)
        return total_ms * (self.change.ratio - 1) > 0 and placed_ms / total_ms > 0.5

    @property
    def launches(self) -> tuple[int, int]:
        return len(samples(self.base, self.basis)), len(samples(self.new, self.basis))

    @property
    def changed(self) -> bool:
        return self.change.verdict in ("slower", "faster")

    @property
    def gated(self) -> list[Change]:
        """Return the changes that --fail-on-regression and --fail-on-inconclusive check."""
        return [self.change, *(each.change for each in self.stages if each.stage == WHOLE_FRAME)]

    @property
    def began_to_drift(self) -> bool:
        return any(each.began_to_drift(self.base, self.new) for each in self.runs.workloads)

    @property
    def regressed(self) -> bool:
        slower = any(change.verdict == "slower" for change in self.gated)
        return slower or self.output.regressed or self.began_to_drift


@dataclass(frozen=True)
class Unpaired:
    side: str  # This is "base" or "new".
    board: str
    case: Case
    reason: str
    lost: bool = False  # The case was ok in BASE, and has no time in NEW.
    counterpart: Case | None = None


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]  # These are the names of BASE and NEW.
    runs: tuple[RunPair, ...]
    margin: float
    cases: tuple[CaseComparison, ...]
    unpaired: tuple[Unpaired, ...]

    @property
    def lost(self) -> list[Unpaired]:
        return [each for each in self.unpaired if each.lost]

    @property
    def regressed(self) -> bool:
        return bool(self.lost) or any(each.regressed for each in self.cases)

    @property
    def possibly_slower(self) -> list[tuple[CaseComparison, Change]]:
        """Return the changes that may be regressions. With no interval, only `faster` is not."""
        return [
            (case, each)
            for case in self.cases
            for each in case.gated
            if (
                each.gate_interval[1] > 1 + self.margin
                if each.gate_interval
                else each.verdict != "faster"
            )
        ]

    @property
    def may_have_regressed(self) -> bool:
        return bool(self.possibly_slower)


def _words(case: Case) -> list[str]:
    """Split the case's name at its spaces, but not inside the value of a variable."""
    spaced = [f"{key}={value}" for key, value in (*case.flags.items(), *case.env.items())]
    whole = [rf"(?:env\.)?{re.escape(text)}(?!\S)" for text in spaced if " " in text]
    return re.findall("|".join([*whole, r"\S+"]), case.name)


def samples(case: Case, basis: TimeBasis) -> list[float]:
    """Return one time in ms for each launch: its first pass, its warm median, or a frame."""
    if case.status != "ok":
        return []
    if basis == "demo":
        demos = dict.fromkeys(case.imported.demos if case.imported else ())
        return [1000 / fps for demo in demos if (fps := throughput.of_demo(demo))]
    launches = list(case.launches)
    if case.imported:  # A log that was given twice is still one launch.
        launches = list({launch.passes_ms: launch for launch in launches}.values())
    if basis == "cold":
        return [launch.passes_ms[0] for launch in launches]
    return [ms for launch in launches if (ms := launch.median_ms) is not None]


def compare(
    base: Sequence[Run],
    new: Sequence[Run],
    margin: float,
    free: Collection[str] = (),
    names: tuple[str, str] = ("BASE", "NEW"),
    earlier: Sequence[Run] = (),
    offset: float | None = None,
) -> Comparison:
    """Compare the sides. The offset between runs is `offset`, or is estimated from `earlier`."""
    if len(base) == len(new) == 1:
        boards = [RunPair(base[0], new[0])]
    else:
        boards = [RunPair(a, b) for a in base for b in new if a.manifest.board == b.manifest.board]
    pairs = [
        (runs, *p) for runs in boards for p in pairing.pair(runs.base.cases, runs.new.cases, free)
    ]
    timed = [(runs, a, b, basis) for runs, a, b in pairs if (basis := _basis(a, b))]
    cases = [
        _compare(runs, a, b, basis, margin, len(timed), _offset(runs, a, b, earlier, offset))
        for runs, a, b, basis in timed
    ]
    compared = {id(case) for each in cases for case in (each.base, each.new)}
    paired = {id(case) for _, a, b in pairs for case in (a, b)}
    unpaired = [_untimed(runs, a, b, compared) for runs, a, b in pairs if not _basis(a, b)]
    for side, other, runs in (("base", "NEW", base), ("new", "BASE", new)):
        for run in runs:
            for case in run.cases:
                if id(case) not in paired and case.status != "skipped":
                    reason = f"has no clear counterpart in {other}"
                    lost = side == "base" and case.status == "ok"
                    unpaired.append(Unpaired(side, run.manifest.board, case, reason, lost))
    listed = tuple(filter(None, unpaired))
    return Comparison(names, tuple(boards), margin, with_layers(cases, margin), listed)


def _basis(a: Case, b: Case) -> TimeBasis | None:
    """Return the best kind of time that both cases have. Two kinds are never compared."""
    kinds: tuple[TimeBasis, ...] = ("warm", "demo", "cold")
    return next((kind for kind in kinds if samples(a, kind) and samples(b, kind)), None)


def _offset(
    runs: RunPair, a: Case, b: Case, earlier: Sequence[Run], given: float | None
) -> RunOffset | None:
    """Return the offset between the sides. The logs of one import were still made apart."""
    if runs.is_one_run and (a.id == b.id or not a.imported):
        return None
    if given is not None:
        return RunOffset(given, "given", known=given)
    return run_offset.estimate([(runs.base, a), (runs.new, b)], earlier)


def _compare(
    runs: RunPair,
    a: Case,
    b: Case,
    basis: TimeBasis,
    margin: float,
    count: int,
    offset: RunOffset | None,
) -> CaseComparison:
    design = Design(offset=offset.spread, known_offset=offset.known) if offset else Design()
    if not offset and a.id != b.id:
        design = ratios.design_within_run([a, b])

    def judge(kind: TimeBasis) -> Change:
        if kind == "warm":
            return ratios.judge([(a, b)], design, margin, CASE_LEVEL / count)
        change = verdicts.judge(samples(a, kind), samples(b, kind), margin, count, design)
        return replace(change, launch_summary="first-pass" if kind == "cold" else "demo-frame")

    before, after = conditions.summarize(a), conditions.summarize(b)
    energy = None
    if before.energy_mj and after.energy_mj and before.power_basis == after.power_basis:
        energy = after.energy_mj.value / before.energy_mj.value
    base_ms, new_ms = (statistics.geometric_mean(samples(case, basis)) for case in (a, b))
    cold = judge("cold") if basis == "warm" else None
    workload = WorkloadAnalysis.of(runs.new.manifest.workload)
    stages = workload.stage_changes((runs.base, a), (runs.new, b), margin, count, design)
    return CaseComparison(
        runs,
        a,
        b,
        basis,
        base_ms,
        new_ms,
        judge(basis),
        cold,
        energy,
        output_change(a, b),
        stages,
        design,
        offset,
    )


def _untimed(runs: RunPair, a: Case, b: Case, compared: Collection[int]) -> Unpaired | None:
    """Say why a pair has no ratio. Ignore a skipped case whose partner is skipped or compared."""
    for skipped, partner in ((a, b), (b, a)):
        if skipped.status == "skipped" and (partner.status == "skipped" or id(partner) in compared):
            return None
    reasons = [
        f"{case.shown_status} in {side}: {case.error.cause}"
        if case.error
        else _why_untimed(case, side)
        for side, case in (("BASE", a), ("NEW", b))
        if not samples(case, "cold")
    ]
    lost = a.status == "ok" and (b.status != "ok" or bool(samples(a, "cold")))
    lost = lost or bool(samples(a, "demo") and not samples(b, "cold"))
    named = f"as {b.name}, " if a.name != b.name else ""
    return Unpaired("base", runs.board, a, named + "; ".join(reasons), lost, b)


def same_version(a: str, b: str) -> bool:
    """Return whether two versions agree as far as both go, as 8.0 and 8.0.1 do."""
    return f"{a}.".startswith(f"{b}.") or f"{b}.".startswith(f"{a}.")


def _why_untimed(case: Case, side: str) -> str:
    if samples(case, "demo"):
        return f"has only a demo's FPS in {side}, which is compared only with another demo's"
    if case.imported and case.imported.validation_times:
        return f"has only the FPS of `detector map` in {side}, which is too coarse to compare"
    return f"has no timing in {side}"


def environment_changes(runs: RunPair) -> dict[str, tuple[Any, Any]]:
    """Return what differs. Ignore values that a log lacks, and versions such as 8.0 and 8.0.1."""
    before, after = (run.manifest.environment.model_dump() for run in (runs.base, runs.new))
    both_swept = runs.base.manifest.kind == runs.new.manifest.kind == "sweep"

    def differs(key: str, old: Any, new: Any) -> bool:
        if old is None or new is None:
            return both_swept and key in _VERSIONS and old != new
        if key in _VERSIONS:
            return not same_version(old, new)
        if key == "memory_mb":  # The amount that the kernel reserves varies a little.
            return bool(abs(new - old) > 0.05 * old)
        return bool(old != new) and key != "power_mode_id"

    return {key: (old, after[key]) for key, old in before.items() if differs(key, old, after[key])}


def hardware_changes(runs: RunPair) -> dict[str, tuple[Any, Any]]:
    """Return the differences that show other hardware, and not just other firmware or settings."""

    def is_other(key: str, old: Any, new: Any) -> bool:
        if key == "cpu":  # It lists the designs of the online cores, which a power mode can change.
            ours, theirs = set(old.split(" + ")), set(new.split(" + "))
            return not (ours <= theirs or theirs <= ours)
        return key != "memory_mb" or max(old, new) > _OTHER_MEMORY_RATIO * min(old, new)

    changes = environment_changes(runs)
    return {
        key: changes[key] for key in _HARDWARE if key in changes and is_other(key, *changes[key])
    }
