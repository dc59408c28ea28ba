"""From a document's picture to the file that a dataset holds: pixels only, in one format."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from coherence_eval.authoring.likeness import Outline, outline
from coherence_eval.data.images import upright
from coherence_eval.problems import one_line

MAX_STORED_SIDE = 2_048
MIN_SHORT_SIDE = 48
MIN_LONG_SIDE = 100
ICON = "icon or other small picture"

_SKETCH_SIZE = (32, 32)


class Unusable(Exception):
    """Why a picture or a document is left out. The report counts by reason; the detail is this case's own."""

    def __init__(self, reason: str, detail: object = "") -> None:
        super().__init__(reason)
        self.reason = reason
        # An OSError's full text holds a path of this machine.
        self.detail = one_line(getattr(detail, "strerror", None) or detail)


@dataclass(frozen=True, eq=False)
class Prepared:
    jpeg: bytes
    outline: Outline
    sketch: NDArray[np.int16]  # tells which of many look-alikes is the nearest

    def pixels(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg))


def is_icon(width: float, height: float) -> bool:
    return min(width, height) < MIN_SHORT_SIDE or max(width, height) < MIN_LONG_SIDE


def prepare(load: Callable[[], Image.Image]) -> Prepared | Unusable:
    try:
        return _prepared(load())
    except Unusable as problem:
        # A traceback would keep the decoded pixels alive.
        return problem.with_traceback(None)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        return Unusable("unreadable", error)


def _prepared(image: Image.Image) -> Prepared:
    if is_icon(*image.size):
        raise Unusable(ICON, f"{image.width} x {image.height} px")
    image = upright(image)
    image.thumbnail((MAX_STORED_SIDE, MAX_STORED_SIDE), Image.Resampling.LANCZOS)
    if image.getcolors(maxcolors=1):
        raise Unusable("blank")
    image.info.clear()  # Pillow would copy a comment from it
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=92, subsampling=0)
    sketch = np.asarray(image.convert("L").resize(_SKETCH_SIZE, Image.Resampling.LANCZOS), dtype=np.int16)
    return Prepared(jpeg.getvalue(), outline(image), sketch)
