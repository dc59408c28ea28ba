"""Each tracker's real library, offline."""

import subprocess
import sys
from pathlib import Path

import pytest

from coherence_eval import evaluate
from tests.conftest import KEY
from tests.support.processes import finished, free_port, spawn
from tests.support.trackers import hostile_quiz, logged, require, wandb_records, wandb_rows

pytestmark = pytest.mark.tracker


def in_order(points):
    return sorted(points, key=lambda point: point[0])


@pytest.mark.parametrize("tracker", ["wandb", "mlflow", "mlflow files", "tensorboard", "trackio"])
def test_steps_and_benchmarks_meet_in_one_run_for_each_model(tracker, run, server, monkeypatch, tmp_path, capsys):
    if tracker == "mlflow files":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
        monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    require(tracker := tracker.split()[0])
    assert "Logged" in run("--tag", "sft-step-2000", "--step", 2000, "--tracker", tracker).err
    quiz, expected = hostile_quiz(tmp_path / "quiz.tsv"), {}
    capsys.readouterr()
    for tag, step, reply in ("sft-step-2000", 2000, "B"), ("sft-step-0", 0, "A"), ("dpo-step-0", 0, "B"):
        server.respond = lambda seen, reply=reply: reply
        evaluation = evaluate(quiz, "api:m", benchmark="choice", tag=tag, step=step, tracker=tracker, quiet=True)
        expected[tag] = evaluation.metrics
    assert capsys.readouterr() == ("", "")
    curves = logged(tracker)
    assert curves.keys() == {"sft", "dpo"}
    assert curves["sft"]["coherence/exact"] == [(2000, 1)]
    assert in_order(curves["sft"]["choice--quiz/accuracy"]) == [(0, 0), (2000, 1)]
    assert curves["dpo"] == {key: [(0, value)] for key, value in expected["dpo-step-0"].items()}
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("tracker", ["wandb", "mlflow", "trackio"])
def test_processes_that_end_together_share_a_run_in_the_variables_project(tracker, data, monkeypatch):
    require(tracker)
    for name in ("WANDB_PROJECT", "MLFLOW_EXPERIMENT_NAME", "TRACKIO_PROJECT"):
        monkeypatch.setenv(name, "ours")
    flags = ("--model", "baseline:random", "--tracker", tracker, "--tracker-run", name := 'Jo\'s "best" 模型')
    processes = [spawn("run", data, *flags, "--tag", f"t{step}", "--step", step) for step in (1, 2, 3)]
    for code, out, err in map(finished, processes):
        assert (code, out[0], "Warning" in err) == (0, "t", False)
    if tracker == "wandb":
        assert {record.run.project for _, record in wandb_records() if record.HasField("run")} == {"ours"}
    curves = logged(tracker) if tracker == "wandb" else logged(tracker, "ours")
    assert in_order(curves[name]["coherence/items"]) == [(1, 3), (2, 3), (3, 3)]


TRAINING = {
    "wandb": ("wandb.init(name='mine')", "wandb.log({'loss': 1})", "wandb.finish()"),
    "trackio": ("trackio.init('coherence-eval', name='mine')", "trackio.log({'loss': 1})", "trackio.finish()"),
    "mlflow": (
        "mlflow.set_experiment('coherence-eval'); mlflow.start_run(run_name='mine')",
        "mlflow.log_metric('loss', 1, step=next(steps))",
        "assert mlflow.get_run(mlflow.active_run().info.run_id).info.status == 'RUNNING'; mlflow.end_run()",
    ),
}


def train(tracker, data, *steps):
    """None stands for a row of the user's own."""
    require(tracker)
    begin, own, end = TRAINING[tracker]
    ours = "coherence_eval.evaluate({!r}, 'baseline:random', tag='step-{step}', step={step}, tracker={!r})"
    rows = [own if step is None else ours.format(str(data), tracker, step=step) for step in steps]
    code = "\n".join([f"import coherence_eval, {tracker}", "steps = iter(range(9))", begin, *rows, end])
    subprocess.run([sys.executable, "-c", code], check=True)
    [(name, curves)] = logged(tracker).items()
    assert name == "mine"
    return curves


@pytest.mark.parametrize("tracker", TRAINING)
def test_an_active_run_gets_the_scores_and_keeps_its_step(tracker, data):
    curves = train(tracker, data, None, 500, None, 100, None)
    assert in_order(curves["loss"]) == [(0, 1), (1, 1), (2, 1)]
    assert in_order(curves["coherence/items"]) == [(100, 3), (500, 3)]


def test_two_steps_in_a_row_both_reach_an_active_wandb_run(data):
    assert train("wandb", data, 1, 2)["coherence/items"] == [(1, 3), (2, 3)]


def test_a_variable_names_an_existing_run(run, monkeypatch):
    require("wandb")
    monkeypatch.setenv("WANDB_RUN_ID", "training")
    run("--tracker", "wandb")
    assert [name for name, _ in wandb_rows()] == ["training"]


@pytest.mark.parametrize("tracker", ["mlflow", "trackio"])
def test_a_store_out_of_reach_costs_one_warning(tracker, run, monkeypatch):
    require(tracker)
    Path("file").touch()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{free_port()}")
    monkeypatch.setenv("TRACKIO_DIR", "file/trackio")
    result = run("--tracker", tracker)
    assert (result.code, result.err.count("Warning"), "hunter2" in result.err) == (0, 1, False)
    assert "did not finish" not in result.err
    assert "Logged" not in result.err
