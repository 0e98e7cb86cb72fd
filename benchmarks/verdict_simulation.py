"""Measure how often `compare` gives a false alarm, and how often it detects a real change.

Each launch has a factor of its own, and each of its layers a further one, both from the same kind
of noise. A cell with two numbers has the baseline in support/unpaired.py first. Name tables to
run only those: python -m benchmarks.verdict_simulation runs history rounds looks
"""

import math
import sys

import numpy as np
from scipy import special

from benchmarks.support import unpaired
from edgebench.analysis import ratios, run_offset, verdicts
from edgebench.analysis.layer_verdicts import judge_layers
from edgebench.analysis.verdicts import CASE_LEVEL, DEFAULT_MARGIN, Design
from edgebench.onboard import round_ratios

TRIALS = 1000
CASES = 4
PASSES = 8
OFFSET = 0.02
MOST_ROUNDS = 200
CHANGED = {"slower", "faster"}


def normal(rng, spread, shape):
    return np.maximum(1 + spread * rng.standard_normal(shape), 0.05)


def skewed(rng, spread, shape):
    return 1 + spread * (rng.exponential(size=shape) - 1)


def two_humped(rng, spread, shape):
    """Three launches in ten land in a slow state."""
    humps = ((rng.random(shape) < 0.3) - 0.3) / np.sqrt(0.3 * 0.7)
    return 1 + spread * (0.95 * humps + np.sqrt(1 - 0.95**2) * rng.standard_normal(shape))


def with_layers(rng, noise, spread, factors, count=38):
    """As in a real network, a few layers take most of the time. The first is the largest."""
    weights = 1 / np.arange(2, count + 2)
    own = noise(rng, spread, (*factors.shape, count))
    return factors[..., None] * own * 100 * weights / weights.sum()


def with_passes(rng, factors, disturbed):
    """Passes vary by 1%, and this share of them is held up by 30% on average."""
    shape = (*factors.shape, PASSES)
    delays = (rng.random(shape) < disturbed) * rng.exponential(0.3, shape)
    return factors[..., None] * normal(rng, 0.01, shape) * (1 + delays)


def as_launches(passes_ms):
    return [{"passes_ms": each, "turns_ms": (), "group": None} for each in passes_ms.tolist()]


def case_verdicts(base, new, design):
    """Return the verdicts of the baseline and of `compare`. A launch is a row of passes."""
    medians = np.median(base, axis=1), np.median(new, axis=1)
    sides = [(as_launches(base), as_launches(new))]
    change = ratios.judge_times(sides, design, DEFAULT_MARGIN, CASE_LEVEL / CASES)
    return unpaired.judge(*medians, DEFAULT_MARGIN, CASES).verdict, change.verdict


def layer_verdicts(ms, design):
    cases = list(zip(*ms, strict=True))
    judged = judge_layers(cases, DEFAULT_MARGIN, [design] * len(cases))
    return unpaired.judge_layers(cases), [[each.change.verdict for each in case] for case in judged]


def names_a_layer(ms, design):
    return [any(CHANGED & set(case) for case in each) for each in layer_verdicts(ms, design)]


def case_results(passes_ms, design):
    """Return false alarms, verdicts of `same`, and detections of a case that is 10% slower."""
    calls = np.array([case_verdicts(a, b, design) for a, b in zip(*passes_ms, strict=True)])
    slowed = case_verdicts(passes_ms[0, 0], 1.1 * passes_ms[1, 0], design)
    false = np.isin(calls, list(CHANGED)).any(axis=0)
    return [false, (calls == "same").mean(axis=0), [each == "slower" for each in slowed]]


def layer_results(layers_ms, design):
    """Return false alarms, and detections of a largest layer that is 30% slower."""
    slowed = layers_ms.copy()
    slowed[1, 0, :, 0] *= 1.3
    caught = [each[0][0] == "slower" for each in layer_verdicts(slowed, design)]
    return [names_a_layer(layers_ms, design), caught]


