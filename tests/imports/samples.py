"""Logs of a made-up network, in the line formats of each fork. Every figure is invented."""

HEADER = "   layer   filters  size/strd(dil)      input                output"
NANO = "NVIDIA Tegra X1"


def banner(cuda=10000, cudnn="7.6.3", gpu=NANO, capability=530, half=(True, 0)):
    compiled = ", CUDNN_HALF=1" * half[0]
    return [
        f" CUDA-version: {cuda} ({cuda}), cuDNN: {cudnn}{compiled}, GPU count: 1  ",
        " OpenCV version: 4.1.1",
        f" 0 : compute_capability = {capability}, cudnn_half = {half[1]}, GPU: {gpu} ",
    ]


def table(width=96, filters=24):
    w, half = width, width // 2
    return [
        HEADER,
        f"   0 conv      8       3 x 3/ 1   {w:4} x  64 x   3 -> {w:4} x  64 x   8 0.003 BF",
        f"   1 max                2x 2/ 2   {w:4} x  64 x   8 -> {half:4} x  32 x   8 0.000 BF",
        f"   2 route  1 \t\t                       1/2 -> {half:4} x  32 x   4 ",
        f"   3 conv   {filters:4}       1 x 1/ 1   {half:4} x  32 x   4 -> "
        f"{half:4} x  32 x{filters:4} 0.012 BF",
        "   4 yolo",
        "Total BFLOPS 0.015 ",
        "Loading weights from backup/bees.weights...",
        "Done! Loaded 5 layers from weights-file ",
    ]


def layer_times(*times, word="fw-layer"):
    lines = [
        f" {word} {i} - type: 0 - {ms:f} ms - avg_time 99.000000 ms " for i, ms in enumerate(times)
    ]
    return [
        *lines,
        "Sorted by time (forward):",
        "0 - fw-sort-layer 0 - type: 0 - avg_time 99.0 ms ",
    ]


def passes(*times):
    lines = [" seen 64, trained: 12 K-images (0 Kilo-batches_64) "]
    for ms in times:
        lines.append("Enter Image Path:  Detection layer: 4 - type = 28 ")
        lines += [f"hive.jpg: Predicted in {ms:f} milli-seconds.", "bee: 91%"]
    return lines


def alexeyab(*times, **options):
    return [*banner(**options), *table(), *passes(*times)]


PJREDDIE_TABLE = [
    "layer     filters    size              input                output",
    "    0 conv      8  3 x 3 / 1    96 x  64 x   3   ->    96 x  64 x   8  0.003 BFLOPs",
    "    1 max          2 x 2 / 2    96 x  64 x   8   ->    48 x  32 x   8",
    "    2 route  1",
    "    3 conv     24  1 x 1 / 1    48 x  32 x   8   ->    48 x  32 x  24  0.012 BFLOPs",
    "    4 yolo",
    "Loading weights from bees.weights...Done!",
]


def seconds(value):
    return f"hive.jpg: Predicted in {value:f} seconds."


def ticks(conv_us, yolo_us, wall_s):
    return [
        "opencl_push_array\t5a10f0\t300",
        "gemm_kernel\t70",
        "gemm_kernel\t30",
        f"FW CONVOLUTIONAL\t{conv_us}",
        "opencl_pull_array\t5b20a0\t900",
        f"FW YOLO\t{yolo_us}",
        seconds(wall_s),
    ]


def text(lines):
    return "\n".join(lines) + "\n"


def passes_of(case):
    return [launch["passes_ms"] for launch in case["launches"]]
