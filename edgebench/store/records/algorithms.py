"""These records say which cuDNN algorithm each convolution ran, and how fast the others are."""

from edgebench.store.records.base import Record

VARIABLE = "algorithms"  # This is the case variable that --algorithms sets.
# cuDNN's names without their prefixes, in the order of its enums.
ALGORITHMS = (
    *("IMPLICIT_GEMM", "IMPLICIT_PRECOMP_GEMM", "GEMM", "DIRECT"),
    *("FFT", "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"),
)
DATA_TYPES = ("FLOAT", "DOUBLE", "HALF")
MATH_TYPES = ("DEFAULT", "TENSOR_OP", "TENSOR_OP_ALLOW_CONVERSION", "FMA")


class Convolution(Record):
    """This is one call to cudnnConvolutionForward. A recurrent layer makes several."""

    layer: int
    algorithm: str
    data_type: str | None
    math_type: str | None
    workspace_bytes: int | None  # The algorithm needs this much.
    free_bytes: int | None  # The device had this much free when darknet chose.


class AlgorithmTime(Record):
    ms: float | None  # It is None if the workspace did not fit.
    workspace_bytes: int


class AlgorithmTimes(Record):
    """This holds the time of each algorithm that cuDNN supports for one convolution."""

    layer: int
    key: tuple[int, ...]  # onboard/probe/algorithm_table.h describes it.
    darknet: str  # darknet chose this one in the process that measured.
    fastest: str  # It is darknet's choice, unless another is clearly faster.
    times: dict[str, AlgorithmTime]
