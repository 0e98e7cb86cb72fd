import inspect
import logging
import re
import shutil
import subprocess
import sys
import typing

import pytest
from pytest import approx

import edgebench
from edgebench.api import options
from edgebench.api.conversions import TableName
from edgebench.cli import main
from edgebench.report.tables import runs
from tests.support import showcase
from tests.support.boards import nano
from tests.support.showcase import JP44, case
from tests.support.tools import PROJECT

MANUAL = (PROJECT / "docs/python.md").read_text()


@pytest.fixture
def store(lab):
    showcase.store(lab.results, "old", [case(650, "GPU=0"), case(50, "GPU=1")])
    cases = [case(650, "GPU=0", seed=1), case(50, "GPU=1", slow=2)]
    showcase.store(lab.results, "new", cases, day=1, facts=JP44)
    return edgebench.open_store()


@pytest.mark.slow
def test_the_manuals_examples_run(lab, new_board, capsys):
    """They share one namespace, as in a notebook, and use a stand-in Nano behind a real sshd."""
    shutil.copytree(PROJECT / "results/example", lab.results / "example")
    new_board(nano)
    lab.write(lab.config, lab.config.read_text().replace("[boards.b]", "[boards.nano]"))
    blocks, names = re.findall(r"(?ms)^```python\n(.*?)^```", MANUAL), {}
    for block in blocks:
        exec(block, names)
    assert len(blocks) >= 4
    assert (names["after"].label, names["after"].status) == ("after", "complete")
    assert "measured within 5% of before" in capsys.readouterr().out
    assert (lab.cwd / "ranking.pdf").read_bytes().startswith(b"%PDF")
    assert (lab.cwd / "site/index.html").is_file()


def test_the_manual_has_every_public_name_and_column(store):
    kinds = edgebench.Store, edgebench.Run, edgebench.Comparison
    members = [name for kind in kinds for name in vars(kind) if not name.startswith("_")]
    comparison = store.compare("old", "new")
    columns = [
        name for table in ("cases", "layers", "findings") for name in comparison.frame(table)
    ]
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL))))
    assert {*edgebench.__all__, *members, *columns} - words == set()
    assert all(inspect.getdoc(getattr(edgebench, name)) for name in edgebench.__all__[2:])
    assert typing.get_args(TableName) == runs.NAMES


def test_importing_it_is_light_and_reading_needs_no_ssh():
    code = (
        "import sys, edgebench; print(*sys.modules); "
        "edgebench.open_store().runs(); print(*sys.modules)"
    )
    before, after = map(
        str.split, subprocess.getoutput(f"{sys.executable} -c '{code}'").split("\n")
    )
    assert not {"pandas", "numpy", "matplotlib", "pydantic", "click"} & set(before)
    assert {"pandas", "paramiko", "cv2", "matplotlib.pyplot", "click"} & set(after) == {"pandas"}
    with pytest.raises(AttributeError):
        _ = edgebench.nothing


def test_a_run_matches_the_output_of_show(lab, store):
    assert [each.label for each in store.runs()] == ["new", "old"]
    run = store.run("old")
    assert run.to_dict() == lab.run("show", "old", "--json").json
    assert f"{run}\n" == lab.run("show", "old").out
    assert (run.board, run.status, run.path) == ("nano", "complete", lab.results / run.id)
    assert list(run.frame().latency_ms) == [
        c["latency_ms"]["value"] for c in run.to_dict()["cases"]
    ]
    assert store.frame("layers").groupby("label").size().to_dict() == {"new": 48, "old": 48}
    picked = store.frame("cases", store.run("old:GPU=1"), "new:GPU=0")
    assert list(zip(picked.label, picked.flag_GPU, strict=True)) == [("old", "1"), ("new", "0")]


def test_a_comparison_matches_the_output_of_compare(lab, store):
    comparison = store.compare(store.run("old"), "latest")
    assert comparison.to_dict() == lab.run("compare", "old", "new", "--json").json
    assert f"{comparison}\n" == lab.run("compare", "old", "new").out
    cases = comparison.frame().set_index("case")
    assert list(cases.verdict) == ["inconclusive", "slower"]
    assert list(store.compare("old", "new", offset_percent=0).frame().verdict) == ["same", "slower"]
    assert (cases.ratio_low < cases.ratio).all()
    assert cases.output_differs.isna().all()
    change_ms = comparison.frame("layers").groupby("case").delta_ms.sum()
    assert list(change_ms) == approx(list(cases.new_ms - cases.base_ms), abs=8)
    assert "confined" in list(comparison.frame("findings").code)
    assert (comparison.regressed, comparison.may_have_regressed) == (True, True)
    assert not store.compare("old", "new", margin_percent=200).regressed


def test_runs_of_two_stores_compare(lab, store):
    showcase.store(lab.cwd / "theirs", "old", [case(100, "GPU=1")], day=5)
    theirs = edgebench.open_store("theirs").run("old")
    comparison = store.compare(store.run("old:GPU=1"), theirs)
    assert re.fullmatch(r"old is \S+ slower than old:GPU=1\.", comparison.summary)


