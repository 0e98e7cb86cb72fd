"""Run the self-test's sweeps on a board. Each back end is built once, and swept three times."""

import math
import posixpath
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from edgebench.boards import sudo
from edgebench.boards.inventory import Inventory
from edgebench.boards.link import Link
from edgebench.darknet.forks import Darknet
from edgebench.dialog import Dialog
from edgebench.errors import BoardError, InputError
from edgebench.selftest import back_ends
from edgebench.selftest.back_ends import BackEnd
from edgebench.selftest.evidence import (
    PLANTED_LAYER,
    BackEndEvidence,
    ClockEvidence,
    Evidence,
    Role,
    SensorTrace,
)
from edgebench.store.folder import RunFolder
from edgebench.store.records.case_spec import CaseSpec
from edgebench.store.records.conditions import BoardState
from edgebench.store.records.nvidia import KINDS, TITLES
from edgebench.store.records.run import Case, Recipe
from edgebench.store.store import Store
from edgebench.sweep.controller import Controller
from edgebench.sweep.execute.board_task import BoardTask
from edgebench.sweep.inputs import nvidia
from edgebench.sweep.inputs.fetch import DISTRO, ON_BOARD
from edgebench.sweep.plan.engines.engine import CaseInputs
from edgebench.sweep.plan.recipe import resolve_request
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.plan.workload import WorkloadPlanner
from edgebench.sweep.progress import Progress
from edgebench.sweep.request import SweepRequest

_CFG = Path(__file__).with_name("network.cfg")
_ROLE = "CASE"  # This variable only names a case. The probe does not read it.
_SIDE, _LARGEST_SIDE = 64, 416
_PASS_MS = 10  # The input grows until a pass takes about this long.
_LAUNCHES, _LAUNCH_MS = 5, 200
_WRONG_VALUE = 100
_IDLE_MS, _LOAD_MS = 4000, 6000
_LOG_CHARACTERS = 4000
_LINKED = {"cuda": "cudart", "cudnn": "cudnn"}


@dataclass(frozen=True)
class _Planter(WorkloadPlanner):
    """This planner gives each case the fault that its role names."""

    amount: float  # This is the wrong value, or a time in milliseconds.
    checks_output: bool = False
    preload: str = ""  # The role wrong-library loads this file first.

    def extend_spec(self, spec: CaseSpec, recipe: Recipe, inputs: CaseInputs) -> CaseSpec:
        role = spec.env[_ROLE]
        is_planted = role not in ("plain", "twin", "darknet", "algorithms", "wrong-library")
        changes = {
            "plant": (role, str(PLANTED_LAYER), f"{self.amount:g}") if is_planted else (),
            "env": spec.env | {"LD_PRELOAD": self.preload} if role == "wrong-library" else spec.env,
            "timed_by_darknet": role == "darknet",
            "native_layers": spec.native_layers and role == "darknet",
            "duration_s": _LOAD_MS / 1000 if role == "idle" else None,
            "algorithms": spec.algorithms if role == "algorithms" else None,
            "check": spec.check if self.checks_output else None,
        }
        return spec.model_copy(update=changes)


def measure(
    board: str,
    request: SweepRequest,
    inventory: Inventory,
    dialog: Dialog,
    progress: Progress,
    trust: bool,
    wait: bool,
) -> Evidence:
    """Test a board with the request's source, flags, environment and clocks. No run is kept."""
    axes = request.flags | request.env
    if several := [name for name, values in axes.items() if len(values) > 1]:
        raise InputError(
            f"{several[0]} has several values, but a self-test tries each back end once.",
            "Give one value.",
        )
    name, measured = inventory.get(board).name, []

    def test(task: BoardTask) -> None:
        with task.connected() as link:
            measured.append(_BoardTest(task, link, inventory, request).run())

    with tempfile.TemporaryDirectory(prefix="edgebench-selftest-") as folder:
        store = Store(Path(folder), dialog.warn)
        controller = Controller(store, inventory, dialog, progress, trust=trust, wait=wait)
        (result,) = controller.run_actions({name: test})
    if error := result.error:
        if "edgebench resume" in error.remedy:  # The run that it names was not kept.
            raise BoardError(error.cause, "Run the self-test again. Finished builds are kept.")
        raise error
    return measured[0]


