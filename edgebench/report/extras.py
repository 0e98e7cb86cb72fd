"""The parts of a comparison that go beyond latency: outputs, stages and soaks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from edgebench.analysis import soaks
from edgebench.analysis.comparison import Compared
from edgebench.analysis.extras import WHOLE_FRAME
from edgebench.report import answers as answer_report
from edgebench.report import soaks as soak_report
from edgebench.report.document import Section
from edgebench.report.text import count, figure
from edgebench.report.words import span, times

Title = Callable[[Compared], str]


def payload(case: Compared) -> dict[str, Any]:
    soaked = {"base": soak_report.payload(case.base), "new": soak_report.payload(case.new)}
    return {
        "output": answer_report.of_agreement(case.output.agreement),
        "output_regressed": case.output.regressed,
        "stages": [
            {"way": s.way, "stage": s.stage, "base_ms": s.base_ms, "new_ms": s.new_ms}
            | asdict(s.change)
            for s in case.stages
        ],
        "soak": soaked if any(soaked.values()) else None,
    }


def alarms(cases: Sequence[Compared]) -> Iterator[str]:
    """What the headline must not leave out."""
    if wrong := [case for case in cases if case.output.regressed or case.output.differs]:
        yield "the output differs" + (f" in {count(len(wrong), 'case')}" if cases[1:] else "")
    frames = [s.change for case in cases for s in case.stages if s.stage == WHOLE_FRAME]
    for verdict in ("slower", "faster"):
        if ratios := [max(c.ratio, 1 / c.ratio) for c in frames if c.verdict == verdict]:
            yield f"a whole frame is {'up to ' * len(ratios[1:2])}{times(max(ratios))} {verdict}"
    if any(case.began_to_drift for case in cases):
        yield "NEW slows down as it runs, which BASE did not"


def sections(cases: Sequence[Compared], title: Title) -> Iterator[Section]:
    if items := _outputs(cases):
        yield Section("Output", items=items)
    for case in cases:
        if case.stages:
            yield _stages(case, title)
        yield from _soaks(case, title)


def _outputs(cases: Sequence[Compared]) -> list[str]:
    """The findings have those that differ."""
    same = [a for case in cases if (a := case.output.agreement) and a.agrees]
    if not same:
        return []
    where = f" in {len(same)} of {len(cases)} cases" if len(same) < len(cases) else ""
    farthest = max(each.distance for each in same)
    return [f"The same{where}, {answer_report.closeness(farthest)}."]


def _stages(case: Compared, title: Title) -> Section:
    rows = [("stage", "BASE ms", "NEW ms", "ratio", "interval", "verdict")]
    rows += [
        (
            "whole frame" if each.stage == WHOLE_FRAME else each.stage,
            figure(each.base_ms),
            figure(each.new_ms),
            times(each.change.ratio),
            span(each.change.interval),
            each.change.verdict,
        )
        for each in case.stages
    ]
    return Section(f"Stages of {title(case)} ({case.stages[0].way})", rows, "<>>>><")


def _soaks(case: Compared, title: Title) -> Iterator[Section]:
    rows = [
        (
            side,
            soaks.clock_time(soak.duration_s),
            *map(figure, (soak.starting_fps, soak.sustained_fps, soak.p50_ms, soak.p99_ms)),
            soak_report.verdict(soak),
        )
        for side, each in (("BASE", case.base), ("NEW", case.new))
        if (soak := soaks.summarize(each))
    ]
    if rows:
        header = ("", "length", "starting FPS", "sustained FPS", "p50 ms", "p99 ms", "drift")
        yield Section(f"Soak of {title(case)}", [header, *rows], "<>>>>><")
