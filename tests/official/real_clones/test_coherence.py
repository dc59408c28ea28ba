"""COHERENCE's own scripts and error analysis beside ours."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import pytest

import coherence_eval
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES
from tests.support import stand_ins
from tests.support.data import DOMAINS, ROOT, SHARED, read_json, read_lines, records_in, write_lines
from tests.support.processes import script
from tests.support.real_clones import CLONES, needs_clones, summary_in
from tests.support.server import completion, error
from tests.support.side_by_side import Scripted, awkward_pictures, contents, fields

pytestmark = needs_clones

COHERENCE = CLONES / "COHERENCE"
DATASETS = Path("../../datasets")


def arrangement_replies(gold):
    wrong = [*gold[1:], gold[0]]
    return [
        f"Because.\n{gold}",
        f"{wrong} or\n**{wrong}, no: {gold[::-1]}**\n \n",
        ["No list.", "", f"{gold}\nThat is all.", f"[{','.join(map(str, gold))},]"],
        "Never a list.",
        f"{gold[1:]}",
        f"{[gold[0], *gold[:-1]]}",
        f"{[99, *gold[1:]]}",
        [f"```\n{gold}\n```", "[-1, 0]", f"[{' '.join(map(str, gold))}]"],
        f"<think>\n{gold}\n</think>{wrong}",
        f"<think>so far {gold}",
        [completion(None, reasoning_content=str(gold)), completion(f"{wrong}", "length")],
        "[ , ]",
    ]


def articles(domains=DOMAINS, real=False):
    """Writes the dataset where their scripts look, and returns the scripts of its replies."""
    names, rows = cycle(awkward_pictures(DATASETS / "images")), []
    for number in range(12):
        count, content = 2 + number % 4, []
        for index in range(count):
            text = (f" Step {{{index}}} of {number}.\n", "", '第二步 <image> "é"')[index % 3]
            content += [{"type": "text", "content": text}, {"type": "image", "id": index, "image_path": next(names)}]
        row = {"dataset_type": "wikihow", "data_id": f"a{number}", "url_id": f"u{number}", "title": f' "{{{number}}}" '}
        rows.append(row | {"content": content, "num_placeholders": count, "answer": [*range(1, count), 0]})
    if real:
        for domain in DOMAINS:
            (DATASETS / "images" / domain).symlink_to(SHARED / "illustrated/images" / domain)
        rows = records_in(SHARED / "illustrated/jsonl", "*.jsonl")
    share = len(rows) // len(domains)
    for number, domain in enumerate(domains):
        write_lines(DATASETS / f"jsonl/{domain}.jsonl", rows[number * share : (number + 1) * share])
    return [arrangement_replies(row["answer"])[number % 12] for number, row in enumerate(rows)]


def outcomes(folder):
    names = ("prediction", "answer", "exact_correct", "partial_score", "raw_output")
    return {
        one["data_id"]: [*map(one.get, names), one["raw_input"]["prompt"], one["model_input"]["prediction_attempts"]]
        for one in records_in(folder, "*.jsonl")
        if "prediction" in one
    }


def totals(folder):
    names = ("total", "exact_correct", "exact_accuracy", "partial_accuracy")
    return [read_json(path)[name] for path in sorted(Path(folder).rglob("*.jsonl.summary.json")) for name in names]


def assert_equal_results(items):
    assert len(outcomes("theirs")) == items
    assert outcomes("ours") == outcomes("theirs")
    assert totals("ours") == pytest.approx(totals("theirs")) and any(totals("theirs"))
    assert [summary_in("ours")[name] for name in ("protocol", "departures")] == ["official", []]


@pytest.fixture
def their_api_run(theirs):
    # Their script has the other two domains commented out.
    return lambda: theirs(COHERENCE / "code/main_experiment/run_main_api.sh", "theirs", API_MODEL="m", BATCH_SIZE="1")


@pytest.mark.parametrize("route", ["run", "script", pytest.param("real articles", marks=pytest.mark.shared)])
def test_coherence_through_an_api(server, their_api_run, ours, route):
    scripts = articles(DOMAINS[2:], real=route == "real articles")
    model = Scripted(server, scripts, content=lambda seen: seen.body)
    their_api_run()
    asked = model.take()
    if route == "script":
        variables = {"API_MODEL": "m", "JSONL_DIR": DATASETS / "jsonl", "OFFICIAL": COHERENCE, "PYTHONPATH": ROOT}
        result = script(ROOT / "scripts/run_main_api.sh", "ours", cwd=".", **variables)
        assert (result.returncode, "Note:" in result.stderr) == (0, False), result.stderr
    else:
        ours("run", DATASETS, "--model", "api:m", "--official", COHERENCE, "--output-dir", "ours")
    assert contents(model.take()) == contents(asked)
    assert_equal_results(len(scripts))


def test_coherence_on_a_server_without_max_completion_tokens(server, their_api_run, ours):
    model = Scripted(server, articles(DOMAINS[2:]), content=lambda seen: seen.body)
    server.respond = lambda seen: error(400, "Bad request") if "max_completion_tokens" in seen.body else model(seen)
    their_api_run()
    asked = model.take()
    ours("run", DATASETS, "--model", "api:m", "--official", COHERENCE, "--output-dir", "ours")
    # These are the requests that the server accepted.
    assert contents(model.take()) == contents(asked)
    assert_equal_results(12)


@pytest.mark.parametrize(
    ("their_script", "ablation", "real"),
    [
        ("main_experiment/run_main_vllm.sh", {}, False),
        pytest.param("main_experiment/run_main_vllm.sh", {}, True, marks=pytest.mark.shared),
        ("ablation_experiment/run_ablation_text_only.sh", {"ablation": "text_only"}, False),
        ("ablation_experiment/run_ablation_image_only.sh", {"ablation": "image_only"}, False),
    ],
    ids=["full", "real articles", "text_only", "image_only"],
)
def test_coherence_on_a_local_model(server, theirs, their_script, ablation, real):
    def function(conversations, max_tokens, temperature, top_p=None):
        settings = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p or 1}
        pictures = ([part["image"] for part in one[0]["content"] if part["type"] == "image"] for one in conversations)
        return [stand_ins.ask(one, **settings) or "" for one in map(stand_ins.parts_of, conversations, pictures)]

    model = Scripted(server, scripts := articles(real=real))
    # The ablation scripts have this in place of a variable.
    Path("MODEL PATH HERE").mkdir()
    theirs(COHERENCE / "code" / their_script, "theirs", MODEL_PATH=".")
    asked = model.take()
    coherence_eval.evaluate(DATASETS, function, tag="f", official=COHERENCE, output_dir="ours", **ablation)
    assert [(one.content, fields(one)) for one in model.take()] == [(one.content, fields(one)) for one in asked]
    assert_equal_results(len(scripts))


def error_verdicts():
    def verdict(primary=0, secondary=(1, 2), reason=" Look-alikes. "):
        labels = [*ERROR_TYPES, "fine-detail miss"]
        found = {"error_reason": reason, "primary_error_type": labels[primary]}
        return json.dumps(found | {"secondary_error_types": [labels[one] for one in secondary]})

    return [
        f"So {{ here:\n```json\n{verdict()}\n```",
        [verdict(6, (0, 1)), verdict(3)],
        f"<think>{verdict(4)}</think>{verdict(5)}",
        [f'{{"draft": 1}} {verdict()}', verdict(secondary=(1, 1))],
        [verdict(reason=" "), verdict(1)],
        [verdict(secondary=(1, 2, 3)), f"[{verdict(2, (5, 0), '细节 {}')}]"],
        [verdict()[:-1], "", verdict()],
        [verdict(reason=["a list"]), completion(verdict(5), "length")],
    ]


def within(value, folder):
    """With each path taken from the folder of the analysis."""
    return json.loads(re.sub(rf'"[^"]*\b{folder}/', '"', json.dumps(value)))


@pytest.fixture
def analyses(server, their_api_run, theirs):
    """Their analysis and ours, both of their results. Returns each one's requests."""

    def call(*flags):
        Scripted(server, articles(DOMAINS[2:]))
        their_api_run()
        # Their analysis does not find the files under the names that their own scripts give them.
        for path in list(Path("theirs/m").iterdir()):
            path.rename(path.with_name(path.name.replace("_api", "_full.reasonable_api")))
        judge = Scripted(server, error_verdicts())
        flags = ("--result_dir", "theirs", *flags)
        theirs(COHERENCE / "code/main_experiment/error_analysis.py", *flags, "--vllm_model_path", "Qwen3.5-397B")
        asked = judge.take()
        shutil.move("theirs_error_analysis", "expected")
        command = [sys.executable, "-m", "coherence_eval.main_experiment.error_analysis", *map(str, flags)]
        command += ["--judge", "api:Qwen3.5-397B", "--official", COHERENCE]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
        assert (done.returncode, "Note:" in done.stderr) == (0, False), done.stderr
        return asked, judge.take()

    return call


