"""These tests check what a board's history finds: steps, changes, and the fastest case."""

import math

import numpy as np
from pytest import approx

from edgebench.analysis import change_points
from edgebench.report import plots
from edgebench.report.plots import case_times, fastest
from edgebench.report.plots.case_series import History
from tests.support.showcase import JP43, JP44, WRONG, case, store


def stored(tmp_path, *runs):
    """Each run is its board's facts, and then its cases."""
    return [
        store(tmp_path, "nightly", cases, day=day, facts=facts).run()
        for day, (facts, *cases) in enumerate(runs)
    ]


def history(tmp_path, *runs):
    records = stored(tmp_path, *runs)
    return History([run.manifest for run in records], list(map(case_times.of_run, records)))


FAST, SLOW = case(95, "GPU=1", layers=2), case(1241, "GPU=0", layers=2)


def test_a_small_later_run_does_not_displace_the_fastest_case(tmp_path):
    older = case(40, "GPU=2", layers=2)
    (best,) = fastest.of_history(history(tmp_path, (JP43, older), (JP44, FAST, SLOW), (JP44, SLOW)))
    assert (best.summary.latency_ms.value, best.manifest.started_at.day) == (approx(95, 0.05), 2)


def test_a_case_that_has_since_gone_wrong_is_not_the_fastest(tmp_path):
    wrong = case(95, "GPU=1", layers=2, warnings=[WRONG])
    (best,) = fastest.of_history(history(tmp_path, (JP44, FAST, SLOW), (JP44, wrong)))
    assert best.summary.case.name == SLOW.name


def test_a_change_of_firmware_is_compared_by_the_runs_that_share_most(tmp_path):
    runs = (JP43, FAST, SLOW), (JP43, FAST, SLOW), (JP43, SLOW), (JP44, SLOW), (JP44, FAST, SLOW)
    whole = history(tmp_path, *runs, (JP44, FAST, SLOW))
    assert [whole.runs_across(change, whole.series) for change in whole.changes] == [(1, 4)]
    assert whole.names[1] == "nightly 2026-01-02"  # The label alone would name any of them.


def test_a_history_shows_another_cpu_and_leaves_gaps(tmp_path):
    a53, a72 = {"cpu": "Cortex-A53"}, {"cpu": "Cortex-A72"}
    runs = stored(tmp_path, (a53, FAST, SLOW), (a53, SLOW), (a72, FAST, SLOW))
    (plot,) = plots.of_history(runs)
    (axes,) = plot.figure.axes
    assert [text.get_text() for text in axes.texts] == ["CPU Cortex-A53", "CPU Cortex-A72"]
    assert list(map(math.isnan, axes.lines[0].get_ydata())) == [False, True, False]


def test_steps_are_found_and_outliers_are_not():
    times_ms = 100 * np.exp(np.random.default_rng(0).normal(0, 0.02, 100))
    times_ms[[10, 20, 22, 99]] *= 1.5
    assert change_points.find(times_ms) == change_points.find([5.0] * 20) == []
    times_ms[40:70] *= 1.2
    steps = [(step.at, step.ratio) for step in change_points.find(times_ms)]
    assert steps == [(40, approx(1.2, 0.02)), (70, approx(1 / 1.2, 0.02))]


def test_a_level_needs_four_runs_and_a_shorter_one_hides_no_step():
    def places(*levels):
        return [step.at for step in change_points.find([ms for ms, n in levels for _ in range(n)])]

    assert (places((100, 4), (150, 4)), places((100, 26), (150, 4))) == ([4], [26])
    assert places((100, 27), (150, 3)) == places((100, 3), (150, 27)) == []
    assert places((100, 20), (150, 4), (100, 20)) == [20, 24]
    assert places((100, 20), (125, 3), (150, 20)) in ([20], [23])
