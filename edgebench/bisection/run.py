"""Carry out a bisection: check the ends, search between them, and confirm the result."""

import contextlib
import hashlib
import math
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from edgebench.analysis.verdicts import DEFAULT_MARGIN
from edgebench.bisection import sections
from edgebench.bisection.options import BisectRequest
from edgebench.bisection.result import Bisection, BisectStep, Role, Status, short
from edgebench.bisection.search import Search
from edgebench.bisection.steps import Stepper
from edgebench.boards.inventory import Inventory
from edgebench.darknet import git_history
from edgebench.darknet.git_history import Commit, CommitRange
from edgebench.dialog import Dialog
from edgebench.errors import BoardError
from edgebench.onboard import disk
from edgebench.report.render.text import format_count
from edgebench.report.sections.run_json import format_json
from edgebench.store.store import BISECTIONS, Store
from edgebench.store.unreadable import board_in_id
from edgebench.sweep.controller import Controller
from edgebench.sweep.execute.board_task import BoardTask
from edgebench.sweep.progress import Progress

_RESULT_FILE = "bisection.json"  # A folder without this file holds an unfinished bisection.
_CONTINUE = "To continue the bisection, run the same command again."


def bisect(
    request: BisectRequest, store: Store, inventory: Inventory, dialog: Dialog, progress: Progress
) -> Bisection:
    board = inventory.get(request.board).name
    history = git_history.read(request.source, request.good, request.bad, dialog.interactive)
    own_store = Store(_folder(request, history, store, board, dialog), dialog.warn)
    own_store.check_writable()
    results = []

    def work(task: BoardTask) -> None:
        for folder, manifest in own_store.entries():
            if manifest.status in ("running", "partial"):
                task.resume(folder)
        with task.connected() as link:
            stepper = Stepper(request, history.url, task, link)
            results.append(_Bisector(request, history, stepper, link.dialog, own_store.root).run())

    controller = Controller(
        own_store, inventory, dialog, progress, trust=request.trust, wait=request.wait
    )
    try:
        (outcome,) = controller.run_actions({board: work})
    except KeyboardInterrupt:
        dialog.note(_CONTINUE)
        raise
    finally:
        with contextlib.suppress(OSError):
            own_store.root.rmdir()  # It is empty if nothing was measured.
    if error := outcome.error:
        if outcome.folder and isinstance(error, BoardError):
            own_resume = f"edgebench resume {outcome.folder.path.name}"
            remedy = "" if error.remedy.endswith(own_resume) else error.remedy
            raise BoardError(error.cause, f"{remedy} {_CONTINUE} To start anew, add --restart.")
        raise error
    (result,) = results
    if own_store.root.exists():
        disk.write(own_store.root / _RESULT_FILE, format_json(sections.as_json(result)).encode())
    return result


def _folder(
    request: BisectRequest, history: CommitRange, store: Store, board: str, dialog: Dialog
) -> Path:
    """Return the folder of the same bisection if it is unfinished, and else a new one."""
    sweep = replace(request.sweep, flags=dict(sorted(request.sweep.flags.items())))
    # Only what was given counts, so that a new option of a later release changes no name.
    given = {key: value for key, value in vars(sweep).items() if value not in (None, (), {})}
    identity = board, history.good, history.commits[-1].id, request.wrong_output, request.faster
    key = hashlib.sha256(repr((identity, given)).encode()).hexdigest()
    ending = f"{board_in_id(board)}-{key[:8]}"
    newest = max((store.root / BISECTIONS).glob(f"*-{ending}"), default=None)
    if newest and not request.restart and not (newest / _RESULT_FILE).exists():
        dialog.note(f"Continuing the bisection in {newest}, with its stored model and patches")
        return newest
    return store.root / BISECTIONS / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{ending}"


class _Bisector:
    def __init__(
        self,
        request: BisectRequest,
        history: CommitRange,
        stepper: Stepper,
        dialog: Dialog,
        folder: Path,
    ) -> None:
        self._request, self._history, self._folder = request, history, folder
        self._stepper, self._dialog = stepper, dialog
        self._search = Search(history)
        self._steps: list[BisectStep] = []

    def run(self) -> Bisection:
        search, good, given = self._search, self._history.good, self._request.sweep.margin
        margin = DEFAULT_MARGIN if given is None else given
        ends = self._step("ends", search.bad, good, margin)
        stops: dict[str, Status] = {
            "good": "ends-same",
            "undecided": "ends-undecided",
            "skipped": "end-failed",
        }
        if ends.verdict in stops:
            return self._result(stops[ends.verdict])
        # Halfway between the ends, a step is decided soonest, and a small change misleads least.
        halfway = math.expm1(abs(math.log(ends.change.ratio)) / 2) if ends.change else margin
        threshold = halfway if given is None else given
        while commit := search.next_commit():
            search.mark(commit, self._step("search", commit, good, threshold).verdict)
        if len(search.suspects) > 1:
            return self._result("range", *search.suspects)
        # If a branch is bad only because it is old, its merge is what changed the case.
        for commit in dict.fromkeys((search.bad, search.bad_with_good)):
            if parent := search.parent_of(commit):
                step = self._step("confirm", commit, parent, min(margin, threshold))
                if step.verdict == "bad":
                    return replace(self._result("found", commit), confirmation=step)
        suspects = dict.fromkeys((search.bad, search.bad_with_good))
        return replace(self._result("unconfirmed", *suspects), confirmation=self._steps[-1])

    def _step(self, role: Role, commit: Commit, against: str, margin: float) -> BisectStep:
        left = len(self._search.suspects)
        to_go = format_count(math.ceil(math.log2(left)) + 1, "step")
        where = {
            "ends": f"the ends of {format_count(left, 'commit')}",
            "search": f"{format_count(left, 'commit')} left, about {to_go} to go",
            "confirm": "its parent",
        }
        number = len(self._steps) + 1
        self._dialog.note(
            f"Step {number}: {short(commit.id)} against {short(against)} ({where[role]})"
        )
        step = self._stepper.judge(role, commit, against, margin)
        self._dialog.note(f"Step {number}: {sections.describe(step)}")
        self._steps.append(step)
        return step

    def _result(self, status: Status, *suspects: Commit) -> Bisection:
        return Bisection(self._request, self._folder, status, tuple(self._steps), suspects)
