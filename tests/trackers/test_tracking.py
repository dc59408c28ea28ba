"""Options, names and failures. TensorBoard's library is light, so it stands for the four here."""

import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval import evaluate, load_results
from coherence_eval.store.step_names import step_pattern, without_step
from coherence_eval.trackers import worker
from coherence_eval.trackers.naming import run_name
from tests.conftest import KEY
from tests.support.processes import descendants, has_ended, wait_until
from tests.support.trackers import logged

BOARD = ("--tracker", "tensorboard")


def steps():
    return {run.tag: run.listing.step for run in load_results("results")}


def test_the_step_is_stored_without_a_tracker(run, cli, data):
    assert run("--step", 0).code == 0
    assert steps() == {"m": 0}
    run()
    assert steps() == {"m": 0}
    cli("score", "results", "--step", 7)
    assert steps() == {"m": 7}
    assert evaluate(data, "api:m", step=np.int64(9)).runs[0].listing.step == 9


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--step=-1"], "--step must be 0 or more"),
        (["--step", 2**63], "--step must be below"),
        (["--tracker", "comet"], "tensorboard"),
        (["--tracker-run", "mine"], "add --tracker"),
    ],
)
def test_bad_options_are_refused_before_a_request(flags, said, run, server):
    result = run(*flags)
    assert (result.code, server.seen) == (2, [])
    assert said in result.err


@pytest.mark.slow
def test_checkpoints_form_one_curve_in_any_order(run, cli, data, server, capsys):
    Path("board.toml").write_text('tracker = "tensorboard"\nstep = 1000')
    result = run("--tag", "lora-step-1000", "--config", "board.toml")
    assert result.out == run("--tag", "lora-step-1000").out
    assert "at step 1000 to" in result.err
    server.respond = lambda seen: "[0, 1, 2]"
    capsys.readouterr()
    evaluate(data, "api:m", tag="lora-step-900", step=900, tracker="tensorboard", quiet=True)
    assert capsys.readouterr() == ("", "")
    curve = [(900, 0), (1000, 1)]
    assert logged("tensorboard")["lora"]["coherence/exact"] == curve
    assert cli("score", "results", *BOARD).err.count("Logged") == 2
    assert [curves["coherence/exact"] for curves in logged("tensorboard").values()] == [curve]


@pytest.mark.parametrize(
    ("tag", "step", "name"),
    [
        ("step-1000", 1000, ""),
        ("global_step_0", 0, ""),
        ("qwen2.5-7b-checkpoint-7", 7, "qwen2.5-7b"),
        ("sft_step2k_ema", 2000, "sft_ema"),
        ("Step3-VL-10B-500", 500, "Step3-VL-10B"),
        ("sft-epoch-2", 1500, "sft"),
        ("v5-000005", 5, "v5"),
        ("qwen2.5-5b", 5, "qwen2.5-5b"),
        ("model-1000", 100, "model-1000"),
        ("footstep-3-10", 10, "footstep-3"),
    ],
)
def test_a_tag_without_its_step(tag, step, name):
    assert without_step(step_pattern(tag, step)) == name


@given(st.from_regex(r"[a-d]{1,3}\d(\.\d)?-\d{1,2}b", fullmatch=True), st.sampled_from(["-", "_step"]), st.integers(0))
def test_every_checkpoint_of_a_model_gets_the_models_name(model, joint, step):
    assert without_step(step_pattern(f"{model}{joint}{step}", step)) == model


def test_jobs_whose_tags_are_only_steps_are_kept_apart(data):
    def name(job, step, weights=None):
        [run] = evaluate(data, "baseline:random", output_dir=f"{job}/results", tag=f"checkpoint-{step}").runs
        if weights:
            run.manifest.settings["model"] = f"/{weights}/checkpoint-{step}"
        return run_name(run, step)

    assert name("a", 1) == name("a", 2) != name("b", 2)
    assert name("c", 1, "sft") == name("d", 2, "sft") != name("c", 3, "dpo")


def test_a_missing_library_is_named_before_and_after(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    result = run("--tracker", "wandb", "--step", 3)
    first, *_, last = result.err.splitlines()
    assert (result.code, result.out, steps()) == (0, run().out, {"m": 3})
    assert "pip install 'coherence-eval[wandb]'" in first
    assert "pip install 'coherence-eval[wandb]'" in last


def test_after_a_failure_the_same_command_logs_without_a_request(run, server):
    Path("results").mkdir()
    (obstacle := Path("results/tensorboard")).touch()
    failed = run(*BOARD, "--tracker-run", "../mine")
    assert (failed.code, failed.err.count("Warning"), len(server.seen)) == (0, 1, 3)
    assert "100.00%" in failed.out
    assert "To fix: check that the folder tensorboard" in failed.err
    obstacle.unlink()
    assert "Warning" not in run(*BOARD, "--tracker-run", "../mine").err
    [(name, curves)] = logged("tensorboard").items()
    assert (name[:4], curves["coherence/exact"], len(server.seen)) == ("mine", [(0, 1)], 3)


@pytest.fixture
def library(monkeypatch, tmp_path):
    """Puts code in the place of W&B's."""

    def install(code):
        (tmp_path / "stand-in").mkdir()
        (tmp_path / "stand-in" / "wandb.py").write_text(f"import os, sys, time\n{code}")
        monkeypatch.syspath_prepend(tmp_path / "stand-in")
        monkeypatch.delitem(sys.modules, "wandb", raising=False)

    return install


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("print('banner'); sys.exit(f'{os.environ[\"API_KEY\"]} at http://me:hunter2@host')", "[key] at http://[key]@"),
        ("input('Paste your key: ')", "EOFError"),
        ("os._exit(9)", "ended with code 9"),
    ],
)
def test_a_broken_tracker_costs_one_warning_even_when_quiet(code, said, library, data, oracle, capfd):
    library(code)
    assert evaluate(data, "api:m", tracker="wandb", quiet=True).complete
    out, err = capfd.readouterr()
    [warning] = err.splitlines()
    assert (out, KEY in err) == ("", False)
    assert said in warning
    assert "wandb login" in warning


def test_a_tracker_that_hangs_is_ended_and_the_exit_code_stays(library, run, monkeypatch):
    library("time.sleep(600)")
    monkeypatch.setattr(worker, "DEADLINE_SECONDS", 0.2)
    before = descendants().keys()
    result = run("--tracker", "wandb", "--max-total-tokens", 1)
    assert result.code == 1
    assert "did not finish in 0.2 seconds" in result.err
    wait_until(lambda: all(map(has_ended, descendants().keys() - before)))
