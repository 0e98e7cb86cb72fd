"""This module makes the warnings about the turns of `--interleave passes`."""

import math
import statistics
from collections.abc import Iterator, Sequence

from edgebench.onboard import rounds
from edgebench.store.records.base import RunWarning
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode

_MAX_WAITING_CPU_SHARE = 0.05  # of the time of the case's own turns
_MAX_WAITING_CPU_MS = 20  # The kernel counts CPU time only in hundredths of a second.
_MAX_TURN_RATIO = 1.1


def turn_warnings(case: Case, outcomes: Sequence[Outcome]) -> Iterator[RunWarning]:
    """Yield the warnings for a case, given the outcomes of its steps."""
    if missed := [outcome.no_turns for outcome in outcomes if outcome.no_turns]:
        causes = {each.reason: each.cause for each in missed}
        yield WarningCode.NO_TURNS.warning(
            f"This case took no turns in {len(missed)} of {len(case.launches)} rounds, and ran as "
            f"whole launches, which are noisier to compare. {' '.join(causes.values())}"
        )
    taken = [(launch.turns, launch.median_ms) for launch in case.launches if launch.turns]
    for turns, _ in taken:
        limit_ms = max(_MAX_WAITING_CPU_MS, _MAX_WAITING_CPU_SHARE * sum(turns.passes_ms))
        if turns.threads_stopped is False or (turns.waiting_cpu_ms or 0) > limit_ms:
            yield WarningCode.BUSY_WHILE_WAITING.warning(
                "A part of this case kept running while it waited for its turn, which can slow "
                "the other cases. Sweep with --interleave launches."
            )
            break
    ratios = [statistics.median(turns.passes_ms) / ms for turns, ms in taken if ms]
    if len(ratios) > 1:
        ratio = statistics.geometric_mean(ratios)
        if abs(math.log(ratio)) - math.log1p(rounds.reach(ratios)) > math.log(_MAX_TURN_RATIO):
            yield WarningCode.TURNS_DIFFER.warning(
                f"A pass took {ratio:.2f} times as long in a turn as back to back, as caches and "
                "clocks change while a case waits. So a ratio from turns may differ from the "
                "ratio of the latencies. To check, sweep with --interleave launches."
            )
