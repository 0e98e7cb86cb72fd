"""The process that writes a line of telemetry a few times a second, while its parent lives."""

import json
import os
import resource
import time
from typing import Iterator

from . import jetson_stats, sensors, videocore
from .workspace import Json

INTERVAL_S = 0.25
_SHARE_OF_A_CORE = 0.006  # on a board where samples cost more, they come less often


def _cpu_s() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def samples() -> Iterator[Json]:
    sysfs, firmware, service = sensors.Sensors(), videocore.Firmware(), jetson_stats.Service()
    reading = service.next_reading()
    spent_s, cost_s = _cpu_s(), 0.0
    while True:
        sample = dict(sysfs.sample(), **(reading or {}))
        if firmware.answers:
            firmware.improve(sample)
        sample["t_s"] = round(time.monotonic(), 3)
        yield sample
        spent_s, before_s = _cpu_s(), spent_s
        cost_s = 0.7 * (cost_s or spent_s - before_s) + 0.3 * (spent_s - before_s)
        time.sleep(min(5, max(INTERVAL_S, cost_s / _SHARE_OF_A_CORE)))
        reading = service.next_reading()


def main(path: str, parent: str) -> None:
    with open(path, "ab", buffering=0) as out:
        for sample in samples():
            if os.getppid() != int(parent):
                return
            known = {key: value for key, value in sample.items() if value not in (None, [], {})}
            out.write(json.dumps(known, separators=(",", ":")).encode() + b"\n")
