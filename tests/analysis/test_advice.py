"""Test the commands and gains of findings, and the bug report, on runs whose truth is known."""

import shlex

import pytest

from edgebench.store.records.base import RunWarning
from tests.analysis.test_compare import THREE_BY_THREE, compare, cudnn, openmp
from tests.support.runs import JITTER, case, store

NANO = {"compute_capability": "5.3", "cores": 4}
WRONG = [RunWarning(code="output-differs", message="It differs.")]


def by_code(lab, *names):
    return {each["code"]: each for each in compare(lab, *names)["findings"]}


def upgrade(lab, *others):
    store(lab, "a", cudnn(0, 2), cudnn(1), cudnn="7.6.3", **NANO)
    return store(lab, "b", cudnn(1, 10), *others, cudnn="8.0.0", axes=["CUDNN"], **NANO)


def test_a_remedy_that_was_measured_has_its_gain(lab):
    new = upgrade(lab, cudnn(0, 2))
    findings = by_code(lab)
    for code in ("known-cudnn-8.0", "flag-suspect"):
        gain = findings[code]["gain"]
        assert findings[code]["command"] == f"edgebench sweep --like {new} --flag CUDNN=0,1"
        assert (gain["remedy"], gain["verdict"]) == ("CUDNN=0", "faster")
        assert gain["ratio"] == pytest.approx(0.2)
    text = lab.run("compare", "a", "b").out
    assert "CUDNN=0 takes 200.0 ms in place of 1,000.0 ms: 5.00x faster" in " ".join(text.split())
    assert f"\n      edgebench sweep --like {new} --flag CUDNN=0,1\n" in text


def test_a_remedy_that_does_not_help_says_so(lab):
    upgrade(lab, cudnn(0, 20))
    assert "2.00x slower, so it does not help" in " ".join(lab.run("compare", "a", "b").out.split())


@pytest.mark.parametrize(
    "other", [{"warnings": WRONG}, {"size": "64x64"}, {"env": {"A": "1"}}, {"code": "b"}]
)
def test_no_gain_is_taken_from_a_case_that_is_wrong_or_differs_in_more(lab, other):
    upgrade(lab, cudnn(0, 2, **other))
    finding = by_code(lab)["known-cudnn-8.0"]
    assert finding["gain"] is None
    assert finding["command"].endswith("--flag CUDNN=0,1")


def test_turning_cudnn_off_turns_half_precision_off_too(lab):
    flags = {"GPU": "1", "CUDNN": "1", "CUDNN_HALF": "1"}
    store(lab, "a", case(flags=flags))
    new = store(lab, "b", case(2, flags=flags), axes=["CUDNN_HALF"])
    recipe = lab.results / new / "recipe.json"
    recipe.write_text(recipe.read_text().replace('"0",', ""))
    assert by_code(lab)["no-control"]["command"].endswith("--flag CUDNN_HALF=0,1 --flag CUDNN=0,1")


def test_reasons_for_doubt_have_commands(lab):
    locked = {"power_mode": "MODE 15W; x", "clocks_locked": True}
    free = {"power_mode": "5W", "clocks_locked": False}
    base = store(lab, "a", openmp(0, state=locked), cores=4, **locked)
    slower = openmp(0, 2, state=free, jitter=JITTER[:2], size="64x64")
    new = store(lab, "b", slower, board="other", cores=4, **free)
    commands = {
        code: shlex.split(each["command"])[3:]
        for code, each in by_code(lab).items()
        if each["command"]
    }
    assert commands == {
        "power-mode-differs": [new, "--power-mode", "MODE 15W; x"],
        "clock-lock-differs": [new, "--max-clocks"],
        "weak-verdict": [new, "--launches", "5"],
        "size-differs": [base, "--board", "other"],
        "single-threaded": [new, "--flag", "OPENMP=0,1"],
    }


def test_a_bug_report_says_what_it_ran_on_and_hides_the_address(lab):
    facts = {"board": "10.0.0.7", "model": "Jetson Nano", **NANO}
    store(lab, "a", cudnn(1, state={"power_mode": "MAXN", "clocks_locked": True}), **facts)
    new = store(lab, "b", cudnn(1, THREE_BY_THREE), **facts)
    public_id = "20260101-120000"
    (lab.results / new).rename(folder := lab.results / f"{public_id}-10.0.0.7-ab12")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace(f'"{new}"', f'"{folder.name}"'))
    report = lab.run("compare", "a", "b", "--markdown").out
    for words in (
        "| board | Jetson Nano | Jetson Nano |",
        "| power mode | MAXN | not known |",
        "| clocks | locked | not known |",
        "| darknet | AlexeyAB (commit ",
        "| 1 | convolutional 3x3/1 | 8x8x4 | 8x8x4 |",
        f"`edgebench sweep --like {public_id} --flag CUDNN=0,1`",
        "--label new\nedgebench compare base new\n```",
    ):
        assert words in report
    assert "10.0.0.7" not in report
    store(lab, "even", cudnn(1, 3), **facts)
    assert "| 8x8x4 | 8x8x4 |" in lab.run("compare", "a", "even", "--markdown").out
    lab.run("compare", "a", "b", "--html", "page.html")
    page = (lab.cwd / "page.html").read_text()
    assert f"<pre>edgebench sweep --like {public_id} --flag" in page
    assert "10.0.0.7" not in page


def test_the_remedy_of_the_no_workspace_bug_is_another_source(lab):
    def on(version, factor, allows, **fields):
        one = cudnn(1, factor, **fields)
        loaded = {"cudnn_loaded": version, "allows_workspace": allows}
        return one.model_copy(update={"build": one.build.model_copy(update=loaded)})

    store(lab, "a", on("7.6.3", 1, False), **NANO)
    new = store(lab, "b", on("8.2.1", 4, False), on("8.2.1", 2, True, source="fixed", code="b"))
    finding = by_code(lab, "a", "b:source=darknet")["known-no-workspace"]
    assert finding["command"].startswith(f"edgebench sweep --like {new} --source github:AlexeyAB/")
    assert finding["gain"]["remedy"] == "source=fixed"
    assert finding["gain"]["ratio"] == pytest.approx(0.5)
