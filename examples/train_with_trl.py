"""Train a vision-language model with TRL on a folder from `coherence-eval export --format trl`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import torch
from datasets import load_dataset
from transformers import AutoModelForImageTextToText, AutoProcessor
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from coherence_eval.rewards import trl_reward


def make_trainer(options: Namespace) -> Any:
    rows = load_dataset("json", data_files=str(options.folder / "train.jsonl"), split="train")
    processor = AutoProcessor.from_pretrained(options.model, **options.processor_options)
    model = AutoModelForImageTextToText.from_pretrained(options.model, dtype=torch.float32)
    on_gpu = torch.cuda.is_available()
    shared = {"output_dir": options.output, "max_steps": options.steps, "logging_steps": 1, "report_to": []}
    shared |= {"use_cpu": not on_gpu, "bf16": on_gpu and torch.cuda.is_bf16_supported()}
    if options.method == "sft":
        settings = SFTConfig(**shared, per_device_train_batch_size=1, max_length=None)
        return SFTTrainer(model, args=settings, train_dataset=rows, processing_class=processor)
    settings = GRPOConfig(
        **shared,
        per_device_train_batch_size=options.generations,
        num_generations=options.generations,
        max_completion_length=options.max_tokens,
    )
    return GRPOTrainer(model, reward_funcs=trl_reward, args=settings, train_dataset=rows, processing_class=processor)


def parse_options() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the exported folder")
    parser.add_argument("--model", required=True, help="a Hub id or a folder")
    parser.add_argument("--output", default="trained", help="where the trained model goes")
    parser.add_argument("--method", choices=["grpo", "sft"], default="grpo")
    parser.add_argument("--steps", type=int, default=-1, help="stop after this many steps, and not after three epochs")
    parser.add_argument("--generations", type=int, default=8, help="GRPO: the replies that are sampled for each row")
    parser.add_argument("--max-tokens", type=int, default=2048, help="GRPO: the longest reply")
    parser.add_argument("--processor-options", type=json.loads, default={}, help="as JSON, like those of run")
    return parser.parse_args()


if __name__ == "__main__":
    trainer = make_trainer(parse_options())
    trainer.train()
    trainer.save_model()
