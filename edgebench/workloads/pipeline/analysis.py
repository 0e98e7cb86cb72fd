"""Split the time of a frame into stages, for each feed and route, and compare two pipelines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edgebench.analysis import stats, verdicts
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings import Finding
from edgebench.analysis.pair_changes import WHOLE_FRAME, StageChange
from edgebench.analysis.stats import Estimate
from edgebench.analysis.verdicts import CASE_LEVEL, DEFAULT_MARGIN, Change, Design
from edgebench.analysis.workload import Rate, WorkloadAnalysis
from edgebench.store.records.run import Case, Launch, Run
from edgebench.store.records.workloads import Feed, PixelDifference, Route

STAGES = ("decode", "resize", "convert", "inference", "boxes")
INPUT_STAGES = STAGES[:3]
_CLEAR_RATIO = 2  # A verdict without an interval uses the same ratio.


@dataclass(frozen=True)
class InputPath:
    """An input path is one feed, prepared by one route: OpenCV's routines or darknet's."""

    feed: Feed
    route: Route
    samples_ms: dict[str, list[float]]  # Each stage, in order, has one time for each launch.

    @property
    def name(self) -> str:
        return f"{self.feed.name}, {'OpenCV' if self.route == 'opencv' else 'darknet'}"

    @property
    def stages_ms(self) -> dict[str, Estimate]:
        return {stage: stats.geometric_mean(ms) for stage, ms in self.samples_ms.items()}

    @property
    def frames_ms(self) -> list[float]:
        return list(map(sum, zip(*self.samples_ms.values(), strict=True)))

    @property
    def frame_ms(self) -> Estimate:
        return stats.geometric_mean(self.frames_ms)

    @property
    def sequential_fps(self) -> Estimate:
        return _per_second(self.frame_ms)

    @property
    def overlapped_fps(self) -> Estimate:
        """Return the frame rate that is possible if every stage has its own processor."""
        return _per_second(self.stages_ms[self.slowest])

    @property
    def slowest(self) -> str:
        stages_ms = self.stages_ms
        return max(stages_ms, key=lambda stage: stages_ms[stage].value)

    @property
    def tied_stages(self) -> list[str]:
        """Return the stages that are not shown to be faster than the slowest one.

        A stage far below the slowest is left out, even if it is too noisy for the test.
        """
        slowest, others = self.samples_ms[self.slowest], len(self.samples_ms) - 1
        return [
            stage
            for stage, ms in self.samples_ms.items()
            if stage != self.slowest and _CLEAR_RATIO * max(ms) > min(slowest)
            if verdicts.judge(ms, slowest, 0, others).verdict != "slower"
        ]

    def share(self, stages: Sequence[str]) -> float:
        values = {stage: ms.value for stage, ms in self.stages_ms.items()}
        return sum(values.get(stage, 0) for stage in stages) / sum(values.values())


@dataclass(frozen=True)
class Pipeline:
    paths: tuple[InputPath, ...]  # The first is the closest to the input that the user gave.
    changes: tuple[Change, ...]  # These compare each later path's frame time with the first's.
    pixels: tuple[tuple[Feed, PixelDifference], ...]
    letterbox: bool
    opencv: str | None


class PipelineAnalysis(WorkloadAnalysis):
    rate_basis = "frame"

    def rate(self, run: Run, case: Case, inference: Rate | None) -> Rate | None:
        """Use the input that the user gave, with one stage after the other."""
        pipeline = summarize(run, case)
        if not pipeline or not pipeline.paths or not inference:
            return None
        return Rate.of_times(pipeline.paths[0].frame_ms, 1000 / inference.fps)

    def stage_changes(
        self,
        base: tuple[Run, Case],
        new: tuple[Run, Case],
        margin: float,
        comparisons: int,
        design: Design,
    ) -> tuple[StageChange, ...]:
        """Compare the first input path that both sides have. The whole frame comes last."""
        before, after = summarize(*base), summarize(*new)
        if not before or not after:
            return ()
        pairs = [(a, b) for a in before.paths for b in after.paths if a.name == b.name]
        a, b = pairs[0] if pairs else (before.paths[0], after.paths[0])
        base_ms, new_ms = (path.samples_ms | {WHOLE_FRAME: path.frames_ms} for path in (a, b))
        return tuple(
            StageChange(
                a.name if pairs else f"{a.name} -> {b.name}",
                stage,
                stats.geometric_mean(ms).value,
                stats.geometric_mean(new_ms[stage]).value,
                verdicts.judge(ms, new_ms[stage], margin, comparisons * len(base_ms), design),
            )
            for stage, ms in base_ms.items()
            if stage in new_ms and stage != "inference"  # Inference has the case's own verdict.
        )

    def input_findings(self, case: CaseComparison) -> Iterator[Finding]:
        if pair := case.differing(_describe_input):
            message = f"The feed differs: {pair[0]} in BASE, {pair[1]} in NEW."
            yield Finding("footage-differs", message)

    def method_findings(self, case: CaseComparison) -> Iterator[Finding]:
        if pair := case.differing(_describe_resizing):
            yield Finding("method-differs", f"Frames were {pair[0]} in BASE and {pair[1]} in NEW.")


def _describe_input(run: Run, _: Case) -> str | None:
    given = run.recipe_if_swept and run.recipe_if_swept.footage
    if not given:
        return None
    content = f"the input {given.sha256[:8]}" if given.sha256 else "the generated video"
    return f"{given.feeds[0].frames} frames of {content}"


def _describe_resizing(_: Run, case: Case) -> str | None:
    frames = next((launch.frames for launch in case.launches if launch.frames), None)
    return ("letterboxed" if frames.letterbox else "stretched") if frames else None


def summarize(run: Run, case: Case) -> Pipeline | None:
    given = run.recipe_if_swept and run.recipe_if_swept.footage
    first = next((launch.frames for launch in case.launches if launch.frames), None)
    if not given or not first or case.status != "ok":
        return None
    routes: tuple[Route, ...] = ("opencv", "darknet")
    tried = (_input_path(feed, route, case.launches) for feed in given.feeds for route in routes)
    paths = [path for path in tried if path.samples_ms]
    return Pipeline(
        paths=tuple(paths),
        changes=tuple(_change(paths[0], path, len(paths) - 1) for path in paths[1:]),
        pixels=tuple((f, first.pixels[f.id]) for f in given.feeds if f.id in first.pixels),
        letterbox=first.letterbox,
        opencv=first.opencv,
    )


def _input_path(feed: Feed, route: Route, launches: Sequence[Launch]) -> InputPath:
    samples_ms: dict[str, list[float]] = {}
    for launch in launches:
        for times in launch.frames.times if launch.frames else ():
            if launch.frames and (times.feed, times.route) == (feed.id, route):
                stages_ms = {"inference": launch.median_ms, "boxes": launch.frames.boxes_ms}
                stages_ms.update(times.stages_ms.items())
                for stage in STAGES:
                    if ms := stages_ms.get(stage):
                        samples_ms.setdefault(stage, []).append(ms)
    return InputPath(feed, route, samples_ms)


def _change(first: InputPath, other: InputPath, comparisons: int) -> Change:
    """Compare two paths launch by launch, because both use the same inference passes."""
    before, after = first.frames_ms, other.frames_ms
    if len(before) != len(after):
        return verdicts.judge(before, after, DEFAULT_MARGIN, comparisons)
    return verdicts.judge_contrast(
        verdicts.paired(before, after), DEFAULT_MARGIN, CASE_LEVEL / comparisons
    )


def _per_second(ms: Estimate) -> Estimate:
    return Estimate(1000 / ms.value, ms.high and 1000 / ms.high, ms.low and 1000 / ms.low)