def test_figures_are_keyed_by_name_and_a_missing_one_says_why(store):
    figures = store.run("old").figures()
    assert list(figures) == ["ranking", "layers", "efficiency"]
    assert figures["ranking"]._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(KeyError, match="no power was measured"):
        figures["energy"]
    with pytest.raises(KeyError, match="the plots are ranking, layers"):
        figures["rank"]
    assert "two timed runs" in store.history("old").left_out["history"]


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("sweep", options.SweepOptions),
        ("pipeline", options.PipelineOptions),
        ("soak", options.SoakOptions),
    ],
)
def test_the_typed_keywords_match_the_commands_options(name, keywords):
    words = {param.opts[0][2:].replace("-", "_") for param in main.commands[name].params}
    assert words - {"board", "dry_run", "detach", "json"} == set(keywords.__annotations__)


def test_the_api_source_imports_neither_the_command_line_nor_click():
    paths = list((PROJECT / "edgebench/api").glob("*.py"))
    assert paths
    for path in paths:
        assert not re.findall(r"(?m)^\s*(?:from|import) .*\b(?:cli|click)\b", path.read_text())


@pytest.mark.slow
def test_measuring_in_a_fresh_interpreter_loads_neither_the_command_line_nor_click(lab, standin):
    code = (
        "import sys, edgebench; store = edgebench.open_store(); "
        "run = store.sweep('local', source=sys.argv[1], flag={'OPENMP': 0}, launches=1); "
        "assert 'complete' in str(run); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, standin], text=True).split()
    assert "edgebench.sweep.controller" in loaded
    assert not {"click", "edgebench.cli"} & set(loaded)


def test_a_sweep_logs_and_does_not_print_and_keeps_a_failed_case(lab, standin, caplog, capsys):
    caplog.set_level(logging.INFO, "edgebench")
    env = {"STANDIN_FAULT": ["none", "crash"], "NOTE": "-a,b"}
    run = edgebench.open_store().sweep(
        "local", source=standin, flag={"OPENMP": False}, env=env, launches=1, label="-x", seed=None
    )
    cases = run.frame()
    assert (run.label, list(cases.status)) == ("-x", ["ok", "failed"])
    assert (set(cases.env_NOTE), set(cases.flag_OPENMP)) == ({"-a,b"}, {"0"})
    assert capsys.readouterr() == ("", "")
    assert any(text.startswith("launch 1/1") for text in caplog.messages)
    assert "STANDIN_FAULT=crash" in caplog.records[-1].getMessage()
    assert caplog.records[-1].levelname == "WARNING"


def test_a_soak_runs_for_its_duration(lab, standin):
    store = edgebench.open_store()
    run = store.soak("local", source=standin, flag={"OPENMP": 0}, duration="10m")
    assert run.frame("windows").ended_s.max() == approx(600, abs=1)
    assert run.frame().drift[0] == "none"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda store: store.run("odl"), "Did you mean old"),
        (lambda store: store.frame("layer"), "Did you mean layers"),
        (lambda store: store.compare("old", "new").frame("passes"), "cases, layers, findings"),
        (lambda store: store.compare("old", "new", margin_percent=-1), "not a percentage"),
        (lambda store: store.sweep(), "No board was given"),
        (lambda store: store.sweep("local", launches=0), "--launches"),
        (lambda store: store.sweep("local", launches=[1, 2]), "one value"),
        (lambda store: store.sweep("local", flag={"OPENMP": []}), "no values"),
        (lambda store: store.sweep("local", max_clocks="no"), "True or False"),
        (lambda store: store.sweep("local", timer="fast"), "auto, native, probe"),
        (lambda store: store.sweep("local", patch="."), "is a folder"),
        (lambda store: store.sweep("local", source="x" * 300), "name too long"),
        (lambda store: store.bisect("local", source="x" * 300, good="a", bad="b"), "name too long"),
        (lambda store: store.soak("local", duration=20), "not a duration"),
        (lambda store: store.pipeline("local", input_size="big"), "not a size"),
    ],
)
def test_bad_input_raises_input_error_and_stores_nothing(store, call, words):
    with pytest.raises(edgebench.InputError, match=words):
        call(store)
    assert len(store.runs()) == 2


def test_a_mistyped_keyword_a_group_and_a_broken_board_each_raise_their_own_error(
    lab, standin, server
):
    store = edgebench.open_store()
    with pytest.raises(TypeError, match="Did you mean flag"):
        store.sweep("local", flags={"OPENMP": 0})
    lab.add_board("b", server, identity=str(lab.write("key", "")), tags=["lab"])
    with pytest.raises(edgebench.InputError, match="group"):
        store.sweep("lab")
    lab.add_board("b", server, python="no-such-python")
    with pytest.raises(edgebench.BoardError):
        store.sweep("b", source=standin)
