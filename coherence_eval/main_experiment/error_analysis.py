"""Have a judge on vLLM sort each miss into the six error types."""

import sys
from pathlib import Path

from coherence_eval.cli.exits import COMPLETE, guarded
from coherence_eval.config.presets import environment
from coherence_eval.main_experiment import translation
from coherence_eval.problems import RunStopped


def main() -> int:
    parser = translation.new_parser(
        "main_experiment.error_analysis",
        f"{__doc__} {translation.REMOTE_CODE_NOTICE}",
        "--result_dir results/my-model --vllm_model_path Qwen/Qwen3-VL-32B-Instruct",
    )
    parser.add_argument("--result_dir", type=Path, required=True, help="the folder to search for result files")
    judge = parser.add_mutually_exclusive_group(required=True)
    judge.add_argument("--vllm_model_path", help="the judge's folder or Hub id")
    judge.add_argument("--judge", help="any other judge, such as api:NAME")
    parser.add_argument(
        "--output_jsonl", type=Path, help="the file of verdicts; if not given, one in RESULT_DIR_error_analysis"
    )
    parser.add_argument(
        "--output_summary", type=Path, help="the summary file; if not given, one in the folder of the verdicts"
    )
    parser.add_argument("--tensor_parallel_size", type=int, default=8, help="GPUs for the judge")
    parser.add_argument("--batch_size", type=int, default=128, help="the number of concurrent requests")
    parser.add_argument("--max_model_len", type=int, default=30000, help="the context length")
    parser.add_argument("--max_new_tokens", type=int, default=8192, help="the maximum number of tokens in a verdict")
    parser.add_argument("--temperature", type=float, default=0.6, help="the sampling temperature; 0 is greedy")
    parser.add_argument("--top_p", type=float, default=1.0, help="nucleus sampling")
    parser.add_argument("--max_cases", type=int, help="judge only this many misses, taken from the start")
    parser.add_argument(
        "--max_candidate_images", type=int, default=0, help="skip misses with more pictures than this; 0 skips none"
    )
    parser.add_argument(
        "--max_parse_retries", type=int, default=1, help="how many times to ask again when a verdict is unreadable"
    )
    parser.add_argument(
        "--parse_error_policy",
        choices=["skip", "raise"],
        default="skip",
        help="with raise, the exit code is 1 if any verdict is unreadable",
    )
    parser.add_argument("--data", type=Path, help="the dataset, if the stored picture paths do not lead to it")
    parser.add_argument(
        "--official",
        type=Path,
        default=environment("OFFICIAL"),
        help="a clone of the published harness, to judge as its authors do",
    )
    translation.add_engine_additions(parser)
    arguments = parser.parse_args()

    from coherence_eval.analysis.error_analysis import Scope, judge_misses
    from coherence_eval.analysis.formats import as_text
    from coherence_eval.analysis.miss_tables import error_table
    from coherence_eval.config.options import Options
    from coherence_eval.upstream.error_files import ErrorFiles, default_folder, write_error_files
    from coherence_eval.upstream.results import load_runs

    options = Options.from_keywords(
        **{
            name: getattr(arguments, name)
            for name in ("tensor_parallel_size", "max_model_len", "engine_options", "processor_options")
        },
        judge=arguments.judge or f"vllm:{arguments.vllm_model_path}",
        judge_max_tokens=arguments.max_new_tokens,
        judge_temperature=arguments.temperature,
        judge_extra_body={} if arguments.top_p == 1 else {"top_p": arguments.top_p},
        judge_reasks=arguments.max_parse_retries,
        concurrency=arguments.batch_size,
        images_root=environment("IMAGES_ROOT"),
        trust_remote_code=True,
    )
    folder = arguments.output_jsonl.parent if arguments.output_jsonl else default_folder(arguments.result_dir)
    most_cases, most_pictures = (max(n or 0, 0) or None for n in (arguments.max_cases, arguments.max_candidate_images))
    scope = Scope(arguments.data, most_cases, most_pictures, clone=arguments.official)
    analysis = judge_misses(load_runs(arguments.result_dir), folder, options, scope)
    usual = ErrorFiles.within(folder, arguments.result_dir)
    files = ErrorFiles(arguments.output_jsonl or usual.cases, arguments.output_summary or usual.summary)
    summary = write_error_files(analysis, arguments.result_dir, files, arguments.parse_error_policy)
    print(as_text([error_table(summary)]))
    if analysis.stopped or not summary["complete"]:
        raise RunStopped(analysis.stopped or " ".join(summary["problems"]))
    if arguments.parse_error_policy == "raise" and summary["parse_failures_skipped"]:
        raise RunStopped(f"{summary['parse_failures_skipped']} verdicts were unreadable: raise --max_parse_retries")
    return COMPLETE


if __name__ == "__main__":
    sys.exit(guarded(main))
