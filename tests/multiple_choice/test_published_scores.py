"""Real models' replies, against their authors' own parses and figures."""

import gzip
import json
import re
from pathlib import Path

import pytest

from coherence_eval.benchmarks.multiple_choice import open_answers
from tests.support.data import SHARED, records_in
from tests.support.quizzes import summary_at

pytestmark = pytest.mark.shared

OUTPUTS = SHARED / "published-outputs"


def rows_of(name):
    with gzip.open(OUTPUTS / name) as lines:
        return list(map(json.loads, lines))


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("mmmu/llava1.5_13b", (329, 900, 2)),
        ("mmmu-pro/gpt-4o_standard10_cot", (952, 1730, 0)),
        ("mmmu-pro/gpt-4o_vision_direct", (725, 1730, 48)),
    ],
)
def test_the_counts_and_every_parse_are_the_authors(cli, name, figures):
    benchmark, theirs = name.partition("/")[0], rows_of(f"{name}.jsonl.gz")
    result = cli("score", OUTPUTS / f"{name}.jsonl.gz", "--benchmark", benchmark, "--tag", "m")
    summary = summary_at("m", benchmark)
    assert (result.code, summary["correct"], summary["total"], summary["unparsed"]) == (0, *figures)
    assert summary["scores"]["accuracy"] == pytest.approx(figures[0] / figures[1])
    assert ("validation_Accounting_29" in result.err) == (benchmark == "mmmu-pro")
    ours = {record["key"]: record for record in records_in(f"results/m/{benchmark}", "*_answers.jsonl")}
    for row in theirs:
        record = ours[row["id"]]
        if isinstance(row["official_parsed"], list):
            assert open_answers.candidates(row["response"]) == set(row["official_parsed"])
            assert record["scores"]["accuracy"] == row["official_correct"]
        else:
            assert (record["prediction"] if record["status"] == "ok" else None) == row["official_parsed"]


@pytest.mark.slow
def test_blinks_validation_figure_of_all_19_models(cli):
    theirs = rows_of("blink/val_predictions.jsonl.gz")
    published = dict(re.findall(r"([\w.-]+)\s(\d\d\.\d\d)\b", (OUTPUTS / "blink/SOURCE").read_text()))
    assert published.keys() == theirs[0]["predictions"].keys() and len(published) == 19
    for model, figure in published.items():
        # The form in which the authors store them.
        Path("said.json").write_text(json.dumps({row["idx"]: row["predictions"][model] for row in theirs}))
        data = "--data", OUTPUTS / "blink/val_predictions.jsonl.gz"
        assert cli("score", "said.json", "--benchmark", "blink", *data, "--tag", model).code == 0
        assert f"{100 * summary_at(model, 'blink')['scores']['accuracy']:.2f}" == figure, model


@pytest.mark.parametrize("model", ["GPT4o", "GeminiProVision", "llava-v1.6-34b"])
def test_blinks_stored_parse_wherever_its_rules_decide(cli, model):
    name = f"blink/val_outputs_{model}.jsonl.gz"
    assert cli("score", OUTPUTS / name, "--benchmark", "blink", "--tag", "m").code == 0
    records = records_in("results/m/blink", "*_answers.jsonl")
    decided = {record["key"]: f"({record['prediction']})" for record in records if record["status"] == "ok"}
    assert len(decided) > 1500
    assert decided == {row["idx"]: row["prediction"] for row in rows_of(name) if row["idx"] in decided}
