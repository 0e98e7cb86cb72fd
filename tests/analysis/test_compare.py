"""Test `compare` and the effects in `show`, through the command, on runs whose truth is known."""

import pytest
from pytest import approx

from edgebench.store.records.base import RunWarning
from edgebench.store.records.run import Weights
from tests.support.runs import JITTER, case, store
from tests.support.tools import SHARED, needs_shared

NOISY = (1, 1.2, 0.85, 1.1, 0.9)
STEADY_BOARD = "--offset", "0"
THREE_BY_THREE = (10, 10, 10, 1, 1, 1)


def cudnn(value, *args, **fields):
    return case(*args, flags={"GPU": "1", "CUDNN": str(value)}, **fields)


def openmp(value, *args, **fields):
    return case(*args, flags={"GPU": "0", "OPENMP": str(value)}, **fields)


def compare(lab, base="a", new="b", *options, code=0):
    return lab.run("compare", base, new, "--json", *options, code=code).json


def findings(lab, *args):
    return {each["code"]: each["message"] for each in compare(lab, *args)["findings"]}


def ratios(result):
    return {each["name"]: round(each["ratio"], 2) for each in result["cases"]}


@pytest.fixture
def upgrade(lab):
    nano = {"compute_capability": "5.3", "cores": 4}
    store(lab, "a", cudnn(0, 2), cudnn(1), cuda="10.0.326", cudnn="7.6.3.28", **nano)
    store(
        lab, "b", cudnn(1, THREE_BY_THREE), cudnn(0, 2), cuda="10.2.89", cudnn="8.0.0.180", **nano
    )


def test_an_upgrade_that_slows_cudnn_is_detected_and_explained(lab, upgrade):
    result = compare(lab, "a", "b", *STEADY_BOARD)
    assert result["environment_changes"] == {
        "cuda": ["10.0.326", "10.2.89"],
        "cudnn": ["7.6.3.28", "8.0.0.180"],
    }
    control, slowed = result["cases"]
    assert (control["verdict"], slowed["verdict"], slowed["basis"]) == ("same", "slower", "warm")
    assert slowed["ratio"] == approx(8.47)
    assert slowed["interval"][0] < slowed["ratio"] < slowed["interval"][1]
    assert [(each["index"], each["verdict"]) for each in slowed["layers"][:4]] == [
        *[(0, "slower"), (1, "slower"), (2, "slower"), (3, "same")]
    ]
    assert (slowed["layers"][0]["delta_ms"], slowed["layers"][0]["ratio"]) == approx(
        (270, 10), rel=1e-3
    )
    messages = findings(lab)
    assert list(messages) == ["confined", "known-cudnn-8.0", "flag-suspect"]
    assert "the 3x3 convolutions" in messages["confined"]
    assert "cuDNN is the suspect" in messages["flag-suspect"]
    assert "issues/5426" in messages["known-cudnn-8.0"]
    assert "known-cudnn-8.0" in findings(lab, "b", "a")


def test_the_verdict_is_the_first_line(lab, upgrade):
    lines = lab.run("compare", "a", "b", *STEADY_BOARD).out.splitlines()
    assert lines[0] == "b is 8.47x slower than a (2 cases: 1 slower, 1 same)."
    titles = [line for line in lines[1:] if line[:1].isalpha()]
    assert titles == [
        "What differs",
        "Cases",
        "Layers that moved in net GPU=1 CUDNN=1 (3)",
        "Findings",
    ]
    assert len(lines) <= 40


def test_markdown_escapes_labels_and_names(lab):
    store(lab, "a", case())
    store(lab, "*x*|<b>#1", case(2, name="a|b `c` @someone"))
    text = lab.run("compare", "a", "*x*|<b>#1", "--markdown").out
    assert text.startswith(r"### \*x\*\|&lt;b>#<!-- -->1 is 2.00x slower than a.")
    assert r"a\|b \`c\` @<!-- -->someone |" in text


