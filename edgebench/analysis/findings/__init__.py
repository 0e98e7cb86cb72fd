"""Findings explain a comparison beyond its ratios. Each states its evidence, and no more."""

from dataclasses import replace

from edgebench.analysis.comparison import Comparison
from edgebench.analysis.findings import (
    algorithms,
    confounders,
    engines,
    flags,
    known_cases,
    layers,
    output_check,
    placement,
    sources,
)
from edgebench.analysis.findings.finding import Finding, per_case

__all__ = ["Finding", "find"]


def find(comparison: Comparison) -> list[Finding]:
    """Return the findings: wrong outputs first, then explanations, then reasons for doubt."""
    findings = []
    for runs in comparison.runs:
        cases = [each for each in comparison.cases if each.runs is runs]
        of_darknet = [each for each in cases if each.base.is_darknet and each.new.is_darknet]
        of_board = [
            *per_case(cases, output_check.wrong),
            *per_case(of_darknet, placement.find),
            *layers.find(cases),
            *algorithms.find(cases),
            *known_cases.find(of_darknet),
            *flags.find(of_darknet),
            *per_case(cases, engines.find),
            *per_case(cases, sources.find),
            *confounders.find(runs, cases),
            *per_case(cases, output_check.unchecked),
        ]
        prefix = f"On {runs.board}: " if len(comparison.runs) > 1 else ""
        findings += [replace(each, message=prefix + each.message) for each in of_board]
    return findings
