"""The `board` command with its subcommands, and the `doctor` command."""

import os
from dataclasses import asdict
from functools import partial
from typing import Any

import click
from click.exceptions import Exit

from edgebench.cli.context import FAILED, Context, command, trust_option
from edgebench.cli.help import Group


@command(examples=["board add nano nvidia@192.168.1.40", "board add pi pi@pi4 --tag lab"])
@click.argument("name")
@click.argument("address", metavar="[USER@]HOST[:PORT]")
@click.option("--profile", metavar="NAME", help="A profile's name or file. [default: detected]")
@click.option(
    "--identity",
    type=click.Path(exists=True, dir_okay=False),
    metavar="KEY",
    help="The private key file to log in with.",
)
@click.option("--source", "sources", multiple=True, metavar="SOURCE", help="The darknet to use.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A group for `--board TAG`.")
@click.option("--workdir", metavar="DIR", help="Where to work on the board. [default: ~/.cache]")
@trust_option
def add(context: Context, /, address: str, trust: bool, as_json: bool, **keys: Any) -> None:
    """Add a board, and check its host key and the login."""
    from edgebench import notation
    from edgebench.boards import manage
    from edgebench.boards.inventory import Board
    from edgebench.boards.ssh.config import Address
    from edgebench.sweep.inputs.fetch import absolute_spec
    from edgebench.textfiles import validate

    keys |= asdict(Address.parse(address))  # The other parameters are named as a board's keys.
    if keys["profile"] and keys["profile"].lower().endswith(".toml"):
        keys["profile"] = os.path.abspath(keys["profile"])
    if keys["identity"]:
        keys["identity"] = os.path.abspath(keys["identity"])
    keys["tags"] = notation.parse_list(keys["tags"])
    validate(Board, {"name": keys["name"], "tags": keys["tags"]}, "--tag")
    keys["sources"] = tuple(map(absolute_spec, keys["sources"]))
    added = manage.add(validate(Board, keys, address), context.inventory, context.terminal, trust)
    message = f"Added {added.name} to {context.inventory.path}"
    context.terminal.result(as_json, added.model_dump(mode="json"), [message])


@command("list", examples=["board list", "--config lab.toml board list --json"])
def list_boards(context: Context, as_json: bool) -> None:
    """List the boards."""
    from edgebench.cli import board_tables

    boards = list(context.inventory.boards().values())
    lines = board_tables.board_listing(boards) if boards else []
    if_empty = (
        f"There are no boards in {context.inventory.path}. Add one with `edgebench board add`. "
        "You can use `local` and any Host in ~/.ssh/config without adding them."
    )
    context.terminal.result(as_json, [b.model_dump(mode="json") for b in boards], lines, if_empty)


@command(examples=["board remove nano", "--config lab.toml board remove pi"])
@click.argument("name")
def remove(context: Context, name: str, as_json: bool) -> None:
    """Remove a board from the list. Its runs and the files on it are kept."""
    context.inventory.remove(name)
    message = f"Removed {name} from {context.inventory.path}"
    context.terminal.result(as_json, {"name": name}, [message])


@command("trust", examples=["board trust nano", "board trust nano --fingerprint SHA256:..."])
@click.argument("name")
@click.option("--fingerprint", metavar="SHA256:...", help="Accept only this key.")
def trust_board(context: Context, name: str, fingerprint: str | None, as_json: bool) -> None:
    """Accept a board's current host key, for example after a reflash."""
    from edgebench.boards import manage

    inventory = context.inventory
    key = manage.trust(inventory.get(name), inventory, context.terminal, fingerprint)
    payload = {"name": name, "host_key": key.line, "fingerprint": key.fingerprint}
    context.terminal.result(as_json, payload, [f"{name} is trusted: {key}"])


@command(examples=["board clean nano", "board clean nano --force"])
@click.argument("name")
@click.option("--force", is_flag=True, help="Also remove results that were never collected.")
@trust_option
def clean(context: Context, name: str, force: bool, trust: bool, as_json: bool) -> None:
    """Remove the builds and uploads from a board."""
    from edgebench.boards import manage

    inventory = context.inventory
    freed_bytes = manage.clean(inventory.get(name), inventory, context.terminal, trust, force)
    payload = {"name": name, "freed_bytes": freed_bytes}
    context.terminal.result(as_json, payload, [f"Freed {freed_bytes / 1e6:.1f} MB on {name}"])


@command(examples=["board profiles", "board profiles --json"])
def profiles(context: Context, as_json: bool) -> None:
    """List the profiles, with their default matrices."""
    from edgebench.cli import board_tables

    all_profiles = context.inventory.profiles.all()
    payload = [profile.model_dump(mode="json") for profile in all_profiles]
    context.terminal.result(as_json, payload, board_tables.profile_listing(all_profiles))


board = Group(
    "board",
    commands=[add, list_boards, remove, trust_board, clean, profiles],
    help="Manage the boards in edgebench.toml.",
    examples=["board add nano nvidia@192.168.1.40", "board list"],
)


@command(examples=["doctor --board nano", "doctor --board local --json"])
@click.option("--board", "name", required=True, metavar="NAME", help="The board to examine.")
@click.option(
    "--engine-python", metavar="PATH", help="Look for the engines in this Python on the board."
)
@trust_option
def doctor(
    context: Context, name: str, engine_python: str | None, trust: bool, as_json: bool
) -> None:
    """Describe a board, and check that it is ready for a sweep."""
    from edgebench.boards import manage
    from edgebench.cli import board_tables
    from edgebench.sweep.inputs.board_sources import forks_of

    inventory, terminal = context.inventory, context.terminal
    find_forks = partial(forks_of, inventory=inventory)
    environment, checks = manage.examine(
        inventory.get(name), inventory, terminal, trust, find_forks, engine_python
    )
    payload = {"environment": environment.model_dump(mode="json"), "checks": [*map(asdict, checks)]}
    terminal.result(as_json, payload, board_tables.doctor_report(environment, checks))
    raise Exit(FAILED if any(check.status == "failed" for check in checks) else 0)
