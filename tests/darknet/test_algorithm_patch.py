import subprocess

import pytest

from edgebench.darknet import algorithm_patch, patches
from edgebench.darknet import tree as trees
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError
from tests.support.cudnn import make_cudnn_standin
from tests.support.tools import PROJECT

KEY = (8000, 0, 1, 3, 32, 32, 8, 3, 3, 3, 1, 1, 1, 1, 1, 1)
INCLUDE = '#include "edgebench_algorithms.h"\n'
CALL = "void f() { cudnnConvolutionForward (h); }\n"
HEADERS = PROJECT / ".tools" / "headers"


def patched(tree, algorithm="WINOGRAD"):
    diff = algorithm_patch.write(tree, {KEY: algorithm}, "darknet")
    return patches.apply(tree, patches.parse(diff, "p"), "p").tree


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#include <a.h>\n#include <b.h>\n", "#ifdef CUDNN\n"),
        ("#ifdef A\n#include <a.h>\n#if B\n#endif\n#else\nint b;\n#endif\n", "int c;\n"),
        ("#ifdef GPU\n # include <a.h>\n", "#if B\n#else\n#endif\n"),
    ],
)
def test_the_header_is_included_wherever_the_call_is_compiled(before, after):
    tree = patched(Tree({"src/a.cu": (before + after + CALL).encode()}))
    call = CALL.replace("cudnnConvolutionForward", "edgebench_convolution_forward")
    assert tree.text("src/a.cu") == before + INCLUDE + after + call


def test_git_applies_it_to_windows_line_ends_and_an_open_last_line(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Makefile").touch()
    (tmp_path / "src/a.c").write_bytes(b"#include <a.h>\r\n/* \xe9 */\r\n" + CALL.strip().encode())
    diff = algorithm_patch.write(trees.from_folder(tmp_path), {KEY: "GEMM"}, "darknet")
    subprocess.run(["git", "apply"], input=diff, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "src/a.c").read_bytes() == (
        b'#include <a.h>\r\n#include "edgebench_algorithms.h"\r\n/* \xe9 */\r\n'
        b"void f() { edgebench_convolution_forward (h); }"
    )


def test_a_patched_tree_gets_a_new_table():
    macro = b"#define cudnnConvolutionForward(h) other(h)\n"
    tree = Tree({"src/a.c": f"#include <a.h>\n{CALL}".encode(), "src/rocm.h": macro})
    assert patched(patched(tree), "FFT").files == patched(tree, "FFT").files
    assert patched(tree).files["src/rocm.h"] == macro
    with pytest.raises(InputError, match="already has"):
        patched(patched(tree))


@pytest.mark.parametrize(
    ("path", "code", "reason"),
    [
        ("src/a.c", "#include <a.h>\n", "never calls"),
        ("src/a.h", f"#include <a.h>\n{CALL}", "in a header"),
        ("src/a.c", CALL, "no #include"),
    ],
)
def test_a_tree_that_cannot_be_patched_says_why(path, code, reason):
    with pytest.raises(InputError, match=f"cannot be patched.*{reason}"):
        patched(Tree({path: code.encode()}))


# This is all that the probe needs from a fork, on top of NVIDIA's own headers.
_FORK = """
#include <cuda_runtime.h>
#include <cudnn.h>
enum { REGION, COST };
typedef struct { int index; } network_state;
typedef struct layer {
    int type, outputs;
    float *output, *output_gpu;
    void (*forward_gpu)(struct layer, network_state);
} layer;
typedef struct { int n, w, h, c; layer *layers; } network;
extern int gpu_index;
float *network_predict(network, float *);
void cuda_set_device(int);
void cuda_pull_array(float *, float *, size_t);
"""


@pytest.mark.slow
@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("major", [7, 8, 9])
def test_the_probe_and_the_patch_compile_against_real_headers(tmp_path, major, language):
    folders = HEADERS / f"cudnn{major}", HEADERS / "cuda"
    if not all(folder.exists() for folder in folders):
        pytest.skip("needs NVIDIA's headers, which `make test-slow` gets from micromamba")
    tree = make_cudnn_standin(tmp_path / "darknet")
    (tree / "src/network.h").write_text(f"#pragma once{_FORK}")
    (tree / "edgebench").mkdir()
    for file in (PROJECT / "edgebench/onboard/probe").iterdir():
        (tree / "edgebench" / file.name).write_bytes(file.read_bytes())
    # The pointer has cuDNN's own type, so the compiler checks the wrapper's arguments.
    checks = f"""
        #if CUDNN_MAJOR != {major} || !defined(SEES_ALGORITHMS)
        #error wrong headers
        #endif
        __typeof__(cudnnConvolutionForward) *wrapper = __wrap_cudnnConvolutionForward;
    """
    with (tree / "edgebench/probe.c").open("a") as probe:
        probe.write(checks)
    arguments = ", ".join(["0"] * 7 + ["CUDNN_CONVOLUTION_FWD_ALGO_GEMM"] + ["0"] * 5)
    code = f'#include "network.h"\nint f(void) {{ return cudnnConvolutionForward({arguments}); }}\n'
    for path, data in patched(Tree({"src/call.c": code.encode()})).files.items():
        (tree / path).write_bytes(data)
    defines = "GPU", "CUDNN", "EB_ALGORITHMS", "EB_NETWORK_BY_VALUE", "EB_PARSE_ARGUMENTS=3"
    options = ["-x", language, "-O2", "-Wall", "-Werror", "-Wno-unused-function", "-c"]
    options += [f"-D{each}" for each in defines] + [f"-isystem{each}" for each in folders]
    command = ["gcc", *options, "edgebench/probe.c", "src/call.c"]
    result = subprocess.run(command, cwd=tree, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
