"""Boards and profiles as the `board` commands print them."""

from collections.abc import Sequence
from typing import Any

from edgebench.boards.inventory import Board
from edgebench.boards.profiles import Profile
from edgebench.report.text import NOTHING, table


def as_json(board: Board) -> dict[str, Any]:
    return board.model_dump(mode="json")


def listing(boards: Sequence[Board]) -> list[str]:
    rows = [
        (each.name, each.address, each.profile or "(detected)", ", ".join(each.sources) or NOTHING)
        for each in boards
    ]
    return table([("board", "address", "profile", "sources"), *rows], "<<<<")


def profile_listing(profiles: Sequence[Profile]) -> list[str]:
    rows = [
        (
            each.name,
            each.cuda_arch or NOTHING,
            " ".join(f"{name}={value}" for name, value in each.base_flags.items()) or NOTHING,
            " ".join(f"{name}={','.join(values)}" for name, values in each.matrix.items())
            or NOTHING,
        )
        for each in profiles
    ]
    return table([("profile", "CUDA arch", "base flags", "default matrix"), *rows], "<<<<")
