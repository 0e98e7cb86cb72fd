import itertools
import shlex

import pytest

import edgebench
from edgebench.store.records.conditions import BoardState
from edgebench.store.records.output_check import OutputComparison, OutputDigest
from tests.imports import samples
from tests.support import showcase
from tests.support.lab import QUICK
from tests.support.showcase import JP44, WRONG

KEYS = {"run", "board", "name", "model", "size", "bflops", "engine", "flags", "fps", "meets_target"}


def case(ms, words="GPU=1", *, layers=24, mb=None, mode=None, **options):
    """More layers make a heavier network."""
    name = f"net{layers} {words}"
    options = {"noise": 0.002, "name": name, "model": f"net{layers}"} | options
    result = showcase.case(ms, words, layers=layers, **options)
    state = {"state": BoardState(power_mode=mode)}
    launches = [
        each.model_copy(
            update={
                "peak_memory_kb": mb and 1024 * mb,
                "conditions": each.conditions.model_copy(update=state),
            }
        )
        for each in result.launches
    ]
    return result.model_copy(update={"launches": tuple(launches)})


@pytest.fixture
def day():
    return itertools.count().__next__


@pytest.fixture
def store(lab, day):
    return lambda *cases, **more: showcase.store(lab.results, None, cases, day=day(), **more)


@pytest.fixture
def best(lab):
    return lambda words="": lab.run("best", *words.split(), "--json").json


def names(result):
    return [choice["name"] for choice in result["choices"]]


def advice(result):
    return {each["code"]: each for each in result["advice"]}


def test_the_heaviest_network_that_meets_the_limits_is_recommended(lab, store, best):
    store(case(20, layers=12, watts=5, mb=100), case(100, layers=48, watts=9, mb=400))
    store(case(50, watts=8, mb=200), case(60, "GPU=0", watts=8, mb=199))
    store(case(90, watts=3, mb=200), board="pi")
    result = best("--target-fps 10.5")
    assert [(c["board"], c["name"], c["meets_target"]) for c in result["choices"]] == [
        ("nano", "net48 GPU=1", False),
        ("nano", "net24 GPU=1", True),
        ("pi", "net24 GPU=1", True),
        ("nano", "net12 GPU=1", True),
    ]
    assert result["recommended"] == result["choices"][1]
    assert result["recommended"].keys() >= KEYS
    assert result["recommended"]["fps"] == pytest.approx(20, rel=0.01)
    assert best()["recommended"]["name"] == "net48 GPU=1"
    assert best("--max-power 4")["recommended"]["board"] == "pi"
    assert best("--max-memory 150")["recommended"]["name"] == "net12 GPU=1"
    text = lab.run("best", "--target-fps", "10.5").out
    assert text.startswith("For 10.5 FPS, run net24 GPU=1 on nano: 20.0 FPS, inference only.")
    assert "BFLOPs stands in for accuracy, which was not measured." in text
    from_python = edgebench.open_store().best(target_fps=10.5)
    assert (from_python.to_dict(), f"{from_python}\n") == (result, text)
    assert list(from_python.frame()["name"]) == names(result)


def test_the_slow_end_is_judged(store, best):
    store(case(50, "GPU=1", noise=0.2), case(60, "GPU=0"))
    result = best("--target-fps 16.5")
    assert result["choices"][0]["fps"] > 17
    assert result["recommended"]["name"] == "net24 GPU=0"
    assert "--launches 20" in advice(best("latest:GPU=1 --target-fps 17"))["next-sweep"]["command"]


def test_one_launch_must_have_twice_the_rate(store, best):
    store(case(50, launches=1))
    assert best("--target-fps 11")["recommended"] is None
    assert "no-interval" in advice(best("--target-fps 9"))
    assert best("--target-fps 9")["recommended"]["fps_low"] is None


@pytest.mark.parametrize("limit", ["power", "memory"])
def test_a_limit_on_what_was_not_measured_is_not_met(store, best, limit):
    store(case(50))
    result = best(f"--max-{limit} 9999")
    assert result["recommended"] is None
    assert result["nearest"]["misses"] == [{"limit": limit, "factor": None}]
    store(case(90, "GPU=0", watts=5, mb=100))
    assert names(best()) == ["net24 GPU=1", "net24 GPU=0"]
    assert best(f"--max-{limit} 9999")["recommended"]["name"] == "net24 GPU=0"


def test_the_newest_result_of_a_case_counts_and_not_the_luckiest(store, best):
    store(case(40))
    newest = store(case(50))
    assert [choice["run"] for choice in best()["choices"]] == [newest.path.name]
    store(case(70, code="b"))  # The source has changed under its name.
    assert [round(1000 / choice["fps"]) for choice in best()["choices"]] == [70]
    store(case(1, status="failed", code="b"))
    assert best()["choices"] == []


def test_power_modes_are_different_choices_even_if_no_case_names_them(store, best):
    store(case(50, mode="MAXN", watts=9))
    store(case(80, mode="5W", watts=4))
    assert [choice["power_mode"] for choice in best()["choices"]] == ["MAXN", "5W"]
    store(case(1, status="failed"))
    assert best()["choices"] == []


def test_a_result_from_earlier_firmware_counts_only_if_named_alone(store, best):
    old = store(case(20, "CUDNN=1"))
    store(case(50, "CUDNN=0"), facts=JP44)
    assert names(best()) == ["net24 CUDNN=0"]
    assert "other firmware" in best()["left_out"][0]["reason"]
    assert names(best(old.path.name)) == ["net24 CUDNN=1"]


