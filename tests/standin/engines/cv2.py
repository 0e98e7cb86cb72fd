"""The real OpenCV, claiming a CUDA build. It falls back to the CPU unless STANDIN_GPU is set."""

import os
import sys
from pathlib import Path

sys.path.remove(str(Path(__file__).parent))
del sys.modules["cv2"]
import cv2 as real  # noqa: E402

read = real.dnn.readNetFromDarknet


class Net:
    def __init__(self, *files):
        self.net = read(*files)

    def __getattr__(self, name):
        return (lambda _: None) if name.startswith("setPreferable") else getattr(self.net, name)

    def dump(self):
        return self.net.dump().replace("OCV/CPU", "CUDA/CUDA")


real.getBuildInformation = lambda: "  NVIDIA CUDA: YES (ver 10.2)\n  cuDNN: YES (ver 8.2.1)\n"
if os.environ.get("STANDIN_GPU") == "1":
    real.dnn.readNetFromDarknet = Net
