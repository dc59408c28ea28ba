"""Evaluate a model behind an OpenAI-compatible API on COHERENCE."""

import sys

from coherence_eval.cli.exits import guarded
from coherence_eval.config.presets import environment
from coherence_eval.main_experiment.translation import add_run_flags, evaluate, new_parser
from coherence_eval.problems import UsageError


def main() -> int:
    example = "--api_model NAME --benchmark_file datasets/jsonl --output_dir results"
    parser = new_parser("main_experiment.evaluate_arrangement_api", __doc__, example)
    parser.add_argument("--api_base", help="the API's address; if not given, the variable API_BASE")
    parser.add_argument(
        "--api_key", help="the API key; prefer the variable API_KEY, which other users of the machine cannot see"
    )
    parser.add_argument(
        "--api_model", default=environment("API_MODEL"), help="the model's name; if not given, the variable API_MODEL"
    )
    modes = ["auto", "data_uri", "file_url", "local_path"]
    parser.add_argument(
        "--image_url_mode", choices=modes, default="auto", help="how pictures are sent; auto means data_uri"
    )
    add_run_flags(parser, batch_size=8)
    arguments = parser.parse_args()
    if not arguments.api_model:
        raise UsageError("name the model with API_MODEL or --api_model")
    mode = arguments.image_url_mode.replace("auto", "data_uri")
    return evaluate(
        arguments,
        f"api:{arguments.api_model}",
        api_base=arguments.api_base,
        api_key=arguments.api_key,
        image_url_mode=mode,
    )


if __name__ == "__main__":
    sys.exit(guarded(main))
