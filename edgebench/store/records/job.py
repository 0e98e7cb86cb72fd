"""A job is the list of steps that the board's runner executes. `resume` reads the stored copy."""

from collections.abc import Iterable
from typing import Literal, Self

from edgebench.store.records.base import FileName, Record
from edgebench.store.records.builds import BuildSpec
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.conditions import BoardState, TelemetryChoice
from edgebench.store.records.turns import TurnPlan


class Setting(Record):
    """The root helper applies this power mode and clock lock before a step."""

    power_mode_id: int | None
    max_clocks: bool


class Step(Record):
    id: FileName
    kind: Literal["build", "algorithms", "trial", "check", "launch", "layers"]
    target: str  # This is a build's key or a case's id.
    round: int = 0


class PrecisionGoal(Record):
    """The board adds rounds until each case has this precision, or a limit is reached."""

    precision: float
    budget_s: float | None  # Builds do not count against the budget.
    most_launches: int
    seed: int

    @property
    def percent(self) -> str:
        return f"{100 * self.precision:.3g}%"


class DecisionGoal(Record):
    """The board adds rounds until each case has a verdict, or a limit is reached."""

    bases: dict[str, str]  # This maps a case to the case that it is compared with.
    margin: float
    layer: int | None  # If None, the whole pass is judged.
    budget_s: float
    most_launches: int
    seed: int
    sought: Literal["slower", "faster"] | None = None  # If set, ruling this out is a verdict too.


class Job(Record):
    id: FileName
    runner: FileName
    builds: dict[str, BuildSpec]
    cases: dict[str, CaseSpec]
    steps: tuple[Step, ...]
    settings: tuple[Setting, ...] = ()
    cool_to_c: float | None = None
    cool_above_idle_c: float | None = None
    cool_timeout_s: int = 0
    telemetry: TelemetryChoice = "auto"
    turns: TurnPlan | None = None
    found: BoardState = BoardState()  # The board had this state when the job was planned.
    goal: PrecisionGoal | None = None
    decision: DecisionGoal | None = None

    def extended(self, added: Iterable[Step]) -> Self:
        """Return the job with the steps that the board added to reach its goal."""
        return self.model_copy(update={"steps": (*self.steps, *added)})

    def without_cached_builds(self) -> Self:
        builds = {key: b.model_copy(update={"rebuild": True}) for key, b in self.builds.items()}
        cases = dict(self.cases)
        for key, case in self.cases.items():
            if case.engine:
                engine = case.engine.model_copy(update={"rebuild": True})
                cases[key] = case.model_copy(update={"engine": engine})
        return self.model_copy(update={"builds": builds, "cases": cases})

    @property
    def extent(self) -> str:
        """Return the size of the job in words, such as "1 build, 4 cases"."""
        counts = {"build": len(self.builds), "case": len(self.cases)}
        return ", ".join(f"1 {word}" if n == 1 else f"{n} {word}s" for word, n in counts.items())

    def steps_of(self, case: str) -> list[Step]:
        """Return the steps of a case in order, starting with its build."""
        targets = (case, self.cases[case].build) if case in self.cases else ()
        return [step for step in self.steps if step.target in targets]

    def describe(self, step: Step) -> str:
        if step.kind == "build":
            return f"build {self.builds[step.target].name}"
        number = f" {step.round}/{self.steps[-1].round}" if step.round else ""
        return f"{step.kind}{number} {self.cases[step.target].name}"
