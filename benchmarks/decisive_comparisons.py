"""Count the verdicts of `sweep --interleave passes` on real darknet, beside whole launches.

The distribution's darknet runs yolov3-tiny on one thread. Each sweep has four cases of one program:
two plain, and two with a planted 10% slow-down. So it gives two identical pairs and two planted
pairs, and no launch serves twice in one count. Sweeps of both methods alternate, quiet and under a
seeded background load. The baseline is a default sweep, judged by benchmarks/support/unpaired.py.
The rows `launches` judge the same sweeps as `compare` does.

The runs stay in --folder. Run it again to add runs, or with --minutes 0 to repeat the analysis.
"""

import argparse
import contextlib
import itertools
import os
import random
import statistics
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from scipy.stats import binomtest

from benchmarks.support import background_load, planted_slowdown, unpaired
from benchmarks.support.laptop import edgebench
from benchmarks.support.planted_slowdown import VARIABLE
from edgebench.analysis import comparison, ratios
from edgebench.analysis.verdicts import CASE_LEVEL, DEFAULT_MARGIN, Design
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Run
from tests.support import tools

CONDITIONS, METHODS = ("quiet", "load"), ("passes", "launches")
BASELINE, TURNS = "baseline", "turns"
PLANTED_PCT = "0,0.0,10,10.0"
IDENTICAL, PLANTED, SLOWDOWN = ((0, 1), (2, 3)), ((0, 2), (1, 3)), 1.1
MOVED = {"slower", "faster"}
DRAWS = 1000
DRAWN_ROUNDS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 64, 80, 100, 150, 200, 300, 500)


def measure(folder, minutes, size, rounds):
    deadline_s = time.monotonic() + 60 * minutes
    home = folder / "home"
    source = planted_slowdown.write(home / "darknet")
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env |= {"HOME": str(home), "PYTHONPATH": str(tools.PROJECT)}

    def sweep(results, *options):
        common = ("--board", "local", "--source", source, "--size", size, "--flag", "OPENMP=0")
        own_env = env | {"EDGEBENCH_RESULTS": str(results)}
        return edgebench("sweep", *common, *options, env=own_env, cwd=home).wall_s

    print(f"build: {sweep(home / 'results', '--launches', 1, '--passes', 1):.0f} s", flush=True)
    took_s = {}
    for condition, method in itertools.cycle(itertools.product(CONDITIONS, METHODS)):
        last_s = took_s.get((condition, method))
        if last_s and time.monotonic() + last_s > deadline_s:
            return
        results = folder / f"{condition}-{method}"
        options = ("--env", f"{VARIABLE}={PLANTED_PCT}", "--interleave", method)
        options += ("--launches", rounds) if rounds else ()
        seed = len(list(results.glob("*/cases.json")))  # Both methods meet the same bursts.
        with background_load.running(seed) if condition == "load" else contextlib.nullcontext():
            took_s[condition, method] = sweep(results, *options, "--seed", seed)
        print(f"{condition}, {method}: {took_s[condition, method]:.0f} s", flush=True)


