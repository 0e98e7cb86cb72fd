"""This module redacts the findings of a comparison, for a page or a bug report."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from edgebench.analysis.advice import Gain
from edgebench.analysis.comparison import Comparison
from edgebench.analysis.findings import Finding, find
from edgebench.report import privacy, repeat_command


def public_findings(stored: Comparison, board_names: Mapping[str, str]) -> list[Finding]:
    """Find them in the stored runs, so that they match those in the terminal. Then redact them."""
    runs = privacy.runs_of(stored)

    def public(text: str) -> str:
        for run_id in (run.manifest.id for run in runs):  # A command must still name its run.
            text = text.replace(run_id, repeat_command.public_reference(run_id, board_names))
        return privacy.public(text, board_names, runs)

    return [
        replace(
            each,
            message=public(each.message),
            command=each.command and public(each.command),
            gain=each.gain and Gain(**privacy.public(asdict(each.gain), board_names, runs)),
        )
        for each in find(stored)
    ]
