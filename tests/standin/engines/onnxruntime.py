"""The real ONNX Runtime, pretending to have a GPU. STANDIN_FAULT makes it fall back quietly."""

import json
import os
import sys
import time
from pathlib import Path

sys.path.remove(str(Path(__file__).parent))
del sys.modules["onnxruntime"]
import onnxruntime as real  # noqa: E402

CPU, CUDA, TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
FAULT = os.environ.get("STANDIN_FAULT")


class Session(real.InferenceSession):
    def __init__(self, model, options, providers, settings):
        super().__init__(model, options, [CPU])
        self.started = providers[1:] if FAULT == "not-started" else providers
        if self.started[0] == TENSORRT:
            engine = Path(settings[0]["trt_engine_cache_path"], "built.engine")
            if not engine.exists():
                time.sleep(0.3)
                engine.write_text(settings[0]["trt_fp16_enable"])

    def get_providers(self):
        return self.started

    def end_profiling(self):
        path = Path(super().end_profiling())
        events = json.loads(path.read_text())
        left_to_cpu = {"convolutions": "Conv", "pooling": "MaxPool"}.get(FAULT, "nothing")
        for event in (each for each in events if each["cat"] == "Node"):
            on_cpu = left_to_cpu in event["args"]["op_name"]
            event["args"]["provider"] = CPU if on_cpu else self.started[0]
            event["dur"] = 1  # A GPU's node returns before its work is done.
        path.write_text(json.dumps(events))
        return str(path)


real.InferenceSession = Session
real.get_available_providers = lambda: [TENSORRT, CUDA, CPU]
