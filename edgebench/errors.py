"""The errors that edgebench expects. Each has a cause, usually a remedy, and an exit code."""

import contextlib
import difflib
import sys
from collections.abc import Iterable, Iterator


class EdgebenchError(Exception):
    exit_code = 2

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class InputError(EdgebenchError):
    """An option, a name or a file cannot be used."""


class StoreError(InputError):
    """The results cannot be written, most likely because the disk is full."""


class BoardError(EdgebenchError):
    """A board could not do what was asked."""

    exit_code = 3


class UnreachableError(BoardError):
    """The connection could not be made, or broke. Trying again may work."""


class LoginRefusedError(UnreachableError):
    """The board refuses a login for now. Each further try may add to its penalty for us."""


class StoppedError(BoardError):
    """The user stopped the work before this board had finished it."""

    def __init__(self, board: str) -> None:
        super().__init__(f"{board} was stopped.")


@contextlib.contextmanager
def explaining_file_errors() -> Iterator[None]:
    """Turn the system's refusal of a file, such as one whose name is too long, into InputError."""
    try:
        yield
    except OSError as error:
        if not error.filename:
            raise
        cause = f"Cannot use {error.filename}: {error.strerror}."
        raise InputError(cause, "Check that name or path.") from error


def refuse_windows() -> None:
    """Raise an error on Windows, before an import of its missing file locks raises a worse one."""
    if sys.platform == "win32":
        raise InputError(
            "edgebench does not run on Windows itself, because it needs Unix file locks.",
            "Use WSL: run `wsl --install`, and then install edgebench inside it.",
        )


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return 'Did you mean X? ' with the known name nearest to `word`, or '' if none is near."""
    by_lower = {name.lower(): name for name in sorted(known)}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.55)
    return f"Did you mean {by_lower[near[0]]}? " if near else ""
