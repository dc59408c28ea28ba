"""A document's bytes as text, or the reason why the text would be garbled."""

from w3lib.encoding import html_body_declared_encoding, html_to_unicode

from coherence_eval.authoring.pictures import Unusable
from coherence_eval.data.readers import is_undecoded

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
    if lost > _MAX_STRAY_BYTES:
        raise Unusable(_WRONG_ENCODING, f"it is not valid {encoding}")
    advice = "if its text is garbled, save it as UTF-8 and declare that"
    if lost > 0:
        return text, [f"some of its bytes are not valid in its encoding, {encoding}: {advice}"]
    if data.isascii() or encoding.startswith("utf-"):
        return text, []
    if html_body_declared_encoding(data):
        if not is_undecoded(data.decode(errors="surrogateescape")):
            raise Unusable(_WRONG_ENCODING, f"it is UTF-8 and declares {encoding}")
        return text, []
    # A guess at any other encoding is often wrong: one "£" makes an English page look Polish.
    if encoding != "cp1252":
        raise Unusable(_WRONG_ENCODING, "it declares none, and is neither UTF-8 nor clearly Windows-1252")
    return text, [f"it declares no encoding and was read as Windows-1252: {advice}"]
