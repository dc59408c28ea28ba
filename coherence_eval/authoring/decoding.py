"""A document's bytes as text, or the reason why the text would be garbled."""

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, read_bom

from coherence_eval.authoring.pictures import Unusable

_UNDECODABLE = "\ufffd"
_MAX_STRAY_BYTES = 2
_WRONG_ENCODING = "wrong or missing encoding declaration: save it as UTF-8 and declare that"


def decode_utf8(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise Unusable("not UTF-8: save it as UTF-8") from None


def decode_page(data: bytes) -> tuple[str, list[str]]:
    """The text as a browser decodes it, and a note if the encoding is in doubt."""
    encoding, text = html_to_unicode(None, data)
    lost = text.count(_UNDECODABLE) - data.count(_UNDECODABLE.encode())
    # Undeclared UTF-16 and ISO-2022 pass for ASCII, but for their nulls and escapes.
    if lost > _MAX_STRAY_BYTES or "<\0" in text or "\x1b$" in text:
        raise Unusable(_WRONG_ENCODING, f"it is not valid {encoding}")
    advice = "if its text is garbled, save it as UTF-8 and declare that"
    if lost > 0:
        return text, [f"some of its bytes are not valid in its encoding, {encoding}: {advice}"]
    if data.isascii() or encoding == "utf-8" or read_bom(data)[0]:
        return text, []
    if not html_body_declared_encoding(data):
        return text, [f"it declares no encoding and was read as {encoding}: {advice}"]
    # Without tags there is no declaration, so this is what the bytes alone suggest.
    apparent, apparent_text = html_to_unicode(None, data.replace(b"<", b" "))
    if apparent == "utf-8":
        raise Unusable(_WRONG_ENCODING, f"it is UTF-8 and declares {encoding}")
    if apparent_text != text.replace("<", " "):
        return text, [f"it was read in its declared encoding, {encoding}, but looks like {apparent}: {advice}"]
    return text, []
