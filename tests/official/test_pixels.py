"""The image policies that copy a benchmark's own pixels."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from coherence_eval.config.options import ImagePolicy
from coherence_eval.data import images
from coherence_eval.messages import Failure, Picture
from tests.support.clones import awkward_pictures

QWEN = ImagePolicy("qwen", max_pixels=1280 * 28 * 28, min_pixels=256 * 28 * 28)


def test_plain_sends_pillows_conversion_without_loss_and_without_a_rotation_for_the_server(tmp_path):
    for path in awkward_pictures(tmp_path):
        sent = Image.open(io.BytesIO(images.encode(Picture(str(path)), ImagePolicy("plain"), for_api=True)))
        assert (sent.mode, sent.tobytes()) == ("RGB", Image.open(path).convert("RGB").tobytes()), path.name
        assert not (sent.getexif().get(0x0112) or sent.has_transparency_data), path.name


@given(st.integers(70, 12_999), st.integers(70, 12_999))
def test_qwen_sizes_are_multiples_of_28_within_the_limits(width, height):
    sent = images.sent_size((width, height), QWEN)
    assert (sent[0] % 28, sent[1] % 28) == (0, 0)
    assert QWEN.min_pixels <= sent[0] * sent[1] <= QWEN.max_pixels


@pytest.mark.engine
def test_qwen_gives_the_pixels_of_qwen_vl_utils(tmp_path):
    from qwen_vl_utils import process_vision_info

    for path in awkward_pictures(tmp_path):
        part = {"type": "image", "image": str(path), "min_pixels": QWEN.min_pixels, "max_pixels": QWEN.max_pixels}
        (theirs,), _ = process_vision_info([{"role": "user", "content": [part]}])
        ours = images.decode(Picture(str(path)), QWEN)
        assert (ours.size, ours.tobytes()) == (theirs.size, theirs.tobytes()), path.name


def test_only_qwen_reads_a_jpeg_that_was_cut_short(tmp_path):
    awkward_pictures(tmp_path)
    cut_short = Picture("cut.jpg", (tmp_path / "large.jpg").read_bytes()[:-300])
    assert images.decode(cut_short, QWEN).size == (1288, 756)
    with pytest.raises(Failure, match="truncated"):
        images.decode(cut_short, ImagePolicy("upstream"))


def test_min_pixels_is_refused_where_it_would_do_nothing(run):
    result = run("--min-pixels", 1000)
    assert (result.code, "--images qwen" in result.err) == (2, True)
