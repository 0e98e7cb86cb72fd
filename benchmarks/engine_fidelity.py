"""Compare the times that edgebench reports for each engine with a bare loop around its library.

One sweep has four cases: each engine with edgebench's driver, and with support/bare_loop.py in its
place. They take turns pass by pass, so the machine's noise falls on both alike. The latency itself
comes from the passes before the turns, and is paired round by round, which is less precise.
"""

import argparse
import statistics
import sys
from pathlib import Path

from benchmarks.support import pairs
from benchmarks.support.laptop import debian_darknet, edgebench, laptop
from edgebench.analysis.stats import geometric_mean

LIMIT = 1.03
BARE_LOOP = Path(__file__).parent / "support" / "bare_loop.py"
# The arguments are: RUNNER engine_driver CFG WEIGHTS PASSES LAYER_PASSES
PYTHON = """#!/bin/sh
if [ "$BARE" = 1 ] && [ "$5" != check ]; then
    PLAIN_CFG={cfg} SIZE={size} exec {python} {loop} "$4" "$5"
fi
exec {python} "$@"
"""


def latency_ratio(ours, bare):
    medians = [statistics.median(each["passes_ms"][1 + each["warmup"] :]) for each in (ours, bare)]
    return medians[0] / medians[1]


def turn_ratio(ours, bare):
    return statistics.median(pairs.ratios(ours["turns"]["passes_ms"], bare["turns"]["passes_ms"]))


def verdict(ratios):
    mean = geometric_mean(ratios)
    holds, missed = mean.low >= 1 / LIMIT and mean.high <= LIMIT, mean.low > LIMIT
    return "holds" if holds else "MISSED" if missed or mean.high < 1 / LIMIT else "not settled"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=150, help="the board time to spend")
    parser.add_argument("--size", type=int, default=416)
    given = parser.parse_args()
    with laptop() as (lab, _):
        cfg = lab.write("tiny.cfg", debian_darknet()["cfg/yolov3-tiny.cfg"].decode())
        script = PYTHON.format(cfg=cfg, size=given.size, python=sys.executable, loop=BARE_LOOP)
        lab.write("python", script).chmod(0o755)
        run = edgebench(
            *("sweep", "--board", "local", "--model", cfg, "--size", given.size, "--json"),
            *("--engine", "opencv,onnxruntime", "--engine-python", "./python", "--env", "BARE=0,1"),
            *("--interleave", "passes", "--passes", 6, "--warmup", 2, "--launches", 2),
            *("--precision", "0.1%", "--budget", f"{given.seconds}s"),
        ).json
    for ours, bare in zip(run["cases"][::2], run["cases"][1::2], strict=True):
        rounds = list(zip(ours["launches"], bare["launches"], strict=False))
        together = [(a, b) for a, b in rounds if a["turns"] and b["turns"]]
        print(f"{ours['engine']} {ours['library']['version']} ({pairs.conditions(len(rounds))})")
        print(f"  the bare loop takes {bare['latency_ms']['value']:.1f} ms")
        for name, ratios in (
            ("pass by pass", [turn_ratio(*each) for each in together]),
            ("latency", [latency_ratio(*each) for each in rounds]),
        ):
            print(f"  {name:12} {pairs.interval(ratios, '.3f')}, within 3%: {verdict(ratios)}")


if __name__ == "__main__":
    main()
