"""Some trees use cuDNN in ways of their own, and their cases must say so."""

import pytest

from edgebench.darknet import failures
from edgebench.darknet.forks import Darknet
from edgebench.darknet.forks.alexeyab import ALEXEYAB
from edgebench.darknet.output import parse
from edgebench.darknet.tree import Tree
from edgebench.store.folder import StepResult
from edgebench.store.records.builds import Build
from edgebench.store.records.conditions import (
    BoardState,
    LaunchObservation,
    LayerClocks,
    TelemetrySample,
)
from edgebench.store.records.layers import LayerPass
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.output_check import CheckSpec
from edgebench.sweep.collect import nvidia, output_check, telemetry
from edgebench.sweep.collect.timing_warnings import timing_warnings
from tests.support import runs
from tests.support.lab import QUICK, codes

LIMIT = "fwd_results[i].memory <= workspace_size_specify"
CONVERSION = "cudnnSetConvolutionMathType(d, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION);"


@pytest.mark.parametrize(
    ("fact", "with_it", "without_it"),
    [
        ("allows_cudnn8_workspace", f"if (({LIMIT} || fastest) && b)", f"if ({LIMIT} &&\n b)"),
        ("converts_to_half", f"    {CONVERSION} // on", f"    // {CONVERSION}"),
        ("half_on_any_gpu", "CUDNN_DATA_HALF", "CUDNN_DATA_HALF; if (compute_capability > 7)"),
    ],
)
def test_a_fact_is_read_from_the_code(fact, with_it, without_it):
    trees = (Darknet(Tree({"src/a.c": code.encode()}), ALEXEYAB) for code in (with_it, without_it))
    assert [getattr(tree, fact) for tree in trees] == [True, False]


def with_cudnn(factor, version, allows_workspace):
    versions = {"cudnn_loaded": version, "cudnn_header": version}
    build = Build(key="k", source_sha256="a" * 64, allows_workspace=allows_workspace, **versions)
    return runs.case(factor, flags={"GPU": "1", "CUDNN": "1"}, build=build, cudnn=version)


@pytest.mark.parametrize(
    ("version", "allows", "known"),
    [
        ("8.0.0", True, ["known-cudnn-8.0"]),
        ("8.0.0", None, ["known-cudnn-8.0"]),
        ("8.0.0", False, ["known-no-workspace"]),
        ("8.2.1", False, ["known-no-workspace"]),
        ("8.2.1", True, []),
    ],
)
def test_the_workspace_bug_is_told_from_the_slow_down_of_cudnn_8_0(lab, version, allows, known):
    old, new = with_cudnn(1, "7.6.3", allows), with_cudnn(3, version, allows)
    runs.store(lab, "r", old, new, compute_capability="5.3", cudnn="8.0.0.180")
    findings = lab.run("compare", "r:cudnn=7.6.3", f"r:cudnn={version}", "--json").json["findings"]
    all_codes = [each["code"] for each in findings]
    assert [code for code in all_codes if code.startswith("known-")] == known
    assert "other-cudnn-loaded" not in all_codes
    assert not list(nvidia.warnings(old))
    warned = [warning.code for warning in nvidia.warnings(new)]
    assert warned == (["cudnn-no-workspace"] if allows is False else [])


def test_a_run_without_the_option_is_paired_with_the_systems_cudnn(lab):
    flags = {"GPU": "1", "CUDNN": "1"}
    runs.store(lab, "before", runs.case(flags=flags))
    both = runs.case(flags=flags, cudnn="system"), runs.case(3, flags=flags, cudnn="7.6.3")
    runs.store(lab, "after", *both)
    result = lab.run("compare", "before", "after", "--json").json
    assert [case["ratio"] for case in result["cases"]] == [pytest.approx(1)]
    assert "flags-differ" not in [each["code"] for each in result["findings"]]


@pytest.mark.parametrize(
    ("capability", "tree", "arithmetic"),
    [
        ("7.2", {}, "cudnn"),
        ("7.2", {"converts_to_half": True}, "fp16"),
        ("5.3", {"converts_to_half": True}, "cudnn"),
        ("5.3", {"half": True}, "cudnn"),
        ("5.3", {"half": True, "half_on_any_gpu": True}, "fp16"),
    ],
)
def test_the_tolerance_follows_what_the_tree_lets_cudnn_do(capability, tree, arithmetic):
    fields = {"question": "a" * 64, "plainness": 0, "fork": "", "device": "cuda", "cudnn": True}
    spec = CheckSpec(**fields, trained=False, detects=False, **{"half": False} | tree)
    parsed = parse(f"edgebench-probe compute_capability {capability}\n", "")
    assert output_check._arithmetic(spec, parsed) == arithmetic


