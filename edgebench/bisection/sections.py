"""This module shows a bisection as text and as JSON."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict

from edgebench.analysis.findings import find
from edgebench.analysis.verdicts import DEFAULT_MARGIN, Change
from edgebench.bisection.result import Bisection, BisectStep, short
from edgebench.darknet.git_history import Commit
from edgebench.report.labels import format_interval, format_ratio
from edgebench.report.render.document import Note, Row, Section, Table
from edgebench.report.render.text import BLANK, format_count
from edgebench.report.sections import comparison, comparison_json
from edgebench.report.sections.run_json import Json


def _ratio_text(change: Change) -> str:
    interval = f" ({format_interval(change.interval)})" if change.interval else ""
    return f"{format_ratio(change.ratio)} the time{interval}"


def describe(step: BisectStep) -> str:
    measured = f", {_ratio_text(step.change)}" if step.change else ""
    return f"{short(step.commit.id)} is {step.verdict}{measured}. {step.reason or ''}".strip()


def _title(commit: Commit) -> str:
    return f"{short(commit.id)} {commit.subject}".strip()


def headline(result: Bisection) -> str:
    request, ends = result.request, result.steps[0]
    good, bad = short(ends.against), short(ends.commit.id)
    word = "faster" if request.faster else "slower"
    evidence = f"It takes {_ratio_text(ends.change)}." if ends.change else ends.reason or ""
    if result.first_bad:
        what = "changed the output" if request.wrong_output else f"made {_subject(result)} {word}"
        return f"This commit {what}: {_title(result.first_bad)}"
    if result.status == "range":
        count = format_count(len(result.suspects), "commit")
        return f"The first bad commit is one of {count}. Those before the last gave no verdict."
    if result.status == "unconfirmed":
        commit = _title(result.suspects[0])
        return f"The search led to this commit, but its parent does not confirm it: {commit}"
    if result.status == "end-failed":
        return f"Nothing was bisected, because {bad} could not be compared with {good}. {evidence}"
    if result.status == "ends-undecided":
        return f"Nothing was bisected, because it is not known whether the ends differ. {evidence}"
    claim = "has the same output as" if request.wrong_output else f"is not {word} than"
    where = "" if request.sweep.layer is None else f" in {_subject(result)}"
    return f"Nothing was bisected, because {bad} {claim} {good}{where}. {evidence}".strip()


def _subject(result: Bisection) -> str:
    layer = result.request.sweep.layer
    return "the case" if layer is None else f"layer {layer}"


def advice(result: Bisection) -> Iterator[str]:
    """Yield what to do next, and what else the steps have shown."""
    request, ends, last = result.request, result.steps[0], result.confirmation
    too_noisy = "Use a larger --budget or --margin, or reduce the noise with --max-clocks."
    case = ends.comparison.cases[0] if ends.comparison and ends.comparison.cases else None
    if ends.change and any(step.verdict == "undecided" for step in result.steps):
        yield f"A step that is undecided counts as neither good nor bad. {too_noisy}"
    if ends.change and result.status == "ends-same" and ends.change.verdict in ("slower", "faster"):
        yield f"It is {ends.change.verdict}. To find out why, " + (
            "leave out --faster." if request.faster else "add --faster."
        )
    elif result.status == "ends-same" and not request.wrong_output:
        yield "Check the case's flags. If a cfg has changed, add --own-cfg."
    if case and case.output.differs and not request.wrong_output:
        yield "The ends also differ in their output. To find that commit, add --wrong-output."
    if result.status == "unconfirmed" and last and last.verdict == "good":
        yield "The change may be spread over several commits. The steps' ratios show where it grew."
    whole = ends.change
    if result.first_bad and last and whole and last.change and _is_part(last.change, whole):
        yield (
            f"The commit explains {format_ratio(last.change.ratio)} of the "
            f"{format_ratio(whole.ratio)} between the ends. For the rest, bisect again with "
            f"--bad {short(last.against)}, and with --good {short(last.commit.id)}."
        )
    failed = next((step for step in result.steps if step.verdict == "skipped" and step.run), None)
    if failed and not result.first_bad and not failed.comparison:
        command = f"edgebench logs {failed.run} --failed"
        yield f"To see why {short(failed.commit.id)} was skipped: {command}"


def _is_part(part: Change, whole: Change) -> bool:
    """Return whether one change is clearly smaller than another in the same direction."""
    if not (whole.interval and part.interval):
        return False
    more, less = (
        (whole.interval, part.interval) if whole.ratio > 1 else (part.interval, whole.interval)
    )
    return more[0] > (1 + DEFAULT_MARGIN) * less[1]


def sections(result: Bisection) -> list[Section]:
    facts, evidence, last = [], [], result.confirmation
    if result.first_bad and last and last.comparison:
        against = _ratio_text(last.change) if last.change else last.reason or ""
        facts = [
            ("commit", result.first_bad.id),
            ("case", last.comparison.cases[0].new.name),
            (f"against its parent {short(last.against)}", against),
        ]
        if not result.request.wrong_output:
            findings = comparison.findings_section(find(last.comparison))
            evidence = [*comparison.changed_layers(last.comparison), findings]
    suspects = [Row([each.id, each.subject]) for each in result.suspects if result.suspects[1:]]
    return [
        Section(headline(result), facts=facts, notes=list(map(Note, advice(result)))),
        Section("Commits that remain", Table(["commit", "subject"], "<<", suspects)),
        *evidence,
        _steps_section(result),
    ]


def _steps_section(result: Bisection) -> Section:
    rows = [
        Row(
            [
                short(step.commit.id),
                short(step.against),
                step.verdict,
                format_ratio(step.change.ratio) if step.change else BLANK,
                format_interval(step.change.interval) if step.change else BLANK,
                step.run or BLANK,
                step.commit.subject,
            ]
        )
        for step in result.steps
    ]
    notes = [
        Note(f"{short(step.commit.id)}: {step.reason}")
        for step in result.steps[1:]
        if step.reason and step.verdict in ("skipped", "undecided")
    ]
    if any(step.run for step in result.steps):
        command = shlex.join(["edgebench", "--results", str(result.folder), "list"])
        notes.append(
            Note(f"`show`, `logs` and `compare` take a step's run. To list them: {command}")
        )
    header = ["commit", "against", "verdict", "ratio", "interval", "run", "subject"]
    return Section("Steps", Table(header, "<<<>><<", rows), notes=notes)


def as_json(result: Bisection) -> Json:
    request, ends, last = result.request, result.steps[0], result.confirmation
    first_bad = result.first_bad
    confirmed = last.comparison if last and first_bad else None
    details = confirmed and comparison_json.as_json(confirmed, find(confirmed))
    layers = details["cases"][0]["layers"] if details and not request.wrong_output else []
    change = last.change if last and first_bad else None
    return {
        "first_bad": first_bad and first_bad.id,
        "subject": first_bad and first_bad.subject,
        "ratio": change and change.ratio,
        "interval": change and change.interval,
        "layers": [layer for layer in layers if layer["verdict"] in ("slower", "faster")],
        "status": result.status,
        "summary": headline(result),
        "advice": list(advice(result)),
        "candidates": [commit.id for commit in result.suspects],
        "id": result.folder.name,
        "good": ends.against,
        "bad": ends.commit.id,
        "layer": request.sweep.layer,
        "wrong_output": request.wrong_output,
        "faster": request.faster,
        "steps": list(map(_step_json, result.steps)),
        "findings": details["findings"] if details and not request.wrong_output else [],
    }


def _step_json(step: BisectStep) -> Json:
    change = asdict(step.change) if step.change else {}
    return {
        "role": step.role,
        "commit": step.commit.id,
        "subject": step.commit.subject,
        "against": step.against,
        "verdict": step.verdict,
        "reason": step.reason,
        "ratio": change.get("ratio"),
        "interval": change.get("interval"),
        "run": step.run,
    }