def test_a_wrong_output_stays_wrong_when_the_case_later_runs_alone(lab, store, best):
    store(case(10, warnings=[WRONG]), case(50, "GPU=0"))
    store(case(10))
    result = best()
    assert names(result) == ["net24 GPU=0"]
    assert result["left_out"][0]["reason"] == "The output is wrong."
    assert "output-unchecked" in advice(result)


def checked(ms, engine, reference=None, question="0"):
    answer = OutputDigest(
        question=question * 64, fork="", device="cpu", arithmetic="fp32", trained=False, layers=()
    )
    agreement = reference and OutputComparison(
        reference=reference, layer=0, distance=1e-6, tolerance=1e-3
    )
    return case(ms, "", name=engine, engine=engine, answer=answer, agreement=agreement)


@pytest.mark.parametrize(
    ("reference", "others", "expected"),
    [
        ("darknet", [("darknet",)], True),
        (None, [("darknet", "onnxruntime")], True),  # A patched darknet is never the reference.
        ("opencv", [("opencv",), ("darknet", "opencv")], True),
        ("opencv", [("opencv",)], False),
        (None, [("opencv", "onnxruntime")], False),
        (None, [("darknet",)], False),
        ("opencv", [("opencv",), ("darknet", "opencv", "1")], False),
    ],
)
def test_another_engine_counts_as_checked_only_if_it_agrees_with_darknet(
    store, best, reference, others, expected
):
    store(checked(10, "onnxruntime", reference), *(checked(50, *each) for each in others))
    for result in (best(), best("latest:engine=onnxruntime")):
        assert result["recommended"]["engine"] == "onnxruntime"
        assert result["recommended"]["output_checked"] is expected
        assert ("output-unchecked" in advice(result)) is not expected


@pytest.mark.slow
def test_the_site_does_not_call_such_a_case_the_fastest_either(lab, store):
    store(case(10, warnings=[WRONG]), case(50, "GPU=0"))
    store(case(10))
    lab.run("report", "--out", "site")
    index = (lab.cwd / "site/index.html").read_text()
    assert ("GPU=0" in index, "GPU=1" in index) == (True, False)


def test_the_lower_of_a_pipelines_and_a_soaks_rate_counts(lab, store, best, day):
    store(showcase.case(50, "GPU=1"))
    assert best("--target-fps 12")["recommended"]["fps_basis"] == "inference"
    showcase.pipeline(lab.results, None, decode_ms=10, day=day())
    choice = best("--target-fps 12")["recommended"]
    assert (choice["fps_basis"], choice["fps"]) == ("frame", pytest.approx(1000 / 73.4, rel=0.03))
    showcase.soak(lab.results, None, step_s=400, day=day())
    showcase.soak(lab.results, None, windows=20, day=day())  # It ends before the board is hot.
    result = best("--target-fps 12")
    assert result["recommended"] is None
    choice = result["nearest"]
    assert (choice["fps_basis"], choice["fps"]) == ("sustained", pytest.approx(10, rel=0.01))
    # A neighbour has no such runs, so it is recommended, but not without a word.
    store(showcase.case(55, "GPU=1 OPENMP=1"))
    message = advice(best("--target-fps 12"))["rate-may-be-lower"]["message"]
    assert "soak became 1.99x slower" in message
    assert "expect about 7.6 FPS, which misses the target" in message


def test_a_pipeline_that_failed_does_not_hide_the_sweep(lab, store, best, day):
    footage = showcase.pipeline(lab.results, None, day=day()).run().recipe.footage
    store(case(50))
    store(case(1, status="failed"), recipe={"footage": footage})
    result = best()
    assert result["recommended"]["rates"].keys() == {"inference", "frame"}
    assert result["left_out"][0]["reason"] == "The pipeline could not time it."


def test_only_the_warm_passes_of_a_log_count(lab, best):
    demo = [*samples.table(), *["FPS:90.0 \t AVG_FPS:90.0"] * 5]
    logs = {"cold": samples.alexeyab(5), "demo": demo, "warm": samples.alexeyab(900, 50, 50, 50)}
    for name, lines in logs.items():
        lab.run("import", lab.write(f"{name}.txt", samples.text(lines)), "--board", "nano")
    result = best()
    assert [round(choice["fps"]) for choice in result["choices"]] == [20]
    assert {each["reason"].split()[2] for each in result["left_out"]} == {"cold", "has"}


def test_the_next_sweep_can_be_pasted(lab, standin, best):
    lab.sweep("--source", standin, "--flag", "OPENMP=0", "--size", "416", *QUICK, "--launches", "2")
    result = best("latest --target-fps 200")
    assert (result["recommended"], result["nearest"]["engine"]) == (None, "darknet")
    _, *words = shlex.split(advice(result)["next-sweep"]["command"])
    planned = lab.run(*words[:-2], "--dry-run", "--json").json
    assert [each["size"] for each in planned["cases"]] == ["192x192"]
    assert words[-2:] == ["--engine", "darknet,opencv,onnxruntime"]


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "5W"])
def test_a_bad_limit_is_refused(lab, value):
    assert f"--max-power cannot be {value!r}" in lab.refused("best", f"--max-power={value}")


def test_a_damaged_newest_run_is_not_passed_over(lab, store):
    store(case(20))
    (store(case(50)).path / "cases.json").write_text("[")
    assert "The newest run on nano" in lab.refused("best")
