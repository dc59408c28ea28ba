"""Evaluates the model in memory while a transformers Trainer trains it.

trainer.add_callback(CoherenceCallback("datasets", processor, every=500, limit=200, tracker="wandb"))
"""

import uuid
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

import coherence_eval


class CoherenceCallback(TrainerCallback):  # type: ignore[misc]
    """`options` are keywords of `coherence_eval.evaluate`."""

    def __init__(self, data: str | Path, processor: Any, every: int = 500, **options: Any) -> None:
        self.data, self.processor, self.every = data, processor, every
        self.options = {"max_tokens": 64, "batch_size": 4, "quiet": True} | options

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A tag stands for the weights. Under one that an earlier job used, that job's replies would be scored.
        self.job = f"{Path(args.output_dir).name}-{uuid.uuid4().hex[:8]}"

    def on_step_end(self, args: Any, state: Any, control: Any, *, model: Any, **_: Any) -> None:
        step = state.global_step
        if step % self.every or not state.is_world_process_zero:
            return

        def answer(conversations: list[Any], max_tokens: int) -> Any:
            inputs = self.processor.apply_chat_template(
                conversations,
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                # For this call alone: the training batches stay padded on the right.
                processor_kwargs={"padding": True, "padding_side": "left"},
            ).to(model.device, model.dtype)
            tokens = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, use_cache=True)
            return self.processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

        options: dict[str, Any] = {"output_dir": Path(args.output_dir, "results")} | self.options
        model.eval()
        try:
            with torch.no_grad():
                evaluation = coherence_eval.evaluate(
                    self.data, answer, tag=f"{self.job}-step-{step}", step=step, **options
                )
        finally:
            model.train()
        # `tracker=` has logged the same dict. This puts it into each checkpoint's trainer_state.json too.
        state.log_history.append({"step": step, **evaluation.metrics})
