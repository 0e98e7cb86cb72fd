"""Test what is said about made-up cases of other engines."""

import pytest

from edgebench.analysis import fusion
from edgebench.store.records.engines import EngineFacts
from edgebench.store.records.libraries import Library
from tests.support import runs


def in_engine(factor, engine="opencv", version="4.6.0", fused_into=None, threads=4, **fields):
    library = Library(
        name=engine, version=version, build="b", origin="board", python_version="3", targets=()
    )
    facts = EngineFacts(back_end="CPU", threads=threads, fused_into=fused_into or {})
    own = {"engine": engine, "library": library, "engine_facts": facts, "layer_timer": "engine"}
    absent = {"source": "", "fork": "", "build": None}
    return runs.case(factor, **{"name": f"net engine={engine}", **own, **absent, **fields})


def finding_codes(result):
    return [finding["code"] for finding in result["findings"]]


def test_groups_join_what_either_side_fused():
    a, b = in_engine(1, fused_into={1: 0, 5: 3}), in_engine(1, fused_into={2: 1})
    assert fusion.groups(a, b) == {0: [1, 2], 3: [5]}


def test_a_fused_layer_is_neither_free_nor_a_slowdown_of_its_host(lab):
    # Layer 3 has the 5 ms of layer 4 too, and only layer 0 is faster.
    fused = in_engine((0.5, 1, 1, 1.5, 0, 1), fused_into={4: 3})
    run = runs.store(
        lab, "r", runs.case(flags={"CUDNN": "1", "OPTS": "-O2"}), fused, compiler="g++"
    )
    result = lab.run("compare", "r:engine=darknet", "r:engine=opencv", "--json").json
    layers = {layer["index"]: layer for layer in result["cases"][0]["layers"]}
    assert (sorted(layers), layers[3]["fused"]) == ([0, 1, 2, 3, 5], [4])
    assert (layers[3]["base_ms"], layers[3]["ratio"]) == pytest.approx((15, 1), rel=0.01)
    assert [index for index, each in layers.items() if each["verdict"] in ("slower", "faster")] == [
        0
    ]
    assert finding_codes(result) == ["confined", "engine-differs"]

    layer = lab.run("show", run, "--json").json["cases"][1]["layers"][4]
    assert (layer["ms"], layer["fused_into"]) == (None, 3)
    shown = lab.run("show", run).out
    assert "3+4" in shown
    assert "no layer" in shown


def test_two_runs_pair_by_engine_and_name_a_new_library(lab):
    runs.store(lab, "old", runs.case(), in_engine(0.2), in_engine(0.1, "onnxruntime"))
    new = in_engine(0.1, "onnxruntime"), in_engine(0.4, version="4.8.0", threads=2), runs.case()
    runs.store(lab, "new", *new)
    result = lab.run("compare", "old", "new", "--json").json
    assert [round(case["ratio"], 2) for case in result["cases"]] == [1, 2, 1]
    assert {"library-differs", "threads-differ"} <= set(finding_codes(result))
    assert not any("clocks, heat" in finding["message"] for finding in result["findings"])


def test_an_engine_s_effect_is_measured_from_the_fastest_darknet_case(lab):
    of_darknet = runs.case(2, flags={"OPENMP": "0"}), runs.case(1, flags={"OPENMP": "1"})
    run = runs.store(lab, "r", *of_darknet, in_engine(0.1), axes=["OPENMP"])
    effects = lab.run("show", run, "--json").json["rankings"][0]["effects"]
    assert [(each["axis"], each["to"], round(each["ratio"], 2)) for each in effects] == [
        ("OPENMP", "1", 0.5),
        ("engine", "opencv", 0.1),
    ]
