"""diffusers: as the illustrator, with real pipelines of random weights."""

import functools
import json
from pathlib import Path

import pytest
from PIL import Image

from tests.support.data import read_json, records_in
from tests.support.siblings import colours, make_edits, studio, to

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def pipelines():
    from tests.support import pipelines

    return pipelines


@pytest.fixture(scope="module")
def tiny(pipelines, tmp_path_factory):
    return pipelines.make_stable_diffusion(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def draw(cli, server, tmp_path, tiny):
    """Item 0 is no edit, item 1 edits one picture, and item 2 composes three."""
    data = make_edits(tmp_path / "d", 1, 3, sizes=[(50, 50), (301, 77), (3, 500)])
    server.respond = studio("interleavedbench", lambda seen: "One. <picture>a kite</picture>")

    def draw(*flags, model=tiny, **arguments):
        body = json.dumps({"num_inference_steps": 2} | arguments)
        illustrator = ("--illustrator", f"diffusers:{model}", "--illustrator-extra-body", body)
        return cli("run", data, "--benchmark", "interleavedbench", "--model", "api:m", *illustrator, *flags)

    return draw


@pytest.fixture
def watch(monkeypatch):
    """Calls a function before each call of a pipeline's class."""

    def watch(name, before):
        import diffusers

        real = (kind := getattr(diffusers, name)).__call__
        monkeypatch.setattr(kind, "__call__", functools.wraps(real)(lambda s, **kw: before(s, kw) or real(s, **kw)))

    return watch


def pictures(tag="m"):
    """Each item's file, which is named after its bytes."""
    return [record["prediction"][0]["image"] for record in records_in(f"results/{tag}", "*_drawn.jsonl")]


def sizes():
    return [Image.open(next(Path().rglob(Path(name).name))).size for name in pictures()]


def drawing_phase():
    return read_json("results/m/interleavedbench/summary.json")["phases"][1]


def test_it_draws_for_the_judge_alike_on_a_resume_and_a_fresh_run(draw, server):
    assert draw("--limit", 1).code == 0
    result = draw("--judge", "api:judge")
    assert (result.code, "2 requests for 2 items" in result.err, result.out.split()[0]) == (0, True, "m,")
    assert {seen.pictures[-1].size for seen in to(server, "judge")} == set(sizes())
    draw("--tag", "fresh")
    draw("--tag", "other", "--seed", 1)
    assert (pictures("fresh"), len({*pictures(), *pictures("other")})) == (pictures(), 6)
    assert "requests for" not in draw().err


def test_edits_start_from_the_inputs_and_share_the_weights(draw, watch):
    networks, inputs = set(), []
    watch("StableDiffusionPipeline", lambda pipeline, _: networks.add(pipeline.unet))
    watch("StableDiffusionImg2ImgPipeline", lambda one, given: networks.add(one.unet) or inputs.append(given["image"]))
    assert draw(num_inference_steps=1, strength=0.5).code == 0
    grid, single = sorted(inputs, key=lambda picture: picture.width)
    assert (len(networks), colours([single]), sizes()) == (1, ["red"], [(32, 32), (64, 16), (32, 32)])
    assert colours(grid.crop((x, y, x + 1, y + 1)) for x, y in [(24, 8), (8, 24)]) == ["lime", "blue"]
    assert "not_applied" not in drawing_phase()


@pytest.mark.parametrize("size", [{"size": "48x16"}, {"width": 48, "height": 16}])
def test_a_size_holds_for_edits_too(draw, size):
    assert (draw(**size).code, sizes()) == (0, [(48, 16)] * 3)


def test_a_pipeline_without_image_to_image_says_so(draw, pipelines, tmp_path):
    pixart = pipelines.make_pixart(tmp_path / "pixart")
    result = draw(model=pixart, size="32x32", use_resolution_binning=False, clean_caption=False)
    assert (result.code, "has no image-to-image pipeline" in result.err) == (0, True)
    assert (drawing_phase()["not_applied"], sizes()) == (["input_pictures"], [(32, 32)] * 3)


def test_a_pipeline_that_only_edits_does_that_and_names_its_limit(draw, pipelines, tmp_path):
    result = draw(model=pipelines.make_stable_diffusion(tmp_path / "p", "StableDiffusionInstructPix2PixPipeline", 8))
    assert (result.code, "may only edit" in result.out + result.err) == (1, True)
    assert drawing_phase()["statuses"] == {"failed": 1, "ok": 2}


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"steps": 2}, "takes no steps in --illustrator-extra-body: choose from height, width, num_inference_steps"),
        ({"prompt": "a"}, "takes no prompt"),
        ({"strength": 3}, "at most 1"),
        ({"size": 512}, '"512x512"'),
        ({"num_inference_steps": "few"}, "whole number"),
        ({"guidance_scale": "high"}, "check --illustrator-extra-body"),
    ],
)
def test_a_wrong_argument_gets_one_line_and_can_be_corrected(draw, server, wrong, said):
    result = draw(**wrong)
    assert (result.code, said in result.err.splitlines()[-1]) == (2, True)
    assert (draw().code, len(server.seen)) == (0, 3)


def test_a_folder_that_is_no_pipeline_gets_one_line(draw, tmp_path):
    result = draw(model=tmp_path)
    assert (result.code, "model_index.json" in result.err.splitlines()[-1]) == (2, True)


def test_running_out_of_memory_fails_that_picture_alone(draw, watch):
    import torch

    def once(*_):
        if not failed:
            failed.append(True)
            raise torch.OutOfMemoryError("CUDA out of memory.")

    failed = []
    watch("StableDiffusionImg2ImgPipeline", once)
    result = draw()
    assert (result.code, "cpu_offload" in result.out + result.err) == (1, True)
    assert drawing_phase()["statuses"] == {"ok": 2, "failed": 1}
    assert draw().code == 0


def test_a_blacked_out_picture_is_a_refusal(draw, pipelines, tmp_path):
    result = draw(model=pipelines.make_stable_diffusion(tmp_path / "safe", censoring=True))
    assert (result.code, pictures(), drawing_phase()["statuses"]) == (0, [None] * 3, {"refused": 3})
    assert "blacked them out" in result.out


def test_it_has_its_own_engine_and_keeps_off_stdout(draw, watch):
    kinds = []
    watch("StableDiffusionPipeline", lambda pipeline, _: print("chatter") or kinds.append(str(pipeline.dtype)))
    theirs = ("--replicas", 2, "--engine-options", '{"dtype": "nonsense"}', "--device", "nonsense")
    result = draw(*theirs, "--illustrator-device", "cpu")
    assert (result.code, "chatter" in result.out) == (0, False)
    halved = ("--illustrator-engine-options", '{"dtype": "bfloat16"}')
    assert "use another --illustrator-tag" in draw(*halved).err
    assert (draw(*halved, "--illustrator-tag", "half").code, kinds) == (0, ["torch.float32", "torch.bfloat16"])
