import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from benchmarks import verdict_simulation as simulation
from edgebench.analysis import verdicts
from edgebench.analysis.layer_verdicts import judge_layers

STEADY = [100, 101, 99, 100.5, 99.5]
NOISY = [100, 120, 85, 110, 90]
LAUNCHES = st.lists(st.floats(0.01, 1e5), min_size=1, max_size=8)


def scaled(samples, factor):
    return [factor * each for each in samples]


@pytest.mark.parametrize("comparisons", [1, 4])
def test_the_interval_is_welchs_on_the_logs(comparisons):
    new = [150, 131, 170]
    theirs = stats.ttest_ind(np.log(new), np.log(STEADY), equal_var=False)
    expected = np.exp(theirs.confidence_interval(1 - 0.04 / comparisons))
    assert verdicts.judge(STEADY, new, 0.05, comparisons).interval == approx(tuple(expected))
    assert verdicts.contrast([STEADY], [new]).p == approx(theirs.pvalue)


@pytest.mark.parametrize(
    ("samples", "factor", "verdict"),
    [
        (STEADY, 1.1, "slower"),
        (STEADY, 0.9, "faster"),
        (STEADY, 1.02, "same"),  # a real change, but inside the margin
        (STEADY, 1.045, "inconclusive"),
        (NOISY, 1.1, "inconclusive"),
        ([100, 100], 1, "same"),
        ([100], 1.9, "inconclusive"),
        ([100], 1, "inconclusive"),
        ([100], 2.1, "slower"),
        ([100], 0.4, "faster"),
    ],
)
def test_the_verdict_follows_the_ratio_and_the_noise(samples, factor, verdict):
    change = verdicts.judge(samples, scaled(samples, factor), 0.05)
    assert (change.verdict, change.ratio) == (verdict, approx(factor))
    assert (change.interval is None) == (len(samples) == 1)


def test_the_launches_that_it_asks_for_do_settle_it():
    needed = verdicts.judge(NOISY, scaled(NOISY, 1.1), 0.05).launches_needed

    def verdict_at(count):
        logs = np.resize([-1.0, 1.0], count)
        samples = np.exp((logs - logs.mean()) / logs.std(ddof=1) * np.log(NOISY).std(ddof=1))
        return verdicts.judge(samples, 1.1 * samples, 0.05).verdict

    assert (verdict_at(needed - 1), verdict_at(needed)) == ("inconclusive", "slower")


@given(LAUNCHES, LAUNCHES)
def test_swapping_the_sides_reverses_the_verdict(base, new):
    there, back = verdicts.judge(base, new, 0.05), verdicts.judge(new, base, 0.05)
    assert there.ratio * back.ratio == approx(1)
    assert {"slower": "faster", "faster": "slower"}.get(
        there.verdict, there.verdict
    ) == back.verdict


def test_a_layer_must_move_a_visible_part_of_the_total():
    base = np.outer(STEADY, [1, 1, 0.001, 0])
    (layers,) = judge_layers([(base, base * [1.5, 1, 3, 1])], 0.05)
    assert [each.change.verdict for each in layers] == ["slower", "same", "same", "same"]


@pytest.mark.slow
def test_false_alarms_and_detections_in_simulation():
    """Run a small, seeded part of benchmarks/verdict_simulation.py."""
    rates = simulation.rates(simulation.two_runs, simulation.normal, 0.02, 10, 38, trials=200)
    false_case, caught_case, false_layer, caught_layer, slower_board = rates
    for baseline, ours in (false_case, false_layer, slower_board):
        assert ours <= 0.05 < baseline
    assert caught_case[1] >= 0.6
    assert caught_layer[1] >= 0.95
    _, no_margin, *_ = simulation.rates(
        simulation.repeated_looks, simulation.skewed, 0.05, trials=200
    )
    assert no_margin[1] <= 0.05 < no_margin[0]
