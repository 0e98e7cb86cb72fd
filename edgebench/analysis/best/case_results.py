"""Reduce a case to what `best` needs of it, so that the cases of many runs fit in memory."""

import functools
from dataclasses import dataclass

from edgebench.analysis import comparison, conditions, stats
from edgebench.analysis.output_check import agrees_with_darknet, is_wrong
from edgebench.analysis.summary import summarize
from edgebench.analysis.workload import Rate, RateBasis, WorkloadAnalysis
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import OUTPUT_NOT_CHECKED

Pairs = tuple[tuple[str, str], ...]
WRONG, FAILED = "The output is wrong.", "The case failed in its newest run."
_DEFAULTS = {("algorithms", "darknet"), ("cudnn", "system"), ("cuda", "system")}


@dataclass(frozen=True, slots=True)
class CaseFacts:
    """This says what a case is. Runs of the same case share one copy."""

    name: str
    model: str
    size: str
    bflops: float | None
    engine: str
    flags: Pairs
    setup: str | None
    detects: bool | None  # This is None if a log has no layer table.
    uses_gpu: bool
    power_mode: str | None
    clocks_locked: bool | None
    variables: Pairs  # These are the size, and the case variables that are not at their default.
    content: tuple[str, ...]  # This identifies the network and the code.
    names: tuple[str, ...]  # These are the names of the model and the source.


@dataclass(slots=True)
class CaseResult:
    facts: CaseFacts
    basis: RateBasis
    rate: Rate | None
    why_unusable: str | None
    power_w: float | None
    power_basis: str | None
    memory_mb: float | None
    output_checked: bool
    output_agrees: bool  # It was compared with another case's, and is the same.
    warnings: tuple[str, ...]

    def __post_init__(self) -> None:
        self.facts = _shared(self.facts)


@functools.lru_cache(4096)
def _shared(facts: CaseFacts) -> CaseFacts:
    return facts


def of_run(run: Run) -> tuple[CaseResult, ...]:
    return tuple(_of_case(run, case) for case in run.cases if case.status != "skipped")


def _of_case(run: Run, case: Case) -> CaseResult:
    summary, power = summarize(case), conditions.summarize(case)
    workload, samples = WorkloadAnalysis.of(run.manifest.workload), comparison.samples(case, "warm")
    inference = Rate.of_times(stats.geometric_mean(samples, case.confidence)) if samples else None
    rate = workload.rate(run, case, inference) if case.status == "ok" else None
    codes = tuple(dict.fromkeys(warning.code for warning in case.warnings))
    # A feed or the probe can fail although the case works, so that must not hide its other runs.
    lacks_means = workload.rate_basis == "frame" or (case.error and case.error.code == "no-timer")
    reasons = {
        WRONG: is_wrong(case),
        f"The {run.manifest.workload} could not time it.": case.status == "failed" and lacks_means,
        FAILED: case.status == "failed",
        "Only a cold pass was timed.": not rate and summary.cold_ms,
        "The log has only a program's own FPS, and no time of a pass.": not rate
        and summary.throughput_fps,
        "No pass was timed.": not rate,
        "The network's BFLOPs are not known.": not summary.bflops,
    }
    # Two other engines can misread a cfg in the same way, so only darknet can confirm one.
    was_read = (
        case.answer if case.is_darknet else agrees_with_darknet(case, (*run.cases, *run.unselected))
    )
    return CaseResult(
        facts=_facts(case, summary.bflops),
        basis=workload.rate_basis,
        rate=rate,
        why_unusable=next((reason for reason, applies in reasons.items() if applies), None),
        power_w=power.power_w,
        power_basis=power.power_basis,
        memory_mb=summary.peak_memory_mb,
        output_checked=bool(was_read) and not OUTPUT_NOT_CHECKED.intersection(codes),
        output_agrees=bool(case.agreement and case.agreement.agrees),
        warnings=codes,
    )


def _facts(case: Case, bflops: float | None) -> CaseFacts:
    locks = {each.conditions.state.clocks_locked for each in case.launches if each.conditions}
    modes = {each.conditions.state.power_mode for each in case.launches if each.conditions}
    unset = {(name, "0") for name in case.flags}
    code = case.build.source_sha256 if case.build else ""
    if library := case.library:
        code = f"{library.version} {library.build}"
    # A log does not show the code, so only its name can say that it is the same case again.
    logged = ("log", case.name, case.model)
    heads = [row.type in ("yolo", "region", "detection") for row in case.table if row.type]
    return CaseFacts(
        name=case.name,
        model=case.model,
        size=case.size,
        bflops=bflops,
        engine=case.engine,
        flags=tuple(case.flags.items()),
        setup=case.setup,
        detects=any(heads) if heads else None,
        uses_gpu=case.flags.get("GPU") == "1" or ":" in case.engine,
        power_mode=modes.pop() if len(modes) == 1 else None,
        clocks_locked=locks.pop() if len(locks) == 1 else None,
        variables=tuple(sorted({*case.variables.items(), ("size", case.size)} - unset - _DEFAULTS)),
        content=logged if case.imported else (case.model_id, code),
        names=logged if case.imported else (case.model, case.source),
    )
