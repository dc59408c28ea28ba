"""The example, under the real Trainer."""

import runpy

import pytest

from tests.support.data import ROOT, make_dataset, records_in
from tests.support.models import tiny_smolvlm
from tests.support.trackers import logged

pytestmark = pytest.mark.model


def test_the_callback_scores_the_model_in_memory_at_each_step(tmp_path, monkeypatch):
    import torch
    import transformers

    # With the checkout on the path, transformers takes our folder datasets/ for the library of that name.
    monkeypatch.setattr("transformers.trainer.is_datasets_available", lambda: False)
    data = make_dataset(tmp_path / "data", items=2, pictures=lambda number: 2 + number)
    model, processor = tiny_smolvlm()
    pictures, passes = [], []

    def watch(module, arguments, inputs):
        passes.append((module.training, torch.is_grad_enabled(), inputs["attention_mask"]))

    model.register_forward_pre_hook(watch, with_kwargs=True)
    model.model.vision_model.register_forward_hook(lambda module, _, seen: pictures.append(len(seen[0])))

    def collate(texts):
        batch = processor(text=texts, padding=True, return_tensors="pt")
        return {**batch, "labels": batch["input_ids"]}

    example = runpy.run_path(str(ROOT / "examples" / "trainer_callback.py"))["CoherenceCallback"]
    arguments = transformers.TrainingArguments(
        "job", max_steps=2, per_device_train_batch_size=2, use_cpu=True, report_to=[], remove_unused_columns=False
    )
    trainer = transformers.Trainer(model, arguments, collate, ["Short.", "A somewhat longer text."])
    trainer.add_callback(example(data, processor, every=1, max_tokens=2, tracker="tensorboard"))
    trainer.train()

    assert pictures == [5, 5]
    assert [training for training, _, _ in passes] == [True, False, False] * 2
    for training, has_gradients, mask in passes:
        assert has_gradients == training
        assert (mask[:, 0].all(), mask[:, -1].all()) == (training, not training)
    assert [(row["step"], row["coherence/items"]) for row in trainer.state.log_history[:2]] == [(1, 2), (2, 2)]
    [curves] = logged("tensorboard", "job/results").values()
    assert [step for step, _ in curves["coherence/exact"]] == [1, 2]

    trainer.train()
    assert pictures == [5] * 4, "a second job in the same folder must not reuse the first one's replies"
    assert len(records_in("job/results")) == 8
