"""What each case's build turned out to be."""

from collections.abc import Sequence
from typing import Any

from edgebench.store.records import Case


def lines(named: Sequence[tuple[str, Case]]) -> list[str]:
    return []


def payload(case: Case) -> dict[str, Any]:
    return {}
