import json
import shutil
import subprocess
import sys

import pytest

from tests.support.models import EAGER

pytestmark = pytest.mark.engine


def checkpoint(tiny_qwen, tmp_path, without="nothing", **text_config):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(tiny_qwen, tmp_path / "model")
    weights = {
        name: weight for name, weight in load_file(tiny_qwen / "model.safetensors").items() if without not in name
    }
    save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    config["text_config"] |= text_config
    config["tie_word_embeddings"] = text_config.get("tie_word_embeddings", False)
    (folder / "config.json").write_text(json.dumps(config))
    return f"transformers:{folder}"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"without": "layers.1.mlp"}, "lacks weights (3, such as model.language_model.layers.1.mlp.down_proj.weight)"),
        ({"without": "lm_head"}, "lacks weights (1, such as lm_head.weight)"),
        ({"intermediate_size": 64}, "has weights of the wrong shape (6, such as"),
    ],
)
def test_a_partly_random_model_is_not_scored(cli, data, tiny_qwen, tmp_path, fault, message):
    result = cli("run", data, "--model", checkpoint(tiny_qwen, tmp_path, **fault), "--max-tokens", 1)
    assert (result.code, message in result.err.splitlines()[-1]) == (2, True), result.err


def test_tied_weights_are_not_missing(cli, data, tiny_qwen, tmp_path):
    model = checkpoint(tiny_qwen, tmp_path, without="lm_head", tie_word_embeddings=True)
    assert cli("run", data, "--model", model, "--max-tokens", 1).code == 0


def test_an_unknown_processor_option_is_named_on_every_run(cli, data, tiny_qwen):
    flags = ("--max-tokens", 1, "--processor-options", '{"max_pixel": 4096, "min_pixels": 1024}')
    for tag in ("first", "second"):
        result = cli("run", data, "--model", f"transformers:{tiny_qwen}", *flags, "--tag", tag)
        assert "ignores the unknown option max_pixel: check --processor-options" in result.err


@pytest.mark.parametrize("library", ["torchvision", "accelerate", "peft"])
def test_a_missing_library_gives_the_pip_command(data, tiny_qwen, adapter, library):
    hiding = f"import sys; sys.modules['{library}'] = None; from coherence_eval.cli.main import main; sys.exit(main())"
    flags = ("--model", f"transformers:{adapter if library == 'peft' else tiny_qwen}")
    command = [sys.executable, "-c", hiding, "run", data, *flags, "--engine-options", '{"device_map": "auto"}']
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False), result.stderr
    assert "pip install 'coherence-eval[transformers]'" in result.stderr.splitlines()[-1]
    assert library in result.stderr.splitlines()[-1].lower()


def test_a_judge_that_vllm_cannot_start_is_advised_on_its_own_concurrency(cli, data, tmp_path):
    cli("run", data, "--model", "baseline:identity")
    result = cli("errors", "results", "--judge", f"vllm:{tmp_path}", "--engine-options", EAGER)
    assert (result.code, "lower --judge-concurrency if max_num_seqs exceeds" in result.err) == (2, True), result.err
