"""Fetches sources from git. It runs on the controller, so the board needs no internet."""

import io
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from edgebench.darknet.listing import Entry, Listing
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError
from edgebench.onboard.treefiles import MAX_FILE_BYTES

_GITHUB = "github:"
_NAME_A_REVISION = "After the @, name a branch, a tag or a commit."
_URL = re.compile(
    r"(?P<site>github:|[a-z][a-z0-9+]*://[^/]*|(?:[\w.-]+@)?[\w.-]{2,}:)"
    r"(?P<path>[^@]+)(?:@(?P<revision>.+))?"
)


class FetchError(InputError):
    """A remote repository cannot be reached. That says nothing about the commit."""


@dataclass(frozen=True)
class Remote:
    url: str
    revision: str | None

    @classmethod
    def parse(cls, spec: str) -> "Remote | None":
        if not (match := _URL.fullmatch(spec)):
            return None
        if match["site"] == _GITHUB and not re.fullmatch(r"[\w.-]+/[\w.-]+", match["path"]):
            raise InputError(f"{spec!r} names no repository.", "Write github:OWNER/NAME[@REV]")
        return cls(match["site"] + match["path"], match["revision"])

    @property
    def public_url(self) -> str:
        """Return the URL without any token, password or user name other than `git`."""
        return re.sub(r"^([a-z0-9+]+://)?(?!git@)[^/]*@", r"\1", self.url)

    @property
    def address(self) -> str:
        return re.sub(f"^{_GITHUB}", "https://github.com/", self.url)

    @property
    def folder(self) -> Path | None:
        """Return the repository's folder, if it is on this machine."""
        if self.url.startswith("file://"):
            return Path(unquote(self.url.removeprefix("file://")))
        return Path(self.url) if self.url.startswith("/") else None

    @property
    def is_pinned(self) -> bool:
        return bool(re.fullmatch(r"[0-9a-f]{40}", self.revision or ""))


def fetch(remote: Remote, may_prompt: bool) -> tuple[str, Tree]:
    """Return the commit's id and its tree."""
    revision = remote.revision or "HEAD"
    if revision.startswith("-") or ":" in revision:
        raise InputError(f"{revision!r} is not a git revision.", _NAME_A_REVISION)
    if remote.folder:
        return _read_local(remote.folder, revision)
    url = remote.address
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder), may_prompt)
        git.run("init", "--bare", "--quiet")
        name = "FETCH_HEAD"
        if git.run("fetch", "--quiet", "--depth=1", "--", url, revision) is None:
            # Fetch everything: the id may be short, or the server may not send single commits.
            branches = "+refs/heads/*:refs/heads/*"
            head = "+HEAD:refs/fetched"  # Without this, HEAD would mean the branch `master`.
            if revision.startswith("HEAD"):
                branches, name = head, "refs/fetched" + revision.removeprefix("HEAD")
            else:
                name = revision
            if git.run("fetch", "--quiet", "--tags", "--", url, branches) is None:
                reason = git.error.replace(remote.url, remote.public_url)
                cause = f"git cannot fetch {remote.public_url}: {reason}"
                raise FetchError(cause, "Check the address and the network.")
        commit = git.run("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        if commit is None:
            raise InputError(f"{remote.public_url} has no revision {revision!r}.", _NAME_A_REVISION)
        commit_id = commit.decode().strip()
        return commit_id, git.tree(commit_id, remote.public_url)


def _read_local(folder: Path, revision: str) -> tuple[str, Tree]:
    git = Git.local(folder)
    if git.run("rev-parse", "--git-dir") is None:
        raise InputError(f"git cannot open {folder}: {git.error}", "Check the path.")
    if git.run("rev-parse", "--verify", "--quiet", revision) is None and not git.error:
        raise InputError(f"{folder} has no revision {revision!r}.", _NAME_A_REVISION)
    commit = git.run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    if commit is None:
        raise _missing_objects(str(folder), f"the commit {revision}")
    return commit.decode().strip(), git.tree(commit.decode().strip(), str(folder))


def _missing_objects(repository: str, what: str) -> InputError:
    return InputError(
        f"The repository {repository} has missing or damaged objects: git cannot read {what}.",
        "Run `git fsck` there, or clone it again. In a partial clone, check that commit out first.",
    )


def describe_remote(remote: Remote, commit: str, may_prompt: bool) -> str | None:
    """Run `git describe`. This fetches tags and history, but no files if the server allows."""
    if remote.folder:
        return Git.local(remote.folder).describe(commit)
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder), may_prompt)
        git.run("init", "--bare", "--quiet")
        git.run("remote", "add", "--", "origin", remote.address)
        fetched = git.run("fetch", "--quiet", "--tags", "--filter=tree:0", "origin")
        return None if fetched is None else git.describe(commit)


