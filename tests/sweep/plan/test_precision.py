"""Test --precision and --budget."""

import random

import pytest
from pytest import approx
from scipy import stats as reference

from benchmarks import precision_simulation
from benchmarks.verdict_simulation import normal, skewed
from edgebench.analysis import stats
from edgebench.onboard import rounds
from edgebench.onboard.workspace import is_locked
from tests.support import tools
from tests.support.lab import by_flag, codes

NOISE = r"""#include <stdio.h>
#include <stdlib.h>
/* Every other process of a case is slower, by the factor in SWING. */
__attribute__((constructor)) static void swing(void)
{
    FILE *count = fopen("count", "a");
    if (ftell(count) % 2) setenv("STANDIN_SCALE", getenv("SWING"), 1);
    fputc('.', count);
    fclose(count);
}
"""


@pytest.fixture
def options(standin):
    engine = standin / "src/engine.c"
    engine.write_text(engine.read_text() + NOISE)
    return "--source", standin, "--flag", "OPENMP=0", "--passes", 1, "--timer", "probe"


def test_the_board_adds_rounds_by_itself_for_the_cases_that_need_them(lab, options):
    started = lab.sweep(*options, "--env", "SWING=1,1.06", "--precision", "2%", "--detach")
    tools.wait_for(lambda: not is_locked(lab.work / "lock"), "the board to finish")
    run = lab.run("resume", started["id"], "--json").json
    steady, noisy = run["cases"]
    assert (run["status"], len(steady["launches"]), codes(noisy)) == ("complete", 10, [])
    medians = [launch["passes_ms"][-1] for launch in noisy["launches"]]
    assert [rounds.reach(medians[:n]) <= 0.02 for n in (-1, None)] == [False, True]
    latency = noisy["latency_ms"]
    assert latency["high"] / latency["value"] - 1 == approx(rounds.reach(medians), rel=1e-3)
    assert "intervals are widened" in lab.run("show", "latest").out
    logs = lab.run("logs", "latest:SWING=1.06", "--json").json
    assert len(logs) == 2 + len(medians) > 12  # after the build and the check


def test_added_rounds_are_resumed_and_say_when_they_fell_short(lab, options, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    wait = f"[ $(wc -c < count) != 5 ] || while [ -e {hold} ]; do touch {hold}ing; sleep .02; done"
    options += ("--env", "SWING=1.5", "--env", f"STANDIN_RUN={wait}", "--launches", 2)
    run = lab.sweep(*options, "--precision", "30%", "--budget", "1h", "--detach")
    tools.wait_for((tmp_path / "holding").exists, "the fourth launch")
    (case,) = lab.run("cancel", run["id"], "--json").json["cases"]
    assert len(case["launches"]) == 3
    hold.unlink()
    (case,) = lab.run("resume", run["id"], "--json").json["cases"]
    assert (len(case["launches"]), codes(case)) == (10, [])

    short = lab.run("sweep", "--like", run["id"], "--budget", "0.001s", "--json").json
    case = by_flag(short, "SWING")["1.5"]
    assert (len(case["launches"]), codes(case)) == (2, ["precision-not-reached"])
    assert "not 30%: after 2 launches the --budget ran out" in case["warnings"][-1]["message"]


def test_a_budget_goes_to_the_widest_case_that_fits():
    cases = {name: {"id": name, "native_layers": False} for name in ("slow", "wide", "wider")}
    goal = {"precision": 0.02, "budget_s": 25.5, "most_launches": 100, "seed": 0}
    plan = rounds.Rounds({"goal": goal, "cases": cases})
    plan.learn({"kind": "build", "round": 0}, {"seconds": 1000})
    for number in (1, 2):
        for name, seconds, swing in (("slow", 10, 9), ("wide", 1, 2), ("wider", 1, 3)):
            step = {"kind": "launch", "round": number, "target": name}
            plan.learn(step, {"seconds": seconds, "median_ms": swing**number})
    assert [step["id"] for step in plan.after(2, lambda _: True)] == ["wider-launch3"]
    assert [step["id"] for step in plan.after(2, "wider".__ne__)] == ["wide-launch3"]


def test_the_boards_interval_is_the_one_that_is_shown():
    for freedom in range(1, 1000):
        assert rounds.t_quantile(freedom) == approx(reference.t.ppf(0.995, freedom), rel=1e-4)
    noise = random.Random(0)
    medians = [noise.uniform(9, 11) for _ in range(12)]
    shown = stats.geometric_mean(medians, rounds.CONFIDENCE)
    assert rounds.reach(medians) == approx(shown.high / shown.value - 1, rel=1e-4)


@pytest.mark.parametrize("noise", [normal, skewed])
def test_stopping_early_keeps_its_coverage(noise):
    coverage, launches, *_ = precision_simulation.rates(noise, 0.04, trials=1500)
    assert coverage >= 0.92
    assert 20 < launches < 40


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (("--precision", "2"), "not a percentage"),
        (("--precision", "0%"), "not a percentage"),
        (("--precision", "2%", "--budget", "20"), "not a duration"),
        (("--budget", "20m"), "Add one of them"),
        (("--precision", "2%", "--passes", 0), "measures none"),
    ],
)
def test_a_bad_precision_or_budget_is_refused(lab, standin, given, words):
    assert words in lab.refused("sweep", "--board", "local", "--source", standin, *given)
