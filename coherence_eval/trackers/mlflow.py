"""MLflow."""

import os
import time
from typing import Any

import mlflow
from mlflow.entities import Metric

from coherence_eval.trackers.entry import PROJECT, Entry
from coherence_eval.trackers.worker import log_in_worker

_TAG = "coherence_eval_run"


def log(entry: Entry, run_id: str | None = None, address: str | None = None) -> str:
    # By default it retries for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    client, now = mlflow.MlflowClient(address), int(time.time() * 1000)
    given = run_id or (None if entry.is_named else os.environ.get("MLFLOW_RUN_ID"))
    run = (client.get_run(given) if given else _own_run(client, entry)).info
    client.log_batch(run.run_id, [Metric(*pair, now, entry.step) for pair in entry.metrics.items()], synchronous=True)
    if not given:
        client.set_terminated(run.run_id)
    return f"the MLflow run {run.run_name} ({client.tracking_uri})"


def log_to_active(entry: Entry) -> bool:
    if run := mlflow.active_run():
        # Its calls wait for the server, so they too need the worker's deadline.
        log_in_worker("mlflow", entry, run_id=run.info.run_id, address=mlflow.get_tracking_uri())
    return run is not None


def _own_run(client: Any, entry: Entry) -> Any:
    experiment = os.environ.get("MLFLOW_EXPERIMENT_ID")
    if not experiment:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or PROJECT
        found = client.get_experiment_by_name(name)
        experiment = found.experiment_id if found else client.create_experiment(name)
    # By a tag, since a filter cannot quote every name, and the user may rename the run.
    runs = client.search_runs([experiment], f"tags.{_TAG} = '{entry.run_id}'", max_results=1)
    return runs[0] if runs else client.create_run(experiment, tags={_TAG: entry.run_id}, run_name=entry.run)
