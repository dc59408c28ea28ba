"""Evaluate a local model on COHERENCE with vLLM."""

import sys

from coherence_eval.cli.exits import guarded
from coherence_eval.main_experiment import translation


def main() -> int:
    parser = translation.new_parser(
        "main_experiment.evaluate_arrangement_vllm",
        f"{__doc__} {translation.REMOTE_CODE_NOTICE}",
        "--model_path Qwen/Qwen3-VL-8B-Instruct --benchmark_file datasets/jsonl --output_dir results",
    )
    translation.add_run_flags(parser, batch_size=8)
    translation.add_vllm_flags(parser, max_model_len=16384, tensor_parallel_size=1)
    parser.add_argument(
        "--requeue_null_predictions",
        type=int,
        choices=[0, 1],
        default=1,
        help="when resuming, 1 asks again where the stored reply has no answer list, and 0 keeps that reply",
    )
    arguments = parser.parse_args()
    keywords = translation.vllm_keywords(arguments)
    return translation.evaluate(
        arguments, f"vllm:{arguments.model_path}", requeue=bool(arguments.requeue_null_predictions), **keywords
    )


if __name__ == "__main__":
    sys.exit(guarded(main))