@pytest.mark.parametrize("flags", [(), ("--max_candidate_images", 4, "--max_cases", 5)], ids=["all", "some"])
def test_coherence_error_analysis(analyses, flags):
    asked, sent = analyses(*flags)
    assert contents(sent) == contents(asked)
    for one, other in zip(sent, asked, strict=True):
        assert (one.body["max_completion_tokens"], other.body["top_p"]) == (other.body["max_tokens"], 1)
        assert fields(one, "model", "max_completion_tokens") == fields(other, "max_tokens", "top_p")
    folders = ("expected", "theirs_error_analysis")
    expected, cases = (read_lines(f"{folder}/theirs_analysis.jsonl") for folder in folders)
    expected, cases = within([expected, cases], "theirs")
    assert [{name: case[name] for name in expected[0]} for case in cases] == expected
    expected, summary = (read_json(f"{folder}/theirs_analysis.summary.json") for folder in folders)
    expected, summary = within(within([expected, summary], "theirs"), folders[1])
    assert (summary["protocol"], summary["departures"]) == ("official", [])
    # Intended: ours lists all six types, with a zero and an empty file for those that never occur.
    grouped, zeros = expected["grouped_by_primary_error_type_output"], dict.fromkeys(ERROR_TYPES, 0)
    for tallies, kind in ((expected, "primary"), (expected, "secondary"), (grouped, "primary")):
        tallies[f"by_{kind}_error_type"] = zeros | tallies[f"by_{kind}_error_type"]
    grouped["files"] = summary["grouped_by_primary_error_type_output"]["files"] | grouped["files"]
    # Intended: an unreadable verdict is described in our words.
    for failure in (*expected["parse_failures_examples"], *summary["parse_failures_examples"]):
        assert failure.pop("error")
    assert {name: summary[name] for name in expected} == expected
