"""A typed method for each request that a board answers. `onboard/agent.py` is the other end."""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic import Field

from edgebench.boards.libraries import LibraryFacts
from edgebench.boards.lock_owner import LockOwner
from edgebench.store.records.base import Record
from edgebench.store.records.job import Job
from edgebench.store.records.outcome import Outcome

BlobSizes = Mapping[str, int | None]  # The size is None for a blob that is not in our cache.


class Account(Record):
    home: str
    user: str


class TelemetrySources(Record):
    jtop_reading: dict[str, Any] | None = Field(alias="jtop")
    jtop_error: str | None = Field(alias="jtop_problem")
    jtop_version: str | None
    vcgencmd_works: bool = Field(alias="vcgencmd")


class StageReply(Record):
    cached_builds: tuple[str, ...] = Field(alias="built")
    missing_blobs: tuple[str, ...] = Field(alias="missing")
    free_bytes: int


class FinishedStep(Record):
    outcome: Outcome
    stdout: str
    stderr: str
    telemetry: str


class BuildProgress(Record):
    done: int  # This counts the compiled files.
    total: int
    left_s: float | None


class PollReply(Record):
    running: bool
    cancelled: bool
    steps: tuple[FinishedStep, ...]
    build: BuildProgress | None
    more: bool  # More steps have finished than fit in one reply.
    unsent: int  # This counts those steps, or else a damaged step and all that follow it.
    last_log_line: str = Field(alias="last_words")
    lost: str | None  # The runner has ended, and this says which results the board has lost.
    unrestored: bool  # The runner has ended, and the board's settings are still changed.
    uptime_s: float | None


class AgentClient:
    """Each method sends one request, through the function that `Link` provides."""

    def __init__(self, request: Callable[..., Any]) -> None:
        self._request = request

    def survey(self) -> dict[str, Any]:
        """Return the raw facts. `Link.facts` has them parsed."""
        return dict(self._request("survey"))

    def sensor_files(self) -> dict[str, str | None]:
        return dict(self._request("sensor_files"))

    def account(self) -> Account:
        return Account.model_validate(self._request("account"))

    def versions(self, programs: Sequence[str]) -> dict[str, str]:
        """Return what each program prints for `--version`."""
        return dict(self._request("versions", programs=programs))

    def lacking(
        self, programs: Sequence[str], headers: Sequence[str], folders: Sequence[str]
    ) -> list[str]:
        """Return the programs and headers that are missing. `folders` are extra include paths."""
        return list(self._request("lacking", programs=programs, headers=headers, folders=folders))

    def library(self, name: str, python: str | None) -> LibraryFacts:
        """Try to import an engine's library, in `python` or else in the agent's own Python."""
        return LibraryFacts(
            name=name, python=python, **self._request("library", name=name, python=python)
        )

    def nvidia_fingerprint(self, kind: str, paths: Sequence[str]) -> str:
        """Return a hash of the sizes and dates of a cuDNN's or a CUDA's files."""
        return str(self._request("nvidia_fingerprint", kind=kind, paths=paths))

    def describe_nvidia(self, kind: str, paths: Sequence[str]) -> dict[str, Any]:
        """Read all of those files, which can take minutes, and return what they are."""
        return dict(self._request("describe_nvidia", kind=kind, paths=paths))

    def system_nvidia(self) -> dict[str, list[str]]:
        """Return the paths of the system's cuDNN and CUDA, as far as the board has them."""
        return dict(self._request("system_nvidia"))

    def telemetry_sources(self) -> TelemetrySources:
        return TelemetrySources.model_validate(self._request("telemetry_sources"))

    def try_program(self) -> str | None:
        """Write a program in the work folder and run it. Return the error, if there is one."""
        error = self._request("try_program")
        return None if error is None else str(error)

    def sudo(self, password: str | None) -> str:
        """Try sudo. Return `granted`, `missing`, or sudo's own error message."""
        return str(self._request("sudo", password=password))

    def unrestored(self) -> bool:
        """Return whether an interrupted run has left the board's settings changed."""
        return bool(self._request("unrestored"))

    def restore(self, runner_blob: str, password: str | None) -> None:
        self._request("restore", runner=runner_blob, password=password)

    def read_tree(self, path: str) -> tuple[dict[str, bytes], tuple[str | None, bool | None]]:
        """Return a source tree's files, if it is one, and its commit and whether it is dirty."""
        reply = self._request("read_tree", path=path)
        files = {name: base64.b64decode(text) for name, text in reply["files"].items()}
        return files, reply["checkout"]

    def hash_file(self, path: str) -> str:
        return str(self._request("hash_file", path=path))

    def built(self, builds: Iterable[str]) -> tuple[str, ...]:
        """Return those of the builds that the board has in its cache."""
        return tuple(self._request("built", builds=list(builds)))

    def claim(self, owner: LockOwner) -> LockOwner | None:
        """Take the board's lock. If someone else holds it, return who that is."""
        holder = self._request("claim", note=owner.model_dump(mode="json"))
        return None if holder is None else LockOwner.read(holder)

    def release(self) -> None:
        self._request("release")

    def stage(
        self, owner: LockOwner, blobs: BlobSizes, builds: Mapping[str, BlobSizes]
    ) -> StageReply | LockOwner:
        """Take the lock and return what the board lacks. If it is held, return the holder."""
        note = owner.model_dump(mode="json")
        reply = self._request("stage", note=note, blobs=blobs, builds=builds)
        if reply["holder"] is not None:
            return LockOwner.read(reply["holder"])
        return StageReply.model_validate(reply)

    def put(self, blob: str, chunks: Iterable[bytes], size: int, sha256: str) -> None:
        self._request("put", chunks, size, blob=blob, sha256=sha256)

    def start(
        self,
        job: Job,
        done: Iterable[Outcome],
        password: str | None,
        secrets: dict[str, str],
        clear_cancel: bool,
    ) -> None:
        """Start a runner, which takes over the lock. It skips the steps that are `done`."""
        spec = job.model_dump(mode="json")
        outcomes = [outcome.model_dump(mode="json") for outcome in done]
        self._request(
            "start",
            job=spec,
            outcomes=outcomes,
            password=password,
            secrets=secrets,
            anew=clear_cancel,
        )

    def poll(self, job_id: str, seen: int, wait_s: float, gather_s: float) -> PollReply:
        """Return the steps that finished after the first `seen`.

        While the runner runs, the board collects steps for `gather_s`, and waits up to `wait_s`
        for the first one.
        """
        reply = self._request("poll", job=job_id, seen=seen, wait_s=wait_s, gather_s=gather_s)
        return PollReply.model_validate(reply)

    def cancel(self, job_id: str) -> None:
        self._request("cancel", job=job_id)

    def forget(self, job_id: str) -> None:
        """Delete the board's copy of a job's results."""
        self._request("forget", job=job_id)

    def jobs(self) -> list[str]:
        return list(self._request("jobs"))

    def clean(self, jobs_too: bool) -> int:
        """Delete uploads and builds, and return the number of bytes freed."""
        return int(self._request("clean", jobs_too=jobs_too))
