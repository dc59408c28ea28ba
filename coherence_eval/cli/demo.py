"""The demo command."""

import shlex
import shutil
import sys
from pathlib import Path

from coherence_eval.cli.exits import COMPLETE
from coherence_eval.config.options import Engine, Options, Sampling

SAMPLE = Path(__file__).parents[1] / "sample"
MODEL = "transformers:HuggingFaceTB/SmolVLM-256M-Instruct"


def demo(*, output_dir: Path = Path("results-demo")) -> int:
    """Evaluate SmolVLM-256M and a random baseline on eight bundled articles, on the CPU, and write a report.

    Example: coherence-eval demo

    Parameters
    ----------
    output_dir
        The folder for the results and the report.
    """
    from coherence_eval.analysis.formats import Table, as_text
    from coherence_eval.analysis.protocol_marks import ProtocolMarks
    from coherence_eval.analysis.report.site import write_report
    from coherence_eval.analysis.tables import by_task
    from coherence_eval.benchmarks.registry import open_benchmarks
    from coherence_eval.cli.printing import finish
    from coherence_eval.engine.layout import standard_layout
    from coherence_eval.engine.plan import Reasking
    from coherence_eval.engine.run import run_model
    from coherence_eval.upstream.published_harness import PublishedHarness

    engine = Engine(device="cpu", processor_options={"do_image_splitting": False})
    options = Options(sampling=Sampling(max_tokens=24), engine=engine)
    tasks = [*open_benchmarks("coherence", {}), *open_benchmarks("coherence", {"protocol": "pairwise"})]
    runs = []
    for model in (MODEL, "baseline:random"):
        evaluation = run_model(
            SAMPLE, model, options, standard_layout(output_dir), Reasking(), PublishedHarness(), tasks
        )
        if not evaluation.complete:
            return finish(evaluation)
        runs += evaluation.runs
    page = write_report(runs, output_dir / "report")
    metrics = runs[0].metrics[:3]
    rows = [
        [
            run.label,
            run.manifest.variant or "whole article",
            str(len(run.rows)),
            *(m.show(m.mean(run.rows)) for m in metrics),
        ]
        for task in by_task(runs)
        for run in task
    ]
    notes = [
        "Chance is 16.67% Exact, 50% Kendall and 33.33% Slot. The whole article is the official task, too hard for a",
        "model this small; pairwise asks it about one picture and one passage at a time. Prompt wording: ours.",
        *ProtocolMarks(runs).notes,
    ]
    print(as_text([Table("The bundled sample", ["Model", "Task", "n", *(m.label for m in metrics)], rows, notes, 2)]))
    command = "coherence-eval" if shutil.which("coherence-eval") else f"{shlex.quote(sys.executable)} -m coherence_eval"
    print(f"\nReport: {page.resolve().as_uri()}")
    arguments = shlex.join(["run", str(SAMPLE), "--model", "api:NAME", "--output-dir", str(output_dir)])
    print(f"Next, your own model:\n  API_BASE=... API_KEY=... {command} {arguments}")
    return COMPLETE
