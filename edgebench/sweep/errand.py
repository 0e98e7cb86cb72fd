"""One board's part of a sweep, a resume or a cancel, from start to end."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from edgebench.boards.inventory import Inventory
from edgebench.boards.link import Link
from edgebench.boards.trust import Accept
from edgebench.darknet.cache import Cache
from edgebench.errors import EdgebenchError, InputError, StoppedError
from edgebench.store.folder import RunFolder
from edgebench.store.outcome import Outcome
from edgebench.store.records import Case
from edgebench.store.store import Store
from edgebench.sweep import plan, session
from edgebench.sweep.crew import Voice
from edgebench.sweep.progress import DryRun, Position, Progress, Result
from edgebench.sweep.request import Request
from edgebench.sweep.session import Session
from edgebench.sweep.target import Target

_FINISHED = ("complete", "failed")


@dataclass(frozen=True)
class Shared:
    store: Store
    inventory: Inventory
    cache: Cache
    progress: Progress
    accept: Accept
    wait: bool


class Errand(Progress):
    """Runs in a thread of its own, and passes its progress on to the caller's."""

    def __init__(self, shared: Shared, voice: Voice, work: Callable[["Errand"], None]) -> None:
        self._shared, self._voice, self._work = shared, voice, work
        self._link: Link | None = None
        self._interrupted = False
        self.result = Result(voice.board, error=StoppedError(voice.board))

    @property
    def must_finish(self) -> bool:
        return self.result.folder is not None

    def run(self) -> None:
        with contextlib.suppress(KeyboardInterrupt):
            try:
                self._work(self)
                self.result = replace(self.result, error=None)
            except EdgebenchError as error:
                self.result = replace(self.result, error=error)
        self._voice.crew.tell(lambda: self._shared.progress.board_ended(self.result))

    def interrupt(self) -> None:
        self._interrupted = True
        if self._link:
            self._link.interrupt()

    def step_started(self, position: Position) -> None:
        self._voice.crew.tell(lambda: self._shared.progress.step_started(position))

    def step_ended(self, position: Position, outcome: Outcome, case: Case) -> None:
        self._voice.crew.tell(lambda: self._shared.progress.step_ended(position, outcome, case))

    def sweep(self, request: Request, detach: bool) -> None:
        cache, voice = self._shared.cache, self._voice
        with self._connected() as link:
            target = Target(link, self._shared.inventory, voice, dry_run=request.dry_run)
            made = plan.make(request, target, cache)
            run, job = made.run, made.job
            if request.dry_run:
                cached = link.call("built", builds=list(job.builds)) if target.facts else []
                self.result = replace(self.result, dry_run=DryRun(run, job, tuple(cached)))
                return

            for warning in run.manifest.warnings:
                if warning.code != "generated-weights":  # that one can wait for the results
                    voice.warn(warning.message)
            session.upload(job, link, cache, voice)
            folder = self._shared.store.folder(job.id)
            folder.create(run, job, made.inputs)
            self.result = replace(self.result, folder=folder)
            voice.note(f"Run {job.id}: {job.extent}")
            with folder.writing():
                going = Session(folder, link, voice, self)
                going.start()
                if not detach:
                    going.follow()

    def resume(self, folder: RunFolder) -> None:
        with folder.writing() as alone:
            if self._has_finished(folder):
                return
            if not alone:
                raise InputError(f"Another edgebench is following {folder.manifest().id}.")
            with self._connected() as link:
                self.result = replace(self.result, folder=folder)
                going = Session(folder, link, self._voice, self)
                going.resume(self._shared.cache)
                going.follow()

    def cancel(self, folder: RunFolder) -> None:
        with folder.writing() as alone:
            if self._has_finished(folder):
                return
            with self._connected() as link:
                if alone:
                    Session(folder, link, self._voice, self).cancel()
                else:
                    link.call("cancel", job=folder.manifest().id)
                    self._voice.note("The edgebench that follows this run will store it.")
            self.result = replace(self.result, folder=folder)

    def _has_finished(self, folder: RunFolder) -> bool:
        manifest = folder.manifest()
        if manifest.status in _FINISHED:
            self._voice.note(f"{manifest.id} has finished already.")
            self.result = replace(self.result, folder=folder)
        return manifest.status in _FINISHED

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Link]:
        inventory = self._shared.inventory
        board = inventory.get(self._voice.board)
        self._link = Link.to(board, inventory, self._voice, self._shared.accept)
        if self._interrupted:
            raise KeyboardInterrupt
        with self._link:
            yield self._link
