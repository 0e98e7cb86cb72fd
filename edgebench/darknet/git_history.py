"""Reads the commits between two revisions. A user's repository is only read, never checked out."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from edgebench import paths
from edgebench.darknet.git import Git, Remote
from edgebench.errors import InputError

_GIVE_A_REPOSITORY = "Give the top folder of a git repository, a git URL or github:OWNER/NAME."


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    subject: str


@dataclass(frozen=True)
class CommitRange:
    url: str  # Add @REV to get a source.
    good: str
    commits: tuple[Commit, ...]  # Parents come before their children. The last is the bad one.


def read(source: str, good: str, bad: str, may_prompt: bool) -> CommitRange:
    """Return the commits that `bad` has and `good` lacks."""
    path = paths.expand(source)
    remote = Remote(os.path.abspath(path), None) if source and path.exists() else None
    remote = remote or (None if source.startswith("board:") else Remote.parse(source))
    if not remote:
        raise InputError(f"The source {source!r} is no git repository here.", _GIVE_A_REPOSITORY)
    if remote.revision:
        raise InputError("--source has a revision.", "Leave it out. --good and --bad give them.")
    if remote.folder:
        git = Git.local(remote.folder)
        if git.run("rev-parse", "--git-dir") is None:
            raise InputError(f"git cannot open {remote.folder}: {git.error}", _GIVE_A_REPOSITORY)
        return _range(git, remote, good, bad)
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder), may_prompt)
        options = "--quiet", "--bare", "--filter=tree:0"
        if git.run("clone", *options, "--", remote.address, folder) is None:
            reason = git.error.replace(remote.url, remote.public_url)
            cause = f"git cannot fetch {remote.public_url}: {reason}"
            raise InputError(cause, "Check the address and the network.")
        return _range(git, remote, good, bad)


def _range(git: Git, remote: Remote, good: str, bad: str) -> CommitRange:
    def resolve(revision: str) -> str:
        name = f"{revision}^{{commit}}"
        commit = git.run("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        if not commit or commit.startswith(b"^"):
            raise InputError(
                f"{remote.public_url} has no revision {revision!r}.",
                "Name a branch, a tag or a commit. In a shallow clone, run: git fetch --unshallow",
            )
        return commit.decode().strip()

    first, last = resolve(good), resolve(bad)
    if first == last:
        raise InputError("--good and --bad are the same commit.", "Give two revisions.")
    base = (git.run("merge-base", first, last) or b"").decode().strip()
    if base == last:
        raise InputError(
            "--bad is older than --good.",
            "Swap them. To find a commit that made the case faster, add --faster.",
        )
    if base != first:
        raise InputError(
            f"{good} is not an ancestor of {bad}, so no line of commits leads from it.",
            f"Try the commit that both come from: --good {base[:12]}"
            if base
            else "Give revisions of one history. In a shallow clone, run: git fetch --unshallow",
        )
    options = "--topo-order", "--reverse", "--parents", "--format=%x00%s%x00"
    if (listed := git.run("rev-list", *options, f"{first}..{last}", "--")) is None:
        raise InputError(f"git cannot list the commits: {git.error}", "Run `git fsck` there.")
    fields = listed.decode(errors="replace").split("\0")
    commits = []
    for header, subject in zip(fields[::2], fields[1::2], strict=False):
        _, commit, *parents = header.split()
        commits.append(Commit(commit, tuple(parents), subject))
    return CommitRange(remote.url, first, tuple(commits))
