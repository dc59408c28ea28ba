"""Evaluate a local model on COHERENCE without the pictures, or without the text, with vLLM."""

import sys

from coherence_eval.cli.exits import guarded
from coherence_eval.main_experiment import translation


def main() -> int:
    parser = translation.new_parser(
        "ablation_experiment.evaluate_arrangement_ablation_vllm",
        f"{__doc__} {translation.REMOTE_CODE_NOTICE}",
        "--model_path Qwen/Qwen3-VL-8B-Instruct --benchmark_file datasets/jsonl --output_dir results/ablation",
    )
    translation.add_run_flags(parser, batch_size=256)
    translation.add_vllm_flags(parser, max_model_len=40000, tensor_parallel_size=8)
    parser.add_argument(
        "--ablation_mode",
        choices=["both", "text_only", "image_only"],
        default="both",
        help="the input that the model keeps; both runs the two ablations",
    )
    parser.add_argument("--seed", type=int, default=42, help="the base from which each attempt's seed is derived")
    arguments = parser.parse_args()
    keywords = translation.vllm_keywords(arguments) | {"ablation": arguments.ablation_mode, "seed": arguments.seed}
    return translation.evaluate(arguments, f"vllm:{arguments.model_path}", **keywords)


if __name__ == "__main__":
    sys.exit(guarded(main))
