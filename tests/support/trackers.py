"""Keeping the trackers offline, and reading back what each stored as {run: {key: [(step, value)]}}."""

import json
import os
import struct
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest

from coherence_eval.trackers.registry import TRACKERS
from tests.support.quizzes import choice_row, write_table

HOSTILE = ("Art & Design", "Art + Design", "a@b [c] (d)", "x", "x/accuracy", "..", "../up", "历史", "长" * 300, "x.y")
_BLOCK = 32768


def go_offline(monkeypatch, folder):
    for name in list(os.environ):
        if name.startswith(("WANDB_", "MLFLOW_", "TRACKIO_")):
            monkeypatch.delenv(name)
    variables = {
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        **{f"WANDB_{kind}DIR": folder for kind in ("", "CONFIG_", "CACHE_", "DATA_")},
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        "TRACKIO_DIR": folder / "trackio",
        **dict.fromkeys(("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"), "1"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def require(tracker):
    """A missing library skips a test on a user's machine, and fails it in CI."""
    if not find_spec(TRACKERS[tracker].library):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the extra {tracker} is not installed")


def hostile_quiz(path):
    return write_table(path, [choice_row(index, category=name) for index, name in enumerate(HOSTILE)])


def logged(tracker, *arguments):
    curves = defaultdict(lambda: defaultdict(list))
    for run, key, step, value in _READERS[tracker](*arguments):
        curves[run][key].append((step, pytest.approx(value)))
    return {run: dict(keys) for run, keys in curves.items()}


def wandb_records():
    """With the id of their run. A .wandb file is a LevelDB log."""
    from wandb.proto.wandb_internal_pb2 import Record

    for path in sorted(Path("wandb").glob("offline-run-*/*.wandb")):
        content, at, whole = path.read_bytes(), 7, b""
        while at + 7 <= len(content):
            if (room := _BLOCK - at % _BLOCK) < 7:
                at += room
                continue
            _, length, kind = struct.unpack_from("<IHB", content, at)
            whole, at = whole + content[at + 7 : at + 7 + length], at + 7 + length
            if kind in (1, 4):
                yield path.stem.removeprefix("run-"), Record.FromString(whole)
                whole = b""


def wandb_rows():
    for run, record in wandb_records():
        if record.HasField("history"):
            yield run, {one.key or "|".join(one.nested_key): json.loads(one.value_json) for one in record.history.item}


def _wandb():
    records = list(wandb_records())
    names = {run: record.run.display_name for run, record in records if record.run.display_name}
    assert len(set(names.values())) == len(names)
    axes = {record.metric.name: record.metric.step_metric for _, record in records if record.metric.step_metric}
    for run, row in wandb_rows():
        for key in row.keys() - axes.values():
            if not key.startswith("_"):
                yield names[run], key, row[axes.get(key, "_step")], row[key]


def _mlflow(experiment="coherence-eval"):
    from mlflow import MlflowClient

    client = MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    assert len({run.info.run_name for run in runs}) == len(runs)
    for run in runs:
        assert run.info.status == "FINISHED"
        for key in run.data.metrics:
            for point in client.get_metric_history(run.info.run_id, key):
                yield run.info.run_name, key, point.step, point.value


def _tensorboard(output="results"):
    """In the order in which TensorBoard reads them."""
    from tensorboardX.proto.event_pb2 import Event

    for path in sorted(Path(output, "tensorboard").glob("*/*tfevents*")):
        content, at = path.read_bytes(), 0
        while at < len(content):
            (length,) = struct.unpack_from("<Q", content, at)
            event, at = Event.FromString(content[at + 12 : at + 12 + length]), at + 16 + length
            yield from ((path.parent.name, one.tag, event.step, one.simple_value) for one in event.summary.value)


def _trackio(project="coherence-eval"):
    # It reads TRACKIO_DIR once, when it is imported.
    code = (
        "import json, sys; from trackio.sqlite_storage import SQLiteStorage as S; project = sys.argv[1];"
        "print(json.dumps([[r['name'], S.get_logs(project, run_id=r['id'])] for r in S.get_run_records(project)]))"
    )
    runs = json.loads(subprocess.check_output([sys.executable, "-c", code, project]))
    assert len(dict(runs)) == len(runs)
    for run, rows in runs:
        yield from ((run, key, row["step"], row[key]) for row in rows for key in row.keys() - {"step", "timestamp"})


_READERS = {"wandb": _wandb, "mlflow": _mlflow, "tensorboard": _tensorboard, "trackio": _trackio}
