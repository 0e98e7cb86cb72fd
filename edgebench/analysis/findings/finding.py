"""Define a finding, and add the names of its cases to its message."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from edgebench.analysis.advice import Gain
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings import remedies
from edgebench.store.records.run import Run


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    # If several cases have a finding, the first of them supplies these.
    command: str | None = field(default=None, compare=False)  # The user can paste this remedy.
    gain: Gain | None = field(default=None, compare=False)


def repeat_warning(code: str, meaning: str, run: Run) -> Finding:
    """Return a finding that points the reader to a warning of one side."""
    message = f"{meaning}: it has the warning {code}. This command shows the details."
    return Finding(code, message, f"edgebench show {run.manifest.id}")


def case_note(some: Sequence[CaseComparison], every: Sequence[CaseComparison]) -> str:
    """Return a note that names the cases, or nothing if the finding applies to all of them."""
    if len(some) == len(every):
        return ""
    more = f" and {len(some) - 2} more" if len(some) > 2 else ""
    return f" (In {'; '.join(each.name for each in some[:2])}{more}.)"


def per_case(
    cases: Sequence[CaseComparison], *finders: Callable[[CaseComparison], Iterable[Finding]]
) -> Iterator[Finding]:
    """Run each finder on each case. Yield each finding once, with the cases that have it."""
    cases_by_finding: dict[Finding, list[CaseComparison]] = {}
    for finder in finders:
        for case in cases:
            for finding in finder(case):
                cases_by_finding.setdefault(finding, []).append(case)
    for finding, some in cases_by_finding.items():
        command = finding.command or remedies.command(finding.code, some[0])
        yield replace(finding, message=finding.message + case_note(some, cases), command=command)