def test_the_clocks_of_benchmark_layers_leave_out_its_loading():
    observed = LaunchObservation(state=BoardState(clocks_locked=False), started_s=0, ended_s=10)
    clocks = {1: 900, 9.2: 100, 9.7: 300}
    samples = [TelemetrySample(t_s=t, source="sysfs", gpu_mhz=mhz) for t, mhz in clocks.items()]
    text = "\n".join(sample.model_dump_json() for sample in samples)
    result = StepResult(Outcome(step="s", ok=True, seconds=1, observed=observed), "", "", text)
    assert telemetry.layer_clocks(result, 1000, ()) == LayerClocks(locked=False, gpu_mhz=200)
    assert telemetry.layer_clocks(result, 100, ()).gpu_mhz is None


def timer_warnings(native_ms, locked, gpu_mhz=900):
    """The probe's pass takes 100 ms, at 900 MHz."""
    case = runs.case(state={"clocks_locked": locked}, power={"gpu_mhz": 900}, layer_timer="native")
    changes = {
        "layer_passes": (LayerPass(total_ms=native_ms, layers_ms=()),),
        "layer_clocks": LayerClocks(locked=locked, gpu_mhz=gpu_mhz),
    }
    launches = tuple(launch.model_copy(update=changes) for launch in case.launches)
    case = case.model_copy(update={"launches": launches})
    return [warning.message for warning in timing_warnings(case, None)]


def test_locked_clocks_make_the_timers_agree_more_closely():
    assert not timer_warnings(118, locked=False)
    assert not timer_warnings(108, locked=True)
    assert timer_warnings(118, locked=True)
    assert timer_warnings(85, locked=True)
    (message,) = timer_warnings(200, locked=False, gpu_mhz=300)
    assert "900 MHz in the probe and 300 MHz" in message
    assert "--max-clocks" in message


GRAPH = """
    if (*net.cuda_graph_ready) { /* a replay calls no layer */
        begin_pass();
        do_layer(0);
        return NULL;
    }
    *net.cuda_graph_ready = net.use_cuda_graph;
    take_input(input);"""


def test_a_cuda_graph_is_timed_and_the_layers_are_seen_without_it(lab, standin):
    edits = {
        "src/network.h": (
            "layer *layers; }",
            "layer *layers; int use_cuda_graph, *cuda_graph_ready; }",
        ),
        "src/network.c": ("sizeof(layer))}", "sizeof(layer)), 1, calloc(1, sizeof(int))}"),
        "cfg/yolov3-tiny.cfg": ("[net]", "[net]\nuse_cuda_graph=1"),
    }
    for name, (old, new) in edits.items():
        text = (standin / name).read_text().replace("\n    take_input(input);", GRAPH)
        assert old in text
        (standin / name).write_text(text.replace(old, new))
    options = "--source", standin, "--flag", "GPU=1", *QUICK
    (case,) = lab.sweep(*options)["cases"]
    assert (codes(case), case["layer_timer"]) == (["cuda-graph"], "probe")
    assert case["latency_ms"]["value"] == pytest.approx(12.5)
    assert [layer["ms"] for layer in case["layers"]] == pytest.approx([12, 1, 6, 0.5])
    assert case["output"]["wrong"] is False
    for option in (("--timer", "native"), ("--flag", "CUDNN=1", "--algorithms", "fastest")):
        assert "use_cuda_graph" in lab.refused("sweep", "--board", "local", *options, *option)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("* Error message:  CUDA memory allocation failed (1.2 GiB).", "gpu-out-of-memory"),
        ("* Error message:  cudaHostAlloc() failed, k=1, num=2l", "gpu-out-of-memory"),
        ("* Error message:  cuDNN current error: status=8, CUDNN_STATUS_BAD_PARAM", "cudnn-error"),
        ("Could not load library libcudnn_cnn_infer.so.8. Error: libz.so", "cudnn-missing"),
        ("Could not load library libcublasLt.so.12. Error: none", "cudnn-missing"),
        ("Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so}", "cudnn-missing"),
        (" Error: cuDNN isn't found FWD algo for convolution.", "cudnn-no-algorithm"),
        ("Error: cuDNN hasn't found BWD-data algo for convolution", "cudnn-no-algorithm"),
        ("nvcc fatal   : Value 'c++17' is not defined for option 'std'", "cuda-too-old"),
    ],
)
def test_an_error_text_has_its_cause(text, code):
    assert failures.in_text(text).code == code
