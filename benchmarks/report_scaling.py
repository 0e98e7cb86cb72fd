"""Measure the CPU time and the peak memory of `report`, for stores of several sizes.

Run: PYTHONPATH=. .venv/bin/python benchmarks/report_scaling.py [RUNS...] [--every N]
The default is 10 and 1,000 runs. Each run has 20 cases of 160 layers, with five launches. The runs
are from four boards, with a change of firmware half-way. The report draws in one process.
Drawing all pages of 1,000 runs takes hours. With --every, a store of more than N runs has only
every Nth page of a run or comparison drawn. Everything else is done in full.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edgebench import cli
from edgebench.report.site import comparison_page, run_page

BOARDS, CASES, LAYERS = 4, 20, 160


def add_run(results: Path, number: int, total: int) -> None:
    from tests.support import showcase  # The measured process must not load it.

    cases = [
        showcase.case(50 + 20 * n, f"A={n % 4} B={n // 4}", layers=LAYERS, seed=number)
        for n in range(CASES)
    ]
    facts = showcase.JP43 if number < total / 2 else showcase.JP44
    showcase.store(results, None, cases, day=number, board=f"b{number % BOARDS}", facts=facts)


def report_in_this_process(folder: str, every: int) -> None:
    """Run the command. Then store the CPU seconds of each page that it drew."""
    costs_s = []

    def sampled(draw):
        calls = itertools.count()

        def draw_some(page):
            if next(calls) % every:
                return {"index.html": b""}
            started_s = time.process_time()
            files = draw(page)
            costs_s.append(time.process_time() - started_s)
            return files

        return draw_some

    run_page.files, comparison_page.files = map(sampled, (run_page.files, comparison_page.files))
    argv = ["--results", f"{folder}/results", "report", "--out", f"{folder}/site", "--jobs", "1"]
    cli.main([*argv, "--json"], standalone_mode=False)
    Path(folder, "costs.json").write_text(json.dumps(costs_s))


def report(folder: Path, every: int) -> str:
    """Return the CPU seconds, the peak memory and the pages of one report, as a table's row."""
    argv = [sys.executable, __file__, "--child", folder, "--every", str(every)]
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    with subprocess.Popen(argv, env=environment, stdout=subprocess.PIPE) as process:
        stale = json.load(process.stdout)["drawn"]
        usage = os.wait4(process.pid, 0)[2]
    costs_s = json.loads((folder / "costs.json").read_text())
    rest_s, peak_mb = usage.ru_utime + usage.ru_stime - sum(costs_s), usage.ru_maxrss / 1024
    per_page = f"{statistics.mean(costs_s):.2f}" if costs_s else "-"
    return f"{peak_mb:6.0f}{stale:13}{len(costs_s):7}{per_page:>12}{rest_s:13.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=int, nargs="*", default=(10, 1000))
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        report_in_this_process(options.child, options.every)
        return
    print(" runs  report            MB  stale pages  drawn  s per page  s, the rest")
    for runs in options.runs:
        stages = {"the first": range(runs), "nothing new": [], "one new run": [runs]}
        with tempfile.TemporaryDirectory() as folder:
            for stage, numbers in stages.items():
                for number in numbers:
                    add_run(Path(folder, "results"), number, runs)
                every = options.every if len(numbers) > options.every else 1
                print(f"{runs:5}  {stage:14}{report(Path(folder), every)}", flush=True)


if __name__ == "__main__":
    main()
