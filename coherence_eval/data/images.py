"""One policy from file to pixels, the same for every runner."""

import io
import math
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import xxhash
from PIL import Image, ImageOps, UnidentifiedImageError

from coherence_eval.config.options import ImagePolicy
from coherence_eval.messages import Failure, Picture

MAX_SIDE = 12_999
MAX_ASPECT_RATIO = 200
MAX_FILE_BYTES = 100 * 2**20
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")

_ORIENTATION_TAG = 0x0112
_PNG_END = b"IEND\xaeB`\x82"

# MAX_SIDE is the limit here, and it is checked before anything is decoded.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def encode(picture: Picture, policy: ImagePolicy, *, for_api: bool = False) -> bytes:
    """The bytes that a model is given. Local runners decode these same bytes, so all see the same pixels."""
    if picture.data is not None:
        return picture.data
    with _blaming(picture):
        data = _read(picture)
        image = open_within_limits(data)
        size = fitted_size(image.size, policy.max_pixels)
        if policy.images == "upstream":
            if size == image.size and not for_api:
                image.load()
                return data
            return _jpeg(image.convert("RGB").resize(size, Image.Resampling.LANCZOS))
        if size == image.size and _can_go_unchanged(image, data):
            return data
        image = upright(image)
        if policy.max_pixels:
            image = image.resize(fitted_size(image.size, policy.max_pixels), Image.Resampling.LANCZOS)
        return _jpeg(image, subsampling=0)


def decode(picture: Picture, policy: ImagePolicy) -> Image.Image:
    """The pixels of `encode`. They are RGB except under upstream's policy, where each runner converts its own way."""
    with _blaming(picture):
        image = Image.open(io.BytesIO(encode(picture, policy)))
        image.load()
        return image


def read_checked(picture: Picture) -> bytes:
    """A sound picture's own bytes."""
    return encode(picture, ImagePolicy("upstream"))


def mime_type(data: bytes) -> str:
    """The type of what `encode` gives an API."""
    return "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"


def fingerprint(picture: Picture) -> str:
    try:
        return xxhash.xxh3_128_hexdigest(_read(picture))
    except (OSError, ValueError):
        return "unreadable"


def open_within_limits(data: bytes) -> Image.Image:
    """Read a picture's header. Raises ValueError or OSError with the reason where it cannot be used."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        raise ValueError(f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except Image.DecompressionBombError:
        raise ValueError(f"over the limit of {MAX_SIDE:,} px a side") from None
    short, long = sorted(image.size)
    if long > MAX_SIDE:
        raise ValueError(f"{image.width} x {image.height} px is over the limit of {MAX_SIDE:,} px a side")
    if long > short * MAX_ASPECT_RATIO:
        raise ValueError(f"{image.width} x {image.height} px is over the limit of {MAX_ASPECT_RATIO}:1")
    return image


def upright(image: Image.Image) -> Image.Image:
    """The first frame as a viewer shows it: turned by its EXIF tag, 8-bit RGB, transparency on white."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = image.convert("I").point(lambda value: value * (1 / 257)).convert("L")
    if not image.has_transparency_data:
        return image.convert("RGB")
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    canvas = Image.new("RGB", image.size, "white")
    canvas.paste(layer, mask=layer)
    return canvas


def fitted_size(size: tuple[int, int], max_pixels: int | None) -> tuple[int, int]:
    width, height = size
    if not max_pixels or width * height <= max_pixels:
        return size
    scale = math.sqrt(max_pixels / (width * height))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _read(picture: Picture) -> bytes:
    if picture.forbidden:
        raise ValueError("the path climbs out of the images folder")
    status = os.stat(picture.path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("not a file")
    if status.st_size > MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {MAX_FILE_BYTES // 2**20} MB a file")
    with open(picture.path, "rb", buffering=0) as file:
        return file.readall()


def _can_go_unchanged(image: Image.Image, data: bytes) -> bool:
    """Whether the file is already what the policy asks for. Its end marker shows that it was not cut short."""
    if image.mode != "RGB" or image.has_transparency_data:
        return False
    if image.format == "JPEG":
        whole = data.endswith(b"\xff\xd9")
    else:
        whole = image.format == "PNG" and data.endswith(_PNG_END) and not getattr(image, "is_animated", False)
    if not whole:
        return False
    # Asking a PNG for its EXIF decodes it, so look for the chunks that can hold one first.
    if image.format == "PNG" and not any(mark in data for mark in (b"eXIf", b"Raw profile type", b"tiff:Orient")):
        return True
    return image.getexif().get(_ORIENTATION_TAG, 1) not in range(2, 9)


def _jpeg(image: Image.Image, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=95, **options)
    return buffer.getvalue()


@contextmanager
def _blaming(picture: Picture) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, EOFError, MemoryError) as error:
        reason = getattr(error, "strerror", None) or str(error) or "too large for this machine's memory"
        raise Failure("bad_picture", f"{picture.path}: {reason}") from error
