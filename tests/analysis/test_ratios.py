"""Test the pairing of rounds, the summary of a launch, the offset between runs, and placement."""

import itertools
import math
import re
import shlex

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from edgebench.analysis import run_offset, verdicts
from edgebench.onboard import round_ratios
from edgebench.store.records.builds import Build, Kernel
from edgebench.store.records.layers import LayerPass
from edgebench.store.records.run import Launch
from edgebench.store.records.turns import Turns
from tests.support.runs import JITTER, LAYERS_MS, case, store

WARMING = (1, 1.2, 1.45, 1.6, 1.9)
ALSO_WARMING = tuple(a * b for a, b in zip(WARMING, JITTER, strict=True))


def side(value, *args, **fields):
    return case(*args, flags={"X": str(value)}, **fields)


def within(lab, base, new, *options):
    store(lab, "a", base, new, axes=["X"])
    return lab.run("compare", "a:X=0", "a:X=1", "--json", *options).json["cases"][0]


def between(lab, *options):
    return lab.run("compare", "a", "b", "--json", *options).json["cases"][0]


def with_passes(value, factors):
    launches = [
        Launch(passes_ms=(500, *(100 * noise * each for each in factors)), warmup=0)
        for noise in (JITTER[::-1] if value else JITTER)
    ]
    return side(value, launches=launches)


def with_turns(swept, factors, groups="abcde"):
    """The turns of a cycle share their noise. `factors` has one value for each layer."""
    launches = []
    for launch, group in zip(swept.launches, groups, strict=True):
        rows = np.outer([1, 3, 1.7], np.multiply(LAYERS_MS, factors))
        passes = [LayerPass(total_ms=row.sum(), layers_ms=row) for row in rows]
        turns = Turns(group=group, passes_ms=rows.sum(axis=1), layer_passes=passes)
        launches.append(launch.model_copy(update={"turns": None if group == "-" else turns}))
    return swept.model_copy(update={"launches": tuple(launches)})


class TestRounds:
    def test_a_board_that_warms_up_hides_no_change_from_compare_show_or_the_gate(self, lab):
        new = side(1, (1.4, 1, 1, 1, 1, 1), jitter=ALSO_WARMING)
        pair = within(lab, side(0, jitter=WARMING), new)
        theirs = stats.ttest_1samp(np.log(1.12 * np.array(JITTER)), 0).confidence_interval(0.96)
        assert pair["interval"] == approx(list(np.exp(theirs)))
        assert (pair["verdict"], pair["test"], pair["run_offset"]) == ("slower", "paired", None)
        assert pair["ratio"] == approx(pair["new_ms"] / pair["base_ms"])
        assert [each["verdict"] for each in pair["layers"]] == ["slower", *["same"] * 5]
        (ranking,) = lab.run("show", "a", "--json").json["rankings"]
        assert ranking["best"] == "net X=0"
        assert ranking["effects"][0]["interval"] == approx(pair["interval"])
        lab.run("compare", "a:X=0", "a:X=1", "--fail-on-regression", code=1)

    def test_rounds_that_one_case_lacks_are_left_out_and_the_output_says_so(self, lab):
        pair = within(lab, side(0, jitter=WARMING), side(1, jitter=(*ALSO_WARMING, 3, 3, 3)))
        assert (pair["verdict"], pair["launches"], pair["launches_used"]) == ("same", [5, 8], 5)
        assert {each["verdict"] for each in pair["layers"]} == {"same"}
        out = lab.run("compare", "a:X=0", "a:X=1").out
        assert f"the latencies alone give {pair['latency_ratio']:.2f}x" in out
        assert "only the rounds that both cases share (5)" in out

    def test_turns_give_the_ratio_and_leave_the_latency_alone(self, lab):
        base = with_turns(side(0, jitter=WARMING[::-1]), [1] * 6, "abcd-")
        new = with_turns(side(1, 0.9, jitter=WARMING), [1, 1.5, 1, 1, 1, 1])
        pair = within(lab, base, new)
        assert (pair["launch_summary"], pair["launches_used"]) == ("turns", 4)
        assert (pair["verdict"], pair["ratio"]) == ("slower", approx(1.14))
        assert pair["latency_ratio"] == approx(0.9)
        moved = [each for each in pair["layers"] if each["verdict"] != "same"]
        assert [(each["index"], each["tested_ratio"]) for each in moved] == [(1, approx(1.5))]
        out = lab.run("compare", "a:X=0", "a:X=1").out
        assert "slower; 1.50x in the test" in out
        assert (pair["layers_took_turns"], "cannot time layers" in out) == (True, False)
        shown = lab.run("show", "a").out
        assert "Best: net X=0" in shown
        assert "has the lowest latency, but round by round it is slower" in shown

    def test_layers_that_were_not_timed_in_the_turns_are_compared_by_launches(self, lab):
        base, new = with_turns(side(0), [1] * 6), with_turns(side(1, (1.4, *[1] * 5)), [1.12] * 6)
        launches = [
            each.model_copy(update={"turns": each.turns.model_copy(update={"layer_passes": ()})})
            for each in new.launches
        ]
        pair = within(lab, base, new.model_copy(update={"launches": tuple(launches)}))
        assert (pair["launch_summary"], pair["layers_took_turns"]) == ("turns", False)
        assert [each["tested_ratio"] for each in pair["layers"]] == approx([1.4, *[1] * 5], 0.02)
        assert "cannot time layers in a turn" in lab.run("compare", "a:X=0", "a:X=1").out

    def test_turns_of_different_groups_are_not_paired(self, lab):
        pair = within(lab, with_turns(side(0), [1] * 6), with_turns(side(1), [2] * 6, "vwxyz"))
        assert (pair["launch_summary"], pair["verdict"]) == ("median", "same")