@dataclass(frozen=True)
class Sweeps:
    """These are the runs of one method in one condition, and the test that judges them."""

    runs: list[Run]
    start_s: float  # The trials and output checks of two cases take this much board time.
    round_s: float  # One round of two cases takes this much.
    is_baseline: bool = False

    @classmethod
    def read(cls, folder, condition, method):
        paths = sorted((folder / f"{condition}-{method}").glob("*/cases.json"))
        folders = [RunFolder(path.parent) for path in paths]
        folders = [each for each in folders if each.manifest().status == "complete"]
        if not folders:
            raise SystemExit(f"{folder} has no complete run of {method} for '{condition}'.")
        steps = [step for each in folders for step in each.finished_steps()]
        runs = [without_weights(each.run()) for each in folders]
        cases = [case for run in runs for case in run.cases]
        rounds_s = sum(result.outcome.seconds for step, result in steps if step.round)
        all_s = sum(result.outcome.seconds for step, result in steps if step.kind != "build")
        launches = sum(len(case.launches) for case in cases)
        return cls(runs, 2 * (all_s - rounds_s) / len(cases), 2 * rounds_s / launches)

    @property
    def rounds(self):
        return min(run.recipe.launches for run in self.runs)

    def board_s(self, rounds):
        return self.start_s + rounds * self.round_s

    def results(self, pairs, rounds):
        """Cut each run into disjoint groups of rounds, and judge each pair in each group."""
        return [
            judge(*(part(run, case, slice(end - rounds, end)) for case in pair), self.is_baseline)
            for run in self.runs
            for end in range(rounds, run.recipe.launches + 1, rounds)
            for pair in pairs
        ]

    def drawn_verdicts(self, rounds, factor):
        """Yield verdicts on rounds drawn from the identical pairs, with one side's times scaled."""
        pool = [
            [(base, scaled(new, factor)) for base, new in itertools.permutations(both)]
            for run in self.runs
            for a, b in IDENTICAL
            for both in rounds_at_one_speed(run.cases[a], run.cases[b])
        ]
        draw, case = random.Random(0), self.runs[0].cases[0]
        # A round that is drawn twice would make a few rounds look steadier than they are.
        pick = draw.sample if rounds <= len(pool) / 2 else draw.choices
        for _ in range(DRAWS):
            sides = zip(*map(draw.choice, pick(pool, k=rounds)), strict=True)
            base, new = (case.model_copy(update={"launches": side}) for side in sides)
            if self.is_baseline:
                change = unpaired.judge(base.launch_medians_ms, new.launch_medians_ms)
            else:
                change = ratios.judge([(base, new)], Design("paired"), DEFAULT_MARGIN, CASE_LEVEL)
            yield change.verdict

    def rounds_to_find(self):
        """Return the fewest drawn rounds that find the slow-down 95% of the time, or None."""
        for rounds in DRAWN_ROUNDS:
            misses = (each for each in self.drawn_verdicts(rounds, SLOWDOWN) if each != "slower")
            if next(itertools.islice(misses, DRAWS // 20, None), None) is None:
                return rounds
        return None


class Result(NamedTuple):
    verdict: str
    ratio: float
    layers: list[str]
    offset_origin: str | None = None


def part(run, index, rounds=slice(None)):
    case = run.cases[index]
    case = case.model_copy(update={"launches": case.launches[rounds]})
    return run.model_copy(update={"cases": (case,)})


def without_weights(run):
    """Each run has a seed of its own, and so other weights. They must count as repeats anyway."""
    cases = tuple(case.model_copy(update={"weights": None}) for case in run.cases)
    return run.model_copy(update={"cases": cases})


def rounds_at_one_speed(a, b):
    """Return the rounds of two cases, scaled to 100 ms on average.

    Rounds are drawn from many runs. An unpaired test would take the differences between those runs
    for noise, and would look worse than it is within one run.
    """
    factor = 100 / statistics.geometric_mean([*a.launch_medians_ms, *b.launch_medians_ms])
    return [
        [scaled(launch, factor) for launch in both]
        for both in zip(a.launches, b.launches, strict=True)
    ]


def scaled(launch, factor):
    def times(record):
        return {"passes_ms": tuple(factor * ms for ms in record.passes_ms)}

    turns = launch.turns and launch.turns.model_copy(update=times(launch.turns))
    return launch.model_copy(update=times(launch) | {"turns": turns})


def judge(base, new, is_baseline, **offset):
    if is_baseline:
        change, layers = unpaired.verdicts_of(base.cases[0], new.cases[0])
        return Result(change.verdict, change.ratio, layers)
    (case,) = comparison.compare([base], [new], DEFAULT_MARGIN, {VARIABLE}, **offset).cases
    layers = [layer.verdict for layer in case.layers]
    return Result(
        case.change.verdict, case.change.ratio, layers, case.offset and case.offset.origin
    )


def share(hits):
    if not (hits := list(hits)):
        return "none measured"
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return f"{sum(hits)}/{len(hits)} ({low:.0%} - {high:.0%})"


def print_table(title, rows):
    header, *rows = rows
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def within_runs(methods):
    yield (
        *("method", "rounds", "board s", "false alarms", "with a false layer", "same"),
        *("layers same", "planted found", "planted ratio"),
    )
    for name, sweeps in methods.items():
        for rounds in range(2 if name == TURNS else sweeps.rounds, sweeps.rounds + 1):
            identical, planted = (sweeps.results(pairs, rounds) for pairs in (IDENTICAL, PLANTED))
            same_layers = [layer == "same" for each in identical for layer in each.layers]
            yield (
                *(name, rounds, f"{sweeps.board_s(rounds):.1f}"),
                share(each.verdict in MOVED for each in identical),
                share(not MOVED.isdisjoint(each.layers) for each in identical),
                share(each.verdict == "same" for each in identical),
                f"{statistics.fmean(same_layers):.0%}",
                share(each.verdict == "slower" for each in planted),
                f"{statistics.geometric_mean(each.ratio for each in planted):.3f}",
            )


def drawn(methods):
    yield "method", "rounds", "false alarms", "same", "10% found", "to find it 95% of the time"
    baseline = methods[BASELINE]
    default_s = baseline.board_s(baseline.rounds)
    needed = {name: sweeps.rounds_to_find() for name, sweeps in methods.items()}
    baseline_s = baseline.board_s(needed[BASELINE] or DRAWN_ROUNDS[-1])
    for name, sweeps in methods.items():
        rounds = max(2, int((default_s - sweeps.start_s) / sweeps.round_s + 1e-9))
        identical, planted = (Counter(sweeps.drawn_verdicts(rounds, by)) for by in (1, SLOWDOWN))
        cost = f"over {DRAWN_ROUNDS[-1]} rounds"
        if needed[name]:
            needed_s, bound = sweeps.board_s(needed[name]), "" if needed[BASELINE] else "under "
            cost = f"{needed[name]} rounds, {needed_s:.0f} s, {bound}{needed_s / baseline_s:.2f}x"
        counts = sum(identical[each] for each in MOVED), identical["same"], planted["slower"]
        yield name, rounds, *(f"{count / DRAWS:.1%}" for count in counts), cost


def between_runs(methods):
    """Compare each run with the one before it. Only the runs before it count as its history."""
    yield "method", "offset", "identical: decided", "false alarms", "planted: decided", "found"
    for name, sweeps in methods.items():
        for offset in [{}] if sweeps.is_baseline else [{}, {"earlier": sweeps.runs}, {"offset": 0}]:
            identical, planted = (
                [
                    judge(part(base, a), part(new, b), sweeps.is_baseline, **offset)
                    for base, new in itertools.pairwise(sweeps.runs)
                    for a, b in pairs
                ]
                for pairs in ([(case, case) for case in range(4)], PLANTED)
            )
            label = "none" if sweeps.is_baseline else "--offset 0" if offset else "default"
            if "earlier" in offset:
                label = "history"
                identical, planted = (
                    [each for each in results if each.offset_origin == label]
                    for results in (identical, planted)
                )
            yield (
                *(name, label),
                share(each.verdict != "inconclusive" for each in identical),
                share(each.verdict in MOVED for each in identical),
                share(each.verdict != "inconclusive" for each in planted),
                share(each.verdict == "slower" for each in planted),
            )


def report(folder):
    print("Counts have exact 95% intervals. Board time is for two cases, without the build.")
    for condition in CONDITIONS:
        turns, launches = (Sweeps.read(folder, condition, method) for method in METHODS)
        methods = {
            BASELINE: replace(launches, is_baseline=True),
            "launches": launches,
            TURNS: turns,
        }
        cases = [case for run in turns.runs for case in run.cases]
        taken = [launch.turns for case in cases for launch in case.launches if launch.turns]
        print(
            f"\n== {condition}: {len(turns.runs)} sweeps with turns, and {len(launches.runs)} "
            f"without. {len(taken)} of {sum(len(case.launches) for case in cases)} launches took "
            f"turns, and used {sum(each.waiting_cpu_ms for each in taken):.0f} ms of CPU while "
            "they waited."
        )
        print_table(
            "Measured, in one run. For equal board time, take the last row of turns that is no "
            "longer than the baseline:",
            within_runs(methods),
        )
        print_table(
            "Estimated from rounds drawn at random from the identical pairs, in no more board time "
            "than the baseline. The slow-down is a factor on the times, and the sides are swapped "
            "at random, so only the table above can show a bias. It needs many runs:",
            drawn(methods),
        )
        print_table(
            "Measured, between two runs. Pairs share runs, so these intervals are too narrow:",
            between_runs(methods),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keeps the runs and the build")
    parser.add_argument("--minutes", type=float, default=20, help="each sweep runs at least once")
    parser.add_argument("--size", default="96")
    parser.add_argument("--rounds", type=int, help="replaces each method's default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.folder or Path(temporary)).absolute()
        if options.minutes:
            measure(folder, options.minutes, options.size, options.rounds)
        report(folder)


if __name__ == "__main__":
    main()
