"""A finished run is resumed without reading its data, and only while nothing at all has changed."""

import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from coherence_eval import evaluate
from coherence_eval.benchmarks.coherence import parsing
from coherence_eval.data import file_states, images
from coherence_eval.engine import receipt
from tests.support.data import draw, make_dataset, read_json, read_lines, write_lines
from tests.support.server import error, in_turn
from tests.support.siblings import make_sibling, studio

UNCHANGED = "Nothing has changed."
RESULTS = Path("results/m/cooking_api_eval.jsonl")
RECEIPT = RESULTS.with_name(f".{RESULTS.name}.receipt")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Every run is large, and begins a minute after its files were written."""
    clock = SimpleNamespace(time_ns=lambda: time.time_ns() + 60 * 10**9)
    monkeypatch.setattr(receipt, "FEWEST_ITEMS", 1)
    monkeypatch.setattr(file_states, "time", clock)
    return clock


def stored():
    return {path: path.read_bytes() for path in Path("results").rglob("[!.]*") if path.is_file()}


def test_it_reads_no_picture_and_ends_as_a_full_resume_does(run, server, monkeypatch):
    run()
    with monkeypatch.context() as patch:
        patch.delattr(images, "fingerprint")
        quick, files = run(), stored()
    RECEIPT.unlink()
    full = run()
    assert (UNCHANGED in quick.err, UNCHANGED in full.err, len(server.seen)) == (True, False, 3)
    assert (quick.code, quick.out, files) == (0, full.out, stored())
    assert "Reusing 3 stored replies" in quick.err
    assert UNCHANGED in run().err


def test_python_gets_the_same_evaluation(data, capsys):
    first, second = (evaluate(data, "baseline:random", ablation="all") for _ in range(2))
    assert capsys.readouterr().err.count(UNCHANGED) == 3
    assert (second.summaries, second.metrics) == (first.summaries, first.metrics)
    assert [list(run.records()) for run in second.runs] == [list(run.records()) for run in first.runs]


@pytest.mark.parametrize("how", ["in place", "by a link"])
def test_a_changed_picture_is_noticed_though_its_size_and_date_are_the_same(run, server, data, how):
    picture, twin = data / "images/cooking-1/0.png", Path("twin.bmp").absolute()
    picture.write_bytes(draw(twin, 1).read_bytes())
    server.respond = lambda seen: "[0, 1, 2]"
    run()
    before, other = picture.stat(), draw(twin, 2).read_bytes()
    if how == "in place":
        picture.write_bytes(other)
    else:
        picture.unlink()
        picture.symlink_to(twin)
    os.utime(picture, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert picture.stat().st_size == before.st_size
    assert (UNCHANGED in run().err, len(server.seen)) == (False, 4)


def test_a_picture_that_changes_during_the_run_is_noticed(run, server, data):
    def respond(seen):
        if "cooking-0" in seen.text:
            draw(data / "images/cooking-0/0.png", 9)
        return "[0, 1, 2]"

    server.respond = respond
    run()
    assert (UNCHANGED in run().err, len(server.seen)) == (False, 4)


def test_a_picture_that_was_absent_is_noticed_when_it_appears(cli, data):
    (picture := data / "images/cooking-0/0.png").unlink()
    said = [cli("run", data, "--model", "baseline:random").err for _ in range(2)]
    draw(picture)
    assert UNCHANGED in said[1]
    assert "1 requests for 1 items" in cli("run", data, "--model", "baseline:random").err


def test_a_file_that_was_written_in_the_tick_of_its_reading_is_not_trusted(run, data, clock):
    clock.time_ns = lambda: (data / "images/cooking-2/2.png").stat().st_ctime_ns + 1000
    run()
    assert not RECEIPT.exists()


def test_a_corrected_answer_rescores(run, data):
    run()
    rows = read_lines(data / "jsonl/cooking.jsonl")
    write_lines(data / "jsonl/cooking.jsonl", [rows[0] | {"answer": [0, 1, 2]}, *rows[1:]])
    assert "the scores of 1 of 3 items moved" in run().err


def test_a_new_data_file_is_run(run, server, data):
    run()
    shutil.copy(data / "jsonl/cooking.jsonl", data / "jsonl/science.jsonl")
    run()
    assert read_json("results/m/summary.json")["total"] == 6


def test_a_deleted_record_or_summary_comes_back(run, server):
    run()
    write_lines(RESULTS, read_lines(RESULTS)[1:])
    assert (run().code, len(server.seen)) == (0, 4)
    for summary in (Path("results/m/summary.json"), Path(f"{RESULTS}.summary.json")):
        summary.unlink()
        assert (run().code, read_json(summary)["total"]) == (0, 3)


def test_other_options_are_checked_as_ever(run, server):
    run("--limit", 2)
    assert "--temperature" in run("--limit", 2, "--temperature", 0.5).err
    assert (run().code, len(server.seen)) == (0, 3)


def test_an_edited_prompt_is_refused_as_ever(run):
    Path("own.jinja").write_text("{{ article }} {{ pictures }}")
    run("--prompt", "own.jinja")
    Path("own.jinja").write_text("{{ pictures }} {{ article }}")
    assert "prompt wording" in run("--prompt", "own.jinja").err


def test_new_code_rescores(run, monkeypatch, tmp_path):
    (module := tmp_path / "package/engine/receipt.py").parent.mkdir(parents=True)
    module.touch()
    monkeypatch.setattr(receipt, "__file__", str(module))
    monkeypatch.setattr(receipt, "_code", receipt._code.__wrapped__)
    run()
    assert UNCHANGED in run().err
    module.write_text("# A new parser.")
    monkeypatch.setattr(parsing, "official", lambda text: [0, 1, 2])
    assert "the scores of 3 of 3 items moved" in run().err


def test_a_reask_that_was_put_off_is_still_made(run, server, monkeypatch):
    run("--reasks", 1)
    RECEIPT.unlink()
    monkeypatch.setattr(parsing, "official", lambda text: None)
    assert (run("--reasks", 1).code, len(server.seen)) == (0, 3)
    assert (run("--reasks", 1).code, len(server.seen)) == (0, 6)


def test_a_failed_item_is_tried_again(run, server):
    server.respond = in_turn(error(400, "no"), "[0, 1, 2]")
    assert [run("--limit", 1).code, run("--limit", 1).code] == [1, 0]


@pytest.mark.parametrize(
    "damage", [lambda old: old[:40], lambda old: old[:-9], lambda old: b"[]\n", lambda old: b"\xff"]
)
def test_a_damaged_receipt_costs_nothing(run, server, damage):
    run()
    RECEIPT.write_bytes(damage(RECEIPT.read_bytes()))
    result = run()
    assert (result.code, UNCHANGED in result.err, len(server.seen)) == (0, False, 3)


def test_a_judged_run_has_one_too_and_another_judge_is_still_asked(cli, server):
    data, server.respond = make_sibling("alignmmbench", Path("data")), studio("alignmmbench")
    command = ("run", data, "--benchmark", "alignmmbench", "--model", "api:m", "--judge")
    first, second = cli(*command, "api:judge"), cli(*command, "api:judge")
    assert (first.code, second.out, UNCHANGED in second.err) == (0, first.out, True)
    cli(*command, "api:other")
    assert server.seen[-1].body["model"] == "other"


def test_a_loop_over_domains_keeps_its_receipts_beside_a_log(cli):
    files = sorted(make_dataset(Path("two"), domains=("cooking", "science")).glob("jsonl/*"))
    for turn in range(3):
        said = [cli("run", file, "--model", "baseline:random").err for file in files]
        Path("results/baseline-random/log.txt").write_text(str(turn))
    assert all(UNCHANGED in one for one in said)
    files[1].unlink()
    assert UNCHANGED not in cli("run", files[0], "--model", "baseline:random").err


def test_a_model_that_is_gone_is_refused_as_ever(cli, data):
    Path("own.py").write_text("def model(conversations): return ['[0, 1, 2]'] * len(conversations)")
    command = ("run", data, "--model", "python:own.py:model", "--tag", "m")
    assert [UNCHANGED in cli(*command).err for _ in range(2)] == [False, True]
    Path("own.py").unlink()
    assert cli(*command).code == 2