def two_runs(rng, noise, spread, launches, layers, own_offset=0.0):
    """Each run has an offset, and each of its layers may have a further one."""
    factors = noise(rng, spread, (2, CASES, launches))
    factors *= np.exp(OFFSET * rng.standard_normal((2, 1, 1)))
    design, layers_ms = Design(offset=OFFSET), with_layers(rng, noise, spread, factors, layers)
    layers_ms *= np.exp(own_offset * rng.standard_normal((2, 1, 1, layers)))
    false, _, caught = case_results(with_passes(rng, factors, 0), design)
    slower_board = layers_ms[:, :1] * np.reshape([1, 1.3], (2, 1, 1, 1))
    return [false, caught, *layer_results(layers_ms, design), names_a_layer(slower_board, design)]


def with_history(rng, offset, earlier, cases):
    """BASE is the last of the earlier runs. Launches vary by 1%, and a run has five."""
    logs = np.log(normal(rng, 0.01, (cases, earlier + 1, 5)))
    logs += offset * rng.standard_normal((earlier + 1, 1))
    calls = []
    for runs in logs:
        design = Design(offset=run_offset.of_series([runs[:-1].tolist()]).spread)
        base, new = np.exp(runs[-2:])
        calls.append(
            [
                [
                    unpaired.judge(base, factor * new, DEFAULT_MARGIN, cases).verdict,
                    verdicts.judge(base, factor * new, DEFAULT_MARGIN, cases, design).verdict,
                ]
                for factor in (1, 1.1)
            ]
        )
    same, slowed = np.moveaxis(np.array(calls), 1, 0)
    false = np.isin(same, list(CHANGED)).any(axis=0)
    return [false, (same == "same").mean(axis=0), (slowed == "slower").mean(axis=0)]


def one_run(rng, noise, spread, shared, disturbed, launches):
    """`shared` is the noise that all launches of a round meet."""
    factors = noise(rng, spread, (2, CASES, launches)) * normal(rng, shared, launches)
    design = Design("paired")
    return [
        *case_results(with_passes(rng, factors, disturbed), design),
        *layer_results(with_layers(rng, noise, spread, factors), design),
    ]


_COUNTS = np.arange(5, MOST_ROUNDS + 1)
_WEIGHTS = np.array(round_ratios.best_weights(PASSES, round_ratios.BEST_OF))
_FIXED = special.stdtrit(_COUNTS - 1, 1 - CASE_LEVEL / 2)
_SEQUENTIAL = [
    np.array([round_ratios.sequential_half(1e-3, n, level) * 1e3 for n in _COUNTS])
    for level in (CASE_LEVEL, CASE_LEVEL * round_ratios.MEDIAN_SHARE)
]


def looks(logs, factors, margin):
    """Return, for each number of rounds, whether a change is shown, and whether none is."""
    mean, square = (np.cumsum(each)[_COUNTS - 1] / _COUNTS for each in (logs, logs**2))
    half, edge = factors * np.sqrt((square - mean**2) / (_COUNTS - 1)), math.log1p(margin)
    return np.abs(mean) > np.maximum(half, edge), np.abs(mean) + half <= edge


def stopped(rng, noise, spread, factor, margin):
    """Return the verdict and the rounds of a plain t test at each look, and of --until-decided."""
    factors = noise(rng, spread, (2, MOST_ROUNDS)) * [[1], [factor]]
    passes_ms = with_passes(rng, factors, 0)
    best = np.diff(np.log(np.sort(passes_ms)) @ _WEIGHTS, axis=0)[0]
    medians = np.diff(np.log(np.median(passes_ms, axis=2)), axis=0)[0]

    def first(decided):
        return int(_COUNTS[decided.argmax()]) if decided.any() else MOST_ROUNDS

    plain = first(np.logical_or(*looks(medians, _FIXED, margin)))
    difference = verdicts.of_logs([medians[:plain]], 1, Design("paired"))
    # The arrays only find the round to stop at. The board's own code gives the verdict there.
    decided = np.logical_or(*looks(best, _SEQUENTIAL[0], margin))
    count = first(decided | looks(medians, _SEQUENTIAL[1], margin)[0])
    rounds = list(zip(*map(as_launches, passes_ms[:, :count]), strict=True))
    verdict = round_ratios.sequential_verdict(rounds, margin, CASE_LEVEL)
    assert verdict or count == MOST_ROUNDS
    calls = verdicts.judge_contrast(difference, margin, CASE_LEVEL).verdict, verdict
    return calls, (plain, count), factors[:, None, :count]


