"""One policy from file to pixels, the same for every runner."""

import errno
import io
import math
import os
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from stat import S_ISREG

import xxhash
from PIL import Image, ImageOps, UnidentifiedImageError

from coherence_eval.config.options import ImagePolicy
from coherence_eval.data.pixel_gate import PixelGate
from coherence_eval.data.png_metadata import without_bulky_metadata
from coherence_eval.messages import EmbeddedPicture, Failure, Picture, PreparedPicture
from coherence_eval.problems import RunStopped

MAX_SIDE = 12_999
MAX_ASPECT_RATIO = 200
MAX_FILE_BYTES = 100 * 2**20
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
UNREADABLE = "unreadable"
"""The fingerprint of a picture that is absent or refused."""

LOSSLESS_POLICIES = ("plain", "qwen")
"""Those that copy a benchmark's own pixels, which no later step may change."""

_LASTING_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG)
_GATE = PixelGate(64_000_000)
_QWEN_STEP = 28
_STRIP_PIXELS = 100_000
_ORIENTATION_TAG = 0x0112
_EXIF_ERRORS = (SyntaxError, ValueError, TypeError, AttributeError, LookupError, ArithmeticError, OSError, struct.error)
"""Pillow has no error of its own for an EXIF block that it cannot read or write back."""
_MAX_JPEG_COMMENT_BYTES = 65_533
_JPEG_END = b"\xff\xd9"
_PNG_END = b"IEND\xaeB`\x82"

# MAX_SIDE is the limit here, and it is checked before anything is decoded.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# What Pillow says of a damaged EXIF block does not concern the pixels.
warnings.filterwarnings(
    "ignore", "(?i).*corrupt exif|truncated file read|metadata warning", module="PIL.TiffImagePlugin"
)
# malloc gives blocks this large straight back to the system. Pillow's usual ones would stay with their thread.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]


def encode(picture: Picture, policy: ImagePolicy, *, for_api: bool = False) -> bytes:
    """The bytes that a model is given. Local runners decode these same bytes, so all see the same pixels."""
    if isinstance(picture, PreparedPicture):
        return picture.data or b""
    with _blaming(picture):
        data = without_bulky_metadata(_read(picture))
        image = _open(data)
        if policy.images == "qwen" and image.format == "JPEG" and not data.endswith(_JPEG_END):
            # MIR's sampler reads a JPEG that was cut short as far as it goes.
            image = _open(data := data + _JPEG_END)
        size = sent_size(image.size, policy)
        fits = size == image.size
        if policy.images != "upstream" and fits and _can_go_unchanged(image, data):
            return data
        with _decoding(image):
            if policy.images in LOSSLESS_POLICIES:
                return _png(image, size, on_white=policy.images == "qwen" and image.mode == "RGBA")
            if policy.images == "upright":
                return _jpeg(upright(image), policy, subsampling=0)
            if fits and not for_api:
                image.load()
                return data
            return _jpeg(_replacing(image, image if image.mode == "RGB" else image.convert("RGB")), policy)


def decode(picture: Picture, policy: ImagePolicy) -> Image.Image:
    """The pixels of `encode`. They are RGB except under upstream's policy, where each runner converts its own way."""
    with _blaming(picture):
        image = Image.open(io.BytesIO(without_bulky_metadata(encode(picture, policy))))
        image.load()
        _drop_unusable_exif(image)
        return image


@contextmanager
def inspecting(picture: Picture, encoded: bytes) -> Iterator[Image.Image]:
    """What `encode` gave, for a short look: its pixels are freed at the end."""
    with _blaming(picture), _decoding(image := Image.open(io.BytesIO(encoded))):
        yield image


def preview(picture: Picture, longest_side: int) -> Image.Image:
    """Its upright pixels under no policy, scaled down to fit."""
    with _blaming(picture), _decoding(image := open_within_limits(_read(picture))):
        pixels = upright(image)
        pixels.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
        return pixels.copy()


def measure(picture: Picture, policy: ImagePolicy) -> tuple[int, int, int]:
    """Its width and height as a model gets it, and its file's size. Zeros if it cannot be read."""
    try:
        data = _read(picture)
        size = open_within_limits(data).size
    except (OSError, ValueError, SyntaxError, EOFError):
        return 0, 0, 0
    return *sent_size(size, policy), len(data)


def read_checked(picture: Picture) -> bytes:
    """A sound picture's own bytes."""
    return encode(picture, ImagePolicy("upstream"))


def mime_type(data: bytes) -> str:
    """The type of what `encode` gives an API."""
    return "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"


def fingerprint(picture: Picture, stat: Callable[[str], os.stat_result] = os.stat) -> str:
    try:
        return xxhash.xxh3_128_hexdigest(_read(picture, stat))
    except ValueError:
        return UNREADABLE
    except OSError as error:
        if error.errno in _LASTING_ERRORS:
            return UNREADABLE
        # The picture may be sound, and a reply stored under a wrong hash would be paid for again.
        raise RunStopped(f"cannot read {picture.path} at the moment ({error.strerror}): run again") from None


def require_within_limit(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"over the limit of {MAX_FILE_BYTES // 2**20} MB a file")


def open_within_limits(data: bytes) -> Image.Image:
    """Read a picture's header. Raises ValueError or OSError with the reason where it cannot be used."""
    return _open(without_bulky_metadata(data))


