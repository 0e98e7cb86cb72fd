"""Starting a job on a board, following it, stopping it and taking it up again."""

import contextlib
import time
from typing import Any

from edgebench.boards import root
from edgebench.boards.link import Link, RefusedError
from edgebench.darknet.cache import Cache
from edgebench.dialog import Dialog
from edgebench.errors import BoardError, InputError, UnreachableError
from edgebench.onboard import disk
from edgebench.store.conditions import State
from edgebench.store.folder import RunFolder, StepResult
from edgebench.store.job import Job, Step
from edgebench.store.outcome import Outcome
from edgebench.sweep import estimate
from edgebench.sweep.progress import Position, Progress
from edgebench.sweep.recorder import Recorder
from edgebench.sweep.redact import Redactor

RECONNECT_FOR_S = 300
_POLL_S = 5
_LOGS_MB = 10
_BUILD_MB = 60
_MAY_CHANGE = {"gpu", "memory_mb", "swap_mb"}  # a launch may name the GPU; memory varies by boot


def upload(job: Job, link: Link, cache: Cache, dialog: Dialog) -> None:
    """Send what the board lacks. Take its lock first, so as not to disturb another's timings."""
    if job.settings:
        root.password(link)  # asked for before anything is sent or stored
    link.claim()
    built = link.call("built", builds=list(job.builds))
    blobs = [job.runner]
    blobs += [b for s in job.builds.values() if s.key not in built for b in (s.source, s.overlay)]
    blobs += [blob for case in job.cases.values() for blob in case.blobs]
    paths = [cache.path(blob) for blob in link.call("missing", blobs=sorted(set(blobs)))]
    if not all(path.is_file() for path in paths):
        raise InputError(
            "Files that this run needs are neither on the board nor in the cache any more.",
            f"Repeat it instead: edgebench sweep --like {job.id}",
        )
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    needed_mb = megabytes + _LOGS_MB + _BUILD_MB * (len(built) < len(job.builds))
    if link.facts.free_bytes / 1e6 < needed_mb:
        raise BoardError(
            f"{link.board.name} has {link.facts.free_bytes / 1e6:.0f} MB free, and this sweep "
            f"needs about {needed_mb:.0f}.",
            f"Free some space, or run: edgebench board clean {link.board.name}",
        )
    if paths:
        dialog.note(f"Uploading {len(paths)} files ({megabytes:.1f} MB) to {link.board.name}")
    for path in paths:
        size, sha256 = path.stat().st_size, disk.sha256(path)
        link.send("put", disk.file_chunks(path), size, blob=path.name, sha256=sha256)


