import subprocess
import sys
import tempfile
import venv
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path

from tabulate import tabulate

from coherence_eval.cli.demo import SAMPLE
from scripts.benchmark import batches, client, embedded, engines, everyday, report, stopping, training, workloads

PARTS = ("overhead", "load", "stats", "scale", "report", "help", "simulated", "stopping")


def install_inspect(folder: Path) -> Path:
    if not (folder / "bin/inspect").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "inspect-ai", "openai"], check=True, stdout=sys.stderr)
    return folder.resolve() / "bin/inspect"


def main() -> None:
    parser = ArgumentParser("python -m scripts.benchmark", description="Measure the harness. Run it in the checkout.")
    parser.add_argument("--data", type=Path, help="a dataset's folder to repeat; else pictures are generated")
    parser.add_argument("--items", type=int, default=1200, help="items in each client run")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*PARTS, "batches", "tables", "training", "vllm"],
        default=PARTS,
        help="batches, tables, training and vllm run only if named",
    )
    parser.add_argument("--inspect-env", type=Path, default=".inspect_cache", help="where Inspect AI is installed")
    parser.add_argument("--no-inspect", action="store_true", help="leave Inspect AI out")
    parser.add_argument("--scores", type=Path, default=stopping.SCORES, help="models' scores to replay, as CSV")
    arguments = parser.parse_args()
    wanted = not arguments.no_inspect and {"overhead", "help"} & set(arguments.only)
    inspect = install_inspect(arguments.inspect_env) if wanted else None
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        source = arguments.data or workloads.generate(scratch / "generated")
        with client.Bench(source, scratch, arguments.items) as bench:
            parts: dict[str, Callable[[], Iterator[list[str]]]] = {
                "overhead": lambda: bench.overhead(inspect),
                "load": bench.under_load,
                "stats": lambda: everyday.tables(source, scratch),
                "scale": lambda: everyday.at_scale(source, scratch),
                "report": lambda: report.figures(source, scratch),
                "help": lambda: client.start_up(inspect),
                "simulated": lambda: engines.simulated(
                    workloads.repeat(source, scratch / "engine", 3072), scratch / "out"
                ),
                "stopping": lambda: stopping.figures(arguments.scores),
                "batches": lambda: batches.memory(source, scratch),
                "tables": lambda: embedded.figures(source, scratch, bench.on_table),
                "training": lambda: training.figures(source, scratch),
                "vllm": lambda: engines.real(SAMPLE, scratch),
            }
            rows = []
            for part in arguments.only:
                for row in parts[part]():
                    print(*row, sep=" | ", file=sys.stderr)
                    rows.append(row)
    print(tabulate(rows, ["Measure", "coherence-eval", "Beside it"], "github"))


if __name__ == "__main__":
    main()
