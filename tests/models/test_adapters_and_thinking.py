"""One trained adapter shows both, so that each engine starts once."""

import json
import shutil
from dataclasses import replace

import pytest

from coherence_eval.messages import Request
from coherence_eval.problems import UsageError
from tests.support.models import EAGER, LABELLED, LESSONS, ask, local_model

pytestmark = pytest.mark.engine

RUNNERS = ("transformers", "vllm")
SCHEMA = {"type": "object", "properties": {"a": {"const": 1}}, "required": ["a"], "additionalProperties": False}
REQUESTS = (
    {question: Request.of(question) for question in LESSONS}
    | {f"{question} as JSON": Request.of(question, schema=SCHEMA) for question in LESSONS}
    | {"pictures": replace(LABELLED, logprobs=True)}
)


@pytest.fixture(scope="module")
def asked(adapter):
    return {runner: ask(local_model(runner, adapter, max_tokens=40), REQUESTS) for runner in RUNNERS}


def copy_of(adapter, tmp_path, rename=lambda name: name, **config):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(adapter, tmp_path / "copy")
    weights, settings = folder / "adapter_model.safetensors", folder / "adapter_config.json"
    save_file(
        {rename(name): weight for name, weight in load_file(adapter / weights.name).items() if rename(name)}, weights
    )
    settings.write_text(json.dumps(json.loads(settings.read_text()) | config))
    return folder


def test_the_adapter_changes_the_reply(asked, adapter, tiny_qwen, tmp_path):
    base = shutil.copytree(tiny_qwen, tmp_path / "base")
    shutil.copy(adapter / "chat_template.jinja", base)
    without = ask(local_model("transformers", base, max_tokens=4), {"plain": REQUESTS["plain"]})["plain"]
    for runner in RUNNERS:
        assert asked[runner]["plain"].prompt == without.prompt
        assert asked[runner]["plain"].reply.text == "Yes" != without.reply.text


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_adapters_own_template_and_picture_size_are_used_and_pictures_stay_at_their_labels(asked, runner):
    prompt, reply = asked[runner]["pictures"]
    picture = "<|vision_start|><|image_pad|><|vision_end|>"
    assert prompt == f"<|im_start|>Image 0:\n{picture}\nImage 1:\n{picture}\nWhich?<|im_start|>"
    assert reply.input_tokens == 32 + 2 * 16, "the base model's processor makes one token of each picture"


def test_both_runners_apply_the_adapter_to_the_vision_encoder(asked):
    one, other = (sorted(asked[runner]["pictures"].reply.logprobs.values())[-3:] for runner in RUNNERS)
    assert one == pytest.approx(other, abs=0.002)


@pytest.mark.parametrize("runner", RUNNERS)
def test_thinking_markers_are_kept_and_other_special_tokens_are_not(asked, runner):
    assert {question: asked[runner][question].reply.text for question in LESSONS} == {
        "plain": "Yes",
        "mistral": "[THINK]A[/THINK]B",
        "gemma": "<|channel>thought\nA<channel|>B",
        "harmony": "<|channel|>analysis<|message|>A<|channel|>final<|message|>B",
        "open": "C</think>D",
        "open, endless": "<think>\n" + "A" * 40,
    }


def test_the_grammar_binds_only_a_judge_that_does_not_think(asked):
    texts = {name: exchange.reply.text for name, exchange in asked["vllm"].items()}
    assert texts["plain as JSON"].startswith("{")
    for question in ("mistral", "gemma", "harmony", "open"):
        assert texts[f"{question} as JSON"] == texts[question]


def test_a_reasoning_parser_starts_the_grammar_after_the_thinking(adapter):
    model = local_model("vllm", adapter, max_tokens=8, reasoning_parser="deepseek_r1")
    assert "C</think>{" in ask(model, {"judge": REQUESTS["open as JSON"]})["judge"].reply.text


def test_an_adapter_without_a_processor_uses_its_base_models(adapter, tmp_path):
    bare = shutil.copytree(adapter, tmp_path / "bare", ignore=lambda _, names: [n for n in names if "adapter" not in n])
    prompt, _ = ask(local_model("transformers", bare), {"plain": REQUESTS["plain"]})["plain"]
    assert prompt == "<|im_start|>user\nplain<|im_end|>\n<|im_start|>assistant\n"


def test_vllm_never_answers_with_the_base_model_in_the_adapters_name(adapter, tmp_path):
    folder = copy_of(adapter, tmp_path, lambda name: "visual" not in name and name.replace("layers", "blocks"))
    with pytest.raises(UsageError, match="changes no probability"):
        ask(local_model("vllm", folder), {"plain": REQUESTS["plain"]})


@pytest.mark.parametrize(
    ("runner", "change", "message"),
    [
        ("transformers", {"rename": lambda name: "v_proj" not in name and name}, "lacks weights (4, such as"),
        ("transformers", {"r": 8}, "has weights of the wrong shape"),
        ("transformers", {"target_modules": ["q_proj"]}, "that its base model has no place for"),
        ("transformers", {"base_model_name_or_path": "/gone"}, "the base model in adapter_config.json (/gone)"),
        ("vllm", {"base_model_name_or_path": "/gone"}, "the base model in adapter_config.json (/gone)"),
        ("vllm", {"base_model_name_or_path": None}, "names no base model"),
        ("vllm", {"use_dora": True}, "DoRA (use transformers:"),
    ],
)
def test_an_adapter_that_cannot_be_applied_whole_stops_the_run(cli, data, adapter, tmp_path, runner, change, message):
    flags = ("--engine-options", EAGER) if runner == "vllm" else ()
    result = cli("run", data, "--model", f"{runner}:{copy_of(adapter, tmp_path, **change)}", *flags)
    assert (result.code, message in result.err.splitlines()[-1]) == (2, True), result.err
