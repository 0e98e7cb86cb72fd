"""What a comparison shows beyond its ratios. A finding names its evidence, and claims no more."""

from edgebench.analysis.comparison import Comparison
from edgebench.analysis.findings import caveats, flags, known, where
from edgebench.analysis.findings.finding import Finding

__all__ = ["Finding", "find"]


def find(comparison: Comparison) -> list[Finding]:
    """Explanations first, then the reasons for doubt."""
    found = []
    for runs in comparison.runs:
        cases = [each for each in comparison.cases if each.runs is runs]
        prefix = f"On {runs.board}: " if len(comparison.runs) > 1 else ""
        for finder in (where.find, known.find, flags.find, caveats.find):
            found += [Finding(each.code, prefix + each.message) for each in finder(runs, cases)]
    return found
