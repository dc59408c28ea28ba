"""verl, LLaMA-Factory and ms-swift read exported rows with their own code, and turn them into a tiny Qwen's tokens."""

from pathlib import Path

import pytest

from tests.support.exports import MARKERS, rows_in
from tests.support.models import make_tiny_qwen

pytestmark = pytest.mark.reader


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return str(make_tiny_qwen(tmp_path_factory.mktemp("checkpoint")))


@pytest.fixture
def exported(export, edit, monkeypatch, tmp_path):
    def in_format(format):
        for number in range(3):
            edit(number, f"{MARKERS} <img>a.png</img>")
        assert export("--shuffles", 2, "--validation", 0.3, format=format).code == 0
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
        Path("elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        return tmp_path / "out", rows_in(tmp_path / "out")

    return in_format


def check_tokens(tokenizer, encoded, row):
    text = tokenizer.decode(encoded["input_ids"])
    assert [text.count(f"Image {number}:<|vision_start|><|image_pad|>") for number in range(3)] == [1, 1, 1]
    assert text.count("<|vision_start|>") == 3
    assert MARKERS in text.replace("\u200b", "")
    learnt = tokenizer.decode([token for token in encoded["labels"] if token >= 0], skip_special_tokens=True)
    assert learnt.strip() == str(row["answer"])


def test_verl_loads_the_rows_and_calls_the_reward(exported, qwen):
    from omegaconf import OmegaConf
    from transformers import AutoProcessor
    from verl.trainer.ppo.reward import get_custom_reward_fn
    from verl.utils.dataset.rl_dataset import RLHFDataset

    (folder, rows), processor = exported("verl"), AutoProcessor.from_pretrained(qwen)

    def load(longest):
        settings = OmegaConf.create({"max_prompt_length": longest, "filter_overlong_prompts_workers": None})
        return RLHFDataset(str(folder / "train.parquet"), processor.tokenizer, settings, processor)

    dataset = load(2048)
    assert (len(dataset), len(load(512))) == (4, 0)
    function = {"path": "pkg://coherence_eval.rewards", "name": "compute_score"}
    score = get_custom_reward_fn(OmegaConf.create({"reward": {"custom_reward_function": function}}))
    for number, row in enumerate(rows):
        loaded = dataset[number]
        parts = loaded["raw_prompt"][0]["content"]
        assert [part["image"] for part in parts[1::2]] == row["images"]
        assert MARKERS in parts[0]["text"].replace("\u200b", "")
        given = {name: loaded[name] for name in ("data_source", "extra_info")}
        truth = loaded["reward_model"]["ground_truth"]
        assert score(solution_str=f"So:\n{row['answer']}", ground_truth=truth, **given) == 1
        assert score(solution_str="[0, 0, 0]", ground_truth=truth, **given) == 0


def test_llama_factory_loads_both_splits(exported, qwen):
    from llamafactory.data import get_dataset, get_template_and_fix_tokenizer
    from llamafactory.hparams import DataArguments, ModelArguments
    from llamafactory.model import load_tokenizer
    from transformers import Seq2SeqTrainingArguments

    folder, rows = exported("sharegpt")
    model, training = ModelArguments(qwen), Seq2SeqTrainingArguments("job", use_cpu=True)
    data = DataArguments("qwen2_vl", dataset="train", eval_dataset="validation", dataset_dir=str(folder))
    tools = load_tokenizer(model)
    template = get_template_and_fix_tokenizer(tools["tokenizer"], data)
    splits = get_dataset(template, model, data, training, "sft", **tools)
    assert len(splits["eval_dataset"]) == 2
    for encoded, row in zip(splits["train_dataset"], rows, strict=True):
        assert encoded["images"] == row["images"]
        check_tokens(tools["tokenizer"], encoded, row)


def test_ms_swift_loads_the_rows_and_keeps_the_answer(exported, qwen):
    from swift import get_processor, get_template, load_dataset

    folder, rows = exported("sharegpt")
    dataset, _ = load_dataset(str(folder / "train.jsonl"), strict=True, remove_unused_columns=False)
    template = get_template(get_processor(qwen, model_type="qwen3_vl"))
    template.set_mode("train")
    for loaded, row in zip(dataset, rows, strict=True):
        assert loaded["answer"] == row["answer"]
        assert [picture["path"] for picture in loaded["images"]] == row["images"]
        check_tokens(template.tokenizer, template.encode(loaded), row)
