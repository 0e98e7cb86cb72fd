"""Plan the output check: the input of each case, and which case the others are compared with."""

import hashlib
from collections.abc import Iterable
from typing import Any

from edgebench.analysis.algorithms import runs_fastest
from edgebench.darknet.cache import Cache
from edgebench.darknet.layers import Shape
from edgebench.darknet.network import Network
from edgebench.store.records.output_check import CheckSpec
from edgebench.store.records.run import Case
from edgebench.sweep.inputs import images
from edgebench.sweep.plan.engines.engine import JobPart


class CheckInputs:
    def __init__(
        self, png: bytes | None, cases: Iterable[Case], cache: Cache, dry_run: bool
    ) -> None:
        """Use a generated image if `png` is None."""
        self._is_users_image = png is not None
        self._pixels = cache.once(("image", png), lambda: images.of_output_check(png))
        self._ranks = {case.id: n for n, case in enumerate(sorted(cases, key=_reference_rank))}
        self._cache, self._dry_run = cache, dry_run
        self._blobs: dict[Shape, str] = {}

    def input_blob(self, shape: Shape) -> str:
        """Cache the image as a network input of this shape, and return the name of its blob."""
        if self._dry_run:  # Nothing is uploaded, and many sizes would fill the disk.
            return "not-made.input"
        if shape not in self._blobs:
            data = images.network_input(self._pixels, shape)
            self._blobs[shape] = self._cache.add_bytes(data, ".input")
        return self._blobs[shape]

    def spec(self, part: JobPart, network: Network) -> CheckSpec:
        case = part.case
        assert case.weights
        identity = (case.model_id, case.size, case.weights.sha256, self.input_blob(network.input))
        trained = not case.weights.generated
        fields: dict[str, Any] = {"fork": case.fork, **part.check_fields}
        return CheckSpec(
            question=hashlib.sha256(repr(identity).encode()).hexdigest(),
            plainness=self._ranks[case.id],
            trained=trained,
            detects=trained and self._is_users_image and network.is_detector,
            **fields,
        )


def _reference_rank(case: Case) -> tuple[int, ...]:
    """Prefer no patch, darknet, no GPU, darknet's algorithms, few flags, and the first case.

    OpenCV comes after ONNX Runtime, because only the converted model has darknet's arithmetic.
    """
    flags_on = [name for name, value in case.flags.items() if value != "0"]
    uses_gpu = "GPU" in flags_on or ":" in case.engine
    engine = not case.is_darknet, uses_gpu, case.engine.startswith("opencv")
    return case.patch is not None, *engine, runs_fastest(case), len(flags_on)
