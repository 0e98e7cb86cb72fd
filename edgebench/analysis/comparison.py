"""Two sides, each one run or a run on each of several boards, set against each other."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgebench.analysis import conditions, pairing, verdicts
from edgebench.analysis.summary import Basis, layer_samples
from edgebench.analysis.verdicts import Change, Verdict
from edgebench.store.imported import Row
from edgebench.store.records import Case, Run

_VERSIONS = ("cuda", "cudnn", "l4t", "tensorrt", "opencv")


@dataclass(frozen=True)
class LayerChange:
    row: Row
    base_ms: float
    new_ms: float
    verdict: Verdict

    @property
    def delta_ms(self) -> float:
        return self.new_ms - self.base_ms


@dataclass(frozen=True)
class Runs:
    base: Run
    new: Run

    @property
    def board(self) -> str:
        return self.new.manifest.board


@dataclass(frozen=True)
class Compared:
    runs: Runs
    base: Case
    new: Case
    basis: Basis
    base_ms: float
    new_ms: float
    change: Change
    cold_change: Change | None  # beside a warm one
    energy_ratio: float | None
    layers: tuple[LayerChange, ...] = ()

    @property
    def name(self) -> str:
        if self.base.name == self.new.name:
            return self.new.name
        ours, theirs = self.base.name.split(" "), self.new.name.split(" ")
        rest = " ".join(word for word in theirs if word not in ours)
        return f"{self.base.name} -> {rest or self.new.name}"

    @property
    def launches(self) -> tuple[int, int]:
        return len(samples(self.base, self.basis)), len(samples(self.new, self.basis))

    @property
    def changed(self) -> bool:
        return self.change.verdict in ("slower", "faster")


@dataclass(frozen=True)
class Unpaired:
    side: str  # "base" or "new"
    board: str
    case: Case
    reason: str
    lost: bool = False  # it was ok in BASE, and is not in NEW
    counterpart: Case | None = None


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]  # of BASE and NEW
    runs: tuple[Runs, ...]
    margin: float
    cases: tuple[Compared, ...]
    unpaired: tuple[Unpaired, ...]

    @property
    def lost(self) -> list[Unpaired]:
        return [each for each in self.unpaired if each.lost]

    @property
    def regressed(self) -> bool:
        return bool(self.lost) or any(each.change.verdict == "slower" for each in self.cases)

    @property
    def may_have_regressed(self) -> bool:
        """With no interval, only a ratio far on the fast side rules it out."""
        changes = [each.change for each in self.cases]
        return any(
            change.interval[1] > 1 + self.margin if change.interval else change.verdict != "faster"
            for change in changes
        )


def samples(case: Case, basis: Basis) -> list[float]:
    """A figure for each launch."""
    if case.status != "ok":
        return []
    if basis == "cold":
        return [launch.passes_ms[0] for launch in case.launches]
    return [statistics.median(launch.timed_ms) for launch in case.launches if launch.timed_ms]


def compare(
    base: Sequence[Run],
    new: Sequence[Run],
    margin: float,
    free: Collection[str] = (),
    names: tuple[str, str] = ("BASE", "NEW"),
) -> Comparison:
    if len(base) == len(new) == 1:
        boards = [Runs(base[0], new[0])]
    else:
        boards = [Runs(a, b) for a in base for b in new if a.manifest.board == b.manifest.board]
    pairs = [
        (runs, *p) for runs in boards for p in pairing.pair(runs.base.cases, runs.new.cases, free)
    ]
    timed = [(runs, a, b, basis) for runs, a, b in pairs if (basis := _basis(a, b))]
    cases = [_compare(runs, a, b, basis, margin, len(timed)) for runs, a, b, basis in timed]
    unpaired = [
        _unpaired(side, run, case, [(a, b) for _, a, b in pairs])
        for side, runs in (("base", base), ("new", new))
        for run in runs
        for case in run.cases
        if not any(getattr(each, side) is case for each in cases)
    ]
    return Comparison(
        names, tuple(boards), margin, _with_layers(cases, margin), tuple(filter(None, unpaired))
    )


def _basis(a: Case, b: Case) -> Basis | None:
    """Cold is compared with cold, never with warm."""
    if samples(a, "warm") and samples(b, "warm"):
        return "warm"
    return "cold" if samples(a, "cold") and samples(b, "cold") else None


def _compare(runs: Runs, a: Case, b: Case, basis: Basis, margin: float, count: int) -> Compared:
    def judge(kind: Basis) -> Change:
        return verdicts.judge(samples(a, kind), samples(b, kind), margin, count)

    before, after = conditions.summarize(a), conditions.summarize(b)
    energy = None
    if before.energy_mj and after.energy_mj and before.power_basis == after.power_basis:
        energy = after.energy_mj.value / before.energy_mj.value
    base_ms, new_ms = (statistics.geometric_mean(samples(case, basis)) for case in (a, b))
    cold = judge("cold") if basis == "warm" else None
    return Compared(runs, a, b, basis, base_ms, new_ms, judge(basis), cold, energy)


def _layer_medians(case: Case, basis: Basis) -> list[list[float]]:
    found = layer_samples(case, basis)
    by_launch = found.by_launch if found else []
    return [[statistics.median(ms) for ms in zip(*passes, strict=True)] for passes in by_launch]


def _with_layers(cases: Sequence[Compared], margin: float) -> tuple[Compared, ...]:
    sides = {}
    for number, each in enumerate(cases):
        before, after = (_layer_medians(case, each.basis) for case in (each.base, each.new))
        alike = before and after and len(before[0]) == len(after[0])
        if alike and pairing.same_network(each.base, each.new):
            sides[number] = before, after
    result = list(cases)
    for number, found in zip(
        sides, verdicts.judge_layers(list(sides.values()), margin), strict=True
    ):
        each = cases[number]
        table = each.base.table if each.new.imported else each.new.table
        layers = tuple(
            LayerChange(row, float(found.base_ms[i]), float(found.new_ms[i]), found.verdicts[i])
            for row in table
            if (i := row.index) < len(found.verdicts)
        )
        result[number] = replace(each, layers=layers)
    return tuple(result)


def _unpaired(side: str, run: Run, case: Case, pairs: Sequence[pairing.Pair]) -> Unpaired | None:
    """None for a case that is listed through its counterpart, or that neither side could run."""
    board, is_base = run.manifest.board, side == "base"
    others = [pair[is_base] for pair in pairs if pair[not is_base] is case]
    if case.status == "skipped" and not any(other.status == "ok" for other in others):
        return None
    if not others:
        lost = is_base and case.status == "ok"
        return Unpaired(
            side, board, case, f"has no counterpart in {'NEW' if is_base else 'BASE'}", lost
        )
    if not is_base:
        return None
    other = max(others, key=lambda each: (each.status == "ok", each.status == "failed"))
    lost = case.status == "ok" != other.status
    reasons = [
        f"{each.status} in {name}: {each.error.cause}"
        for name, each in (("BASE", case), ("NEW", other))
        if each.status != "ok" and each.error
    ]
    return Unpaired(side, board, case, "; ".join(reasons) or "has no timing on a side", lost, other)


def environment_changes(runs: Runs) -> dict[str, tuple[Any, Any]]:
    """What a log does not show has not changed, nor has a version that is only less exact."""
    before, after = (run.manifest.environment.model_dump() for run in (runs.base, runs.new))
    both_swept = runs.base.manifest.kind == runs.new.manifest.kind == "sweep"

    def differs(key: str, old: Any, new: Any) -> bool:
        if old is None or new is None:
            return both_swept and key in _VERSIONS and old != new
        if key in _VERSIONS:
            return not (f"{old}.".startswith(f"{new}.") or f"{new}.".startswith(f"{old}."))
        if key == "memory_mb":  # the kernel keeps a little more or less for itself
            return bool(abs(new - old) > 0.05 * old)
        return bool(old != new) and key != "power_mode_id"

    return {key: (old, after[key]) for key, old in before.items() if differs(key, old, after[key])}
