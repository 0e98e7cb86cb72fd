"""This module states the result of a comparison in one sentence."""

import re
from collections import Counter
from collections.abc import Callable

from edgebench.analysis.comparison import Comparison
from edgebench.report.labels import format_ratio
from edgebench.report.render.text import format_count
from edgebench.report.sections.workload import WorkloadSections

_VERDICTS = ("slower", "faster", "same", "inconclusive")


def headline(comparison: Comparison) -> str:
    cases, workloads = comparison.cases, WorkloadSections.of_all()
    text = _verdict(comparison)
    if cases and all(case.basis == "cold" for case in cases):
        text += " in the cold pass"
    elif cases and all(case.basis == "demo" for case in cases):
        text += " per demo frame, which includes capture and display"
    else:
        text += "".join(part.headline_scope(cases) for part in workloads)
    counts = Counter[str](case.change.verdict for case in cases)
    if len(cases) > 1 or counts["inconclusive"]:
        listed = ", ".join(f"{counts[each]} {each}" for each in _VERDICTS if counts[each])
        text += f" ({format_count(len(cases), 'case')}: {listed})"
    clauses = [text]
    needed = [case.change.launches_needed for case in cases if case.change.verdict != "same"]
    if needed and all(needed):
        clauses.append(f"about {max(filter(None, needed))} launches would settle it")
    if differing := sum(case.output.regressed or case.output.differs for case in cases):
        where = f" in {format_count(differing, 'case')}" if len(cases) > 1 else ""
        clauses.append(f"the output differs{where}")
    clauses += [clause for part in workloads for clause in part.headline_clauses(cases)]
    if lost := comparison.lost:
        clauses.append(f"NEW has no time for {format_count(len(lost), 'case')} that BASE ran")
    return "; ".join([text, *map(name_sides(comparison), clauses[1:])]) + "."


def name_sides(comparison: Comparison) -> Callable[[str], str]:
    """Return a function that puts the runs' names in place of BASE and NEW in a text."""
    names = dict(zip(("BASE", "NEW"), comparison.names, strict=True))
    # A user's own text may hold those words too, and must stay.
    own = {case.name for pair in comparison.runs for case in (*pair.base.cases, *pair.new.cases)}
    kept = [text for text in (*own, *comparison.names) if "BASE" in text or "NEW" in text]
    exact = [re.escape(text) for text in sorted(kept, key=len, reverse=True)]
    pattern = re.compile("|".join([*exact, r"(?<![\w=./-])(BASE|NEW)(?![\w=/-])"]))
    return lambda text: pattern.sub(lambda match: names.get(match[1], match[0]), text)


def _verdict(comparison: Comparison) -> str:
    base, new = comparison.names
    changes = [case.change for case in comparison.cases]
    if not changes:
        return f"No case has a time in both {base} and {new}"
    for verdict in ("slower", "faster"):
        if factors := [max(c.ratio, 1 / c.ratio) for c in changes if c.verdict == verdict]:
            span = " to ".join(dict.fromkeys(map(format_ratio, (min(factors), max(factors)))))
            return f"{new} is {span} {verdict} than {base}"
    if all(change.verdict == "same" for change in changes):
        return f"{new} is the same as {base}, within {100 * comparison.margin:g}%"
    if all(change.unmoved for change in changes):
        return (
            f"{new} measured within {100 * comparison.margin:g}% of {base}, but an offset between "
            "runs could hide a larger change"
        )
    if all(c.unmoved or c.verdict_without_offset in ("slower", "faster") for c in changes):
        return f"{new} and {base} differ by no more than an offset between runs can explain"
    cause = "Too noisy" if all(change.interval for change in changes) else "Too few launches"
    return f"{cause} to tell whether {new} differs from {base}"
