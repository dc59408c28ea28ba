"""The `coherence-eval` command. Only the module of the command that runs is imported."""

import sys
from collections.abc import Sequence

from coherence_eval.cli.exits import guarded
from coherence_eval.problems import UsageError

COMMANDS = {
    "demo": "Evaluate a small real model on the bundled sample, on the CPU",
    "download": "Fetch and unpack a benchmark",
    "check": "Validate every item and picture, and estimate tokens and cost",
    "run": "Evaluate a model, or resume",
    "suite": "Evaluate many models on many benchmarks, from one file",
    "score": "Score stored or outside predictions, without the model",
    "stats": "Tables with counts and intervals",
    "compare": "Whether a difference between models is beyond noise",
    "errors": "Why the misses were missed",
    "figure": "A figure for a paper, as PDF, SVG or PNG",
    "report": "A static HTML report with every item",
    "agreement": "A judge's scores against human ones",
    "build": "A dataset from your own documents",
    "export": "A dataset as training data for TRL, verl, LLaMA-Factory or ms-swift",
}


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: _dispatch(list(sys.argv[1:] if argv is None else argv)))


def _dispatch(argv: list[str]) -> int:
    if argv[:1] in ([], ["--help"], ["-h"]):
        print("Usage: coherence-eval COMMAND [OPTIONS]\n\nEvaluate vision-language models on interleaved benchmarks.\n")
        print("\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items()))
        print("\nExample: coherence-eval run datasets --model api:NAME --limit 100")
        print("Each command has its own --help.")
        return 0 if argv else 2
    if argv[0] == "--version":
        from importlib.metadata import version

        print(version("coherence-eval"))
        return 0
    if argv[0] not in COMMANDS:
        raise UsageError(f"unknown command '{argv[0]}': choose {', '.join(COMMANDS)}")
    from coherence_eval.cli.arguments import call_command

    return call_command(argv[0], argv[1:])
