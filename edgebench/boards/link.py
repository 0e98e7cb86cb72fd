"""The controller's side of the conversation with a board's agent."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

from edgebench import places
from edgebench.boards import payload
from edgebench.boards.facts import Facts, compiler_version, interpret
from edgebench.boards.inventory import Board, Inventory
from edgebench.boards.transport import LocalTransport, Pipe, Transport
from edgebench.boards.trust import Accept, Verifier
from edgebench.dialog import Dialog
from edgebench.errors import BoardError, UnreachableError
from edgebench.onboard import disk
from edgebench.onboard.agent import GREETING


class RefusedError(BoardError):
    """The board's operating system refused a request."""

    def __init__(self, board: str, reason: str) -> None:
        full = "space" in reason or "quota" in reason
        super().__init__(
            f"{board} cannot use its work folder: {reason}.",
            f"Free some space there, or run: edgebench board clean {board}"
            if full
            else "Check the board's `workdir` in edgebench.toml.",
        )
        self.reason = reason


class Link:
    """A board that connects when it is first needed, and again after a break."""

    def __init__(self, board: Board, transport: Transport, dialog: Dialog) -> None:
        self.board = board
        self.dialog = dialog
        self.sudo_password: str | None = None  # in memory only, so that it is asked for once
        self._transport = transport
        self._pipe: Pipe | None = None
        self._interrupted = threading.Event()

    @classmethod
    def to(
        cls, board: Board, inventory: Inventory, dialog: Dialog, accept: Accept = Accept.KNOWN
    ) -> Self:
        if board.is_local:
            chosen = "python" in board.model_fields_set
            return cls(board, LocalTransport(board.python if chosen else None), dialog)
        from edgebench.boards.ssh import SshTransport

        return cls(board, SshTransport(Verifier(board, inventory, dialog, accept)), dialog)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()
        self._transport.close()

    def interrupt(self) -> None:
        """From another thread: the call under way, or else the next, raises KeyboardInterrupt."""
        self._interrupted.set()
        if pipe := self._pipe:
            pipe.abort()

    def pause(self, seconds: float) -> None:
        """A sleep that `interrupt` ends."""
        if self._interrupted.wait(seconds):
            self._interrupted.clear()
            self._hang_up()
            raise KeyboardInterrupt

    @cached_property
    def facts(self) -> Facts:
        return interpret(self.call("survey"))

    def survey_again(self) -> None:
        self.facts = interpret(self.call("survey"))

    def call(self, op: str, **args: object) -> Any:
        """Call a method of `onboard.agent.Agent`."""
        return self.send(op, (), 0, **args)

    def send(self, op: str, data: Iterable[bytes], size: int, **args: object) -> Any:
        with self._talking() as pipe:
            reply = _exchange(pipe, op, args, data, size)
        return self._result(reply)

    def download(self, path: str, write: Callable[[bytes], object]) -> None:
        with self._talking() as pipe:
            reply = _exchange(pipe, "read_file", {"path": path}, (), 0)
            for chunk in disk.chunks(pipe.read, reply.get("size", 0)):
                write(chunk)
        self._result(reply)

    def versions(self, programs: Iterable[str]) -> dict[str, str | None]:
        outputs = self.call("versions", programs=sorted(programs))
        return {program: compiler_version(output) for program, output in outputs.items()}

    def claim(self) -> None:
        """Take the board's lock. It is held until a runner takes it over or this link closes."""
        holder = self.call("claim")
        if holder:
            raise BoardError(
                f"{self.board.name} is busy with run {holder}.",
                f"Wait for it, or stop it with: edgebench cancel {holder}",
            )
        if holder is not None:
            raise BoardError(
                f"{self.board.name} is busy with another edgebench.", "Try again later."
            )

    def absolute(self, path: str) -> str:
        """A path on the board, as typed or as stored. A relative one starts at the home folder."""
        path = places.personal_path(path, self.facts.home, self.facts.user)
        return path if path.startswith("/") else f"{self.facts.home.rstrip('/')}/{path}"

    def _result(self, reply: Any) -> Any:
        if reply.get("error"):
            raise RefusedError(self.board.name, reply["error"])
        return reply.get("result")

    @contextmanager
    def _talking(self) -> Iterator[Pipe]:
        """After any interruption, Ctrl-C too, the two sides are out of step: hang up."""
        self.pause(0)
        pipe = self._pipe = self._pipe or self._start_agent()
        self.pause(0)
        try:
            yield pipe
        except (OSError, EOFError) as error:
            self.pause(0)
            said = "" if isinstance(error, TimeoutError) else _last_line(pipe.complaints())
            self.__exit__()
            raise UnreachableError(
                f"The connection to {self.board.name} broke. {said}".strip()
            ) from error
        except BaseException:
            self._hang_up()
            raise

    def _start_agent(self) -> Pipe:
        pipe = self._transport.python(payload.BOOTSTRAP)
        try:
            pipe.send(payload.agent_line(self.board.workdir))
            if GREETING in iter(pipe.readline, b""):
                return pipe
        except OSError:
            pass
        said = _last_line(pipe.complaints())
        pipe.close()
        self._transport.close()
        if not said:
            raise UnreachableError(f"{self.board.name} closed the connection.")
        raise BoardError(
            f"Python did not start on {self.board.name}: {said}",
            "The board needs python3, 3.6 or later. Its `python` key can name another program.",
        )

    def _hang_up(self) -> None:
        if self._pipe:
            self._pipe.close()
            self._pipe = None


def _exchange(pipe: Pipe, op: str, args: object, data: Iterable[bytes], size: int) -> Any:
    pipe.send(json.dumps({"op": op, "args": args, "size": size}).encode() + b"\n")
    for chunk in data:
        pipe.send(chunk)
    line = pipe.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return json.loads(line)


def _last_line(text: str) -> str:
    return "".join(text.strip().splitlines()[-1:])
