"""Each test has runs whose truth is known, and on which a careless answer would mislead."""

import json

import pytest

from edgebench.analysis.effects import axis_values
from edgebench.store.folder import RunFolder
from edgebench.store.records.base import RunWarning
from edgebench.store.records.builds import Build
from edgebench.store.records.layers import LayerPass
from edgebench.sweep.plan.matrix import NOT_RUN
from tests.analysis.test_compare import compare, cudnn, findings
from tests.support.runs import JITTER, case, store
from tests.support.tools import PROJECT


@pytest.mark.parametrize(
    ("old", "new", "is_other"),
    [
        ({"cpu": "Intel Xeon"}, {"cpu": "AMD EPYC"}, True),
        ({"soc": "bcm2711"}, {"soc": "bcm2712"}, True),
        ({"memory_mb": 1972}, {"memory_mb": 3956}, True),
        ({"opencl_device": "Mali-T628"}, {"opencl_device": "Mali-G52"}, True),
        ({"memory_mb": 970}, {"memory_mb": 745}, False),
        ({"cpu": "Cortex-A57 + Denver 2"}, {"cpu": "Cortex-A57"}, False),
        ({"machine": "armv7l", "kernel": "4"}, {"machine": "aarch64", "kernel": "5"}, False),
    ],
)
def test_boards_are_told_apart_by_their_hardware(lab, old, new, is_other):
    store(lab, "a", case(), **old)
    store(lab, "b", case(), **new)
    assert ("different hardware" in findings(lab).get("different-board", "")) == is_other


class TestVariables:
    @pytest.fixture
    def clash(self, lab):
        cases = [
            case(factor * (1 + int(flag)), flags={"GPU": flag}, env={"GPU": value, "X": "1"})
            for flag in "01"
            for value, factor in (("7", 1), ("8", 3))
        ]
        return store(lab, "a", *cases, axes=["GPU"])

    def test_a_flag_and_a_variable_of_one_name_each_have_an_effect(self, lab, clash):
        (ranking,) = lab.run("show", "a", "--json").json["rankings"]
        effects = [
            (e["axis"], e["to"], round(e["ratio"], 2), e["along"]) for e in ranking["effects"]
        ]
        assert effects == [("GPU", "1", 2, []), ("env.GPU", "8", 3, [])]
        run = RunFolder(lab.results / clash).run()
        assert list(axis_values(run, run.cases)[0][0]) == [
            "GPU",
            "env.GPU",
            "X",
            "source",
            "engine",
        ]
        plots = lab.run("plot", "a", "--out", "plots", "--format", "svg", "--json").json["plots"]
        assert any(plot["title"].startswith("env.GPU=8 is 3.00x slower") for plot in plots)

    @pytest.mark.parametrize(
        ("key", "values", "ratio"), [("GPU", "01", 2), ("flag.GPU", "01", 2), ("env.GPU", "78", 3)]
    )
    def test_each_can_be_selected_and_paired(self, lab, clash, key, values, ratio):
        result = compare(lab, *(f"a:{key}={value},env.X=1" for value in values))
        assert [round(each["ratio"], 2) for each in result["cases"]] == [ratio, ratio]

    def test_the_wrong_kind_gets_a_hint(self, lab, clash):
        assert "write env.GPU" in lab.refused("show", "a:GPU=7")

    def test_a_variable_is_not_taken_for_a_flag_or_a_setting(self, lab):
        store(lab, "a", case(flags={"GPU": "1"}, env={"DEBUG": "1", "power_mode": "x"}))
        store(lab, "b", case(env={"GPU": "1", "DEBUG": "2", "power_mode": "y"}))
        changes = "DEBUG 1 -> 2, GPU 1 -> unset, env.GPU unset -> 1, env.power_mode x -> y"
        assert changes in findings(lab)["flags-differ"]

    def test_only_a_name_that_clashes_changes_in_a_cases_name(self, lab, standin):
        options = ("--flag", "OPENMP=0", "--env", "OPENMP=7", "--env", "size=2", "--env", "X=1")
        (planned,) = lab.sweep("--source", standin, *options, "--dry-run")["cases"]
        assert planned["name"].endswith(" OPENMP=0 env.OPENMP=7 env.size=2 X=1")
        assert planned["env"] == {"OPENMP": "7", "size": "2", "X": "1"}


def test_skipped_cases_do_not_make_a_pairing_unclear(lab):
    run = PROJECT / "tests/data/format1/run"
    pairs = compare(lab, f"{run}:CUDNN=0", f"{run}:CUDNN=1")["cases"]
    assert len(pairs) == 2
    assert all(p["base_name"].replace("CUDNN=0", "CUDNN=1") == p["new_name"] for p in pairs)


