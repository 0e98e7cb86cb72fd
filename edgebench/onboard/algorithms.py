"""Passes the result of a case's step `algorithms` on to the case's later processes."""

import re

from . import probe_lines
from .protocol import PROBE_PREFIX, Json

STEP = "algorithms"
_VARIABLE = "EDGEBENCH_ALGORITHMS"  # probe/algorithms.h reads it
_MEASUREMENT = re.compile("^" + PROBE_PREFIX + r"algorithm_times \d+ \d+ (\d+) ([\d,]+)", re.M)


def is_needed(step: Json, case: Json) -> bool:
    """Return whether the case cannot run without this step's measurements."""
    return bool(step["kind"] == STEP and case["algorithms"] == "fastest")


def read_table(stdout: str) -> Json:
    """Return the fields for the outcome of a step that ended without an error."""
    rows = [key.replace(",", " ") + " " + fastest for fastest, key in _MEASUREMENT.findall(stdout)]
    is_complete = probe_lines.count(stdout, "algorithms_measured") > 0
    table = " ".join(sorted(set(rows), key=rows.index))
    return {"ok": is_complete and bool(rows), "algorithm_table": table if is_complete else None}


def use_table(case: Json, outcome: Json) -> None:
    case["env"][_VARIABLE] = outcome["algorithm_table"]
