"""From the published harness's flags to a run."""

import json
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from coherence_eval.config.presets import environment
from coherence_eval.problems import UsageError

REMOTE_CODE_NOTICE = "As in the published harness, the Python code that comes with the model is trusted and run."


def new_parser(module: str, description: str, example: str) -> ArgumentParser:
    command = f"python -m coherence_eval.{module}"
    epilog = f"Example: {command} {example}"
    return ArgumentParser(
        command, description=description, epilog=epilog, formatter_class=ArgumentDefaultsHelpFormatter
    )


def add_run_flags(parser: ArgumentParser, batch_size: int) -> None:
    parser.add_argument("--benchmark_file", type=Path, required=True, help="a data file, or a folder of them")
    output = parser.add_mutually_exclusive_group(required=True)
    output.add_argument("--output_file", type=Path, help="the result file, for one data file")
    output.add_argument("--output_dir", type=Path, help="the results' folder, for any number of data files")
    parser.add_argument("--max_tokens", type=int, default=512, help="the maximum number of tokens in a reply")
    parser.add_argument("--temperature", type=float, default=0.0, help="the sampling temperature; 0 is greedy")
    parser.add_argument("--batch_size", type=int, default=batch_size, help="the number of concurrent requests")
    parser.add_argument(
        "--max_prediction_retries",
        type=int,
        default=10,
        help="how many times to ask again when a reply has no answer list",
    )
    ours = parser.add_argument_group("additional options, described in `coherence-eval run --help`")
    ours.add_argument("--official", type=Path, default=environment("OFFICIAL"))
    ours.add_argument("--upstream_prompts", "--upstream-prompts", type=Path, default=environment("UPSTREAM_PROMPTS"))
    ours.add_argument("--images_root", "--images-root", type=Path, default=environment("IMAGES_ROOT"))
    ours.add_argument(
        "--images",
        choices=["upright", "upstream"],
        help="the image policy; if not given, upright, or upstream under --official",
    )
    ours.add_argument("--limit", type=int)
    ours.add_argument("--extra_body", "--extra-body", type=json_object, default={})


def add_engine_additions(parser: ArgumentParser) -> None:
    ours = parser.add_argument_group("additional engine options, described in `coherence-eval run --help`")
    ours.add_argument("--engine_options", "--engine-options", type=json_object, default={})
    ours.add_argument("--processor_options", "--processor-options", type=json_object, default={})


def add_vllm_flags(parser: ArgumentParser, max_model_len: int, tensor_parallel_size: int) -> None:
    parser.add_argument("--model_path", required=True, help="a model's folder or Hub id")
    parser.add_argument("--top_p", type=float, default=1.0, help="nucleus sampling")
    parser.add_argument("--max_model_len", type=int, default=max_model_len, help="the context length")
    parser.add_argument("--tensor_parallel_size", type=int, default=tensor_parallel_size, help="GPUs for the model")
    parser.add_argument("--disable_mm_preprocessor_cache", dest="cache", action="store_false", default=False)
    parser.add_argument("--enable_mm_preprocessor_cache", dest="cache", action="store_true")
    add_engine_additions(parser)


def vllm_keywords(arguments: Namespace) -> dict[str, Any]:
    passed = ("top_p", "max_model_len", "tensor_parallel_size", "processor_options")
    engine_options = ({} if arguments.cache else {"mm_processor_cache_gb": 0}) | arguments.engine_options
    return {name: getattr(arguments, name) for name in passed} | {
        "engine_options": engine_options,
        "trust_remote_code": True,
    }


def evaluate(arguments: Namespace, spec: str, *, requeue: bool = True, **keywords: Any) -> int:
    from coherence_eval.cli.printing import finish
    from coherence_eval.config.options import Options
    from coherence_eval.engine.plan import Reasking
    from coherence_eval.engine.run import run_model
    from coherence_eval.upstream.layout import upstream_layout, write_ablation_summary
    from coherence_eval.upstream.published_harness import PublishedHarness

    if arguments.output_file and arguments.benchmark_file.is_dir():
        raise UsageError(
            "--output_file holds one data file's results: give --benchmark_file a single file, or use --output_dir"
        )
    passed = ("max_tokens", "temperature", "official", "upstream_prompts", "images_root", "limit", "extra_body")
    keywords |= {name: getattr(arguments, name) for name in passed} | {"concurrency": arguments.batch_size}
    keywords |= {"images": arguments.images} if arguments.images else {}
    both = keywords.get("ablation") == "both"
    layout = upstream_layout(arguments.output_file, arguments.output_dir, both)
    reasking = Reasking(max(0, arguments.max_prediction_retries), on_resume=requeue, after_resume=requeue)
    options = Options.from_keywords(**keywords)
    options = replace(options, presets=replace(options.presets, given=options.presets.given | {"reasks"}))
    evaluation = run_model(arguments.benchmark_file, spec, options, layout, reasking, PublishedHarness())
    if both and arguments.output_file:
        write_ablation_summary(arguments.output_file, evaluation)
    return finish(evaluation)


def json_object(text: str) -> dict[str, Any]:
    if not isinstance(value := json.loads(text), dict):
        raise ArgumentTypeError("must be a JSON object")
    return value