class TestSummary:
    def test_it_is_the_mean_over_every_draw_of_three(self):
        times = [9, 4, 7, 5, 12, 6, 8, 30]
        expected = np.mean([math.log(min(each)) for each in itertools.combinations(times, 3)])
        assert round_ratios.log_best(times, len(times)) == approx(expected)

    def test_more_passes_do_not_make_a_case_look_faster(self):
        noise = np.random.default_rng(0).exponential(0.3, (2000, 31))
        few, many = (
            np.mean([round_ratios.log_best(row[:count], 3) for row in (1 + noise).tolist()])
            for count in (3, 31)
        )
        assert few == approx(many, abs=0.005)

    def test_passes_that_were_held_up_do_not_hide_the_verdict(self, lab):
        held_up = [(1, 1, 1), (1, 2, 3), (4, 3, 1), (1, 1, 1), (2, 1, 2)]
        launches = [Launch(passes_ms=(500, *np.multiply(100, each)), warmup=0) for each in held_up]
        pair = within(lab, with_passes(0, [1] * 3), side(1, launches=launches))
        assert (pair["verdict"], pair["launch_summary"]) == ("same", "best-of-3")
        assert pair["new_ms"] == approx(100 * 12 ** (1 / 5))

    def test_a_change_that_spares_the_fastest_passes_is_still_found(self, lab):
        pair = within(lab, with_passes(0, [1] * 3), with_passes(1, [1.3, 1, 1.3]))
        assert (pair["verdict"], pair["launch_summary"]) == ("slower", "median")
        assert pair["ratio"] == approx(1.3)


