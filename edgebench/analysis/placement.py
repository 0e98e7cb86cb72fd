"""Find the types of layer whose machine code is the same in two builds, at other addresses."""

from edgebench.store.records.run import Case

_GPU_BACK_ENDS = ("CUDA", "OpenCL")


def differs_alone(base: Case, new: Case, is_one_run: bool) -> set[str]:
    """Return the types of layer that differ in placement, and in nothing else that is known."""
    a, b = base.build, new.build
    if not (a and a.kernels and b and b.kernels) or a.back_end in _GPU_BACK_ENDS:
        return set()
    # The digests do not cover shared libraries, which can change between runs.
    same_libraries = is_one_run or a.dependencies_sha256 == b.dependencies_sha256
    same_variables = base.run_time_variables(()) == new.run_time_variables(())
    if not (
        same_libraries and same_variables and (a.back_end, a.threads) == (b.back_end, b.threads)
    ):
        return set()
    return {
        name
        for name, ours in a.kernels.items()
        if (theirs := b.kernels.get(name))
        if ours.code == theirs.code and ours.placement != theirs.placement
    }
