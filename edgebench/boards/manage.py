"""Add a board, accept its new host key, examine it, or clean its work folder."""

from collections.abc import Callable
from contextlib import closing

from edgebench.boards import doctor, sudo
from edgebench.boards.inventory import Board, Inventory
from edgebench.boards.link import Link
from edgebench.boards.ssh.host_keys import HostKey
from edgebench.boards.ssh.transport import SshTransport
from edgebench.boards.ssh.trust import HostKeyVerifier
from edgebench.dialog import Dialog
from edgebench.errors import BoardError, EdgebenchError, InputError, UnreachableError
from edgebench.store.records.conditions import Environment


def add(board: Board, inventory: Inventory, dialog: Dialog, trust: bool) -> Board:
    """Save a board unless its host key is rejected. If it is off or refuses the login, warn."""
    inventory.check_name_is_free(board.name, board.tags)
    if board.profile:
        inventory.profiles.get(board.profile)  # This raises an error for a bad profile.
    verifier = HostKeyVerifier(board, inventory, dialog, trust)
    try:
        with Link(board, SshTransport(verifier), dialog) as link:
            facts = sudo.restored_facts(link)
    except EdgebenchError as error:
        if not verifier.accepted and (trust or not isinstance(error, UnreachableError)):
            raise
        dialog.warn(str(error))
    else:
        model = facts.environment.model or facts.environment.machine
        profile = board.profile or inventory.profiles.detect(facts.device_tree).name
        dialog.note(f"{board.name} is {model}, with the profile {profile}")
    board = board.model_copy(update={"host_key": verifier.accepted and verifier.accepted.line})
    keys = board.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    inventory.update(board.name, keys)
    return board


def trust(board: Board, inventory: Inventory, dialog: Dialog, fingerprint: str | None) -> HostKey:
    """Accept and return the host key that the board has now."""
    if board.is_local:
        raise InputError("`local` does not use SSH, so it has no host key.", "Name another board.")
    try:
        expected = HostKey.parse(fingerprint) if fingerprint else None
    except ValueError as error:
        raise InputError(f"--fingerprint: {error}.") from error
    verifier = HostKeyVerifier(
        board, inventory, dialog, trust_unknown=True, trust_changed=True, expected=expected
    )
    with closing(SshTransport(verifier)) as transport:
        transport.connect(log_in=False)
    assert verifier.accepted
    return verifier.accepted


def clean(board: Board, inventory: Inventory, dialog: Dialog, trust: bool, force: bool) -> int:
    """Delete the board's builds and uploads, and return the number of bytes freed."""
    with Link.to(board, inventory, dialog, trust) as link:
        sudo.restore_settings(link)
        link.claim()
        for run in [] if force else link.agent.jobs():
            dialog.warn(
                f"Keeping the results of {run}, which were never collected. To delete them, add "
                f"--force. To collect them, run: edgebench resume {run}"
            )
        return link.agent.clean(jobs_too=force)


def examine(
    board: Board,
    inventory: Inventory,
    dialog: Dialog,
    trust: bool,
    find_forks: Callable[[Link], set[str]],
    engine_python: str | None,
) -> tuple[Environment, list[doctor.Check]]:
    try:
        with Link.to(board, inventory, dialog, trust) as link:
            environment = sudo.restored_facts(link).environment
            return environment, doctor.run(link, inventory.profiles, find_forks, engine_python)
    except BoardError as error:
        return Environment(), [doctor.Check("connection", "failed", error.cause, error.remedy)]
