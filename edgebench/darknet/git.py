"""Sources in git, fetched on the controller: the board needs no internet."""

import io
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from edgebench.darknet.tree import Tree
from edgebench.errors import InputError
from edgebench.onboard import treefiles

_GITHUB = "github:"
_URL = re.compile(
    r"(?P<site>github:|[a-z][a-z0-9+]*://[^/]*|(?:[\w.-]+@)?[\w.-]{2,}:)"
    r"(?P<path>[^@]+)(?:@(?P<revision>.+))?"
)


@dataclass(frozen=True)
class Remote:
    url: str
    revision: str | None

    @classmethod
    def parse(cls, spec: str) -> "Remote | None":
        found = _URL.fullmatch(spec)
        if (
            found
            and found["site"] == _GITHUB
            and not re.fullmatch(r"[\w.-]+/[\w.-]+", found["path"])
        ):
            raise InputError(f"{spec!r} names no repository.", "Write github:OWNER/NAME[@REV]")
        return cls(found["site"] + found["path"], found["revision"]) if found else None

    @property
    def public_url(self) -> str:
        """Without a token, a password, or a user's name other than the conventional `git`."""
        return re.sub(r"^([a-z0-9+]+://)?(?!git@)[^/]*@", r"\1", self.url)

    @property
    def address(self) -> str:
        return re.sub(f"^{_GITHUB}", "https://github.com/", self.url)

    @property
    def is_pinned(self) -> bool:
        return bool(re.fullmatch(r"[0-9a-f]{40}", self.revision or ""))


def fetch(remote: Remote, may_prompt: bool) -> tuple[str, Tree]:
    """The commit's id and its tree."""
    revision = remote.revision or "HEAD"
    if revision.startswith("-") or ":" in revision:
        raise InputError(f"{revision!r} is not a git revision.")
    url = remote.address
    with tempfile.TemporaryDirectory() as folder:
        git = _Git(Path(folder), may_prompt)
        git.run("init", "--bare", "--quiet")
        name = "FETCH_HEAD"
        if git.run("fetch", "--quiet", "--depth=1", "--", url, revision) is None:
            # A short commit id, or a server that gives out no single commits.
            if (
                git.run("fetch", "--quiet", "--tags", "--", url, "+refs/heads/*:refs/heads/*")
                is None
            ):
                raise InputError(
                    f"git cannot fetch {remote.public_url}: "
                    + git.complaint.replace(remote.url, remote.public_url),
                    "Check the address and the network.",
                )
            name = revision
        commit = git.run("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        if commit is None:
            raise InputError(f"{remote.public_url} has no branch, tag or commit {revision!r}.")
        return commit.decode().strip(), git.tree(commit.decode().strip())


def describe_remote(remote: Remote, commit: str, may_prompt: bool) -> str | None:
    """That takes the tags and the history, but none of the files where the server allows it."""
    with tempfile.TemporaryDirectory() as folder:
        git = _Git(Path(folder), may_prompt)
        git.run("init", "--bare", "--quiet")
        git.run("remote", "add", "--", "origin", remote.address)
        fetched = git.run("fetch", "--quiet", "--tags", "--filter=tree:0", "origin")
        return None if fetched is None else git.describe(commit)


def describe_checkout(folder: Path) -> str | None:
    return _Git(folder / ".git", False).describe("HEAD") if (folder / ".git").exists() else None


def untagged(commit: str) -> str:
    """In the form of `git describe`, for a commit that follows no version's tag."""
    return f"v0.0-0-g{commit[:8]}"


class _Git:
    def __init__(self, folder: Path, may_prompt: bool) -> None:
        self._folder = folder
        self._env = os.environ | ({} if may_prompt else {"GIT_TERMINAL_PROMPT": "0"})
        self.complaint = ""

    def run(self, *args: str, feed: bytes = b"") -> bytes | None:
        try:
            done = subprocess.run(
                ["git", f"--git-dir={self._folder}", *args],
                input=feed,
                capture_output=True,
                env=self._env,
            )
        except FileNotFoundError as error:
            raise InputError("git is not installed.", "Install it, or give a folder.") from error
        lines = done.stderr.decode(errors="replace").splitlines()
        self.complaint = next((line for line in lines if line.startswith("fatal:")), "".join(lines))
        return None if done.returncode else done.stdout

    def describe(self, commit: str) -> str | None:
        """Without --dirty, which would write to a user's index."""
        try:
            said = self.run("describe", "--tags", "--long", "--always", "--abbrev=8", commit)
        except InputError:  # a folder can be swept without git
            return None
        text = (said or b"").decode(errors="replace").strip()
        if re.fullmatch(r"v\d+\.\d+-\d+-g[0-9a-f]+", text):
            return text
        return untagged(text.rpartition("-g")[2]) if text else None

    def tree(self, commit: str) -> Tree:
        """Read from the objects, so that nobody's autocrlf or export rules change the hash."""
        blobs = {}
        for entry in (self.run("ls-tree", "-r", "-z", commit) or b"").split(b"\0")[:-1]:
            details, _, path = entry.partition(b"\t")
            mode, _, blob = details.split()
            if mode.startswith(b"100"):
                blobs[os.fsdecode(path)] = blob + b"\n"
        blobs = {name: blobs[name] for name in treefiles.select(blobs)}
        stream = io.BytesIO(self.run("cat-file", "--batch", feed=b"".join(blobs.values())) or b"")
        files = {}
        for name in blobs:
            header = stream.readline().split()
            if len(header) != 3:
                raise InputError(f"git cannot read {name} in commit {commit}.")
            files[name] = stream.read(int(header[2]) + 1)[:-1]
        limit = treefiles.MAX_FILE_BYTES
        return Tree({name: data for name, data in files.items() if len(data) <= limit})
