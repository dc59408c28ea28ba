import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from coherence_eval.messages import Request
from coherence_eval.problems import UsageError
from tests.support.data import read_json
from tests.support.models import (
    LABELLED,
    SMOLVLM,
    ask,
    local_model,
    make_tiny_pixtral,
    picture,
    smolvlm_with_template,
)

UNSPLIT = {"do_image_splitting": False}
PICTURE = "<fake_token_around_image><global-img><image><fake_token_around_image>"
INTERLEAVED = f"User: Image 0:\n{PICTURE}\nImage 1:\n{PICTURE}\nWhich? Assistant:"
PRINTS = "{% for message in messages %}User: {{ message['content'] }}{% endfor %} Assistant:"
ADDS = "{% for message in messages %}{{ 'User: ' + message['content'] }}{% endfor %} Assistant:"
PICTURES_FIRST = (
    "{% for message in messages %}User: {% for part in message.content if part.type == 'image' %}<image>{% endfor %}"
    "{% for part in message.content if part.type == 'text' %}{{ part.text }}{% endfor %}{% endfor %} Assistant:"
)


def prompts(runner, location, *requests, **engine_options):
    model = local_model(runner, location, 1, UNSPLIT, **engine_options)
    return [exchange.prompt for exchange in ask(model, dict(enumerate(requests))).values()]


@pytest.mark.parametrize(
    ("runner", "template"),
    [
        pytest.param("vllm", PRINTS, marks=pytest.mark.engine, id="vllm-prints"),
        pytest.param("transformers", PRINTS, marks=pytest.mark.model, id="prints"),
        pytest.param("transformers", ADDS, marks=pytest.mark.model, id="adds"),
        pytest.param("transformers", PICTURES_FIRST, marks=pytest.mark.model, id="pictures-first"),
    ],
)
def test_pictures_stay_at_their_labels(runner, template, tmp_path):
    folder = smolvlm_with_template(template, tmp_path / "model")
    assert prompts(runner, folder, LABELLED, Request.of("One", "Two")) == [INTERLEAVED, "User: One\nTwo Assistant:"]


@pytest.mark.model
def test_interleaving_can_be_turned_off(tmp_path):
    folder = smolvlm_with_template(PICTURES_FIRST, tmp_path / "model")
    assert prompts("transformers", folder, LABELLED, interleave_mm_strings=False) == [
        f"User: {PICTURE}{PICTURE}Image 0:Image 1:Which? Assistant:".replace(
            "<fake_token_around_image>" * 2, "<fake_token_around_image>"
        )
    ]


@pytest.mark.model
@pytest.mark.parametrize("moves", [True, False])
def test_a_run_that_is_older_than_interleaving_keeps_its_prompts_and_says_so(cli, data, tmp_path, monkeypatch, moves):
    from coherence_eval.runners.transformers import TransformersRunner

    folder = smolvlm_with_template(PICTURES_FIRST, tmp_path / "model") if moves else SMOLVLM
    interleaved, prepare = [], TransformersRunner._prepare
    watched = lambda self, request: interleaved.append(bool(self._flatten)) or prepare(self, request)  # noqa: E731
    monkeypatch.setattr(TransformersRunner, "_prepare", watched)
    flags = ("--model", f"transformers:{folder}", "--max-tokens", 1, "--processor-options", json.dumps(UNSPLIT))
    assert "old rule" not in cli("run", data, *flags, "--limit", 1).out
    (path,) = Path("results").rglob("*.manifest.json")
    manifest = read_json(path)
    del manifest["rules"]["picture_places"]
    path.write_text(json.dumps(manifest))
    cli("run", data, *flags, "--limit", 1)
    assert ("old rule for picture places" in cli("run", data, *flags, "--limit", 2).out) == moves
    assert interleaved == [moves, False]


@pytest.mark.model
def test_a_template_that_loops_over_the_parts_gets_them_as_they_are():
    assert prompts("transformers", SMOLVLM, LABELLED) == [
        f"<|im_start|>User: Image 0:{PICTURE}Image 1:{PICTURE}Which?<end_of_utterance>\nAssistant:"
    ]


@pytest.mark.model
@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("User: <image> Assistant:", "cannot keep pictures at their labels"),
        ("{{ raise_exception('unknown effort') }}", "fails: unknown effort"),
    ],
)
def test_an_unusable_template_stops_the_run(tmp_path, template, message):
    with pytest.raises(UsageError, match=message):
        prompts("transformers", smolvlm_with_template(template, tmp_path / "model"), LABELLED)


@pytest.mark.engine
def test_mistrals_tokenizer_gives_control_tokens_and_pictures_in_place(tmp_path):
    model = local_model("vllm", make_tiny_pixtral(tmp_path / "model"), load_format="dummy")
    request = Request.of("Image 0:", picture("red", (32, 16)), "Image 1:", picture("blue", (48, 32)), "Which?")
    asked = ask(model, {"pictures": request, "text": Request.of("Hello"), "odds": replace(request, logprobs=True)})
    assert re.sub(r"(\[IMG\w*\])+", "#", asked["pictures"].prompt) == "<s>[INST]Image 0:#Image 1:#Which?[/INST]"
    assert asked["pictures"].prompt.count("[IMG_BREAK]") == 1, "the second picture has two rows of patches"
    assert asked["text"].reply.input_tokens == 4, "<s>, [INST], Hello and [/INST] are one token each"
    assert asked["odds"].reply.logprobs