def describe_checkout(folder: Path) -> str | None:
    return Git.local(folder).describe("HEAD") if (folder / ".git").exists() else None


def untagged(commit: str) -> str:
    """Return a version like that of `git describe`, for a commit with no version tag before it."""
    return f"v0.0-0-g{commit[:8]}"


class Git:
    def __init__(self, folder: Path, may_prompt: bool) -> None:
        self._folder = folder
        self._env = os.environ | ({} if may_prompt else {"GIT_TERMINAL_PROMPT": "0"})
        self.error = ""

    @classmethod
    def local(cls, folder: Path) -> "Git":
        """Open a user's repository. A partial clone must not download objects into it."""
        git = cls(folder / ".git" if (folder / ".git").exists() else folder, False)
        git._env |= {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
        return git

    def run(self, *args: str, stdin: bytes = b"") -> bytes | None:
        try:
            done = subprocess.run(
                ["git", f"--git-dir={self._folder}", *args],
                input=stdin,
                capture_output=True,
                env=self._env,
            )
        except FileNotFoundError as error:
            raise InputError("git is not installed.", "Install it, or use a folder.") from error
        lines = done.stderr.decode(errors="replace").splitlines()
        self.error = next((line for line in lines if line.startswith("fatal:")), "".join(lines))
        return None if done.returncode else done.stdout

    def describe(self, commit: str) -> str | None:
        """Run `git describe` without --dirty, because it would write to the user's index."""
        try:
            output = self.run("describe", "--tags", "--long", "--always", "--abbrev=8", commit)
        except InputError:  # a folder can be swept without git
            return None
        text = (output or b"").decode(errors="replace").strip()
        if re.fullmatch(r"v\d+\.\d+-\d+-g[0-9a-f]+", text):
            return text
        return untagged(text.rpartition("-g")[2]) if text else None

    def tree(self, commit: str, repository: str) -> Tree:
        """Read git's objects directly, so that autocrlf and export rules cannot change the hash."""
        listed = self.run("ls-tree", "-r", "-z", "--full-tree", commit)
        if listed is None:
            raise _missing_objects(repository, f"the folders of commit {commit[:8]}")
        blobs, links = {}, []
        for line in listed.split(b"\0")[:-1]:
            details, _, path = line.partition(b"\t")
            mode, kind, blob = details.split()
            if kind == b"blob":
                blobs[os.fsdecode(path)] = blob + b"\n"
            if mode == b"120000":
                links.append(os.fsdecode(path))

        def read(names: list[str]) -> dict[str, bytes]:
            output = self.run("cat-file", "--batch", stdin=b"".join(blobs[n] for n in names))
            stream, files = io.BytesIO(output or b""), {}
            for name in names:
                header = stream.readline().split()
                if len(header) != 3:
                    what = "the files" if output is None else name
                    raise _missing_objects(repository, f"{what} of commit {commit[:8]}")
                files[name] = stream.read(int(header[2]) + 1)[:-1]
            return files

        entries = dict.fromkeys(blobs, Entry())
        entries |= {name: Entry(link=os.fsdecode(data)) for name, data in read(links).items()}
        files = Listing(entries, read).source_files("", f"commit {commit[:8]} of {repository}")
        return Tree({name: data for name, data in files.items() if len(data) <= MAX_FILE_BYTES})
