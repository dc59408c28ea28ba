"""Sound pixels beside metadata that is damaged or large, and pictures that are too small for some models."""

import io
import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from coherence_eval.authoring.pictures import prepare
from coherence_eval.config.options import ImagePolicy
from coherence_eval.data import images
from coherence_eval.data.png_metadata import MAX_METADATA_BYTES, without_bulky_metadata
from coherence_eval.messages import Failure, Picture
from tests.support.data import make_dataset

SIZE, BULK = (120, 60), b" " * 3 * 2**20
XMP = b"XML:com.adobe.xmp\0\1\0\0\0"


def saved(format, mode="RGB", **options):
    image = Image.new(mode, SIZE, "white")
    image.paste("black", (0, 0, 60, 60))
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def png_with(kind, body, *, last=False, mode="RGB", times=1):
    data = saved("PNG", mode)
    place = -12 if last else 33
    chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    return data[:place] + chunk * times + data[place:]


def with_exif(format, block):
    if format == "PNG":
        return png_with(b"eXIf", block)
    # With a resolution in its header, Pillow does not read a JPEG's EXIF while opening it.
    return saved(format, exif=b"Exif\0\0" + block, dpi=(72, 72))


BULKY = {
    "XMP": png_with(b"iTXt", XMP + zlib.compress(BULK)),
    "XMP after the pixels": png_with(b"iTXt", XMP + zlib.compress(BULK), last=True),
    "text": png_with(b"zTXt", b"workflow\0\0" + zlib.compress(BULK), times=2),
    "profile": png_with(b"iCCP", b"printer\0\0" + zlib.compress(BULK)),
}
SOUND = {
    **BULKY,
    **{f"{format} without a TIFF header": with_exif(format, b"no header") for format in ("JPEG", "PNG", "WEBP")},
    **{f"{format} with half a header": with_exif(format, b"II*\0\x08") for format in ("JPEG", "PNG", "WEBP")},
    "JPEG without a resolution": saved("JPEG", exif=b"Exif\0\0no header"),
    "EXIF after the pixels": png_with(b"eXIf", b"no header", last=True),
    "EXIF that is not hexadecimal": png_with(b"tEXt", b"Raw profile type exif\0\nexif\n4\nnot hex"),
    "EXIF as text": png_with(b"zTXt", b"exif\0\0" + zlib.compress(b"no header"), mode="RGBA"),
    "long comment": png_with(b"tEXt", b"comment\0" + BULK, mode="RGBA"),
}


@pytest.mark.parametrize("policy", ["upright", "upstream"])
@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_picture_reaches_servers_and_processors_unrotated(kind, policy):
    picture, policy = Picture("a", SOUND[kind]), ImagePolicy(policy)
    served = Image.open(io.BytesIO(images.encode(picture, policy, for_api=True)))
    for image in (served, images.decode(picture, policy).convert("RGB")):
        seen = ImageOps.exif_transpose(image).convert("L")
        assert (seen.size, seen.getpixel((5, 5)) < 5, seen.getpixel((115, 5)) > 250) == (SIZE, True, True)


@pytest.mark.parametrize("kind", SOUND)
def test_build_takes_it(kind):
    assert Image.open(io.BytesIO(prepare(lambda: images.open_within_limits(SOUND[kind])).jpeg)).size == SIZE


def test_check_run_and_report_take_them_all(cli, server, tmp_path):
    data = make_dataset(tmp_path / "d", len(SOUND), pictures=1)
    for path, content in zip(data.rglob("*.png"), SOUND.values(), strict=True):
        path.write_bytes(content)
    server.respond = lambda seen: "[0]"
    commands = ("check", data), ("run", data, "--model", "api:m"), ("report", "results", "--output", "report")
    assert [cli(*command).code for command in commands] == [0, 0, 0]
    assert len(list(Path("report").rglob("*.jpg"))) == len(server.seen) == len(SOUND)


@pytest.mark.parametrize("kind", BULKY)
def test_a_png_loses_only_its_bulky_chunks(kind):
    assert images.encode(Picture("a", BULKY[kind]), ImagePolicy(), for_api=True) == saved("PNG")


def test_an_orientation_in_bulky_xmp_still_turns_the_picture():
    data = png_with(b"iTXt", XMP + zlib.compress(BULK + b"<tiff:Orientation>6</tiff:Orientation>"))
    assert images.decode(Picture("a", data), ImagePolicy()).size == SIZE[::-1]


@pytest.mark.parametrize(
    "data",
    [
        png_with(b"iTXt", XMP + zlib.compress(bytes(2**20))),
        png_with(b"tEXt", b"a\0" + BULK),
        SOUND["JPEG without a resolution"],
    ],
    ids=["1 MB", "not compressed", "EXIF that Pillow passes over"],
)
def test_what_pillow_reads_goes_as_it_is(data):
    assert images.encode(Picture("a", data), ImagePolicy(), for_api=True) == data


@pytest.mark.parametrize(("size", "times"), [(MAX_METADATA_BYTES + 1, 1), (2**22, 5000)])
def test_metadata_past_the_limit_is_refused_by_name(size, times):
    data = png_with(b"iCCP", b"a\0\0" + zlib.compress(bytes(size)), times=times)
    with pytest.raises(Failure, match=r"a\.png: .*over the limit of 64 MB"):
        images.encode(Picture("a.png", data), ImagePolicy())


ENTRIES = st.lists(
    st.tuples(st.sampled_from([0x112, 0x10E, 0x11A, 0x8769, 0x8825]), *[st.integers(0, 13)] * 3), max_size=4
).map(lambda tags: b"II*\0\x08\0\0\0" + struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *t) for t in tags))


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), st.binary(max_size=20) | ENTRIES)
def test_no_exif_block_costs_a_picture(format, block):
    assert sorted(images.decode(Picture("a", with_exif(format, block)), ImagePolicy()).size) == sorted(SIZE)


@given(st.sampled_from([b"iCCP", b"zTXt", b"iTXt", b"tEXt"]), st.binary(max_size=30), st.integers(0, 200))
def test_a_png_without_bulk_is_left_alone_however_damaged(kind, body, cut):
    data = png_with(kind, body)
    assert (without_bulky_metadata(data), without_bulky_metadata(data[:cut])) == (data, data[:cut])


def test_check_warns_of_small_pictures_as_they_would_be_sent(cli, data):
    Image.new("RGB", (300, 28)).save(data / "images/cooking-0/0.png")
    assert "Warning" not in cli("check", data).out
    Image.new("RGB", (300, 20)).save(picture := data / "images/cooking-1/2.png")
    one = cli("check", data)
    assert (one.code, "Warning: 1 picture has a side under 28 px" in one.out) == (0, True)
    assert f"cooking.jsonl:2: {picture} is sent as 300 x 20 px" in one.out
    many = cli("check", data, "--max-pixels", 400)
    assert (many.code, many.out.count(" is sent as ")) == (0, 5)
    assert all(part in many.out for part in ("9 pictures have", "and 4 more", "raise --max-pixels", "20 x 20 px"))
