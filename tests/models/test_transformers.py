import base64
import io
from itertools import product
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from coherence_eval import evaluate
from tests.support.data import SAMPLE, read_json, records_in, write_lines
from tests.support.models import SMOLVLM, UNSPLIT
from tests.support.processes import free_port, spawn, wait_until_healthy
from tests.support.quizzes import mmmu_row, write_parquet, write_table

pytestmark = pytest.mark.model

LOCAL = ("--processor-options", UNSPLIT, "--device", "cpu")
FOLDER = Path("results/SmolVLM-256M-Instruct")


@pytest.mark.shared
def test_real_articles_are_answered_and_a_real_judges_unreadable_verdicts_are_counted(cli, short_articles):
    assert (
        cli("run", short_articles, "--model", f"transformers:{SMOLVLM}", *LOCAL, "--max-tokens", 16, "--limit", 2).code
        == 0
    )
    records = records_in(FOLDER)
    assert len(records) == 2
    assert all(record["raw_output"].strip() and record["usage"]["input_tokens"] > 300 for record in records)
    cli("run", short_articles, "--model", "baseline:identity", "--limit", 2, "--output-dir", "wrong")
    judged = cli("errors", "wrong", "--judge", f"transformers:{SMOLVLM}", *LOCAL, "--judge-max-tokens", 12)
    assert (judged.code, "no verdict of the judge could be read" in judged.out) == (1, True)
    summary = read_json("wrong_error_analysis/wrong_analysis.summary.json")
    assert (summary["parse_failures_skipped"], summary["total_reviewed"]) == (2, 0)
    assert set(summary["by_primary_error_type"].values()) == {0}


def test_smolvlm_solves_the_sample_pairwise(cli):
    assert cli("run", SAMPLE, "--model", f"transformers:{SMOLVLM}", *LOCAL, "--protocol", "pairwise").code == 0
    assert read_json(FOLDER / "pairwise/summary.json")["exact_correct"] >= 6


def test_real_models_answer_and_judge_mir(cli, tmp_path):
    pictures = sorted(map(str, SAMPLE.rglob("*.png")))
    row = {"question": "<image> Is this a drawing?", "options": ["Yes", "No"], "conclusion": "A"}
    data = write_lines(tmp_path / "mir.jsonl", [row | {"images": [picture]} for picture in pictures[:2]])
    models = ("--model", f"transformers:{SMOLVLM}", "--judge", f"transformers:{SMOLVLM}", *LOCAL)
    flags = ("--benchmark", "mir", "--protocol", "direct", "--max-tokens", 8, "--judge-max-tokens", 8)
    assert cli("run", data, *models, *flags).code == 0
    judged = records_in(FOLDER, "*_judged.jsonl")
    assert len(judged) == 2
    assert all(record["prediction"]["responses"][0] in record["raw_input"]["prompt"] for record in judged)
    assert (
        read_json(FOLDER / "mir-direct/summary.json")["coverage"]["accuracy"]
        == sum(r["status"] == "ok" for r in judged)
        > 0
    )


@pytest.mark.shared
def test_the_api_runner_works_against_transformers_serve(cli, short_articles, tmp_path, monkeypatch):
    from transformers import AutoModelForImageTextToText, AutoProcessor

    # The server takes no processor options, and splitting pictures would make this ten times slower.
    AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False).save_pretrained(model := tmp_path / "model")
    AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype="float32").save_pretrained(model)
    port = free_port()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    serve = spawn(
        "serve", "--host", "127.0.0.1", "--port", port, module="transformers.cli.transformers", stdout=None, stderr=None
    )

    try:
        wait_until_healthy(serve, port)
        flags = ("--api-base", f"http://127.0.0.1:{port}/v1", "--max-tokens", 16, "--limit", 2, "--concurrency", 1)
        result = cli("run", short_articles, "--model", f"api:{model}", *flags)
    finally:
        serve.kill()
        serve.wait()
    assert result.code == 0, result.err
    records = records_in("results")
    assert len(records) == 2
    assert all(record["raw_output"].strip() and record["usage"]["input_tokens"] > 300 for record in records)


def test_smolvlm_loaded_by_the_caller_runs_the_sample_as_a_function():
    from transformers import AutoModelForImageTextToText, AutoProcessor

    processor = AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False, padding_side="left")
    model = AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype="float32")

    def answer(conversations, max_tokens):
        inputs = processor.apply_chat_template(
            conversations,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            padding=True,
        )
        tokens = model.generate(**inputs, max_new_tokens=max_tokens)
        return processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    evaluation = evaluate(SAMPLE, answer, tag="step-0", batch_size=4, max_tokens=12)
    assert (evaluation.complete, evaluation.summary["total"]) == (True, 8)
    assert evaluation.summary["statuses"]["ok"] > 0


@pytest.mark.parametrize("benchmark", ["mmmu", "choice"])
def test_smolvlm_answers_a_parquet_file_and_a_tsv(cli, benchmark):
    """So small a model picks one letter whatever it sees, but its open answers show that each picture arrived."""
    colours, rows = dict(zip("ABC", ("red", "green", "blue"), strict=True)), []
    for index, ((letter, colour), options) in enumerate(product(colours.items(), (colours, {}))):
        ImageDraw.Draw(image := Image.new("RGB", (256, 256), "white")).ellipse((40, 40, 216, 216), colour)
        image.save(file := io.BytesIO(), "PNG")
        asked = {"question": "What color is the circle?", "answer": letter if options else colour}
        if benchmark == "mmmu":
            kind = {"question_type": "multiple-choice" if options else "open", "options": str([*options.values()])}
            rows.append(mmmu_row(f"dev_Art_{index}", image_1={"bytes": file.getvalue(), "path": None}, **asked, **kind))
        else:
            rows.append({"index": index, "image": base64.b64encode(file.getvalue()).decode()} | asked | options)
    data = write_parquet("q.parquet", rows) if benchmark == "mmmu" else write_table("q.tsv", rows)
    flags = "--benchmark", benchmark, "--model", f"transformers:{SMOLVLM}", *LOCAL, "--max-tokens", 8
    assert cli("run", data, *flags).code == 0
    records = records_in(FOLDER / benchmark, "*_answers.jsonl")
    assert [record["prediction"] in colours for record in records[::2]] == [True] * 3
    assert [record["scores"]["accuracy"] for record in records[1::2]] == [1] * 3
