"""SVG drawings as pixels."""

import io
import re
from pathlib import Path

import matplotlib
import resvg_py
from lxml import etree
from PIL import Image

from coherence_eval.authoring.pictures import ICON, Unusable, is_icon

SIDE = 1_024

# Labels must show on a machine without fonts too.
_FONT = "DejaVu Sans"
_FONT_FILE = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
_PIXELS = re.compile(r"(\d+(?:\.\d+)?)(?:px|pt)?")


def rasterise(data: bytes) -> Image.Image:
    drawing = etree.fromstring(data)
    size = _declared_size(drawing)
    if size and is_icon(*size):
        raise Unusable(ICON, f"{size[0]:g} x {size[1]:g} px")
    # The renderer would follow a link to any file on the machine.
    for element in drawing.iter("{*}image", "{*}feImage"):
        for name, value in element.items():
            if str(name).endswith("href") and not str(value).startswith(("#", "data:image/")):
                element.set(name, "")
    png = resvg_py.svg_to_bytes(
        svg_string=etree.tostring(drawing, encoding="unicode"),
        width=SIDE,
        height=SIDE,
        dpi=96,
        font_files=[str(_FONT_FILE)],
        font_family=_FONT,
        serif_family=_FONT,
        sans_serif_family=_FONT,
    )
    return Image.open(io.BytesIO(png))


def _declared_size(drawing: etree._Element) -> tuple[float, float] | None:
    sides = [drawing.get("width", ""), drawing.get("height", "")]
    if not any(sides):
        sides = drawing.get("viewBox", "").replace(",", " ").split()[2:]
    numbers = [float(match[1]) for side in sides if (match := _PIXELS.fullmatch(side))]
    return (numbers[0], numbers[1]) if len(numbers) == 2 else None
