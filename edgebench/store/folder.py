"""This module reads and writes the folder of one run. docs/results.md describes the files."""

import fcntl
import hashlib
import json
import os
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from edgebench.errors import InputError, StoreError
from edgebench.onboard import disk
from edgebench.store.records.annotations import Annotations
from edgebench.store.records.conditions import TelemetrySample, read_samples
from edgebench.store.records.job import Job, Step
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import FORMAT_VERSION, Case, Manifest, Recipe, Run

T = TypeVar("T")
MANIFEST = "manifest.json"
_STREAMS = ("stdout", "stderr", "telemetry")
_ANNOTATIONS_FILE = "annotations.json"
_ANNOTATIONS = TypeAdapter(Annotations)
_MANIFEST = TypeAdapter(Manifest)
_RECIPE = TypeAdapter(Recipe)
_JOB = TypeAdapter(Job)
_CASES = TypeAdapter(tuple[Case, ...])
_OUTCOMES = TypeAdapter(tuple[Outcome, ...])


@dataclass(frozen=True)
class StepResult:
    outcome: Outcome
    stdout: str
    stderr: str
    telemetry: str = ""  # It has one line of JSON for each sample.
    lost: tuple[str, ...] = ()  # These files of the step are missing, or not as they were stored.


def input_name(data: bytes, suffix: str) -> str:
    return hashlib.sha256(data).hexdigest()[:16] + suffix


def _checksum(text: str) -> int:
    """Ignore carriage returns, because git may change the line ends in a checkout."""
    return zlib.crc32(text.replace("\r", "").encode())


