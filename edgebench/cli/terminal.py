"""Results go to standard output. Notes, prompts and errors go to standard error."""

import io
import json
import sys
from collections.abc import Iterable

import click
from rich.console import Console
from rich.text import Text

from edgebench.errors import EdgebenchError
from edgebench.report.text import harmless


class Terminal:
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
            sys.stdout.reconfigure(errors="replace")
        self.console = Console(
            stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False
        )

    @property
    def interactive(self) -> bool:
        return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()

    def note(self, message: str) -> None:
        self.console.print(Text(harmless(message)))

    def warn(self, message: str) -> None:
        self.console.print(Text.assemble(("Warning: ", "yellow"), harmless(message)))

    def error(self, error: EdgebenchError) -> None:
        self.console.print(Text.assemble(("Error: ", "bold red"), harmless(error.cause)))
        if error.remedy:
            self.note(error.remedy.strip())

    def confirm(self, question: str) -> bool:
        return click.confirm(harmless(question), err=True)

    def ask(self, question: str, *, secret: bool = False) -> str:
        default = "" if secret else None
        return str(click.prompt(question, default, hide_input=secret, show_default=False, err=True))

    def lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            click.echo(harmless(line))

    def json(self, payload: object) -> None:
        click.echo(json.dumps(payload, indent=2, allow_nan=False))

    def result(self, as_json: bool, payload: object, line: str) -> None:
        if as_json:
            self.json(payload)
        else:
            self.lines([line])