class TestPairing:
    def test_cases_pair_by_network_size_and_variables(self, lab):
        store(lab, "a", openmp(0, 4), openmp(1), openmp(1, size="64x64", name="large"))
        same = {"model": "copy", "source": "fork", "code": "b"}
        other = openmp(1, model_id="m", name="other", **same)
        store(lab, "b", openmp(1, 2, **same), openmp(0, 4, **same), other)
        result = compare(lab)
        assert ratios(result) == {"net GPU=0 OPENMP=0": 1, "net GPU=0 OPENMP=1": 2}
        assert [(u["side"], u["name"], u["lost"]) for u in result["unpaired"]] == [
            ("base", "large", True),
            ("new", "other", False),
        ]

    def test_cases_of_one_run_pair_across_the_selected_axis(self, lab):
        def sowson(on, size, factor):
            return case(factor, flags=dict.fromkeys(("OPENCL", "GPU", "ARM"), on), size=size)

        cases = [sowson("0", "32x32", 1), sowson("0", "64x64", 4)]
        store(lab, "a", *cases, sowson("1", "64x64", 2), sowson("1", "32x32", 3))
        for base, new, expected in [
            ("a:OPENCL=0", "a:OPENCL=1", [3, 0.5]),
            ("a:size=32", "a:size=64", [4, 2 / 3]),
        ]:
            assert [each["ratio"] for each in compare(lab, base, new)["cases"]] == approx(expected)

    def test_sources_and_patches_are_not_mixed(self, lab):
        def variants(*factors):
            sources = [("x", None, "a"), ("x+p", "p", "b"), ("y", None, "c")]
            return [
                case(factor, source=source, patch=patch, code=code, name=source)
                for factor, (source, patch, code) in zip(factors, sources, strict=True)
            ]

        store(lab, "a", *variants(1, 2, 3))
        store(lab, "b", *reversed(variants(1, 4, 9)))
        assert ratios(compare(lab)) == {"x": 1, "x+p": 2, "y": 3}
        assert ratios(compare(lab, "a:source=x", "a:source=y")) == {"x -> y": 3}

    def test_a_switch_that_one_fork_lacks_counts_as_off(self, lab):
        store(lab, "a", case(flags={"AVX": "0"}), case(flags={"AVX": "1"}))
        store(lab, "b", case(2), case(model_id="m"))
        assert list(ratios(compare(lab))) == ["net (BASE: AVX=0)"]

    def test_single_cases_pair_but_layers_of_different_networks_do_not(self, lab):
        store(lab, "a", openmp(0))
        store(lab, "b", openmp(1, 3, model_id="m"), board="pi")
        (pair,) = compare(lab)["cases"]
        assert (pair["verdict"], pair["layers"]) == ("slower", [])
        assert {"network-differs", "flags-differ", "different-board"} <= set(findings(lab))

    def test_runs_pair_board_by_board(self, lab):
        for board, factor in (("nano", 2), ("pi", 1)):
            store(lab, "a", case(), board=board, kernel="4")
            store(lab, "b", case(factor), board=board, kernel=f"5.{factor}")
        result = compare(lab, "a", "b", *STEADY_BOARD)
        assert [(c["board"], c["verdict"]) for c in result["cases"]] == [
            ("nano", "slower"),
            ("pi", "same"),
        ]
        assert result["environment_changes"] == {"kernel": ["4", "5.2"], "kernel@pi": ["4", "5.1"]}
        compare(lab, "a", "b@pi", "--fail-on-regression", code=1)  # the nano's case is absent

    def test_a_log_pairs_with_what_its_banner_allows(self, lab):
        store(lab, "b", cudnn(0), cudnn(1), cudnn(1, size="64x64", name="large"), cudnn="8.0.0.180")
        banner = "CUDA-version: 10020 (10020), cuDNN: 8.0.0, GPU count: 1\n"
        log = lab.write("a.txt", banner + "a.jpg: Predicted in 100.0 milli-seconds.\n")
        lab.run("import", log, "--label", "a")
        result = compare(lab)
        assert [(c["new_name"], c["basis"]) for c in result["cases"]] == [
            ("net GPU=1 CUDNN=1", "cold"),
            ("large", "cold"),
        ]
        assert result["cases"][0]["ratio"] == approx(3, rel=1e-3)  # cold with cold
        assert result["environment_changes"] == {}
        assert {"cold-only", "unreplicated", "network-unknown", "method-differs"} <= set(
            findings(lab)
        )


