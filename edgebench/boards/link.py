"""Send requests to the agent on a board, and read its replies."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Self

from edgebench import paths, redaction
from edgebench.boards import agent_bundle
from edgebench.boards.agent_client import Account, AgentClient
from edgebench.boards.facts import Facts, compiler_version, parse_survey
from edgebench.boards.inventory import Board, Inventory
from edgebench.boards.libraries import LibraryFacts, version_numbers
from edgebench.boards.lock_owner import LockOwner
from edgebench.boards.ssh.trust import HostKeyVerifier
from edgebench.boards.transport import LocalTransport, Pipe, Transport
from edgebench.dialog import Dialog
from edgebench.errors import BoardError, InputError, UnreachableError
from edgebench.onboard import disk
from edgebench.onboard.wire import GREETING

_HOLDS_LOCK_AFTER = {"claim": True, "stage": True, "release": False, "start": False}
_RETRY = "Check the board's power and network, then try again."


class RefusedError(BoardError):
    """The board's operating system refused a request."""

    def __init__(self, board: str, reason: str) -> None:
        remedy = "Check the board's `workdir` in edgebench.toml."
        if "space" in reason or "quota" in reason:
            remedy = f"Free some space there, or run: edgebench board clean {board}"
        super().__init__(f"{board} cannot use its work folder: {reason}.", remedy)
        self.reason = reason


