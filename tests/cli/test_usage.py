import re
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import pytest

from coherence_eval.cli.main import COMMANDS, parse
from tests.support.data import ROOT, SAMPLE, read_json


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "1000")
    result = cli(command, "--help")
    assert (result.code, result.out.startswith(f"Usage: coherence-eval {command}")) == (0, True)
    parse(re.search(f"Example: coherence-eval ({command}.*)", result.out)[1].split())
    # A description that kept its docstring's line ends would have a line without a name.
    assert not re.search(r"(?m)^│ {8}", result.out)


def test_the_help_of_run_begins_with_the_common_options(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    first, *others = cli("run", "--help").out.split("╭")[1:]
    common = "data model output-dir tag benchmark limit max-tokens api-base concurrency judge config help"
    assert re.findall(r"(?m)^│ [* ]*(?:DATA )?--([\w-]+)", first) == common.split()
    (cost,) = (panel for panel in others if panel.startswith("─ Track and cap the cost"))
    assert "--input-price" in cost and "--max-cost" in cost


def test_the_overview_imports_no_library():
    probe = "import sys; from coherence_eval.cli.main import main; main(['--help']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "openai", "pydantic", "cyclopts", "PIL"} & set(modules)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("run", "nowhere", "--model", "baseline:random"), "coherence-eval download"),
        (("run", SAMPLE), "--model"),
        (("run", SAMPLE, "--model", "some-model"), "api:NAME"),
        (("run", SAMPLE, "--model", "api:m"), "API_KEY"),
        (("run", SAMPLE, "--model", "api:m", "--api-base", "localhost:8000"), "http://"),
        (("run", SAMPLE, "--model", "baseline:random", "--limit", 0), "--limit must be above 0"),
        (("run", SAMPLE, "--model", "baseline:random", "--reasks", -1), "--reasks"),
        (("run", SAMPLE, "--model", "baseline:random", "--extra-body", "{a: 1}"), "JSON object"),
        (("run", SAMPLE, "--model", "baseline:random", "--images-root", "nowhere"), "--images-root"),
        (("run", SAMPLE, "--model", "baseline:random", "--samples", 3), "does not apply"),
        (("run", SAMPLE, "--model", "baseline:random", "--judge", "api:j"), "errors --judge"),
        (("run", SAMPLE, "--model", "baseline:random", "--upstream-prompts", "."), "clone"),
        (("run", SAMPLE, "--config", "absent.toml"), "absent.toml"),
        (("stats", "."), "coherence-eval run"),
        (("evaluate",), "choose demo"),
    ],
)
def test_bad_usage_gets_one_line_that_says_what_to_do(cli, arguments, advice):
    result = cli(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert advice in result.err
    assert not list(Path().rglob("*.jsonl"))


@pytest.mark.skipif(find_spec("vllm") is not None, reason="vLLM is installed")
def test_a_missing_extra_is_named(cli):
    assert "pip install 'coherence-eval[vllm]'" in cli("run", SAMPLE, "--model", "vllm:x").err


def test_from_documents_to_a_report_in_three_commands(cli):
    Path("docs").mkdir()
    pictures = sorted(SAMPLE.glob("images/cooking/*"))[:3]
    for number, picture in enumerate(pictures):
        Path(f"docs/{number}.png").write_bytes(picture.read_bytes())
    Path("docs/soup.md").write_text(
        "# Soup\n\n" + "".join(f"Do the next thing, slowly.\n\n![]({n}.png)\n\n" for n in range(3))
    )
    assert cli("build", "docs", "--output", "mine").code == cli("run", "mine", "--model", "baseline:identity").code == 0
    assert read_json("results/baseline-identity/summary.json").items() >= {"total": 1, "exact_correct": 0}.items()
    assert cli("report", "results", "--output", "report").out == "report/index.html\n"


def test_the_wheel_holds_all_that_the_main_job_needs(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, "site"], check=True)
    # -S leaves out the editable install of the checkout.
    environment = {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    for arguments in (["run", "site/coherence_eval/sample", "--model", "baseline:random"], ["report", "results"]):
        subprocess.run([sys.executable, "-S", "-m", "coherence_eval", *arguments], env=environment, check=True)
    assert len(list(Path("report").rglob("*.jpg"))) == 24


def test_a_plain_run_imports_nothing_that_only_batches_and_early_stopping_need():
    probe = "import sys, coherence_eval.engine.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert "coherence_eval.engine.pipeline" in loaded
    assert not {"numpy", "httpx2"} & set(loaded)
