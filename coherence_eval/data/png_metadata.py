"""Leaving out the compressed text and colour profiles of a PNG that are larger than Pillow reads.

Raising Pillow's limit would not do, because servers such as vLLM open what we send with Pillow too.
"""

import re
import struct
import zlib
from collections.abc import Iterator

MAX_METADATA_BYTES = 64 * 2**20

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PILLOWS_CHUNK_BYTES = 2**20
_XMP = b"XML:com.adobe.xmp\0"
_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)([0-9])')
# What comes before the compressed stream in each kind of chunk.
_COMPRESSED = {
    b"iCCP": re.compile(rb"[^\0]*\0\0"),
    b"zTXt": re.compile(rb"[^\0]*\0\0"),
    b"iTXt": re.compile(rb"[^\0]*\0[^\0]\0[^\0]*\0[^\0]*\0"),
}


def without_bulky_metadata(data: bytes) -> bytes:
    """The same pixels and orientation. Any other file is returned as it is."""
    if not data.startswith(_SIGNATURE):
        return data
    parts, kept_from, room = list[bytes](), 0, MAX_METADATA_BYTES
    for kind, start, end in _metadata_chunks(data):
        body = data[start + 8 : end - 4]
        content = _inflated(kind, body, room + 1)
        room -= len(body if content is None else content)
        if room < 0:
            raise ValueError(
                f"its text and colour profile are over the limit of {MAX_METADATA_BYTES // 2**20} MB: "
                "save it without them"
            )
        if content is not None and len(content) > _PILLOWS_CHUNK_BYTES:
            parts += [data[kept_from:start], _orientation_chunk(content) if body.startswith(_XMP) else b""]
            kept_from = end
    return b"".join([*parts, data[kept_from:]]) if parts else data


def _metadata_chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each one's kind, start and end. Damage is left for Pillow to name."""
    start = len(_SIGNATURE)
    while start + 12 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        if (end := start + 12 + size) > len(data) or kind == b"IEND" or not kind.isalpha():
            return
        if kind in _COMPRESSED or kind == b"tEXt":
            yield kind, start, end
        start = end


def _inflated(kind: bytes, body: bytes, most: int) -> bytes | None:
    if kind not in _COMPRESSED or not (header := _COMPRESSED[kind].match(body)):
        return None
    try:
        return zlib.decompressobj().decompress(body[header.end() :], most)
    except zlib.error:
        return None


def _orientation_chunk(xmp: bytes) -> bytes:
    if not (found := _ORIENTATION.search(xmp)):
        return b""
    body = _XMP + b'\0\0\0\0<rdf:Description tiff:Orientation="%s"/>' % found[1]
    return struct.pack(">I", len(body)) + b"iTXt" + body + struct.pack(">I", zlib.crc32(b"iTXt" + body))
