"""Join the results that one case has in several runs into one choice."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgebench.analysis.best.case_results import FAILED, WRONG, CaseFacts, CaseResult
from edgebench.analysis.workload import Rate, RateBasis
from edgebench.store.records.run import UNNAMED_BOARD, Manifest

_REPLACED = "A newer run has other code or another network under the same name."


class Result(NamedTuple):
    manifest: Manifest
    case: CaseResult


@dataclass(frozen=True)
class LeftOut:
    run: str
    board: str
    name: str
    reason: str

    @classmethod
    def of(cls, result: Result, reason: str) -> "LeftOut":
        return cls(result.manifest.id, result.manifest.board, result.case.facts.name, reason)


@dataclass(frozen=True, eq=False)
class Choice:
    """A choice is one case on one board. It has at most one result of each basis."""

    results: dict[RateBasis, Result]
    rates: dict[RateBasis, Rate]
    basis: RateBasis  # The rate of this basis counts.
    output_checked: bool

    @property
    def manifest(self) -> Manifest:
        return self.results[self.basis].manifest

    @property
    def facts(self) -> CaseFacts:
        return self.results[self.basis].case.facts

    @property
    def rate(self) -> Rate:
        return self.rates[self.basis]

    @property
    def bflops(self) -> float:
        return self.facts.bflops or 0

    @property
    def power_w(self) -> float | None:
        return self._most_power.power_w

    @property
    def power_basis(self) -> str | None:
        return self._most_power.power_basis

    @property
    def _most_power(self) -> CaseResult:
        return max((each.case for each in self.results.values()), key=lambda c: c.power_w or 0)

    @property
    def memory_mb(self) -> float | None:
        return max(each.case.memory_mb or 0 for each in self.results.values()) or None

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(c for each in self.results.values() for c in each.case.warnings))


def join(results: Iterable[Result]) -> tuple[list[Choice], list[LeftOut]]:
    """Return a choice for each case that can be recommended, and the reason for each other one."""
    kept, left_out = [], []
    newest_by_name: dict[Hashable, Result] = {}
    for result in _newest_first(results):
        case = result.case
        if case.why_unusable and case.why_unusable not in (WRONG, FAILED):
            left_out.append(LeftOut.of(result, case.why_unusable))
            continue
        kept.append(result)
        newest_by_name.setdefault((_where(result), case.facts.names), result)
    # A case that failed has no launches, so it is not known in which power mode it would have run.
    failed_at = {
        _as_asked(each): each.manifest.started_at
        for each in reversed(newest_by_name.values())
        if each.case.why_unusable == FAILED
    }
    choices = []
    for group in _by_case(kept):
        newest, started_at = group[0], group[0].manifest.started_at
        same_name = newest_by_name[_where(newest), newest.case.facts.names]
        reason = _why_not_trusted(group)
        if failed_at.get(_as_asked(newest), started_at) > started_at:
            reason = reason or FAILED
        if same_name.manifest.started_at > started_at:
            reason = reason or _REPLACED
        if reason:
            left_out.append(LeftOut.of(newest, reason))
        else:
            choices.append(_choice(group))
    return choices, left_out


def known_wrong(results: Iterable[Result]) -> set[tuple[str, str]]:
    """Return the run and name of each result whose case was wrong when it was last compared."""
    groups = filter(_is_wrong, _by_case(_newest_first(results)))
    return {(each.manifest.id, each.case.facts.name) for group in groups for each in group}


def _newest_first(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda each: each.manifest.started_at, reverse=True)


def _by_case(results: Iterable[Result]) -> Iterable[list[Result]]:
    groups: dict[Hashable, list[Result]] = {}
    for result in results:
        groups.setdefault((_where(result), result.case.facts.content), []).append(result)
    return groups.values()


def _where(result: Result) -> Hashable:
    """Return all that must be equal for the same case, apart from the code and the network."""
    manifest, facts = result.manifest, result.case.facts
    board = manifest.id if manifest.board == UNNAMED_BOARD else manifest.board
    return board, facts.variables, facts.power_mode, bool(facts.clocks_locked)


def _as_asked(result: Result) -> Hashable:
    return result.manifest.board, result.case.facts.variables, result.case.facts.names


def _is_wrong(newest_first: Sequence[Result]) -> bool:
    """A case that is alone in its run cannot differ, so the lack of a warning proves nothing."""
    cases = (each.case for each in newest_first)
    checked = next((c for c in cases if c.why_unusable == WRONG or c.output_agrees), None)
    return bool(checked and checked.why_unusable == WRONG)


def _why_not_trusted(newest_first: Sequence[Result]) -> str | None:
    if _is_wrong(newest_first):
        return WRONG
    cases = [each.case for each in newest_first]
    soak = next((case for case in cases if case.basis == "sustained"), None)
    if soak and soak.why_unusable == FAILED:
        return "The case failed in its newest soak."
    return cases[0].why_unusable


def _choice(newest_first: Sequence[Result]) -> Choice:
    usable = [(r, r.case.rate) for r in newest_first if r.case.rate and not r.case.why_unusable]
    # A short soak must not hide what a long one has shown.
    longest_s = max(rate.duration_s or 0 for _, rate in usable)
    results: dict[RateBasis, Result] = {}
    rates: dict[RateBasis, Rate] = {}
    for result, rate in usable:
        if rate.duration_s is None or rate.duration_s >= longest_s / 2:
            results.setdefault(result.case.basis, result)
            rates.setdefault(result.case.basis, rate)
    others = [basis for basis in rates if basis != "inference"]
    basis = min(others or rates, key=lambda each: rates[each].slow_fps)
    sweep = rates.get("inference")
    is_newest = next(iter(rates)) == "inference"
    if sweep and is_newest and (sweep.high_fps or sweep.fps) < rates[basis].slow_fps:
        basis = "inference"  # The case has become slower since its pipeline or soak.
    return Choice(results, rates, basis, any(result.case.output_checked for result, _ in usable))
