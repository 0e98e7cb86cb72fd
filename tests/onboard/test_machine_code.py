"""Test the digests of a layer's machine code, on a small program and on listings from ARM."""

import subprocess

import pytest

from edgebench.onboard import machine_code

PROGRAM = r"""
__asm__(".text; .fill %d");
const char *volatile text = "%s";
float total;
__attribute__((noinline)) void gemm(float *x, int n) { while (n--) total += x[n] %s 3.7f; }
__attribute__((noinline)) void forward_convolutional_layer(float *x, int n) { gemm(x, n); }
__attribute__((noinline)) void forward_maxpool_layer(float *x, int n) { while (n--) total *= *x++; }
void forward_maxpool_layer_gpu(void) { total %s= 5; }
int main(void) { return 0; }
"""
ARM64 = """
0000000000000{0}00 <forward_yolo_layer>:
 {0}00:\tadrp\tx1, {1}000 <table+0x{2}>
 {0}04:\tldr\ts1, [x1, #{2}]
 {0}08:\tadd\tx1, x1, #0x{2}
 {0}0c:\tldr\ts0, [x1, #{3}]
 {0}10:\tb.ne\t{0}04 <forward_yolo_layer+0x4>  // b.any
"""


def test_only_a_change_of_code_changes_the_digest_of_the_code(tmp_path):
    def kernels(padding, text, operator):
        program = tmp_path / "program"
        source = PROGRAM % (padding, text, operator, operator)
        argv = ["cc", "-O2", "-fPIE", "-pie", "-x", "c", "-", "-o", program]
        subprocess.run(argv, input=source, text=True, check=True)
        return machine_code.kernels(program)

    plain, shifted = kernels(64, "", "*"), kernels(96, "moves the data" * 9, "*")
    changed = kernels(64, "", "/")
    assert set(plain) == {"convolutional", "maxpool"}
    for name, kernel in plain.items():
        assert kernel["code"] == shifted[name]["code"]
        assert kernel["placement"] != shifted[name]["placement"]
    assert plain["convolutional"]["code"] != changed["convolutional"]["code"]
    assert plain["maxpool"]["code"] == changed["maxpool"]["code"]
    assert machine_code.kernels(tmp_path / "absent") == {}


@pytest.mark.parametrize(("other", "is_same"), [((9, 22, 48, 8), True), ((7, 11, 16, 4), False)])
def test_arm_addresses_are_ignored_but_the_offset_of_a_field_is_not(other, is_same):
    ours, theirs = (
        machine_code.of_listing(ARM64.format(*each))["yolo"] for each in ((7, 11, 16, 8), other)
    )
    assert (ours == theirs) == is_same
