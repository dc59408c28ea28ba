"""A real model stays loaded through a suite, and answers as it does in a run of its own."""

import json
import shutil

import pytest

from coherence_eval.runners import keeper
from tests.support.data import make_dataset, records_in
from tests.support.models import EAGER
from tests.support.siblings import make_sibling
from tests.support.suites import write_suite

pytestmark = pytest.mark.engine


@pytest.fixture
def loads(monkeypatch):
    names, open_runner = [], keeper.open_runner
    monkeypatch.setattr(keeper, "open_runner", lambda model, most: names.append(model.name) or open_runner(model, most))
    return names


@pytest.fixture
def benchmarks(tmp_path):
    """Each has more pictures in a request than the one before, and its own sampling."""
    make_dataset(tmp_path / "data", 2, pictures=4)
    make_sibling("mir", tmp_path / "mir", 2)
    return [
        {"name": "coherence", "data": "data", "ablation": "text_only", "max_tokens": 3},
        {"name": "mir", "data": "mir", "max_tokens": 5},
        {"name": "coherence", "data": "data", "max_tokens": 7, "temperature": 0.8},
    ]


def lengths(folder):
    return sorted(record["usage"]["output_tokens"] for record in records_in(folder, "*.jsonl"))


def test_each_checkpoint_loads_once_and_answers_as_it_does_alone(cli, tiny_qwen, benchmarks, loads):
    for step in (10, 9):
        shutil.copytree(tiny_qwen, f"runs/step-{step}")
    result = cli("suite", write_suite([{"model": "transformers:runs/step-*"}], benchmarks))
    assert (result.code, [name.rpartition("/")[2] for name in loads]) == (0, ["step-9", "step-10"]), result.out
    assert lengths("results/step-10") == [3, 3, 5, 5, 7, 7]
    alone = ("--model", f"transformers:{tiny_qwen}", "--max-tokens", 7, "--temperature", 0.8, "--tag", "alone")
    assert cli("run", "data", *alone).code == 0
    in_suite, by_itself = ([one["raw_output"] for one in records_in(f"results/{tag}")] for tag in ("step-10", "alone"))
    assert in_suite == by_itself


@pytest.mark.parametrize(
    ("runner", "options"), [("vllm", {"engine_options": json.loads(EAGER)}), ("transformers", {"replicas": 1})]
)
def test_an_engine_and_rays_replicas_serve_every_benchmark(cli, tiny_qwen, benchmarks, loads, runner, options):
    result = cli("suite", write_suite([{"model": f"{runner}:{tiny_qwen}", "tag": "t"} | options], benchmarks))
    assert (result.code, len(loads)) == (0, 1), result.out
    assert lengths("results/t") == [3, 3, 5, 5, 7, 7]
