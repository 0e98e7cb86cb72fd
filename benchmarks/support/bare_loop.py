"""A bare loop around OpenCV or ONNX Runtime, with the library's defaults and none of our code.

It takes the place of the driver in a case's folder, and prints only what the runner needs.
"""

import os
import signal
import sys
import time

import numpy as np

cfg, size, weights, passes = os.environ["PLAIN_CFG"], int(os.environ["SIZE"]), *sys.argv[1:3]
image = np.random.default_rng(0).random((1, 3, size, size), "float32")
if os.path.realpath(weights).endswith(".onnx"):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # as in the driver
    import onnxruntime

    session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])

    def run():
        return session.run(None, {"input": image})
else:
    import cv2

    net = cv2.dnn.readNetFromDarknet(cfg, weights)
    names = net.getUnconnectedOutLayersNames()

    def run():
        net.setInput(image)
        return net.forward(names)


def time_pass(key):
    started = time.perf_counter()
    run()
    print(f"edgebench-probe {key} {1000 * (time.perf_counter() - started)}", flush=True)


for _ in range(int(passes)):
    time_pass("pass")
while "EDGEBENCH_TURNS" in os.environ:
    os.kill(0, signal.SIGSTOP)
    time_pass("turn")