class TestFindings:
    @pytest.mark.parametrize(
        ("new", "code", "words"),
        [
            (case(1.5), "spread-evenly", "likely cause is clocks"),
            (case((1, 1, 1, 1, 9, 1)), "confined", "layer 4, one of the maxpool layers"),
            (case((3, 3, 3, 3, 1, 1)), "confined", "convolutions"),
            (case(1.08, layers=(), layer_timer=None), "small-change", "under 10%"),
            (case(cold=30), "cold-pass-only", "10.0x"),
            (case(jitter=JITTER[:3]), "weak-verdict", "3 launches"),
            (case(code="b"), "source-differs", "aaaaaaaa in BASE, bbbbbbbb in NEW"),
            (case(flags={"OPTS": "-O2"}), "compiler-options-differ", "OPTS=-O2"),
            (case(warnings=[RunWarning(code="throttled", message="")]), "throttled", "NEW"),
            (case(layer_timer="native"), "method-differs", "layers"),
        ],
    )
    def test_each_difference_gives_only_its_own_finding(self, lab, new, code, words):
        store(lab, "a", case())
        store(lab, "b", new)
        messages = findings(lab)
        assert list(messages) == [code]
        assert words in messages[code]

    def test_equal_runs_give_no_findings(self, lab):
        store(lab, "a", cudnn(0), cudnn(1), memory_mb=3956)
        store(lab, "b", cudnn(0), cudnn(1), memory_mb=3964)
        assert findings(lab) == {}
        gates = "--fail-on-regression", "--fail-on-inconclusive"
        result = compare(lab, "a", "b", *gates)
        assert (result["findings"], result["environment_changes"]) == ([], {})
        assert list(findings(lab, "a", "a")) == ["same-run"]

    def test_different_board_states_and_weights_are_reported(self, lab):
        def side(label, mode, cores, locked, sha):
            state = {"power_mode": mode, "cores": cores, "clocks_locked": locked}
            state["isolated_cpus"] = "none" if locked else "1-2"
            weights = Weights(generated=True, sha256=sha * 64)
            store(lab, label, *(cudnn(on, state=state, weights=weights) for on in (0, 1)))

        side("a", "MAXN", 4, True, "a")
        side("b", "5W", 2, False, "b")
        messages = findings(lab)
        assert set(messages) == {
            "power-mode-differs",
            "cores-differ",
            "isolated-cores-differ",
            "clock-lock-differs",
            "weights-differ",
        }
        assert "locked in BASE, not locked in NEW" in messages["clock-lock-differs"]

    def test_with_no_control_it_says_what_to_run(self, lab):
        store(lab, "a", cudnn(1))
        new = store(lab, "b", cudnn(1, 2))
        assert f"edgebench sweep --like {new} --flag CUDNN=0,1" in findings(lab)["no-control"]

    @pytest.mark.parametrize("control", [cudnn(0, 1.3), cudnn(0, 1.1, jitter=NOISY)])
    def test_no_flag_is_blamed_if_the_control_changed_too(self, lab, control):
        store(lab, "a", cudnn(0), cudnn(1))
        store(lab, "b", control, cudnn(1, 1.3))
        messages = findings(lab)
        assert "flag-suspect" not in messages
        assert "CUDNN" not in messages.get("no-control", "")

    def test_known_cases_need_their_evidence(self, lab):
        store(lab, "a", cudnn(1), cudnn="7.6.5", compute_capability="7.5")
        store(lab, "b", cudnn(1, 5), cudnn="8.0.4", compute_capability="7.5")  # no Jetson
        assert "known-cudnn-8.0" not in findings(lab)
        store(lab, "cpu", openmp(0, 3), openmp(1), cores=4)
        assert (
            "one of the board's 4 cores"
            in findings(lab, "cpu:OPENMP=0", "cpu:OPENMP=1")["single-threaded"]
        )
        assert "single-threaded" not in findings(lab, "cpu", "cpu")

    def test_energies_of_different_power_bases_get_no_ratio(self, lab):
        for label, basis, mw in (("a", "input", 5000), ("b", "input", 7500), ("c", "rails", 4000)):
            store(lab, label, case(power={"power_mw": mw, "power_basis": basis}))
        assert compare(lab)["cases"][0]["energy_ratio"] == approx(1.5)
        assert compare(lab, "a", "c")["cases"][0]["energy_ratio"] is None
        assert "not compared" in findings(lab, "a", "c")["method-differs"]