class Session:
    """The caller holds the run's folder for writing."""

    def __init__(self, folder: RunFolder, link: Link, dialog: Dialog, progress: Progress) -> None:
        self.recorder = Recorder(folder)
        self._job = self.recorder.job
        self._link, self._dialog, self._progress = link, dialog, progress
        self._redact = Redactor(link)
        self._cached: list[str] = link.call("built", builds=list(self._job.builds))

    def start(self) -> None:
        """Call `upload` first."""
        outcomes = [outcome.model_dump(mode="json") for outcome in self.recorder.outcomes]
        job, password = self._job.model_dump(mode="json"), self._link.sudo_password
        try:
            self._link.call("start", job=job, outcomes=outcomes, password=password)
        except RefusedError as error:
            self.recorder.close()
            raise BoardError(
                f"{self._link.board.name} could not start the run: {error.reason}.",
                f"Once that is mended: edgebench resume {self._job.id}",
            ) from error

    def resume(self, cache: Cache) -> None:
        """Collect what is there, and start the runner again if it has stopped short."""
        running = self._poll(0)["running"]
        root.restored_facts(self._link)
        if not running and self.recorder.next_step:
            try:
                self._check_firmware()
                upload(self._job, self._link, cache, self._dialog)
                self.start()
            except BaseException:
                self.recorder.close()
                raise
        self.recorder.reopen()

    def follow(self) -> None:
        """Until the runner stops. Ctrl-C stops it, and keeps what is done."""
        try:
            reply = self._wait()
        except KeyboardInterrupt:
            self._dialog.note("Stopping the board's work")
            self.cancel()
            raise
        self._close()
        if self.recorder.next_step and not reply["cancelled"]:
            said = "".join(self._redact(reply["runner_log"]).strip().splitlines()[-1:])
            self._dialog.warn(
                f"The runner on {self._link.board.name} stopped early: "
                f"{said or 'it was killed, or the board restarted'}."
            )

    def cancel(self) -> None:
        self._link.call("cancel", job=self._job.id)
        while self._poll(1)["running"]:
            pass
        self._close()

    def _close(self) -> None:
        warning = None
        try:
            with contextlib.suppress(BoardError):
                warning = root.restore_leftovers(self._link)  # if the helper could not
        finally:
            self.recorder.close(warning)
        with contextlib.suppress(BoardError):  # the run is stored; `board clean` takes leftovers
            self._link.call("forget", job=self._job.id)

    def _wait(self) -> Any:
        lost_at = None
        while True:
            if self.recorder.next_step:
                self._progress.step_started(self._position(len(self.recorder.outcomes)))
            try:
                reply = self._poll(0 if lost_at else _POLL_S)
            except UnreachableError as error:
                if lost_at is None:
                    lost_at = time.monotonic()
                    self._dialog.warn(f"{error.cause} The board carries on; reconnecting.")
                self._pause(error, time.monotonic() - lost_at)
                continue
            if lost_at:
                lost_at = None
                self._dialog.note(f"Reconnected to {self._link.board.name}")
            if not reply["running"]:
                return reply

    def _pause(self, error: UnreachableError, waited_s: float) -> None:
        if waited_s > RECONNECT_FOR_S:
            self.recorder.close()
            raise BoardError(
                error.cause,
                f"Nothing is lost. Once it is back, run: edgebench resume {self._job.id}",
            ) from error
        self._link.pause(min(10, 0.5 + waited_s))

    def _poll(self, wait_s: float) -> Any:
        seen = len(self.recorder.outcomes)
        reply = self._link.call("poll", job=self._job.id, seen=seen, wait_s=wait_s)
        for step, entry in zip(self._job.steps[seen:], reply["steps"], strict=False):
            self._record(step, entry)
        return reply

    def _record(self, step: Step, entry: Any) -> None:
        outcome = Outcome.model_validate(entry["outcome"])
        index = len(self.recorder.outcomes)
        result = StepResult(
            outcome,
            self._redact(entry["stdout"]),
            self._redact(entry["stderr"]),
            entry["telemetry"],
        )
        self.recorder.add(step, result)
        case = self.recorder.cases_of(step)[0]
        self._progress.step_ended(self._position(index), outcome, case)

    def _position(self, index: int) -> Position:
        left = estimate.time_left(self._job, self.recorder.outcomes, self._cached)
        return Position(self._link.board.name, self._job, index, left)

    def _check_firmware(self) -> None:
        then = self.recorder.run.manifest.environment.model_dump(exclude=_MAY_CHANGE)
        # The state counts as it was found, and not at all where the job sets it anyway.
        modes = any(setting.power_mode_id is not None for setting in self._job.settings)
        controlled = {"clocks_locked", "governors"} if self._job.settings else set()
        controlled |= {"cpu", *State.model_fields} if modes else set()
        then |= self._job.found.model_dump()
        then = {key: value for key, value in then.items() if key not in controlled}
        now = self._link.facts.environment.model_dump()
        for build in self._job.builds.values():
            then |= build.compilers
            now |= self._link.versions(build.compilers)
        if changes := [f"{k} {then[k]} is now {now[k]}" for k in then if then[k] != now[k]]:
            raise BoardError(
                f"{self._link.board.name} has changed since this run began: {'; '.join(changes)}.",
                f"Put that back, or start another run: edgebench sweep --like {self._job.id}",
            )
