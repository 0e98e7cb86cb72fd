"""The real OpenCV, claiming a CUDA build. STANDIN_GPU is `used`, `unused` or `absent`."""

import os
import sys
from pathlib import Path

sys.path.remove(str(Path(__file__).parent))
del sys.modules["cv2"]
import cv2 as real  # noqa: E402

GPU = os.environ.get("STANDIN_GPU")
read = real.dnn.readNetFromDarknet


class Net:
    def __init__(self, *files):
        self.net = read(*files)

    def __getattr__(self, name):
        return (lambda _: None) if name.startswith("setPreferable") else getattr(self.net, name)

    def dump(self):
        return self.net.dump().replace("OCV/CPU", "CUDA/CUDA" if GPU == "used" else "OCV/CPU")


real.getBuildInformation = lambda: "  NVIDIA CUDA: YES (ver 10.2)\n  cuDNN: YES (ver 8.2.1)\n"
if GPU != "absent":
    real.dnn.getAvailableTargets = lambda _: [real.dnn.DNN_TARGET_CUDA]
    real.dnn.readNetFromDarknet = Net
