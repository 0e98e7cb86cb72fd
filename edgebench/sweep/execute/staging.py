"""Prepare a board for a job: take its lock, and upload the files that it lacks."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from edgebench.boards import sudo
from edgebench.boards.agent_client import BlobSizes, StageReply
from edgebench.boards.link import Link
from edgebench.boards.lock_owner import LockOwner
from edgebench.darknet.cache import Cache
from edgebench.errors import BoardError, InputError
from edgebench.onboard import disk
from edgebench.store.records.job import Job

_LOGS_MB = 10
_BUILD_MB = 60
_LOCK_RETRY_S = 1


def _unpacked_bytes(wheel: Path) -> int:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile as error:
        raise InputError(f"{wheel} is damaged.", "Delete it, and start a new run.") from error


@dataclass
class Stager:
    link: Link
    cache: Cache
    command_id: str  # It shows whether the lock's holder is another board of the same command.
    wait: bool
    detach: bool
    cached_builds: tuple[str, ...] = ()

    def stage(self, job: Job, always_wait: bool = False) -> bool:
        """Take the lock and then upload, so that the upload cannot disturb another run.

        After a wait for a busy board, do nothing and return False: the other run may have changed
        the board, so the caller must survey it again. `always_wait` waits even without --wait.
        """
        if job.settings:
            sudo.password(self.link)  # Ask for it before anything is sent or stored.
        owner = LockOwner.ours(self.link.board.name, job.id, self.command_id)
        blobs = [job.runner, *(blob for case in job.cases.values() for blob in case.blobs)]
        builds = {key: self._sizes([spec.source, spec.overlay]) for key, spec in job.builds.items()}
        for key, spec in job.builds.items():
            if spec.rebuild:
                blobs += builds.pop(key)
        reply = self.link.agent.stage(owner, self._sizes(blobs), builds)
        if isinstance(reply, LockOwner):
            self._wait_for_lock(reply, owner, always_wait)
            return False
        self.cached_builds = reply.cached_builds
        self._upload(job, reply)
        return True

    def _sizes(self, blobs: list[str]) -> BlobSizes:
        paths = {blob: self.cache.path(blob) for blob in blobs}
        return {blob: p.stat().st_size if p.is_file() else None for blob, p in paths.items()}

    def _wait_for_lock(self, holder: LockOwner, owner: LockOwner, always_wait: bool) -> None:
        link, name = self.link, self.link.board.name
        same_command = holder.command == owner.command
        if holder.run == owner.run or (same_command and holder.board == name):
            link.dialog.note(f"Waiting for a broken connection to release the lock on {name}")
        elif same_command and self.detach and not self.wait:
            raise BoardError(
                f"{name} is the same machine as {holder.board}, which this command also sweeps.",
                "Leave one of them out, or add --wait.",
            )
        elif same_command:
            link.dialog.note(f"{name} is the same machine as {holder.board}, so they take turns")
        elif self.wait or always_wait:
            link.dialog.note(f"{holder.describe(name)} Waiting for it.")
        else:
            raise holder.busy_error(name, can_wait=True)
        while link.agent.claim(owner) is not None:
            link.pause(_LOCK_RETRY_S)
        link.agent.release()

    def _upload(self, job: Job, reply: StageReply) -> None:
        link, name = self.link, self.link.board.name
        paths = [self.cache.path(blob) for blob in reply.missing_blobs]
        if not all(path.is_file() for path in paths):
            raise InputError(
                "This run needs files that are no longer on the board or in the cache.",
                f"Start a new run with the same options: edgebench sweep --like {job.id}",
            )
        upload_mb = sum(path.stat().st_size for path in paths) / 1e6
        build_mb = _BUILD_MB if len(self.cached_builds) < len(job.builds) else 0
        chosen = {each.blob: each for case in job.cases.values() for each in case.nvidia.values()}
        build_mb += sum(chosen[p.name].unpacked_bytes for p in paths if p.name in chosen) // 10**6
        build_mb += sum(_unpacked_bytes(path) for path in paths if path.suffix == ".whl") // 10**6
        free_mb, needed_mb = reply.free_bytes / 1e6, upload_mb + build_mb + _LOGS_MB
        if free_mb < needed_mb:
            raise BoardError(
                f"{name} has {free_mb:.0f} MB free, and this sweep needs about {needed_mb:.0f} MB.",
                f"Free some space, or run: edgebench board clean {name}",
            )
        if paths:
            link.dialog.note(f"Uploading {len(paths)} files ({upload_mb:.1f} MB) to {name}")
        for path in paths:
            sha256 = disk.sha256(path)
            link.agent.put(path.name, disk.file_chunks(path), path.stat().st_size, sha256)
