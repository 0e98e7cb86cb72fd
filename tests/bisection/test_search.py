"""The search and its conclusions, with a judge that knows the truth."""

import math
import random
from pathlib import Path

import pytest

from edgebench.analysis.verdicts import Change
from edgebench.api.log_dialog import LogDialog
from edgebench.api.options import BisectOptions
from edgebench.bisection import options, sections
from edgebench.bisection.result import BisectStep
from edgebench.bisection.run import _Bisector
from edgebench.bisection.steps import time_verdict
from edgebench.darknet.git_history import Commit, CommitRange
from edgebench.onboard.round_ratios import sequential_verdict


class Judge:
    """`times` has the time of each commit, or why it has none."""

    def __init__(self, times):
        self.times = times

    def judge(self, role, commit, against, margin):
        if isinstance(time := self.times[commit.id], str):
            return BisectStep(role, commit, against, time)
        ratio = time / self.times[against]
        is_bad = ratio > 1 + margin
        change = Change(ratio, (ratio / 1.01, ratio * 1.01), "slower" if is_bad else "same")
        return BisectStep(role, commit, against, "bad" if is_bad else "good", change=change)


def bisect(parents, times, **given):
    commits = tuple(Commit(name, tuple(own), name) for name, own in parents.items())
    request = options.build("b", "repo", "0", "HEAD", given)
    history = CommitRange("repo", "0", commits)
    return sections.as_json(_Bisector(request, history, Judge(times), LogDialog(), Path()).run())


def line(*times, **given):
    parents = {str(n): [str(n - 1)] for n in range(1, len(times))}
    return bisect(parents, {str(n): time for n, time in enumerate(times)}, **given)


@pytest.mark.parametrize("count", [1, 2, 12, 100])
def test_every_place_is_found_in_the_fewest_steps(count):
    for planted in range(1, count + 1):
        result = line(*[1] * planted, *[2] * (count + 1 - planted))
        assert result["first_bad"] == str(planted)
        assert len(result["steps"]) <= 2 + math.ceil(math.log2(count))


def test_any_commit_of_a_history_with_merges_is_found():
    for seed in range(200):
        chance, parents, ancestors = random.Random(seed), {}, {"0": {"0"}}
        for name in map(str, range(1, 25)):
            parents[name] = chance.sample(list(ancestors)[-4:], min(len(ancestors), 1 + seed % 2))
            ancestors[name] = {name}.union(*(ancestors[each] for each in parents[name]))
        planted = chance.choice(sorted(ancestors["24"] - {"0"}))
        times = {name: 2 if planted in own else 1 for name, own in ancestors.items()}
        wanted = {name: own for name, own in parents.items() if name in ancestors["24"]}
        assert bisect(wanted, times)["first_bad"] == planted


def test_an_old_branch_is_not_blamed_for_lacking_the_good_revision():
    parents = {"a": ["old"], "b": ["a"], "c": ["0"], "merge": ["c", "b"], "d": ["merge"]}
    times = {"old": 2, "a": 2, "b": 2, "0": 1, "c": 1, "merge": 1, "d": 2}
    assert bisect(parents, times)["first_bad"] == "d"
    assert bisect(parents, times | {"merge": 2})["first_bad"] == "merge"
    assert bisect(parents, times | {"old": 1, "a": 1, "merge": 2})["first_bad"] == "b"


@pytest.mark.parametrize("verdict", ["skipped", "undecided"])
def test_a_step_without_a_verdict_is_neither_good_nor_bad(verdict):
    assert line(1, 1, verdict, 1, 2)["first_bad"] == "4"
    assert line(1, 2, verdict, 2, 2)["first_bad"] == "1"
    result = line(1, 1, verdict, verdict, 2, 2)
    assert (result["first_bad"], result["candidates"]) == (None, ["2", "3", "4"])
    assert len(line(1, 2, verdict)["steps"]) == 1


def test_a_long_row_of_broken_commits_is_not_tried_one_by_one():
    result = line(*[1] * 10, *[2] * 20, *["skipped"] * 40, *[2] * 30)
    assert result["first_bad"] == "10"
    assert len(result["steps"]) < 12


def test_a_gradual_slowdown_names_no_commit():
    result = line(*(1.02**n for n in range(20)))
    assert (result["first_bad"], result["status"]) == (None, "unconfirmed")


def test_the_main_step_is_found_unless_a_margin_is_given():
    times = 1, 1, 1.1, 1.1, 2, 2
    result = line(*times)
    assert result["first_bad"] == "4"
    assert "explains 1.82x of the 2.00x" in result["advice"][0]
    assert line(*times, margin="5")["first_bad"] == "2"


def test_the_api_has_every_option():
    assert BisectOptions.__annotations__.keys() == options.BY_KEYWORD.keys()


@pytest.mark.parametrize(
    ("interval", "faster", "verdict"),
    [
        ((0.7, 1.1), False, "good"),
        ((0.7, 1.1), True, "undecided"),
        ((0.9, 1.3), False, "undecided"),
        ((0.9, 1.3), True, "good"),
        (None, False, "undecided"),
    ],
)
def test_a_noisy_step_is_good_only_if_the_change_is_ruled_out(interval, faster, verdict):
    assert time_verdict(Change(1, interval, "inconclusive"), 0.2, faster) == verdict


def test_the_board_stops_a_step_when_the_change_is_ruled_out():
    def launch(ms):
        return {"passes_ms": [ms], "turns_ms": [], "group": None}

    rounds = [(launch(100), launch(ms)) for ms in (80, 92) * 5]
    verdicts = [sequential_verdict(rounds, 0.2, 0.04, each) for each in (None, "slower", "faster")]
    assert verdicts == [None, "same", None]