class TestGates:
    @pytest.mark.parametrize(
        ("second", "regression", "inconclusive"),
        [
            ([openmp(1)], 0, 0),
            ([openmp(1, 0.5)], 0, 0),
            ([openmp(1, 1.2)], 1, 1),
            ([openmp(1, jitter=NOISY)], 0, 1),
            ([openmp(1, 0.96)], 0, 0),  # inconclusive, but only on the fast side
            ([openmp(1, jitter=[1])], 0, 1),
            ([openmp(1, status="failed")], 1, 0),
            ([openmp(1, status="skipped")], 1, 0),
            ([], 1, 0),
        ],
    )
    def test_exit_codes(self, lab, second, regression, inconclusive):
        store(lab, "a", openmp(0), openmp(1))
        store(lab, "b", openmp(0), *second)
        compare(lab)
        compare(lab, "a", "b", "--fail-on-regression", code=regression)
        assert compare(lab, "a", "b", "--fail-on-inconclusive", code=inconclusive)["cases"]

    def test_the_margin_is_applied_and_validated(self, lab):
        store(lab, "a", case())
        store(lab, "b", case(1.1))
        assert (
            compare(lab, "a", "b", "--margin", "15%", *STEADY_BOARD)["cases"][0]["verdict"]
            == "same"
        )
        for bad in ("nan", "-1", "lots"):
            assert "not a percentage" in lab.refused("compare", "a", "b", "--margin", bad)

    def test_inconclusive_cases_are_counted_on_the_first_line(self, lab):
        store(lab, "a", case(jitter=NOISY))
        store(lab, "b", case(1.1, jitter=NOISY))
        out = lab.run("compare", "a", "b").out
        assert "1 inconclusive" in out.splitlines()[0]
        assert "launches would settle it" in out

    def test_nothing_to_compare_is_never_a_pass(self, lab):
        store(lab, "a", openmp(0), openmp(1))
        store(lab, "b", openmp(0, size="64x64"), openmp(1, size="64x64"))
        store(lab, "c", openmp(0, status="failed"), openmp(1, status="failed"))
        assert "no clear counterpart" in lab.refused("compare", "a", "b", "--fail-on-regression")
        assert "It broke." in lab.run("compare", "a", "c", code=2).out
        lab.run("compare", "a", "c", "--fail-on-regression", code=1)
        lab.run("compare", "c", "c", "--fail-on-regression", code=2)


class TestShow:
    def matrix(self, lab, factors):
        values = [(a, b) for a in "01" for b in "01"]
        cases = [
            case(factor, flags={"OPENMP": a, "AVX": b})
            for factor, (a, b) in zip(factors, values, strict=True)
        ]
        store(lab, "a", *cases, axes=("OPENMP", "AVX"))
        return lab.run("show", "a", "--json").json["rankings"][0], lab.run("show", "a").out

    def test_each_flag_gets_its_own_effect(self, lab):
        ranking, shown = self.matrix(lab, (8, 4, 2, 0.5))
        effects = {each["axis"]: each for each in ranking["effects"]}
        assert effects["OPENMP"]["ratio"] == approx((1 / 4 * 1 / 8) ** 0.5)
        assert (effects["AVX"]["ratios"], effects["AVX"]["verdict"]) == (
            approx([0.5, 0.25]),
            "faster",
        )
        assert ranking["best"] == "net OPENMP=1 AVX=1"
        assert "Best: net OPENMP=1 AVX=1." in shown

    def test_no_case_is_best_if_the_fastest_are_tied(self, lab):
        ranking, shown = self.matrix(lab, (4, 4, 1, 1.005))
        assert (ranking["best"], len(ranking["contenders"])) == (None, 2)
        assert ranking["effects"][1]["verdict"] == "same"
        assert "cannot be told apart" in shown