def _open(data: bytes) -> Image.Image:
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
    """The first frame as a viewer shows it: turned by a readable EXIF tag, 8-bit RGB, transparency on white.

    It uses up `image`, so that at most two copies of a large picture are in memory.
    """
    image.load()
    with suppress(*_EXIF_ERRORS):
        ImageOps.exif_transpose(image, in_place=True)
    if not (image.has_transparency_data or image.mode.startswith("I")):
        return _replacing(image, image if image.mode == "RGB" else image.convert("RGB"))
    flat, rows = Image.new("RGB", image.size, "white"), max(1, _STRIP_PIXELS // image.width)
    if image.mode == "RGBA":
        flat.paste(image, mask=image)
        return _replacing(image, flat)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if strip.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit grey to white.
            strip = strip.convert("I").point(lambda value: value * (1 / 257)).convert("L")
        layer = strip.convert("RGBA" if strip.has_transparency_data else "RGB")
        flat.paste(layer, (0, top), layer if layer.mode == "RGBA" else None)
    if not image.has_transparency_data:
        flat.info = image.info  # Pillow writes its comment into a JPEG, as it does for an RGB picture.
    return _replacing(image, flat)


def sent_size(size: tuple[int, int], policy: ImagePolicy) -> tuple[int, int]:
    if policy.images != "qwen":
        return fitted_size(size, policy.max_pixels)
    area, rounded = math.prod(size), [max(_QWEN_STEP, round(side / _QWEN_STEP) * _QWEN_STEP) for side in size]
    if policy.max_pixels and math.prod(rounded) > policy.max_pixels:
        shrink = math.sqrt(area / policy.max_pixels)
        rounded = [max(1, math.floor(side / shrink / _QWEN_STEP)) * _QWEN_STEP for side in size]
    elif policy.min_pixels and math.prod(rounded) < policy.min_pixels:
        growth = math.sqrt(policy.min_pixels / area)
        rounded = [math.ceil(side * growth / _QWEN_STEP) * _QWEN_STEP for side in size]
    return rounded[0], rounded[1]


def fitted_size(size: tuple[int, int], max_pixels: int | None) -> tuple[int, int]:
    width, height = size
    if not max_pixels or width * height <= max_pixels:
        return size
    scale = math.sqrt(max_pixels / (width * height))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _read(picture: Picture, stat: Callable[[str], os.stat_result] = os.stat) -> bytes:
    if isinstance(picture, EmbeddedPicture):
        return picture.load()
    if picture.data is not None:
        require_within_limit(len(picture.data))
        return picture.data
    if picture.forbidden:
        raise ValueError("the path climbs out of the images folder")
    status = stat(picture.path)
    if not S_ISREG(status.st_mode):
        raise ValueError("not a file")
    require_within_limit(status.st_size)
    with open(picture.path, "rb", buffering=0) as file:
        return file.readall()


def _can_go_unchanged(image: Image.Image, data: bytes) -> bool:
    """Whether the file is already what the policy asks for. Its end marker shows that it was not cut short."""
    if image.mode != "RGB" or image.has_transparency_data:
        return False
    if image.format == "JPEG":
        whole = data.endswith(_JPEG_END)
    else:
        whole = image.format == "PNG" and data.endswith(_PNG_END) and not getattr(image, "is_animated", False)
    if not whole:
        return False
    # Asking a PNG for its EXIF decodes it, so look for the chunks that can hold one first.
    if image.format == "PNG" and not any(mark in data for mark in (b"eXIf", b"Raw profile type", b"tiff:Orient")):
        return True
    if image.format == "PNG":
        with _decoding(probe := open_within_limits(data)):
            return _is_upright(probe)
    return _is_upright(image)


def _is_upright(image: Image.Image) -> bool:
    """Not if its EXIF block is unreadable: a server might refuse that, so the picture is encoded without it."""
    with suppress(*_EXIF_ERRORS):
        return image.getexif().get(_ORIENTATION_TAG, 1) not in range(2, 9)
    return False


def _drop_unusable_exif(image: Image.Image) -> None:
    """A model's processor may turn the picture itself, and would fail on it."""
    probe = Image.new("1", (1, 1))
    probe.info = image.info.copy()
    try:
        ImageOps.exif_transpose(probe, in_place=True)
    except _EXIF_ERRORS:
        for key in ("exif", "Raw profile type exif"):
            image.info.pop(key, None)


def _jpeg(image: Image.Image, policy: ImagePolicy, **options: int) -> bytes:
    if (size := fitted_size(image.size, policy.max_pixels)) != image.size:
        image = _replacing(image, image.resize(size, Image.Resampling.LANCZOS))
    # Pillow copies a comment into the JPEG, and a PNG's can be too long for one.
    comment = image.info.get("comment", b"")
    if len(comment.encode() if isinstance(comment, str) else comment) > _MAX_JPEG_COMMENT_BYTES:
        del image.info["comment"]
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=95, **options)
    return buffer.getvalue()


def _png(image: Image.Image, size: tuple[int, int], on_white: bool) -> bytes:
    flat = Image.new("RGB", image.size, "white") if on_white else image.convert("RGB")
    if on_white:
        flat.paste(image, mask=image)
    flat = _replacing(image, flat)
    flat = flat if size == flat.size else _replacing(flat, flat.resize(size, Image.Resampling.BICUBIC))
    flat.info = {}  # A server would act on a rotation or a transparent colour that is named there.
    buffer = io.BytesIO()
    flat.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _replacing(old: Image.Image, new: Image.Image) -> Image.Image:
    if new is not old:
        old.close()
    return new


@contextmanager
def _decoding(image: Image.Image) -> Iterator[None]:
    with _GATE.holding(image.width * image.height), closing(image):
        yield


@contextmanager
def _blaming(picture: Picture) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, EOFError, MemoryError) as error:
        reason = getattr(error, "strerror", None) or str(error) or "too large for this machine's memory"
        raise Failure("bad_picture", f"{picture.path or 'a picture in memory'}: {reason}") from error
