import io
import random
import resource
import struct
import sys
import threading
import zlib

import pytest
from PIL import Image

from coherence_eval.config.options import ImagePolicy
from coherence_eval.data import images
from coherence_eval.data.pixel_gate import PixelGate
from coherence_eval.messages import Failure, Picture
from tests.support.data import make_dataset
from tests.support.processes import finished, spawn

RED, WHITE = (200, 30, 30), (255, 255, 255)
POLICY = ImagePolicy()


def plain(mode="RGB", colour=RED):
    return Image.new(mode, (40, 20), colour)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def png_claiming(width, height):
    plain().save(file := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + file.getvalue()[24:29]
    return file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + file.getvalue()[33:]


FILES = {
    "transparent": (plain("RGBA", (0, 0, 0, 0)), "PNG", {}, WHITE),
    "grey with alpha": (plain("LA", (0, 0)), "PNG", {}, WHITE),
    "palette": (plain().quantize(), "PNG", {}, RED),
    "transparent palette": (plain().quantize(), "PNG", {"transparency": 0}, WHITE),
    "colour key": (plain(), "PNG", {"transparency": RED}, WHITE),
    "16-bit grey": (plain("I;16", 32896), "PNG", {}, (128, 128, 128)),
    "CMYK": (plain().convert("CMYK"), "JPEG", {}, RED),
    "animated": (plain(), "GIF", {"save_all": True, "append_images": [plain(colour="blue")]}, RED),
    "WebP": (plain(), "WEBP", {}, RED),
    "MPO": (plain(), "MPO", {"save_all": True, "append_images": [plain(colour="blue")]}, RED),
    "PNG": (plain(), "PNG", {}, RED),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_kind_becomes_the_same_rgb_pixels_for_apis_and_local_models(tmp_path, kind):
    image, format, options, expected = FILES[kind]
    image.save(path := tmp_path / "wrong.jpg", format, **options)
    data = images.encode(Picture(str(path)), POLICY, for_api=True)
    sent = Image.open(io.BytesIO(data))
    assert (sent.mode, sent.size, Image.MIME[sent.format]) == ("RGB", (40, 20), images.mime_type(data))
    assert sent.getpixel((5, 5)) == pytest.approx(expected, abs=4)
    assert sent.tobytes() == images.decode(Picture(str(path)), POLICY).tobytes()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_is_turned_upright(tmp_path, format):
    image = plain()
    image.paste("white", (0, 0, 20, 20))
    image.save(path := tmp_path / "photo", format, exif=turned())
    seen = images.decode(Picture(str(path)), POLICY)
    assert seen.size == (20, 40)
    assert seen.getpixel((10, 3)) == pytest.approx(WHITE, abs=6)


def test_a_sound_jpeg_goes_as_it_is(tmp_path):
    plain().save(path := tmp_path / "a.jpg")
    assert images.encode(Picture(str(path)), POLICY, for_api=True) == path.read_bytes()
    path.write_bytes(path.read_bytes() + b"a camera's trailer")
    assert images.decode(Picture(str(path)), POLICY).size == (40, 20)


def test_the_upstream_policy_is_a_plain_conversion_at_quality_95(tmp_path):
    plain("RGBA", (0, 0, 0, 0)).save(path := tmp_path / "a.png", exif=turned())
    Image.open(path).convert("RGB").save(expected := io.BytesIO(), "JPEG", quality=95)
    assert images.encode(Picture(str(path)), ImagePolicy("upstream"), for_api=True) == expected.getvalue()


@pytest.mark.parametrize("size", [(333, 740), (740, 333)])
def test_scaling_is_one_lanczos_resize(tmp_path, size):
    image = Image.frombytes("RGB", size, random.Random(0).randbytes(333 * 740 * 3))
    image.save(path := tmp_path / "a.png")
    image.resize(images.fitted_size(size, 30_000), Image.Resampling.LANCZOS).save(
        expected := io.BytesIO(), "JPEG", quality=95, subsampling=0
    )
    assert images.encode(Picture(str(path)), ImagePolicy(max_pixels=30_000)) == expected.getvalue()


def test_max_pixels_only_scales_down(tmp_path):
    plain().save(path := tmp_path / "a.png")
    assert images.decode(Picture(str(path)), ImagePolicy(max_pixels=200)).size == (20, 10)
    assert images.decode(Picture(str(path)), ImagePolicy(max_pixels=9999)).size == (40, 20)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF"])
def test_a_truncated_picture_is_named(tmp_path, format):
    Image.effect_noise((200, 200), 60).convert("RGB").save(path := tmp_path / "cut", format)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(Failure, match=str(path)):
        images.encode(Picture(str(path)), POLICY, for_api=True)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (png_claiming(13_000, 100), "12,999 px a side"),
        (png_claiming(60_000, 60_000), "12,999 px a side"),
        (png_claiming(402, 2), "200:1"),
        (b"<html>", "not a picture"),
        (None, "No such file"),
    ],
    ids=["wide", "bomb", "strip", "page", "missing"],
)
def test_unusable_pictures_are_refused_from_their_header(tmp_path, content, reason):
    if content:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(Failure, match=f"a.png: .*{reason}"):
        images.encode(Picture(str(tmp_path / "a.png")), POLICY)


def test_large_pictures_are_decoded_one_at_a_time_and_small_ones_together():
    gate, inside = PixelGate(100), threading.Event()

    def second():
        with gate.holding(50):
            inside.set()

    with gate.holding(50), gate.holding(50):
        pass
    with gate.holding(500):
        threading.Thread(target=second).start()
        assert not inside.wait(0.1)
    assert inside.wait(60)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.slow
def test_two_pictures_of_the_largest_size_are_checked_within_2_gb(tmp_path):
    data = make_dataset(tmp_path / "d", 1, pictures=2)
    first, second = sorted((data / "images").rglob("*.png"))
    Image.new("LA", (images.MAX_SIDE,) * 2).save(first, compress_level=1)
    second.write_bytes(first.read_bytes())
    cap = (2 * 10**9,) * 2
    code, out, err = finished(spawn("check", data, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)))
    assert (code, "2 pictures, 0 faults" in out) == (0, True), out + err