@needs_shared
def test_the_published_jetpack_regression_is_explained(lab):
    for label in ("43", "44"):
        lab.run("import", SHARED / f"logs/nano_jetpack{label}.txt", "--label", f"jp{label}")
    result = compare(lab, "jp43", "jp44")
    assert result["summary"] == "jp44 is 13.0x slower than jp43 in the cold pass."
    assert result["environment_changes"]["cuda"] == ["10.0", "10.2"]
    assert result["environment_changes"]["cudnn"] == ["7.6.3", "8.0.0"]
    messages = findings(lab, "jp43", "jp44")
    assert {"known-cudnn-8.0", "half-inactive", "unreplicated"} <= set(messages)
    assert "one cold pass on each side" in messages["cold-only"]
    assert "--flag CUDNN=0,1" in messages["no-control"]


def imported(lab, label, logs, *options, code=0):
    """`logs` maps a file's name to its latencies, or to its text."""
    line = "a.jpg: Predicted in {} milli-seconds.\n"
    texts = {k: v if isinstance(v, str) else "".join(map(line.format, v)) for k, v in logs.items()}
    paths = [lab.write(f"{label}/{name}.txt", text) for name, text in texts.items()]
    lab.run("import", *paths, "--label", label, *options, code=code)


def test_a_failure_is_not_hidden_behind_another_partner(lab):
    store(lab, "a", case())
    store(lab, "b", case(env={"X": "1"}), case(env={"X": "2"}, status="failed"))
    (lost,) = compare(lab, "a", "b", "--fail-on-regression", code=1)["unpaired"]
    assert "It broke." in lost["reason"]


def test_a_log_that_has_lost_its_timing_trips_the_gate(lab):
    imported(lab, "a", {"x": [10.0], "y": [50.0]})
    imported(lab, "b", {"x": [10.0], "y": "CUDA-version: 10020 (10020), GPU count: 1\n"})
    (lost,) = compare(lab, "a", "b", "--fail-on-regression", code=1)["unpaired"]
    assert (lost["name"], lost["reason"]) == ("y", "has no timing in NEW")


def test_logs_with_no_other_difference_pair_only_by_name(lab):
    imported(lab, "a", {"x": [10.0], "y": [50.0]}, "--board", "nano")
    imported(lab, "b", {"y": [50.0], "x": [10.0]}, "--board", "pi")
    imported(lab, "c", {"p": [10.0], "q": [50.0]})
    assert ratios(compare(lab)) == {"x": 1, "y": 1}
    assert "different-board" in findings(lab)
    assert "no clear counterpart" in lab.refused("compare", "a", "c")


def test_a_log_given_twice_is_one_launch(lab):
    imported(lab, "a", dict.fromkeys("xy", (20.0, 10.0)), "--same-case")
    imported(lab, "b", dict.fromkeys("xy", (20.0, 12.0)), "--same-case")
    (pair,) = compare(lab)["cases"]
    assert (pair["interval"], pair["verdict"]) == (None, "inconclusive")
    assert "duplicate-launches" in findings(lab)


def test_a_control_that_moved_a_little_still_points_at_the_flag(lab):
    store(lab, "a", cudnn(0), cudnn(1))
    store(lab, "b", cudnn(0, 1.08), cudnn(1, 13))
    assert "moved far less (1.08x). So cuDNN" in findings(lab)["flag-suspect"]


@pytest.mark.parametrize("other", [{"env": {"THREADS": "1"}}, {"code": "b"}, {"size": "64x64"}])
def test_with_another_difference_neither_clocks_nor_a_flag_is_blamed(lab, other):
    store(lab, "a", cudnn(1))
    store(lab, "b", cudnn(1, 2, **other))
    messages = findings(lab)
    assert "no-control" not in messages
    assert "clocks" not in messages["spread-evenly"]


def test_a_value_selected_on_one_side_is_compared_with_the_others(lab):
    store(lab, "a", openmp(0), openmp(1))
    patched = {"patch": "p", "source": "darknet+p", "code": "b"}
    store(lab, "b", openmp(0), openmp(1), openmp(0, 2, **patched), openmp(1, 3, **patched))
    assert list(ratios(compare(lab, "a", "b:patch=p")).values()) == [2, 3]


def test_layers_that_cancel_out_have_no_shares(lab):
    store(lab, "a", case())
    store(lab, "b", case((2, 0.3, 1, 1, 1, 1)))
    (pair,) = compare(lab)["cases"]
    assert (pair["verdict"], pair["layers"][0]["share"]) == ("slower", None)
