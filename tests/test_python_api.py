import asyncio
import pickle
from pathlib import Path

import pytest

from coherence_eval import UsageError, compare, evaluate, load_results
from tests.support.data import read_json


def test_it_does_the_same_job_even_inside_a_running_event_loop(data, oracle):
    async def notebook():
        return evaluate(data, "api:org/m", temperature=0.5, limit=2)

    evaluation = asyncio.run(notebook())
    assert (evaluation.complete, evaluation.summary) == (True, read_json("results/org_m/summary.json"))
    evaluate(str(data), "baseline:identity")
    assert [len(list(run.records())) for run in load_results("results")] == [3, 2]
    first = compare("results/baseline-identity", "results/org_m")[0]
    assert (first["metric"], first["n"], first["difference"]) == ("exact", 2, 1)
    with pytest.raises(UsageError, match="unknown option temprature"):
        evaluate(data, "api:m", temprature=1)


def test_a_keyword_beats_a_variable_which_beats_a_config_file(data, server, oracle):
    Path("a.toml").write_text('model = "api:m"\napi_base = "no address"\nmax-tokens = 5\ntemperature = 1\ntag = "t"')
    Path("b.toml").write_text('temperature = 0.5\nshuffles = 2\noutput_dir = "out"')
    evaluate(data, config=["a.toml", Path("b.toml")], max_tokens=7)
    assert [(seen.body["max_tokens"], seen.body["temperature"]) for seen in server.seen] == [(7, 0.5)] * 6
    assert Path("out/t").is_dir()
    Path("a.toml").write_text("temprature = 1")
    with pytest.raises(UsageError, match="unknown option 'temprature'"):
        evaluate(data, "api:m", config="a.toml")


@pytest.mark.parametrize("model", ["api:m", lambda conversations: ["?"] * len(conversations)], ids=["api", "function"])
def test_quiet_prints_nothing_for_that_call_alone(data, oracle, capfd, model):
    with (data / "jsonl/cooking.jsonl").open("a") as file:
        file.write("a row with a fault\n")
    for limit in (1, 3):
        evaluate(data, model, tag="t", limit=limit, quiet=True)
    assert capfd.readouterr() == ("", "")
    evaluate(data, model, tag="t")
    assert "Reusing 3" in capfd.readouterr().err


def test_compare_takes_evaluations_runs_and_paths_alike(data, oracle):
    worse, better = evaluate(data, "baseline:identity"), evaluate(data, "api:m")
    expected = compare("results/baseline-identity", "results/m")
    assert expected[0]["difference"] == 1
    assert compare(worse, better) == compare([worse, better]) == compare(worse.runs[0], "results/m") == expected
    assert compare(better, worse)[0]["difference"] == -1
    with pytest.raises(UsageError, match="cannot compare a dict"):
        compare(worse.summary, better.summary)


def test_an_evaluation_keeps_its_scores_when_its_folder_is_run_again(data, oracle):
    first = pickle.loads(pickle.dumps(evaluate(data, "api:m", limit=2)))
    evaluate(data, "api:m")
    assert compare(evaluate(data, "baseline:identity"), first)[0]["n"] == 2
    assert {record["key"] for record in first.runs[0].records()} == {row.key for row in first.runs[0].rows}
