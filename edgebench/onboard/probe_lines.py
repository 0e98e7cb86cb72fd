"""Reads and writes the probe's lines on the board, which cannot import the controller's parser."""

import re
from typing import List

from .protocol import PROBE_PREFIX

# darknet's own program is timed where the probe does not link, so its lines count too.
TIMING_LINE = re.compile(b"^" + PROBE_PREFIX.encode() + b"|Predicted in| ms - avg_time")
_NUMBER = r"(\d{1,12}(?:[.,]\d{1,20})?)"  # printf follows the locale, so the point may be a comma
_PROBE_PASS = re.compile("^" + PROBE_PREFIX + "pass " + _NUMBER, re.M)
_TURN = re.compile("^" + PROBE_PREFIX + "turn " + _NUMBER, re.M)
_DARKNET_PASS = re.compile("Predicted in " + _NUMBER + " (m?)")


def format_line(*words: object) -> str:
    """Return a probe line. Its first newline ends any line that darknet left open."""
    return "\n" + PROBE_PREFIX + " ".join(" ".join(map(str, words)).split()) + "\n"


def count(text: str, key: str) -> int:
    return text.count(f"\n{PROBE_PREFIX}{key} ")


def cudnn_version(packed: int) -> str:
    """Unpack a version such as 8201. From version 9 on, the minor number has two digits."""
    major, rest = divmod(packed, 10_000 if packed >= 90_000 else 1000)
    return "{}.{}.{}".format(major, rest // 100, rest % 100)


def pass_times_ms(text: str) -> List[float]:
    """Return the probe's times. If there are none, return those that darknet printed itself."""
    times = [(number, "m") for number in _PROBE_PASS.findall(text)] or _DARKNET_PASS.findall(text)
    return [float(number.replace(",", ".")) * (1 if milli else 1000) for number, milli in times]


def layer_times_ms(text: str, key: str, layer: int) -> List[float]:
    """Return a layer's time from each line that has this key, a total, and the layers' times."""
    rows = map(str.split, re.findall("^" + PROBE_PREFIX + key + " (.*)\n", text, re.M))
    return [float(row[1 + layer].replace(",", ".")) for row in rows if len(row) > 1 + layer]


def turn_times_ms(text: str) -> List[float]:
    return [float(number.replace(",", ".")) for number in _TURN.findall(text)]
