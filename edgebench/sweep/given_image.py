"""`--image` and `--names`, as a run keeps them."""

from edgebench import textfiles
from edgebench.errors import InputError
from edgebench.store.answers import ImageRef
from edgebench.sweep import pictures
from edgebench.sweep.inputs import Inputs
from edgebench.sweep.request import Request

_LONGEST_SIDE = 1024


def read(request: Request, old: ImageRef | None, inputs: Inputs) -> ImageRef | None:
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
