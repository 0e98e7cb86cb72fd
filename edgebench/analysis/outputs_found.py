"""The findings about what two cases computed, and about soaks."""

from collections.abc import Iterator, Sequence

from edgebench.analysis import answers
from edgebench.analysis.comparison import Compared, Runs
from edgebench.analysis.findings.finding import Finding, merged


def find(runs: Runs, cases: Sequence[Compared]) -> Iterator[Finding]:
    yield from merged(((case, each) for case in cases for each in _of(case)), cases)


def _of(case: Compared) -> Iterator[Finding]:
    found = case.output.agreement
    if found and not found.agrees:
        how = answers.describe(found, case.new.table)
        blame = "BASE's was the wrong one." if case.output.mended else "The times do not compare."
        yield Finding("output-differs", f"NEW's output differs from BASE's {how}. {blame}")
    for side, each in (("BASE", case.base), ("NEW", case.new)):
        for code in (w.code for w in each.warnings if w.code in answers.WRONG):
            if code != "output-differs" or not case.output.differs:
                yield Finding(code, f"The output of {side} is wrong: `show` explains its {code}.")
    if not found and case.same_network and not (case.base.imported or case.new.imported):
        asked = case.base.answer and case.new.answer
        why = "the weights or the images differ" if asked else "a side has no record of its own"
        yield Finding("output-unchecked", f"The outputs were not compared, since {why}.")
    workloads = [run.manifest.workload for run in (case.runs.base, case.runs.new)]
    if workloads.count("soak") == 1:
        yield Finding(
            "method-differs",
            f"{'BASE' if workloads[0] == 'soak' else 'NEW'} is a soak: its time is that of a board "
            "that has been under load for long, and the other's is of short launches.",
        )