class Link:
    """A link connects to its board at the first request, and again after a break."""

    def __init__(self, board: Board, transport: Transport, dialog: Dialog) -> None:
        self.board = board
        self.dialog = dialog
        self.agent = AgentClient(self._request)
        self.sudo_password: str | None = None  # It is kept in memory, so the user is asked once.
        self.has_answered = False
        self._transport = transport
        self._last_heard = 0.0  # This uses the wall clock, which also runs while a laptop sleeps.
        self._may_hold_lock = False
        self._pipe: Pipe | None = None
        self._interrupted = threading.Event()
        # In Python 3.11, cached_property has one lock, so boards would wait for each other.
        self._facts: Facts | None = None
        self._pending_survey: Future[Facts] | None = None

    @classmethod
    def to(cls, board: Board, inventory: Inventory, dialog: Dialog, trust: bool = False) -> Self:
        if board.is_local:
            python = board.python if "python" in board.model_fields_set else None
            return cls(board, LocalTransport(python or sys.executable), dialog)
        from edgebench.boards.ssh.transport import SshTransport

        return cls(board, SshTransport(HostKeyVerifier(board, inventory, dialog, trust)), dialog)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pending_survey:  # Do not wait for it: it may be stuck connecting.
            self.interrupt()
            self._pending_survey.add_done_callback(lambda _: self._disconnect())
        else:
            self._disconnect()

    def survey_in_background(self) -> None:
        """Connect and survey while the caller works. An error is raised at the next request."""
        survey_result: Future[Facts] = Future()

        def survey() -> None:
            try:
                survey_result.set_result(self._survey())
            except BaseException as error:
                survey_result.set_exception(error)

        self._pending_survey = survey_result
        threading.Thread(target=survey, daemon=True).start()

    def interrupt(self) -> None:
        """Make the current or the next request raise KeyboardInterrupt. Any thread may call it."""
        pipe = self._pipe
        self._interrupted.set()
        if pipe:
            pipe.abort()

    def pause(self, seconds: float) -> None:
        """Sleep, but raise KeyboardInterrupt as soon as `interrupt` is called."""
        if self._interrupted.wait(seconds):
            self._interrupted.clear()
            self._close_pipe()
            raise KeyboardInterrupt

    @property
    def facts(self) -> Facts:
        self._finish_survey()
        if not self._facts:
            self._facts = self._survey()
        return self._facts

    @property
    def account(self) -> Account:
        """Return the home folder and the user without a survey, which would disturb a launch."""
        if self._facts:
            return Account(home=self._facts.home, user=self._facts.user)
        return self.agent.account()

    def survey_again(self) -> None:
        self._finish_survey()
        self._facts = self._survey()

    def download(self, path: str, write: Callable[[bytes], object]) -> None:
        self._finish_survey()
        with self._exchange("read_file", {"path": path}, 0) as pipe:
            reply = _read_reply(pipe)
            for chunk in disk.chunks(pipe.read, reply.get("size", 0)):
                write(chunk)
        self._result(reply)

    def versions(self, programs: Iterable[str]) -> dict[str, str | None]:
        """Return the first line of each program's --version, or None if it prints nothing."""
        names, known = sorted(programs), self.facts.versions
        if all(name in known for name in names):
            return {name: known[name] for name in names}
        outputs = self.agent.versions(names)
        return {program: compiler_version(output) for program, output in outputs.items()}

    def stored_python(self, python: str) -> str:
        """Return a path without the user's name. A name without a slash is looked up in PATH."""
        if "/" not in python:
            return python
        # Links are not resolved, because a virtual environment's Python is a link.
        path = (
            os.path.abspath(paths.expand(python)) if self.board.is_local else self.absolute(python)
        )
        return paths.anonymous_path(path, self.facts.home, self.facts.user)

    def library(self, name: str, python: str | None) -> LibraryFacts:
        """Try to import an engine's library in `python`, or else in the board's usual Python."""
        home, user, board = self.facts.home, self.facts.user, self.board.name
        python = self.stored_python(python) if python else None
        facts = self.agent.library(name, python)
        remedy = "Give --engine-python the path of a Python 3.6 or later on the board."
        if facts.python_version is None:
            reason = facts.error or "it printed nothing"
            raise InputError(f"{python} does not run as Python on {board}: {reason}.", remedy)
        if version_numbers(facts.python_version) < (3, 6):
            raise InputError(f"{python} on {board} is Python {facts.python_version}.", remedy)
        error = redaction.for_board_logs([home], [user], None)(facts.error)
        return facts.model_copy(update={"error": error})

    def claim(self) -> None:
        """Take the board's lock. It is held until a runner takes it over or this link closes."""
        if holder := self.agent.claim(LockOwner.ours(self.board.name)):
            raise holder.busy_error(self.board.name, can_wait=False)

    def absolute(self, path: str) -> str:
        """Expand a typed or stored path on the board. A relative one starts at the home folder."""
        path = paths.personal_path(path, self.facts.home, self.facts.user)
        return path if path.startswith("/") else f"{self.facts.home.rstrip('/')}/{path}"

    def _finish_survey(self) -> None:
        if survey_result := self._pending_survey:
            self._pending_survey = None
            self._facts = survey_result.result()

    def _survey(self) -> Facts:
        return parse_survey(self._send("survey", (), 0, {}))

    def _request(self, op: str, data: Iterable[bytes] = (), size: int = 0, **args: object) -> Any:
        self._finish_survey()
        return self._send(op, data, size, args)

    def _send(self, op: str, data: Iterable[bytes], size: int, args: object) -> Any:
        with self._exchange(op, args, size) as pipe:
            for chunk in data:
                pipe.send(chunk)
            reply = _read_reply(pipe)
        return self._result(reply)

    def _result(self, reply: Any) -> Any:
        if reply.get("error"):
            raise RefusedError(self.board.name, reply["error"])
        return reply.get("result")

    @contextmanager
    def _exchange(self, op: str, args: object, size: int) -> Iterator[Pipe]:
        """Send a request and yield the pipe. Close it after an error: a reply may be unread."""
        request = json.dumps({"op": op, "args": args, "size": size}).encode() + b"\n"
        self.pause(0)
        if time.time() - self._last_heard > self.board.silence_s and not self._may_hold_lock:
            self._close_pipe()  # We were idle, perhaps at a prompt, and the agent will soon exit.
        self._may_hold_lock = _HOLDS_LOCK_AFTER.get(op, self._may_hold_lock)
        if not (pipe := self._pipe):
            pipe = self._start_agent(request)
            request = b""
        self.pause(0)
        try:
            pipe.send(request)
            yield pipe
        except (OSError, EOFError) as error:
            self.pause(0)
            silent = isinstance(error, TimeoutError)
            how = "went silent." if silent else f"broke. {_last_error_line(pipe)}".strip()
            self._disconnect()
            raise UnreachableError(f"The connection to {self.board.name} {how}", _RETRY) from error
        except BaseException:
            self._close_pipe()
            raise
        self.has_answered, self._last_heard = True, time.time()

    def _start_agent(self, request: bytes) -> Pipe:
        """Start the agent. The first request is sent with its code, to save a round trip."""
        # A start can take minutes, so `interrupt` must be able to find the pipe.
        pipe = self._pipe = self._transport.python(agent_bundle.BOOTSTRAP)
        try:
            pipe.send(agent_bundle.agent_line(self.board.workdir, self.board.silence_s) + request)
            if GREETING in iter(pipe.readline, b""):
                return pipe
        except TimeoutError as error:
            self._disconnect()
            cause = f"The connection to {self.board.name} went silent."
            raise UnreachableError(cause, _RETRY) from error
        except OSError:
            pass
        except BaseException:
            self._disconnect()
            raise
        self.pause(0)
        reason = _last_error_line(pipe)
        self._disconnect()
        if not reason or self.has_answered:  # A board prints errors as it boots or shuts down.
            cause = f"{self.board.name} closed the connection. {reason}"
            raise UnreachableError(cause.strip(), _RETRY)
        raise BoardError(
            f"Python did not start on {self.board.name}: {reason}",
            "Install Python 3.6 or later, or set the board's `python` in edgebench.toml.",
        )

    def _disconnect(self) -> None:
        self._transport.close()  # Do this first: closing a pipe can block on a stalled link.
        self._close_pipe()

    def _close_pipe(self) -> None:
        if self._pipe:
            self._pipe.close()
            self._pipe = None


def _read_reply(pipe: Pipe) -> Any:
    """Read a reply. Skip the agent's keep-alive lines, and any output of login scripts."""
    while (line := pipe.readline()).endswith(b"\n"):
        if line.startswith((b'{"result"', b'{"size"')):
            return json.loads(line)
    raise EOFError


def _last_error_line(pipe: Pipe) -> str:
    return "".join(pipe.stderr_text().strip().splitlines()[-1:])
