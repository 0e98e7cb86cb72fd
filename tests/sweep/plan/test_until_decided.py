"""Test --until-decided."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from edgebench.analysis import ratios, verdicts
from edgebench.onboard import round_ratios, rounds
from edgebench.onboard.workspace import is_locked
from tests.support import tools
from tests.support.lab import codes
from tests.sweep.plan.test_precision import options  # noqa: F401

SEQUENTIAL = verdicts.Design("paired-sequential")


@pytest.fixture
def until(options):  # noqa: F811
    return (*options, "--until-decided")


def against_first(lab, selector, first="SWING=1"):
    return lab.run("compare", f"latest:{first}", f"latest:{selector}", "--json").json


@pytest.mark.slow
def test_each_case_stops_at_its_verdict_and_compare_gives_that_verdict(lab, until):
    started = lab.sweep(*until, "--env", "SWING=1,1.001,1.25", "--margin", 3, "--detach")
    tools.wait_for(lambda: not is_locked(lab.work / "lock"), "the board to finish")
    run = lab.run("resume", started["id"], "--json").json
    first, steady, noisy = (len(case["launches"]) for case in run["cases"])
    assert (run["status"], steady) == ("complete", 5)
    assert first == noisy > 10
    assert [codes(case) for case in run["cases"][:2]] == [[], []]
    assert "not-decided" not in codes(run["cases"][2])
    for swing, verdict in (("1.001", "same"), ("1.25", "slower")):
        result = against_first(lab, f"SWING={swing}")
        (pair,) = result["cases"]
        assert (pair["verdict"], pair["test"]) == (verdict, "paired-sequential")
        assert result["margin_percent"] == 3

    short = lab.run("sweep", "--like", run["id"], "--budget", "0.001s", "--launches", 2,
                    "--until-decided", "--json").json  # fmt: skip
    messages = {each["code"]: each["message"] for each in short["cases"][2]["warnings"]}
    assert "the time ran out" in messages["not-decided"]


@pytest.mark.parametrize("interleave", [pytest.param("launches", marks=pytest.mark.slow), "passes"])
def test_one_layer_can_decide(lab, until, interleave):
    slow = "--env", "STANDIN_SLOW_LAYER=2", "--env", "STANDIN_SLOW_AFTER_S=1000,0"
    how = "--layer", 2, "--margin", 150, "--interleave", interleave
    run = lab.sweep(*until, "--env", "SWING=1", *slow, *how)
    assert [(len(each["launches"]), codes(each)) for each in run["cases"]] == [(5, [])] * 2
    sides = "latest:STANDIN_SLOW_AFTER_S=1000", "latest:STANDIN_SLOW_AFTER_S=0"
    (pair,) = lab.run("compare", *sides, "--json").json["cases"]
    layer = pair["layers"][0]
    assert (pair["verdict"], layer["index"], layer["verdict"]) == ("same", 2, "slower")
    assert "3.00x" in lab.run("compare", *sides).out.partition("that the sweep judged")[2]


def test_the_board_and_compare_agree_after_every_round():
    rng, seen = np.random.default_rng(0), set()
    for factor, share in ((1, 1), (1.08, 1), (0.8, 1), (1.4, 0.8)):
        ms = np.exp(rng.normal(0, 0.03, (2, 14, 1)) + rng.normal(0, 0.01, (2, 14, 9)))
        ms[1, :, : int(9 * share)] *= factor
        base, new = (
            [{"passes_ms": row, "turns_ms": (), "group": None} for row in side]
            for side in ms.tolist()
        )
        for count in range(2, 15):
            both = base[:count], new[:count]
            board = round_ratios.sequential_verdict(list(zip(*both, strict=True)), 0.05, 0.04)
            change = ratios.judge_times([both], SEQUENTIAL, 0.05, 0.04)
            assert change.verdict == (board or "inconclusive")
            seen.add(change.verdict)
    assert seen == {"slower", "faster", "same", "inconclusive"}


@pytest.mark.parametrize("count", [5, 30])
def test_the_interval_ends_where_the_mixture_of_t_tests_reaches_the_level(count):
    t = round_ratios.sequential_half(0.01, count, 0.04) / 0.01

    def weighted(effect):
        density = stats.nct.pdf(t, count - 1, effect * math.sqrt(count))
        return density * stats.norm.pdf(effect, scale=10**0.5)

    mixture, _ = integrate.quad(weighted, -1.5, 12, points=[t / math.sqrt(count)], epsrel=1e-4)
    assert mixture / stats.t.pdf(t, count - 1) == approx(1 / 0.04, rel=0.01)


def test_no_round_is_added_after_the_first_case_fails_or_beyond_the_budget():
    cases = {name: {"id": name, "native_layers": False} for name in "ab"}
    goal = {"bases": {"b": "a"}, "margin": 0.05, "budget_s": 7, "most_launches": 9, "seed": 0}
    plan = rounds.Rounds({"decision": goal, "cases": cases})

    def learn(number):
        for name, ms in (("a", 10), ("b", 5 * number)):
            judged = {"passes_ms": [ms], "turns_ms": [], "group": None}
            step = {"kind": "launch", "round": number, "target": name}
            plan.learn(step, {"seconds": 1, "judged": judged})
        return {step["id"] for step in plan.after(number, lambda _: True)}

    assert (learn(1), learn(2)) == ({"a-launch2", "b-launch2"}, {"a-launch3", "b-launch3"})
    assert plan.after(2, "a".__ne__) == []
    assert learn(3) == set()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (("--until-decided", "--flag", "OPENMP=0"), "needs two cases"),
        (("--until-decided", "--precision", "2%"), "two rules"),
        (("--until-decided", "--env", "X=1,2", "--passes", 0), "makes none"),
        (("--until-decided", "--env", "X=1,2", "--layer", 99), "has no layer 99"),
        (("--until-decided", "--layer", 0, "--timer", "native"), "Leave out --timer"),
        (("--margin", 2), "only with --until-decided"),
    ],
)
def test_bad_options_are_refused(lab, standin, given, words):
    assert words in lab.refused("sweep", "--board", "local", "--source", standin, *given)