def _count_launches(run: Run) -> int:
    return sum(len(case.launches) for case in run.cases)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def manifest(self) -> Manifest:
        data = self._bytes(MANIFEST)
        try:
            version = json.loads(data)["format_version"]
        except (ValueError, KeyError, TypeError):
            version = None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} is in format {version}, and this edgebench reads up to "
                f"{FORMAT_VERSION}.",
                "Upgrade edgebench.",
            )
        manifest, annotations = self._load(MANIFEST, _MANIFEST), self.annotations()
        label = manifest.label if annotations.label is None else annotations.label or None
        return manifest.model_copy(update={"label": label, "notes": annotations.notes})

    def annotations(self) -> Annotations:
        exists = os.path.lexists(self.path / _ANNOTATIONS_FILE)
        return self._load(_ANNOTATIONS_FILE, _ANNOTATIONS) if exists else Annotations()

    def annotate(self, **changes: object) -> None:
        """Change the label or the notes. They have their own file, which no sweep writes."""
        annotations = self.annotations().model_copy(update=changes)
        self._write(self.path / _ANNOTATIONS_FILE, _ANNOTATIONS.dump_json(annotations, indent=1))

    def run(self, allow_older_cases: bool = False) -> Run:
        manifest = self.manifest()
        run = Run(
            manifest=manifest,
            recipe=self._load("recipe.json", _RECIPE) if manifest.kind == "sweep" else None,
            cases=self._load("cases.json", _CASES),
        )
        if (count := _count_launches(run)) < manifest.launch_count and not allow_older_cases:
            stored = manifest.launch_count
            raise self._damaged(f"cases.json has only {count} of the {stored} stored launches")
        return run

    def require_sweep(self) -> None:
        if (manifest := self.manifest()).kind != "sweep":
            raise manifest.import_error()

    def planned_job(self) -> Job:
        self.require_sweep()
        return self._load("job.json", _JOB)

    def job(self) -> Job:
        """Return the planned job, with the rounds that the board has added since."""
        job = self.planned_job()
        outcomes = self._load("steps.json", _OUTCOMES) if job.goal or job.decision else ()
        return job.extended(step for outcome in outcomes for step in outcome.added)

    def input(self, name: str) -> bytes:
        data = self._bytes(f"inputs/{name}")
        # git may have changed the line ends in a checkout.
        for candidate in (data, data.replace(b"\r\n", b"\n")):
            if input_name(candidate, Path(name).suffix) == name:
                return candidate
        raise InputError(
            f"{self.path}/inputs/{name} has been changed since the run was made.",
            "Restore the file from a copy of the run, or start a new sweep.",
        )

    def log_path(self, step: str, stream: str) -> Path:
        if stream == "telemetry":
            return self.path / "telemetry" / f"{step}.jsonl"
        return self.path / "logs" / f"{step}.{stream}.txt"

    def samples(self, step: str) -> list[TelemetrySample]:
        return read_samples(self._log(step, "telemetry"))

    def results(self) -> list[StepResult]:
        return list(map(self._result, self._load("steps.json", _OUTCOMES)))

    def _result(self, outcome: Outcome) -> StepResult:
        texts = {stream: self._log(outcome.step, stream) for stream in _STREAMS}
        checksums = zip(_STREAMS, outcome.log_checksums, strict=False)
        lost = [stream for stream, checksum in checksums if checksum != _checksum(texts[stream])]
        if not lost and outcome.ok and outcome.program and not texts["stdout"] + texts["stderr"]:
            lost = ["stdout"]  # Early runs have no checksums, but a timed program always prints.
        paths = (self.log_path(outcome.step, stream).relative_to(self.path) for stream in lost)
        return StepResult(outcome, **texts, lost=tuple(map(str, paths)))

    def finished_steps(self) -> list[tuple[Step, StepResult]]:
        """Return each step with its result, or none if they are lost. `lost_output` says why."""
        try:
            return list(zip(self.job().steps, self.results(), strict=False))
        except InputError:
            return []

    def lost_output(self) -> str | None:
        """Return a sentence that names the raw output which a sweep's folder has lost, if any."""
        if self.manifest().kind != "sweep":
            return None
        try:
            self.planned_job()
            names = [name for result in self.results() for name in result.lost]
        except InputError as error:
            return error.cause
        if not names:
            return None
        more = f" ({len(names)} files in all)" if len(names) > 1 else ""
        return f"In {self.path}, the raw output {names[0]} is missing or damaged{more}."

    def create(self, run: Run, job: Job, inputs: Mapping[str, bytes]) -> None:
        with self._draft_folder() as draft:
            for name, data in inputs.items():
                self._write(draft.path / "inputs" / name, data)
            self._write(draft.path / "recipe.json", _RECIPE.dump_json(run.recipe, indent=1))
            self._write(draft.path / "job.json", _JOB.dump_json(job, indent=1))
            draft.save(run, ())

    def create_import(self, run: Run, logs: Mapping[str, str]) -> Run:
        with self._draft_folder() as draft:
            for name, text in logs.items():
                self._write(draft.path / "logs" / f"{name}.txt", text.encode())
            return draft._save_cases(run)

    def imported_log(self, name: str) -> str:
        return self._bytes(f"logs/{name}.txt").decode(errors="replace")

    def save_logs(self, result: StepResult) -> StepResult:
        """Store a step's output, and return the step with the checksums of its files."""
        outcome = result.outcome
        texts = {stream: getattr(result, stream) for stream in _STREAMS}
        if not any(texts.values()):  # The board may only repeat what `resume` has told it.
            return self._result(outcome)
        for stream, text in texts.items():
            if text:
                self._write(self.log_path(outcome.step, stream), text.encode())
            else:  # An earlier try of the step may have left one.
                disk.remove(self.log_path(outcome.step, stream))
        checksums = tuple(map(_checksum, texts.values()))
        return StepResult(outcome.model_copy(update={"log_checksums": checksums}), **texts)

    def save(self, run: Run, outcomes: tuple[Outcome, ...]) -> Run:
        steps = _OUTCOMES.dump_json(outcomes, exclude_defaults=True)
        self._write(self.path / "steps.json", steps)
        return self._save_cases(run)

    def _save_cases(self, run: Run) -> Run:
        """Write the manifest last, so that it never counts cases that are not yet stored."""
        case_counts = dict(Counter(case.status for case in run.cases))
        counts = {"case_counts": case_counts, "launch_count": _count_launches(run)}
        manifest = run.manifest.model_copy(update=counts)
        self._write(self.path / "cases.json", _CASES.dump_json(run.cases))
        self._write(
            self.path / MANIFEST, _MANIFEST.dump_json(manifest, indent=1, exclude={"notes"})
        )
        return run.model_copy(update={"manifest": manifest})

    @contextmanager
    def writing(self) -> Iterator[bool]:
        """Try to lock the run, and yield whether this process is now its only writer."""
        self.require_sweep()
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_only_writer = True
            except BlockingIOError:
                is_only_writer = False
            except OSError:  # Some network file systems cannot lock a folder.
                is_only_writer = True
            if is_only_writer:
                for folder in (self.path, self.path / "logs", self.path / "telemetry"):
                    disk.remove_drafts(folder)
            yield is_only_writer
        finally:
            os.close(descriptor)

    def _log(self, step: str, stream: str) -> str:
        path = self.log_path(step, stream)
        return path.read_bytes().decode(errors="replace") if path.exists() else ""

    def _bytes(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise self._damaged(f"{name}: {error.strerror}") from error

    def _load(self, name: str, adapter: TypeAdapter[T]) -> T:
        try:
            return adapter.validate_json(self._bytes(name))
        except ValidationError as error:
            first = error.errors()[0]
            where = ": ".join(filter(None, [name, ".".join(map(str, first["loc"]))]))
            raise self._damaged(f"{where}: {first['msg']}") from error

    def _damaged(self, detail: str) -> InputError:
        return InputError(
            f"The run in {self.path} is damaged: {detail}.",
            "Restore that file from a copy, or move the folder out of the results folder.",
        )

    def _write(self, path: Path, data: bytes) -> None:
        with self._reporting_write_errors():
            disk.write(path, data)

    @contextmanager
    def _reporting_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot write to {self.path.parent}: {error.strerror}.",
                "Free some space, or choose another folder with --results DIR.",
            ) from error

    @contextmanager
    def _draft_folder(self) -> Iterator["RunFolder"]:
        """Yield a hidden folder and then rename it, so that nobody sees a half-written run."""
        draft = RunFolder(disk.draft_beside(self.path))
        try:
            yield draft
            with self._reporting_write_errors():
                draft.path.rename(self.path)
        finally:
            shutil.rmtree(draft.path, ignore_errors=True)
