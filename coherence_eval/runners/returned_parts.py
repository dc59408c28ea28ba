"""The texts and the pictures that a model returns, checked before they are stored."""

import io
from collections.abc import Mapping
from typing import Any

import pybase64
from PIL import Image

from coherence_eval.data import images
from coherence_eval.messages import Part, Picture, Text


def read_part(part: Any) -> Part:
    """Raises TypeError or ValueError with the reason."""
    match part:
        case str(text) | Text(text=str(text)) | {"type": "text", "text": str(text)}:
            return Text(str(text))
        case {"type": "image", "image": picture} | Picture(data=picture):
            return Picture(data=picture_file(picture))
        case Image.Image() | bytes() | bytearray():
            return Picture(data=picture_file(part))
        case Mapping():
            raise TypeError('a part must be a string, {"type": "text", "text": …} or {"type": "image", "image": …}')
    raise TypeError("a reply must be a string, a PIL image, a list of those, or a coherence_eval.plugin.Reply")


def picture_file(picture: Any) -> bytes:
    """The bytes of a sound picture's file. A string is never taken for a path, since a model may have written it."""
    if not isinstance(picture, Image.Image | bytes | bytearray):
        raise TypeError("a picture must be a PIL image, or the bytes of a picture's file")
    try:
        if isinstance(picture, Image.Image):
            picture.convert("RGBA" if picture.has_transparency_data else "RGB").save(file := io.BytesIO(), "PNG")
            picture = file.getvalue()
        if len(picture) > images.MAX_FILE_BYTES:
            raise ValueError(f"the picture is over the limit of {images.MAX_FILE_BYTES // 2**20} MB")
        images.open_within_limits(data := bytes(picture)).load()
    except (OSError, SyntaxError, EOFError) as error:
        raise ValueError(f"the picture is damaged ({error})") from None
    return data


def picture_in_base64(text: str) -> bytes:
    """In either alphabet, and with or without padding: Google's SDK writes the one for URLs."""
    return picture_file(pybase64.b64decode(text.replace("-", "+").replace("_", "/") + "=="))
