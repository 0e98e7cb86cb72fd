"""The fixed input on which each case's output is checked, and which case sets the standard."""

import hashlib
from collections.abc import Sequence

from edgebench import textfiles
from edgebench.darknet.cache import Cache
from edgebench.darknet.layers import Shape
from edgebench.errors import InputError
from edgebench.store.answers import CheckSpec, Device, ImageRef
from edgebench.store.records import Case
from edgebench.sweep import pictures
from edgebench.sweep.inputs import Inputs
from edgebench.sweep.request import Request

_LONGEST_SIDE = 1024  # of the copy that a run keeps
_GENERATED_SIZE = 640, 480


def image(request: Request, old: ImageRef | None, inputs: Inputs) -> ImageRef | None:
    if request.image:
        pixels = pictures.read(request.image)
        height, width = pixels.shape[:2]
        if (scale := _LONGEST_SIDE / max(width, height)) < 1:
            pixels = pictures.resized(pixels, *(max(1, round(scale * n)) for n in (width, height)))
        file = inputs.add(pictures.encode(pixels, ".png"), ".png")
        old = ImageRef(name=request.image.name, file=file)
    if not request.names:
        return old
    if not old:
        raise InputError("--names labels the detections in an image.", "Give --image too.")
    names = tuple(map(str.strip, textfiles.read_text(request.names).strip().split("\n")))
    if not any(names):
        raise InputError(f"{request.names} is empty.", "It should have a class on each line.")
    return old.model_copy(update={"class_names": names})


class Questions:
    def __init__(self, png: bytes | None, cases: Sequence[Case], cache: Cache) -> None:
        """With no `png`, the image is generated."""
        self._given = png is not None
        self._pixels = cache.once(
            ("image", png),
            lambda: pictures.decode(png, "image") if png else pictures.scene(*_GENERATED_SIZE),
        )
        self._order = {case.id: n for n, case in enumerate(sorted(cases, key=_ornament))}
        self._cache = cache
        self._blobs: dict[Shape, str] = {}

    def input(self, shape: Shape) -> str:
        """The blob to upload."""
        if shape not in self._blobs:
            data = pictures.network_input(self._pixels, shape)
            self._blobs[shape] = self._cache.add_bytes(data, ".input")
        return self._blobs[shape]

    def spec(self, case: Case, shape: Shape, device: Device, is_detector: bool) -> CheckSpec:
        assert case.weights
        asked = (case.model_id, case.size, case.weights.sha256, self.input(shape))
        trained = not case.weights.generated
        return CheckSpec(
            question=hashlib.sha256(repr(asked).encode()).hexdigest(),
            plainness=self._order[case.id],
            fork=case.fork,
            device=device,
            cudnn=case.flags.get("CUDNN") == "1",
            half=case.flags.get("CUDNN_HALF") == "1",
            trained=trained,
            detects=trained and self._given and is_detector,
        )


def _ornament(case: Case) -> tuple[bool, bool, int]:
    """Between equals, the case that was named first is the plainer."""
    on = [name for name, value in case.flags.items() if value != "0"]
    return case.patch is not None, "GPU" in on, len(on)
