"""sweep, resume and cancel: calling the layers below in order, and reporting what they did."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from edgebench import places
from edgebench.boards.link import Link
from edgebench.boards.trust import Accept
from edgebench.cli.context import FAILED, Context
from edgebench.cli.progress import StepProgress
from edgebench.cli.runs import DEFAULT_LAYERS
from edgebench.darknet.cache import Cache
from edgebench.errors import EdgebenchError, InputError
from edgebench.report import payloads, plans, runs
from edgebench.report.payloads import Json
from edgebench.report.text import count
from edgebench.store.folder import RunFolder
from edgebench.store.records import Run
from edgebench.store.store import check_label
from edgebench.sweep import plan, session
from edgebench.sweep.request import Request
from edgebench.sweep.session import Session
from edgebench.sweep.target import Target

_FINISHED = ("complete", "failed")


class Sweeper:
    def __init__(self, context: Context, trust: bool, as_json: bool) -> None:
        self._store, self._inventory = context.store, context.inventory
        self._terminal = context.terminal
        self._accept = Accept.UNKNOWN if trust else Accept.KNOWN
        self._as_json = as_json
        self._cache = Cache(places.cache_dir())
        self._payloads: list[Json] = []

    def sweep(self, request: Request, boards: Sequence[str], like: str | None, detach: bool) -> int:
        """One board after the other. Returns the exit code."""
        if request.label is not None:
            check_label(request.label)
        wanted = self._boards(boards, like)
        links = [self._link(name) for name in wanted]
        if not request.dry_run:
            self._store.check_writable()
        code = 0
        try:
            for link in links:
                try:
                    with link:
                        ours = replace(request, like=wanted[link.board.name])
                        code = max(code, self._sweep_one(ours, link, detach))
                except EdgebenchError as error:
                    self._terminal.error(error)
                    code = max(code, error.exit_code)
        finally:
            self._print_json(several=len(links) > 1)
        return code

    def resume(self, reference: str) -> int:
        folder = self._store.find_one(reference, running_too=True)
        with folder.writing() as alone:
            run = folder.run()
            if run.manifest.status in _FINISHED:
                self._terminal.note(f"{run.manifest.id} has finished already.")
            elif not alone:
                raise InputError(f"Another edgebench is following {run.manifest.id}.")
            else:
                with (
                    self._link(run.manifest.board) as link,
                    StepProgress(self._terminal) as progress,
                ):
                    going = Session(folder, link, self._terminal, progress)
                    going.resume(self._cache)
                    going.follow()
        code = self._report(folder.run())
        self._print_json()
        return code

    def cancel(self, reference: str) -> None:
        folder = self._store.find_one(reference, running_too=True)
        with folder.writing() as alone:
            manifest = folder.manifest()
            if manifest.status in _FINISHED:
                self._terminal.note(f"{manifest.id} has finished already.")
            else:
                with self._link(manifest.board) as link, StepProgress(self._terminal) as progress:
                    if alone:
                        Session(folder, link, self._terminal, progress).cancel()
                    else:
                        link.call("cancel", job=manifest.id)
                        self._terminal.note("The edgebench that follows this run will store it.")
        self._report(folder.run())
        self._print_json()

    def _boards(self, names: Sequence[str], like: str | None) -> dict[str, RunFolder | None]:
        """Each board to sweep, with the run that it is to repeat."""
        if like is None:
            if not names:
                raise InputError(
                    "Say where to sweep with --board NAME.", "`local` is this machine."
                )
            return dict.fromkeys(names)
        earlier = {folder.manifest().board: folder for folder in self._store.find(like)}
        for folder in earlier.values():
            folder.require_sweep()
        return {name: earlier.get(name) or self._store.find_one(like) for name in names or earlier}

    def _link(self, name: str) -> Link:
        return Link.to(self._inventory.get(name), self._inventory, self._terminal, self._accept)

    def _sweep_one(self, request: Request, link: Link, detach: bool) -> int:
        target = Target(link, self._inventory, self._terminal, dry_run=request.dry_run)
        made = plan.make(request, target, self._cache)
        run, job = made.run, made.job
        if request.dry_run:
            cached = link.call("built", builds=list(job.builds)) if target.facts else []
            self._emit(plans.as_json(run, job, cached), plans.as_text(run, job, cached))
            return 0

        for warning in run.manifest.warnings:
            if warning.code != "generated-weights":  # that one can wait for the results
                self._terminal.warn(warning.message)
        session.upload(job, link, self._cache, self._terminal)
        folder = self._store.folder(job.id)
        folder.create(run, job, made.inputs)
        self._terminal.note(
            f"Run {job.id}: {count(len(job.builds), 'build')}, {count(len(job.cases), 'case')}"
        )
        try:
            with folder.writing(), StepProgress(self._terminal) as progress:
                going = Session(folder, link, self._terminal, progress)
                going.start()
                if not detach:
                    going.follow()
        except (KeyboardInterrupt, EdgebenchError):
            self._report(folder.run())
            raise
        if detach:
            started = [f"Started on {link.board.name}. To collect it: edgebench resume {job.id}"]
            self._emit(payloads.of_run(folder.run()), started)
            return 0
        return self._report(folder.run())

    def _report(self, run: Run) -> int:
        self._emit(payloads.of_run(run), runs.show(run, DEFAULT_LAYERS, layers_of_all=False))
        whole = run.manifest.status == "complete"
        return 0 if whole and all(case.status != "failed" for case in run.cases) else FAILED

    def _emit(self, payload: Json, lines: Iterable[str]) -> None:
        if not self._as_json:
            self._terminal.lines([*[""] * bool(self._payloads), *lines])
        self._payloads.append(payload)

    def _print_json(self, several: bool = False) -> None:
        if self._as_json and (several or self._payloads):
            self._terminal.json({"runs": self._payloads} if several else self._payloads[0])
