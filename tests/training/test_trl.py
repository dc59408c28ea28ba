"""The guide's commands, with TRL's own trainers and a tiny SmolVLM."""

import math
import re
import runpy
import shlex
from pathlib import Path

import pytest
from PIL import Image

from coherence_eval import rewards
from tests.support.data import ROOT, SHARED, read_json
from tests.support.exports import MARKERS, rows_in
from tests.support.models import SMOLVLM, tiny_smolvlm

pytestmark = pytest.mark.trainer

EXAMPLE = "examples/train_with_trl.py"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for part in tiny_smolvlm():
        part.save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)


class Watched:
    """The example's trainer, made in another working directory, and what its model is given."""

    def __init__(self, monkeypatch, tiny, *flags):
        folder, self.rows = Path("out").resolve(), rows_in()
        Path("elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        monkeypatch.setattr("sys.argv", [EXAMPLE, str(folder), "--model", str(tiny), "--steps", "1", *flags])
        example = runpy.run_path(str(ROOT / EXAMPLE))
        self.trainer = example["make_trainer"](example["parse_options"]())
        self.processor, self.inputs = self.trainer.processing_class, []
        self._patches = self.trainer.model.model.vision_model.embeddings.patch_embedding.weight
        self.trainer.model.register_forward_pre_hook(lambda _, __, given: self.inputs.append(given), with_kwargs=True)

    def trains_the_vision_encoder(self):
        before = self._patches.detach().clone()
        self.trainer.train()
        return bool((self._patches != before).any())

    def row_shown(self, given):
        """The one whose pictures, in their order, are exactly the model's pixels."""
        import torch

        def pixels(row):
            pictures = [Image.open(path) for path in row["images"]]
            return self.processor.image_processor([pictures], return_tensors="pt")["pixel_values"][0]

        [row] = [row for row in self.rows if torch.equal(pixels(row), given["pixel_values"][0])]
        return row


def test_sft_learns_the_answer_from_a_whole_long_prompt_and_its_pictures(export, edit, monkeypatch, tiny):
    for number in range(3):
        edit(number, f"{MARKERS} {'Stir well. ' * 600}")
    export("--shuffles", 2)
    watched = Watched(monkeypatch, tiny, "--method", "sft")
    assert watched.trains_the_vision_encoder()
    [given] = watched.inputs
    tokens, row = given["input_ids"][0], watched.row_shown(given)
    assert len(tokens) > 2000
    assert watched.processor.decode(tokens[given["labels"][0] != -100], skip_special_tokens=True).strip() == str(
        row["answer"]
    )
    assert (tokens == watched.processor.image_token_id).sum() == 3 * watched.processor.image_seq_len
    assert MARKERS in watched.processor.decode(tokens, skip_special_tokens=True).replace("\u200b", "")


def test_grpo_scores_each_reply_against_the_answer_of_the_row_that_the_model_saw(export, edit, monkeypatch, tiny):
    edit(0, MARKERS)
    export("--shuffles", 2)
    scored, reward = [], rewards.reward
    monkeypatch.setattr(rewards, "reward", lambda reply, answer: scored.append(answer) or reward(reply, answer))
    watched = Watched(monkeypatch, tiny, "--steps", "3", "--generations", "2", "--max-tokens", "16")
    generate, shown = watched.trainer.model.generate, []

    def with_one_right_reply(**given):
        """A random model is never right, and replies that all score 0 teach nothing."""
        tokens, start = generate(**given), given["input_ids"].shape[1]
        shown.append(watched.row_shown(given)["answer"])
        right = watched.processor.tokenizer(f"{shown[-1]}<end_of_utterance>", return_tensors="pt").input_ids[0]
        tokens[0, start : start + len(right)] = right
        return tokens

    monkeypatch.setattr(watched.trainer.model, "generate", with_one_right_reply)
    assert watched.trains_the_vision_encoder()
    assert scored == [answer for answer in shown for _ in range(2)]
    assert len(set(map(str, shown))) > 1
    assert [step["rewards/trl_reward/mean"] for step in watched.trainer.state.log_history[:3]] == [0.5] * 3


@pytest.mark.shared
def test_the_guide_takes_real_documents_to_a_training_step(cli, monkeypatch, tiny):
    guide = re.search("```bash\n(.*?)```", (ROOT / "docs/training-data.md").read_text(), re.DOTALL)[1]
    commands = guide.replace("\\\n", "").replace(SMOLVLM, str(tiny)).splitlines()
    _, build, export, (_, script, *flags), evaluate = map(shlex.split, commands)
    Path(build[2]).symlink_to(SHARED / "illustrated/documents")
    built, exported = cli(*build[1:]), cli(*export[1:])
    assert (built.code, exported.code, "of 16 documents" in built.out) == (0, 0, True)
    monkeypatch.setattr("sys.argv", [script, *flags])
    runpy.run_path(str(ROOT / script), run_name="__main__")
    state = read_json("trained/checkpoint-1/trainer_state.json")
    assert state["global_step"] == 1
    assert math.isfinite(state["log_history"][0]["rewards/trl_reward/mean"])
    assert cli(*evaluate[1:]).code == 0