class _BoardTest:
    def __init__(
        self, task: BoardTask, link: Link, inventory: Inventory, request: SweepRequest
    ) -> None:
        self._task, self._link = task, link
        self._target = TargetBoard(link, inventory, link.dialog)
        self._max_clocks = bool(request.max_clocks)
        self._request = replace(request, models=(str(_CFG),), launches=_LAUNCHES, max_clocks=None)
        self._clocks: list[ClockEvidence] = []
        self._failed_logs: dict[str, str] = {}

    def run(self) -> Evidence:
        link = self._link
        environment = sudo.restored_facts(link).environment
        self._locks_clocks = self._max_clocks and environment.clocks_locked is not None
        if self._locks_clocks:
            sudo.password(link)  # Ask now, and not after a long build.
        darknet = self._resolve_source()
        given = {name: value for name, (value,) in self._request.flags.items()}
        survey, sensor_files = link.agent.survey(), link.agent.sensor_files()
        chosen = list(back_ends.find(darknet, given, self._target))
        tested = tuple(self._test(back_end, darknet) for back_end in chosen)
        return Evidence(
            survey=survey,
            sensor_files=sensor_files,
            back_ends=tested,
            max_clocks=self._max_clocks,
            clocks=tuple(self._clocks),
        )

    def _resolve_source(self) -> Darknet:
        """Fetch the source, and keep it for every sweep, even if its branch moves."""
        cache, board = self._task.context.cache, self._link.board
        resolved = resolve_request(self._request, None, WorkloadPlanner(), self._target, cache)
        if len(resolved.variants) > 1:
            raise InputError("The board has several sources.", "Choose one with --source.")
        if not (self._request.sources or board.sources):  # The user may have just typed one.
            sources = self._target.inventory.get(board.name).sources or (DISTRO,)
            self._request = replace(self._request, sources=sources)
        return resolved.variants[0].darknet

    def _test(self, back_end: BackEnd, darknet: Darknet) -> BackEndEvidence:
        name, note = back_end.name, self._link.dialog.note
        evidence = BackEndEvidence(name=name, unavailable=back_end.unavailable)
        if back_end.unavailable:
            return evidence
        self._failed_logs = {}
        request = replace(self._request, flags={n: (v,) for n, v in back_end.flags.items()})
        note(f"{name}: building, and checking the output")
        planter = _Planter(_WRONG_VALUE, checks_output=True)
        _, cases = self._sweep(
            replace(request, launches=1, passes=5), planter, "plain", "wrong-value"
        )
        evidence = evidence.model_copy(update={"output_cases": cases})
        if cases["plain"].status == "ok" and cases["plain"].latency_source == "probe":
            side, pass_ms = _size_for(min(cases["plain"].launches[0].passes_ms))
            request = replace(request, sizes=(f"{side}x{side}",))
            roles: list[Role] = ["plain", "twin", "delay"]
            if evidence.on_gpu:
                roles.append("device-delay")
            if darknet.fork.prints_times:
                roles.append("darknet")
            note(f"{name}: checking the timers")
            delay_ms = round(2 * max(_PASS_MS, pass_ms))
            passes = max(3, round(_LAUNCH_MS / max(_PASS_MS, pass_ms)))
            cases = self._time(replace(request, passes=passes), _Planter(delay_ms), roles)
            if darknet.calls_cudnn and cases["plain"].build and cases["plain"].build.cudnn_loaded:
                note(f"{name}: checking cuDNN's algorithms")
                evidence = self._with_algorithms(evidence, replace(request, passes=passes))
            if name == "cuda":
                evidence = self._with_nvidia(evidence, request, darknet)
            note(f"{name}: checking the sensors")
            sensors = self._load(request)
            changes = {"timed_cases": cases, "delay_ms": delay_ms, "sensors": sensors}
            evidence = evidence.model_copy(update=changes)
        return evidence.model_copy(update={"failed_logs": self._failed_logs})

    def _with_nvidia(
        self, evidence: BackEndEvidence, request: SweepRequest, darknet: Darknet
    ) -> BackEndEvidence:
        """Choose the system's cuDNN and CUDA by their paths, so that no download is needed."""
        paths, plain = self._link.agent.system_nvidia(), evidence.output_cases["plain"]
        link_options = ((plain.build and plain.build.options) or {}).get("link", "")
        specs, untested = {}, {}
        for kind in KINDS:
            if not (paths[kind] and _LINKED[kind] in link_options):
                untested[kind] = f"The build links no {TITLES[kind]}, or it was not found."
                continue
            spec = ON_BOARD + "+".join(paths[kind])
            try:
                nvidia.Reader(kind, self._target, self._task.context.cache).read(spec, None)
                specs[kind] = (spec,)
            except InputError as error:
                untested[kind] = error.cause
        cases: dict[Role, Case] = {}
        if specs:
            self._link.dialog.note(f"cuda: building again, to check --{' and --'.join(specs)}")
            roles: list[Role] = ["plain", "darknet"] if darknet.fork.prints_times else ["plain"]
            preload = ""
            if "cudnn" in specs:
                roles.append("wrong-library")
                preload = posixpath.dirname(paths["cudnn"][-1]) + "/libcudnn.so"
            request = replace(
                request,
                cudnn=specs.get("cudnn", ()),
                cuda=specs.get("cuda", ()),
                launches=1,
                passes=1,
            )
            try:
                _, cases = self._sweep(request, _Planter(0, preload=preload), *roles)
            except InputError as error:  # The board's own cuDNN may be for another CUDA.
                untested |= dict.fromkeys(specs, " ".join(error.cause.split()))
        return evidence.model_copy(update={"nvidia_cases": cases, "nvidia_untested": untested})

    def _time(
        self, request: SweepRequest, planter: _Planter, roles: list[Role]
    ) -> dict[Role, Case]:
        """Time the cases with locked clocks, if that was asked for and the board allows it."""
        if self._locks_clocks:
            before = self._state()
            _, cases = self._sweep(replace(request, max_clocks=True), planter, *roles)
            after = self._state()
            errors = (case.error for case in cases.values() if case.error)
            error = next((each for each in errors if each.code == "setting-failed"), None)
            launches = (launch for case in cases.values() for launch in case.launches)
            during = tuple(launch.conditions.state for launch in launches if launch.conditions)
            unrestored = self._link.facts.unrestored
            self._clocks.append(
                ClockEvidence(
                    before=before, during=during, after=after, unrestored=unrestored, error=error
                )
            )
            if not error:
                return cases
        return self._sweep(request, planter, *roles)[1]

    def _with_algorithms(self, evidence: BackEndEvidence, request: SweepRequest) -> BackEndEvidence:
        """Run one case with darknet's own choice of algorithms, and one with the fastest."""
        locks = self._locks_clocks and not any(each.error for each in self._clocks)
        request = replace(request, algorithms=("darknet", "fastest"), max_clocks=locks, launches=2)
        folder, _ = self._sweep(request, _Planter(0, checks_output=True), "algorithms")
        cases = {case.settings["algorithms"]: case for case in folder.run().cases}
        return evidence.model_copy(update={"algorithm_cases": cases})

    def _state(self) -> BoardState:
        self._link.survey_again()
        return BoardState(**self._link.facts.environment.model_dump())

    def _load(self, request: SweepRequest) -> SensorTrace | None:
        """Sample the sensors during one launch that is first idle and then makes passes."""
        request = replace(request, workload="soak", launches=1, passes=1)
        folder, _ = self._sweep(request, _Planter(_IDLE_MS), "idle")
        outcome = folder.results()[-1].outcome
        if not (outcome.ok and (observed := outcome.observed)):
            return None
        samples = folder.samples(outcome.step)
        # The first second is left out, because the board may still be busy with the last step.
        settled_s, load_s = observed.started_s + 1, observed.started_s + _IDLE_MS / 1000
        return SensorTrace(
            idle=tuple(each for each in samples if settled_s <= each.t_s < load_s),
            loaded=tuple(each for each in samples if load_s <= each.t_s <= observed.ended_s),
            clocks_locked=observed.state.clocks_locked,
        )

    def _sweep(
        self, request: SweepRequest, planter: _Planter, *roles: Role
    ) -> tuple[RunFolder, dict[Role, Case]]:
        request = replace(request, env=request.env | {_ROLE: roles}, planner=planter)
        folder = self._task.sweep_on(self._link, request)
        run = folder.run()
        if run.manifest.status == "partial":
            raise BoardError("The self-test was cancelled on the board.", "Run it again.")
        for result in folder.results():
            if not (result.outcome.ok or result.outcome.not_run):
                log = (result.stdout + result.stderr)[-_LOG_CHARACTERS:]
                self._failed_logs[result.outcome.step] = log
        return folder, {cast(Role, case.env[_ROLE]): case for case in run.cases}


def _size_for(pass_ms: float) -> tuple[int, float]:
    """Return the side of the input for the timed cases, and the longest that a pass should take."""
    side = 32 * round(_SIDE * math.sqrt(_PASS_MS / pass_ms) / 32)
    side = min(_LARGEST_SIDE, max(_SIDE, side))
    return side, pass_ms * (side / _SIDE) ** 2
