"""Putting a process back together from its two streams.

The banner and the table go to standard error, and the timings to standard output. A log may have
them as they happened, mixed line by line, or one whole stream after the other.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from edgebench.darknet.output import banner
from edgebench.darknet.output.process import Process
from edgebench.darknet.output.timings import Timings

PROMPTED = "prompt"
SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Abort trap": "SIGABRT",
    "Illegal instruction": "SIGILL",
    "Killed": "SIGKILL",
    "Bus error": "SIGBUS",
    "Floating point exception": "SIGFPE",
    # The shell speaks its user's language.
    **dict.fromkeys(("Speicherzugriffsfehler", "Erreur de segmentation", "段错误"), "SIGSEGV"),
    **dict.fromkeys(("Violación de segmento", "Falha de segmentação"), "SIGSEGV"),
    **dict.fromkeys(("Abgebrochen", "Abortado", "已放弃"), "SIGABRT"),
    **dict.fromkeys(("Getötet", "已杀死"), "SIGKILL"),
}
# As a shell reports a death: alone, or between the process's number and its command.
_DEATH = re.compile(
    rf"(?:^|(?:line \d+:|\[\d+\][+ -]*) ?(?:\d+ )?|\.\.\. ?|Done! ?|zsh: |^[+-] "
    r"|\*\*\* \[[^]]{1,99}\] |^\d+ )"
    rf"((?i:{'|'.join(SIGNALS)}))(?:[`\"]*$|: \d+$| \([^)]{{1,40}}\)| \S*darknet| \.?/| sudo )"
)
_BUILD_STOP = re.compile(r"make(?:\[\d+\])?: \*\*\* |ninja: build stopped")


def signal_in(line: str) -> str | None:
    found = _DEATH.search(line)
    return SIGNALS.get(found[1].capitalize()) if found else None


def stops_a_build(line: str) -> bool:
    return bool(_BUILD_STOP.search(line))


def ends_a_program(line: str) -> bool:
    return stops_a_build(line) or signal_in(line) is not None


def mend(parts: Sequence[Process]) -> list[Process]:
    runs: list[list[Process]] = []
    marks: set[str] = set()
    last_row = -1
    for part in _paired(parts):
        if runs and _continues(part, marks, last_row):
            runs[-1].append(part)
        else:
            runs.append([part])
            marks, last_row = set(), -1
        marks |= part.marks - {PROMPTED}
        last_row = part.rows[-1].index if part.rows else last_row
    return [_joined(run) for run in runs]


def _continues(part: Process, marks: set[str], last_row: int) -> bool:
    if part.starts_for_certain or part.marks & marks:
        return False
    if part.rows and part.rows[0].index <= last_row:
        return False
    # No pass comes before its own process has loaded the weights, unless all of them do.
    loaded_before = last_row >= 0 or "seen" in marks
    return loaded_before or not (part.timings and part.marks & {"weights", "seen"})


def _joined(run: Sequence[Process]) -> Process:
    *earlier, last = run
    facts = {key: value for part in run for key, value in part.facts.items()}
    return replace(
        run[0],
        marks=frozenset().union(*(part.marks for part in run)),
        facts=banner.conclude(facts),
        rows=tuple(row for part in run for row in part.rows),
        timings=sum((part.timings for part in run), Timings()),
        remarks=(*(line for p in earlier for line in (*p.remarks, *p.last_words)), *last.remarks),
        last_words=last.last_words,
        unread_lines=tuple(number for part in run for number in part.unread_lines),
    )


def _paired(parts: Sequence[Process]) -> Sequence[Process]:
    """Where one stream of several processes follows the other, each load gets its own timings."""
    loads = [place for place, part in enumerate(parts) if _is_a_whole_load(part)]
    timed = [place for place, part in enumerate(parts) if part.timings]
    if len(loads) < 2 or not timed:
        return parts
    if not (timed[0] >= loads[-1] or (timed[0] < loads[0] and timed[-1] < loads[-1])):
        return parts  # each load is followed by its timings
    if any(parts[place].starts_for_certain for place in loads[1:]):
        return parts  # each has its own command, so these are attempts one after another
    launches = [parts[place].timings for place in timed]
    first = parts[timed[0]]
    unmarked = not first.marks & {PROMPTED, "seen"}  # either would show where a process starts
    if len(timed) == 1 and unmarked and len(first.timings.passes) == len(loads):
        # Given its image as an argument, darknet makes one pass and no prompt.
        launches = [replace(first.timings, passes=(each,)) for each in first.timings.passes]
    if len(launches) != len(loads):
        unclear = unmarked and len(first.timings.passes) > 1
        if len(timed) == 1 and timed[0] >= loads[-1] and not unclear:
            return parts  # the earlier attempts ended before their first pass
        return _unpaired(parts, unclear)
    moved = dict.fromkeys(timed, Timings()) | dict(zip(loads, launches, strict=True))
    return [
        replace(part, timings=moved.get(place, part.timings), starts_for_certain=place in loads)
        for place, part in enumerate(parts)
    ]


def _unpaired(parts: Sequence[Process], unclear: bool) -> list[Process]:
    """No timing stays with the table that it only happens to stand beside."""
    apart = []
    for part in parts:
        part = replace(part, starts_for_certain=True, launches_unclear=unclear)
        if part.loads_network and part.timings:
            apart.append(replace(part, timings=Timings(), last_words=(), unread_lines=()))
            part = replace(part, rows=(), facts={}, remarks=())
        apart.append(part)
    return apart


def _is_a_whole_load(part: Process) -> bool:
    starts = "header" in part.marks or (part.rows and part.rows[0].index == 0)
    return bool(starts and ("weights" in part.marks or "total_bflops" in part.facts))