NO_CUDNN = RunWarning(code="flag-no-effect", message="CUDNN=1 did nothing: it is missing.")


@pytest.mark.parametrize(
    ("installed", "loaded", "fields", "is_known"),
    [
        ("8.0.0.180", "7.6.3", {}, False),
        ("7.6.3.28", "8.0.0", {}, True),
        ("8.0.0.180", None, {}, True),
        ("8.0.0.180", None, {"env": {"LD_LIBRARY_PATH": "/opt/cudnn7"}}, False),
        ("8.0.0.180", None, {"warnings": [NO_CUDNN]}, False),
    ],
)
def test_findings_go_by_the_cudnn_that_was_loaded(lab, installed, loaded, fields, is_known):
    def build(version):
        return Build(key="k", source_sha256="a" * 64, cudnn_loaded=version)

    nano = {"compute_capability": "5.3"}
    store(lab, "a", cudnn(1, build=build("7.6.3")), cudnn="7.6.3.28", **nano)
    store(lab, "b", cudnn(1, 3, build=build(loaded), **fields), cudnn=installed, **nano)
    messages = findings(lab)
    assert ("known-cudnn-8.0" in messages) == is_known
    assert ("other-cudnn-loaded" in messages) == bool(loaded)
    assert ("clocks" in messages["spread-evenly"]) == (loaded == "7.6.3")


def with_noisy_small_layers(record):
    launches = []
    for launch, noise in zip(record.launches, (1, 2, 0.5, 1.5, 0.7), strict=True):
        *large_ms, pool_ms, yolo_ms = launch.layer_passes[0].layers_ms
        layers_ms = (*large_ms, pool_ms * noise, yolo_ms * noise)
        passes = (LayerPass(total_ms=sum(layers_ms), layers_ms=layers_ms),)
        launches.append(launch.model_copy(update={"layer_passes": passes}))
    return record.model_copy(update={"launches": tuple(launches)})


def convolutions(factor, of_others, **fields):
    """With both factors 1, the convolutions have 98% of the time."""
    return case((factor,) * 4 + (0.27 * of_others,) * 2, **fields)


@pytest.mark.parametrize(
    ("new", "code", "words"),
    [
        (convolutions(3, 1.4), "uneven", "take 3.00x as long. The other layers take 1.40x"),
        (convolutions(3, 3), "spread-evenly", "likely cause is clocks"),
        (convolutions(3, 1), "confined", "the convolutions"),
        (with_noisy_small_layers(convolutions(3, 2.5)), "spread-unknown", "cannot tell"),
        (convolutions(3, 3, jitter=[1]), "spread-unknown", "98% of the time"),
    ],
)
def test_only_the_small_layers_show_that_a_change_is_even(lab, new, code, words):
    store(lab, "a", convolutions(1, 1))
    store(lab, "b", new)
    messages = findings(lab)
    assert messages.keys() - {"unreplicated"} == {code}
    assert words in messages[code]


@pytest.mark.parametrize(
    ("factor", "jitter", "key", "words", "best"),
    [
        (3.5, (0.5, 1, 2), "slower_on_every_launch", "Slower on every launch", "fast"),
        (3.5, (0.25, 1, 4), "needs_more_launches", "needs more launches", None),
        (1.8, (1,), "needs_more_launches", "needs more launches", None),
    ],
)
def test_a_far_slower_case_is_no_candidate_for_best(lab, factor, jitter, key, words, best):
    store(lab, "a", case(name="fast", jitter=JITTER[:3]), case(factor, name="slow", jitter=jitter))
    (ranking,) = lab.run("show", "a", "--json").json["rankings"]
    assert (ranking["contenders"], ranking[key], ranking["best"]) == (["fast"], ["slow"], best)
    shown = lab.run("show", "a").out
    assert words in shown
    assert ("Best: fast" in shown) == bool(best)


def test_the_cases_that_a_running_sweep_has_not_reached_are_waiting(lab):
    waiting = [case(status="skipped", error=NOT_RUN) for _ in range(2)]
    path = lab.results / store(lab, "a", case(), case(status="skipped"), *waiting) / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "running"}))
    shown = lab.run("show", "a").out
    assert "running, 1 ok, 2 waiting, 1 skipped" in shown
    assert "2 cases waiting" in shown
    assert "1 ok, 3 not run" in lab.run("list").out
    assert lab.run("show", "a", "--json").json["case_counts"] == {"ok": 1, "skipped": 3}