def repeated_looks(rng, noise, spread):
    same, rounds, factors = stopped(rng, noise, spread, 1, DEFAULT_MARGIN)
    no_margin, at_margin, slowed = (
        stopped(rng, noise, spread, *each)
        for each in ((1, 0), (1 + DEFAULT_MARGIN, DEFAULT_MARGIN), (1.1, DEFAULT_MARGIN))
    )
    layers_ms = with_layers(rng, noise, spread, factors)
    return [
        [each in CHANGED for each in same],
        [each in CHANGED for each in no_margin[0]],
        [each == "same" for each in at_margin[0]],
        [names_a_layer(layers_ms, Design("paired-sequential"))[1]] * 2,
        [each == "slower" for each in slowed[0]],
        np.divide(rounds, 100),
        np.divide(slowed[1], 100),
    ]


def rates(trial, *settings, trials=TRIALS):
    """Return the mean of each of a trial's results: the baseline's, and that of `compare`."""
    rng = np.random.default_rng(list(" ".join(map(label, settings)).encode()))
    return np.mean([trial(rng, *settings) for _ in range(trials)], axis=0)


def label(setting):
    if callable(setting):
        return setting.__name__.replace("_", "-")
    return f"{100 * setting:g}%" if isinstance(setting, float) else str(setting)


TABLES = {
    "runs": (
        two_runs,
        "noise | spread | launches | layers | own offset | false: case | caught: case "
        "| false: layer | caught: layer | slower board",
        [
            (normal, 0.02, 5, 38, 0.0),
            (normal, 0.02, 10, 160, 0.0),
            (normal, 0.05, 10, 38, 0.0),
            (skewed, 0.02, 10, 38, 0.0),
            (two_humped, 0.02, 5, 38, 0.0),
            (two_humped, 0.1, 3, 38, 0.0),
            (normal, 0.02, 10, 38, 0.01),
            (normal, 0.02, 10, 38, 0.02),
        ],
    ),
    "history": (
        with_history,
        "true offset | earlier runs | cases | false | same | caught",
        [
            *((offset, runs, 1) for offset in (0.003, 0.02, 0.04) for runs in (1, 3, 10)),
            *((0.02, runs, CASES) for runs in (3, 10)),
        ],
    ),
    "rounds": (
        one_run,
        "noise | spread | shared | held up | launches | false: case | same | caught: case "
        "| false: layer | caught: layer",
        [
            (normal, 0.02, 0.0, 0.0, 5),
            (normal, 0.02, 0.1, 0.0, 5),
            (normal, 0.01, 0.0, 0.4, 5),
            (two_humped, 0.1, 0.1, 0.0, 5),
        ],
    ),
    "looks": (
        repeated_looks,
        "noise | spread | false | false, margin 0 | same, at the margin | false: layer | caught "
        "| rounds: identical | rounds: 10% slower",
        [(normal, 0.01), (normal, 0.05), (skewed, 0.05), (two_humped, 0.01)],
    ),
}


def main(names):
    for trial, header, rows in (TABLES[name] for name in names or TABLES):
        print(f"\n| {header} |\n|---" + "|---:" * header.count("|") + "|")
        for settings in rows:
            cells = [f"{100 * a:.1f} → {100 * b:.1f}" for a, b in rates(trial, *settings)]
            print("|", " | ".join([*map(label, settings), *cells]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