class TestOffset:
    def test_the_default_is_stated_and_the_gate_does_not_pass_quietly(self, lab):
        store(lab, "a", case())
        store(lab, "b", case(1.055))
        pair = between(lab)
        assert pair["run_offset"] == {"percent": 2, "origin": "default", "runs": 0}
        assert (pair["verdict"], pair["verdict_without_offset"]) == ("inconclusive", "slower")
        assert (pair["launches_needed"], pair["limited_by"]) == (None, "offset")
        gate = lab.run("compare", "a", "b", "--fail-on-regression")
        assert "no number of launches would settle it" in gate.out
        assert "which is the default" in gate.out
        assert "only a possible offset" in gate.err
        lab.run("compare", "a", "b", "--fail-on-inconclusive", code=1)
        lab.run("compare", "a", "b", "--fail-on-regression", "--offset", "0.5%", code=1)
        assert "--offset 'some' is not" in lab.refused("compare", "a", "b", "--offset", "some")

    @pytest.mark.parametrize(
        ("earlier", "options", "code"),
        [
            ((), (), 0),
            ((1, 1.01), (), 0),  # So few runs raise the estimate to the default.
            ((0.97, 1.03, 0.98), (), 1),
            ((), ("--offset", 2), 1),
        ],
    )
    def test_only_a_known_offset_makes_equal_runs_trip_a_gate(self, lab, earlier, options, code):
        for each in earlier:
            store(lab, None, case(each))
        store(lab, "a", case())
        store(lab, "b", case())
        gates = "--fail-on-regression", "--fail-on-inconclusive", *options
        done = lab.run("compare", "a", "b", "--json", *gates, code=code)
        assert done.json["cases"][0]["limited_by"] == "offset"
        assert done.json["may_have_regressed"] == bool(code)
        assert ("not ruled out" if code else "only assumed") in done.err
        (margin,) = re.findall(r"--margin (\d+)", lab.run("compare", "a", "b", *options).out)
        assert between(lab, "--margin", margin, *gates)["verdict"] == "same"
        assert between(lab, "--margin", int(margin) - 1, *options)["verdict"] == "inconclusive"

    @pytest.mark.parametrize(
        ("earlier", "factor", "verdict"),
        [((1, 1.002, 0.999, 1), 1, "same"), ((0.94, 1.05, 0.97, 1.04), 1.1, "inconclusive")],
    )
    def test_earlier_runs_of_the_case_give_an_estimate(self, lab, earlier, factor, verdict):
        for each in earlier:
            store(lab, None, case(each))
        store(lab, "a", case())
        store(lab, "b", case(factor))
        store(lab, "later", case(1.09))
        pair = between(lab)
        assert (pair["run_offset"]["origin"], pair["run_offset"]["runs"]) == ("history", 5)
        assert pair["verdict"] == verdict
        assert "estimated from up to 5 earlier runs" in lab.run("compare", "a", "b").out

    def test_other_boards_systems_cases_and_code_give_none(self, lab):
        for code in "bcd":
            store(lab, None, case(), board="pi")
            store(lab, None, case(), cudnn="8.0")
            store(lab, None, case(env={"X": "1"}), case(code=code))
        store(lab, "a", case())
        store(lab, "b", case())
        assert between(lab)["run_offset"]["origin"] == "default"

    def test_a_lasting_change_is_not_taken_for_an_offset(self):
        runs = [np.log(np.multiply(factor, JITTER)).tolist() for factor in (1, 1, 1, 1.4, 1.4, 1.4)]
        assert run_offset.of_series([runs]).spread < 0.01

    def test_the_launches_that_it_asks_for_allow_for_the_offset(self):
        noisy, design = np.array([100, 120, 85, 110, 90]), verdicts.Design(offset=0.02)
        needed = verdicts.judge(noisy, 1.1 * noisy, 0.05, 1, design).launches_needed

        def verdict_at(count):
            logs = np.resize([-1.0, 1.0], count)
            samples = np.exp(logs / logs.std(ddof=1) * np.log(noisy).std(ddof=1))
            return verdicts.judge(samples, 1.1 * samples, 0.05, 1, design).verdict

        assert (verdict_at(needed - 1), verdict_at(needed)) == ("inconclusive", "slower")
        assert needed > verdicts.judge(noisy, 1.1 * noisy, 0.05).launches_needed

    @pytest.mark.parametrize(
        ("factors", "named"),
        [((1.3,) * 6, []), ((1.3, 1.3, 2, 1.3, 1.3, 1.3), [2]), ((2, 2, 2, 2, 1, 1), [0, 1, 2, 3])],
    )
    def test_a_slower_board_blames_no_layer_but_slower_convolutions_do(self, lab, factors, named):
        store(lab, "a", case())
        store(lab, "b", case(factors))
        pair = between(lab)
        by_verdict = [each["index"] for each in pair["layers"] if each["verdict"] == "slower"]
        assert (pair["verdict"], sorted(by_verdict)) == ("slower", named)
        assert sum(each["follows_pass"] for each in pair["layers"]) == factors.count(1.3)


class TestPlacement:
    def built(self, code, placement, **fields):
        kernels = {"convolutional": Kernel(code=code, placement=placement)}
        options = {"c": "-Wall -Ofast"}
        return Build(key="k", source_sha256="a" * 64, kernels=kernels, options=options, **fields)

    def findings(self, lab, *names):
        listed = lab.run("compare", *names, "--json").json["findings"]
        return [each for each in listed if each["code"] == "same-code-different-placement"]

    def test_it_is_named_with_the_command_that_settles_it(self, lab):
        slower = side(1, (1.6, 1.6, 1.6, 1.6, 1, 1), build=self.built("c", "q"))
        run = store(lab, "a", side(0, build=self.built("c", "p")), slower, axes=["X"])
        (finding,) = self.findings(lab, "a:X=0", "a:X=1")
        assert "same code, different placement" in finding["message"]
        aligned = "OPTS=-Ofast -falign-functions=64 -falign-loops=64"
        expected = ["edgebench", "sweep", "--like", run, "--flag", "X=0,1", "--flag", aligned]
        assert shlex.split(finding["command"]) == expected

    @pytest.mark.parametrize(
        ("code", "placement", "factor", "fields"),
        [
            ("d", "q", 1.6, {}),
            ("c", "p", 1.6, {}),
            ("c", "q", 1, {}),
            ("c", "q", (1, 1, 1, 1, 9, 1), {}),
            ("c", "q", 1.6, {"threads": 2}),
            ("c", "q", 1.6, {"dependencies_sha256": "b" * 64}),
        ],
    )
    def test_it_is_not_named_without_its_evidence(self, lab, code, placement, factor, fields):
        store(lab, "a", case(build=self.built("c", "p")))
        store(lab, "b", case(factor, build=self.built(code, placement, **fields)))
        assert self.findings(lab, "a", "b") == []

    def test_more_launches_are_not_advised_where_they_would_only_show_placement(self, lab):
        store(lab, "a", case(build=self.built("c", "p"), jitter=WARMING))
        store(lab, "b", case(1.2, build=self.built("c", "q"), jitter=WARMING))
        pair = between(lab)
        assert (pair["launches_needed"], pair["limited_by"]) == (None, "placement")
        (finding,) = self.findings(lab, "a", "b")
        assert finding["command"].endswith("&& edgebench compare aligned-base aligned-new")
