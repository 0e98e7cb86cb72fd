"""Compare ways to sum up a launch's passes, on stored runs whose first two cases are identical.

    edgebench sweep --board local --flag OPENMP=0 --size 96 --env X=a,b --launches 25 --passes 20
    python benchmarks/launch_summaries.py results/RUN...

noise: the rms log ratio of the two cases in a round. A smaller one gives a verdict sooner.
bias: the ratio that appears between launches of 5 passes and whole launches. It should be 0.
seen: how much it shows of a change that makes a random 70% of the passes 30% slower.
"""

import math
import sys
from functools import partial
from pathlib import Path

import numpy as np

from edgebench.onboard.round_ratios import log_best
from edgebench.store.folder import RunFolder

FEW = 5


def plain(function):
    return lambda times_ms, _: math.log(function(times_ms))


# Each takes a launch's passes, and the number of passes in the shortest launch.
SUMMARIES = {
    "mean": plain(np.mean),
    "median": plain(np.median),
    "lower quartile": plain(partial(np.quantile, q=0.25)),
    "10th percentile": plain(partial(np.quantile, q=0.1)),
    "minimum": plain(np.min),
    "best of 3": partial(log_best, best_of=3),
    "best of 5": partial(log_best, best_of=5),
    "best of 10": partial(log_best, best_of=10),
}
OF_TURNS = {
    "median of the cycles' ratios": lambda a, b: np.median(np.log(b / a)),
    "mean of the cycles' log ratios": lambda a, b: np.mean(np.log(b / a)),
    "ratio of the medians": lambda a, b: math.log(np.median(b) / np.median(a)),
    "ratio of the best of 5": lambda a, b: log_best(b, len(b)) - log_best(a, len(a)),
    "ratio of the minima": lambda a, b: math.log(min(b) / min(a)),
}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def figures(summary, sides):
    """Return the noise, the bias and the change that is seen, each as a log ratio."""
    rng, every, count = np.random.default_rng(0), np.concatenate(sides), sides[0].shape[1]

    def logs(launches, fewest=count):
        return np.array([summary(each, fewest) for each in launches])

    few = [each[at : at + FEW] for each in every for at in range(0, count - FEW + 1, FEW)]
    slowed = every * np.where(rng.random(every.shape) < 0.7, 1.3, 1)
    return (
        rms(logs(sides[1]) - logs(sides[0])),
        logs(few, FEW).mean() - logs(every, FEW).mean(),
        logs(slowed).mean() - logs(every).mean(),
    )


def main(folders):
    for folder in folders:
        base, new = RunFolder(Path(folder)).run().cases[:2]
        rounds = list(zip(base.launches, new.launches, strict=False))
        sides = [np.array([each[side].timed_ms for each in rounds]) for side in (0, 1)]
        print(f"\n{base.name}: {len(rounds)} rounds of {sides[0].shape[1]} passes\n")
        print("| summary | noise | bias | seen |\n|---|---:|---:|---:|")
        for name, summary in SUMMARIES.items():
            noise, bias, seen = figures(summary, sides)
            print(f"| {name} | {noise:.3f} | {math.expm1(bias):+.1%} | {math.expm1(seen):+.0%} |")
        turns = [np.array([a.turns.passes_ms, b.turns.passes_ms]) for a, b in rounds if a.turns]
        for name, ratio in OF_TURNS.items() if turns else ():
            print(f"| turns: {name} | {rms([ratio(*each) for each in turns]):.3f} | | |")


if __name__ == "__main__":
    main(sys.argv[1:])
