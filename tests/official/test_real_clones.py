"""The authors' real code beside ours, with the same scripted replies: equal requests and equal scores.

OFFICIAL_CLONES names a folder with clones of COHERENCE, AlignMMBench, MMIE and MIRBench at the commits that we checked.
Their code runs unmodified and nothing is written into them. MIR's pixels are compared only with qwen_vl_utils at hand.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import cycle, product
from pathlib import Path

import pytest
from PIL import Image

import coherence_eval
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES
from tests.support import stand_ins
from tests.support.data import DOMAINS, ROOT, SHARED, draw, read_json, read_lines, records_in, write_lines
from tests.support.processes import script
from tests.support.server import completion, error
from tests.support.side_by_side import AWKWARD, Scripted, awkward_pictures, contents, fields, shown

CLONES = Path(os.environ.get("OFFICIAL_CLONES", "")).expanduser().absolute()
COHERENCE, ALIGN, MMIE, MIR = (CLONES / name for name in ("COHERENCE", "AlignMMBench", "MMIE", "MIRBench"))
DATASETS = Path("../../datasets")

pytestmark = pytest.mark.skipif(
    not os.environ.get("OFFICIAL_CLONES"),
    reason="OFFICIAL_CLONES names no folder with clones of COHERENCE, AlignMMBench, MMIE and MIRBench",
)


@pytest.fixture
def theirs(server, tmp_path, monkeypatch):
    """Runs a script of theirs and returns what it printed. Their relative paths lead to places within tmp_path."""
    (folder := tmp_path / "code/here").mkdir(parents=True)
    monkeypatch.chdir(folder)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-B", stand_ins.__file__])} "$@"\n')
    python.chmod(0o755)

    def call(path, *arguments, **variables):
        environment = {name: os.environ[name] for name in ("API_BASE", "API_KEY", "NO_PROXY")} | variables
        environment |= {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}
        command = ["bash" if path.suffix == ".sh" else python, path, *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    return call


@pytest.fixture
def ours(cli):
    def call(*arguments, code=0):
        result = cli(*arguments)
        assert result.code == code, result.err
        assert "Note:" not in result.out + result.err and "another wording" not in result.out + result.err

    return call


def summary_in(folder):
    return read_json(min(Path(folder).rglob("summary.json"), key=lambda path: len(path.parts)))


def dump(path, rows):
    Path(path).write_text(json.dumps(rows))
    return Path(path)


# COHERENCE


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


# AlignMMBench

ALIGN_DATA = ALIGN / "data/metadata.jsonl"
ALIGN_ANSWERS = ["三只。", " \n两边有空白\t\n", "{question} {0} {{}} }{ %s", "", "  ", "a\r\nb"]
ALIGN_ANSWERS += ['"Rating": 10, "Reason": 自评', "<think>草稿</think>\n三只。", "<think>没想完"]
ALIGN_VERDICTS = [
    '{"Rating": 8, "Reason": "好"}',
    '{\n "Rating": 3,\n "Reason": 不能 评分：9 分\n}',
    '```json\n{"Rating":10,"Reason":对}\n```\n',
    '{"Rating": 1, "Reason": 草稿}\n{"Rating": 6, "Reason": 定稿}',
    '<think>"Rating": 2, "Reason": 草稿</think>{"Rating": 6, "Reason": 定稿}',
    '{"Rating": 7.5, "Reason": 半分}',
    '{"Reason": "颠倒", "Rating": 7}',
    '{"Rating": 11, "Reason": 过高}',
    '{"Rating": 0, "Reason":',
    '{"Rating": ８, "Reason": 全角}',
    '{"Rating": -1, "Reason": 负}',
    "评分：4",
    "",
]


def test_alignmmbench(server, theirs, ours):
    answers, kinds = read_lines(ALIGN / "data/demo_response.jsonl"), {}
    for row in read_lines(ALIGN_DATA):
        if all(row["question_id"] != one["question_id"] for one in answers):
            kinds.setdefault((row["task"], len(row["history"])), []).append(row["question_id"])
    keys = [key for kind in kinds.values() for key in kind[:12]]
    answers += [{"question_id": key, "predict": text} for key, text in zip(keys, cycle(ALIGN_ANSWERS))]
    judge, file = Scripted(server, ALIGN_VERDICTS), write_lines(Path("answers.jsonl"), answers)
    printed = theirs(ALIGN / "evaluate.py", "--response_file", file, "--metadata_file", ALIGN_DATA)
    asked, flags = judge.take(), ("--benchmark", "alignmmbench", "--data", ALIGN_DATA, "--partial", "--output-dir")
    ours("score", file, *flags, "ours", "--judge", "api:CritiqueVLM", "--official", ALIGN)
    ours("score", "result.jsonl", *flags, "rescored")
    sent = judge.take()
    assert contents(sent) == contents(asked) and len(asked) == len(answers)
    # Both are greedy.
    assert ({one.body["top_k"] for one in asked}, {one.body["temperature"] for one in sent}) == ({1}, {0})
    verdicts = {one["question_id"]: (one["Rating"], one["Reason"]) for one in read_lines("result.jsonl")}
    verdicts = {key: (None, None) if verdict[0] == -1 else verdict for key, verdict in verdicts.items()}
    means = {task: float(mean) for task, mean in re.findall(r"Task (.+) score: (.+)", printed)}
    assert len(means) == 13
    for folder in ("ours", "rescored"):
        judged, summary = records_in(folder, "*_judged.jsonl"), summary_in(folder)
        assert {one["question_id"]: (one["Rating"], one["Reason"]) for one in judged} == verdicts
        assert summary["row_mean"] == pytest.approx(float(re.search("Total score: (.+)", printed)[1]))
        assert summary["task_means"] == pytest.approx(means)
    assert [summary_in("ours")[name] for name in ("protocol", "departures")] == ["official", []]


def test_alignmmbench_on_answers_that_we_asked_for(server, theirs, ours):
    row, judge = read_lines(ALIGN_DATA)[0], Scripted(server, ALIGN_VERDICTS)
    # Intended: the judge gets no thinking of a model that we asked.
    reply, answer = "<think>草稿</think>\n {三}只。 \n", "\n {三}只。 \n"
    file = write_lines(Path("answers.jsonl"), [{"question_id": row["question_id"], "predict": answer}])
    data = write_lines(Path("metadata.jsonl"), [row])
    draw(Path(row["image_path"]))
    theirs(ALIGN / "evaluate.py", "--response_file", file, "--metadata_file", data)
    asked, server.respond = judge.take(), lambda seen: reply if seen.urls else judge(seen)
    ours("run", data, "--benchmark", "alignmmbench", "--model", "api:m", "--judge", "api:j", "--official", ALIGN)
    assert contents(judge.take()) == contents(asked)


# MMIE

MMIE_VERDICTS = [
    "Fine.\n### Score\n4",
    "A score of 2 at first.\n### Score\n**Final Score: 5**",
    "### Score\n2.5",
    "### Score: 3.5/6",
    "### Score\n1. Text: 4\n### Score\n4",
    "### Score\n6.4",
    "### Score\n7, so my score: 3",
    "### Score\n-0.4",
    "### Score\n- 3 -1",
    "<think>### Score\n1</think>### Score\n6",
    "### Scores\n３",
    "## score\n4",
    "",
]


@pytest.fixture
def mmie(server, theirs, ours):
    """Rows are (id, question, answer, reference). A block is a text, then True for a picture or a file's name."""
    names = cycle(awkward_pictures(Path("eval_inputs")))

    def blocks(given):
        if isinstance(given, str):
            return given
        return [{"text": text, "image": next(names) if picture is True else picture or None} for text, picture in given]

    def call(rows, code=0):
        named = ("question", "answer", "gt_answer")
        rows = [{"id": key, "model": "m"} | dict(zip(named, map(blocks, rest), strict=True)) for key, *rest in rows]
        # Cutting pictures into tiles is left to whatever serves the judge.
        judge = Scripted(server, MMIE_VERDICTS, lambda seen: shown(seen, lambda picture: picture.resize((448, 448))))
        file, printed = dump("eval_inputs/data.json", rows), theirs(MMIE / "main.py")
        asked, flags = judge.take(), ("--benchmark", "mmie", "--output-dir")
        ours("score", file, *flags, "ours", "--judge", "api:MMIE-Score", "--official", MMIE, code=code)
        ours("score", "eval_outputs/eval_result.json", *flags, "rescored")
        return printed, asked, judge.take()

    return call


def test_mmie(mmie):
    answers = [
        " A string with {braces}. \n",
        "",
        [("One", True), ("Two", True), ("Three", True), ("Four", True), ("Five", False)],
        [(None, True), ("", True), (" ", False), (None, False), ("末", True)],
        [("Text", False), ("", False), ("only <picture>a kite</picture>", False)],
        "<think>Draft</think> Done.",
        [],
    ]
    codes = cycle(["SA", "PBL", "MSR", "MSR_SA", "MSR_PBL"])
    references = cycle([[("42 {x}", True)], [(None, True), ("second", False)], [("", False)]])
    rows = [
        (
            f"{next(codes)}_{number}",
            [(f" Question {{{number}}} ", False), *[((None, "", " ", "Next")[n % 4], True) for n in range(pictures)]],
            answer,
            next(references),
        )
        for number, (pictures, answer) in enumerate(product(range(6), answers))
    ]
    printed, asked, sent = mmie(rows)
    assert contents(sent) == contents(asked) and len(asked) == 5 * len(answers)
    assert {(one.body["max_new_tokens"], one.body["do_sample"]) for one in asked} == {(1024, False)}
    assert all(fields(one, "model", "seed") == {"max_tokens": 1024, "temperature": 0} for one in sent)
    figures = {name: float(mean) for name, mean in re.findall(r"^(AVG|SA|PBL|MSR): (.+)", printed, re.MULTILINE)}
    for folder in ("ours", "rescored"):
        summary, judged = summary_in(folder), records_in(folder, "*_judged.jsonl")
        percent = summary["category_percent"] | {"AVG": summary["item_mean_percent"]}
        assert {name: round(value * 0.06, 3) for name, value in percent.items()} == figures
        assert f"Sample size: {sum(one['rating'] is not None for one in judged)}\n" in printed
    assert [summary_in("ours")[name] for name in ("protocol", "departures")] == ["official", []]


@pytest.mark.parametrize(
    "answer",
    ["See <picture>a kite</picture> fly.", [("Shown", True)] * 3 + [("Cut", "absent.png")]],
    ids=["our own markup", "an absent picture after the cut"],
)
def test_mmie_on_an_odd_answer(mmie, answer):
    _, asked, sent = mmie([("SA1", [("Go on.", False)], answer, [(None, False)])])
    assert contents(sent) == contents(asked)


def test_mmie_on_an_absent_picture(mmie):
    # Intended: theirs judges without it, and ours fails the item and names the file.
    _, asked, sent = mmie([("SA1", [("Go on.", "absent.png")], "Done.", [(None, False)])], code=1)
    assert (len(asked), sent) == (1, [])


def test_mmie_on_an_answer_that_holds_their_picture_tag(mmie):
    _, (asked,), (sent,) = mmie([("SA1", [("Go on.", False)], [("An <image> tag.", True)], [(None, False)])])
    (before, picture, after), (text, same, rest) = asked.content, sent.content
    assert (f"{before}<image>{after}", picture) == (f"{text}<image>{rest}", same)
    # Intended: their judge takes the first tag for the picture's place, and ours keeps the picture at its label.
    assert (before[-3:], text[-9:]) == ("An ", "Image-0: ")


# MIR

MIR_REPLIES = [
    "Option: B",
    "Option A",
    "Your Option: C\nReason: it is the tallest.",
    "Your Option: b\nReason: a guess.",
    "I choose Option B.",
    "Option:\nC",
    "**Option A** is the most likely.",
    "Your option: B\nReason: it is the tallest.",
    "Your option: B\nReason: Option A is too short.",
    "I cannot tell.",
]
MIR_TERSE_REPLIES = ["Option b", "OptionB", "Option: A or B", "Option A is wrong. Option C is right.", "Option: B"] * 2
PLAIN, OPTIONS = ["plain.png", "plain.jpg", "grey.jpg"], ["A) x", "B) y", "C) z"]
MIR_QUESTIONS = [
    ("Is <image> taller than\n<image> ?", PLAIN[:2], ["A. Yes", "B. No", "C. Équal"]),
    (" <image><image> \n <image>哪个 {最} 高？ ", PLAIN, {"A": "左", "B": 'the "middle"', "C": 3}),
    ("No picture.", [], ["yes", " no ", "maybe\n"]),
    ("<image>," * (len(AWKWARD) + 1), [*AWKWARD, "large.png"], OPTIONS),
    ("Only <image> is shown.", PLAIN, OPTIONS),
]
MIR_CASES = {
    "usual": (MIR_QUESTIONS, MIR_REPLIES),
    "spare tags": ([(f"<image> or {tag}?", PLAIN[:1], OPTIONS) for tag in ("<image>", "<image 7>")], MIR_REPLIES),
    "a truncated picture": ([("What is <image>?", ["truncated.jpg"], OPTIONS)], MIR_REPLIES),
    "terse replies": (MIR_QUESTIONS[:1], MIR_TERSE_REPLIES),
}


@pytest.mark.parametrize(("questions", "replies"), MIR_CASES.values(), ids=MIR_CASES)
def test_mir(server, theirs, ours, questions, replies):
    awkward_pictures(Path())
    Image.radial_gradient("L").resize((1501, 903)).convert("RGB").save("large.png")
    Path("truncated.jpg").write_bytes(Path("plain.jpg").read_bytes()[:-300])
    rows = [
        {"id": f"q{number}", "question": question, "images": images, "options": options, "conclusion": "B"}
        for number, (question, images, options) in enumerate(questions)
    ]
    # Their script skips the first 12,500 rows.
    skipped = [
        {"id": n, "question": "?", "options": ["x", "y"], "conclusion": "A", "images": []} for n in range(12_500)
    ]
    whole = dump("../total_valid.json", skipped + rows)

    def content(seen):
        parts = shown(seen)
        if all(isinstance(part, str) for part in parts):
            return "\n".join(parts)  # Intended: a request without pictures is one string, for text-only models.
        return [part if isinstance(part, str) or find_spec("qwen_vl_utils") else None for part in parts]

    model = Scripted(server, [replies], content)
    assert "Error" not in theirs(MIR / "vlm_infer.py")
    asked, flags = model.take(), ("--benchmark", "mir", "--output-dir")
    ours("run", dump("data.json", rows), *flags, "ours", "--model", "api:m", "--official", MIR, "--samples", 10)
    sent = model.take()
    assert contents(sent) == contents(asked) and len(asked) == 10 * len(rows)
    assert [fields(one, "model", "seed") | {"n": 10, "stop_token_ids": []} for one in sent] == list(map(fields, asked))
    assert [summary_in("ours")[name] for name in ("protocol", "departures")] == ["official", []]

    ours("score", "vlm_results.json", *flags, "rescored", "--data", whole, "--images-root", ".", "--partial")
    answered, rescored = (records_in(folder, "*.jsonl") for folder in ("ours", "rescored"))
    assert [one["key"] for one in answered] == [one["key"] for one in rescored] == [row["id"] for row in rows]
    assert [one["scores"] for one in answered] == [one["scores"] for one in rescored]
    # Intended: theirs misses the line that its own prompt asks for, and then reads an option out of the reason.
    differing = {MIR_REPLIES[7]: ("None", "B"), MIR_REPLIES[8]: ("A", "B"), MIR_REPLIES[9]: ("None", None)}
    # Intended: a reply that names several options has chosen none, where theirs takes the first.
    differing |= dict.fromkeys(MIR_TERSE_REPLIES[2:4], ("A", None))
    read = {
        one["response"]: (one["option"], rescored[one["id"]]["prediction"]["options"][one["sample_id"]])
        for one in read_json("vlm_results.json")
    }
    assert read == {reply: differing.get(reply, (read[reply][0], read[reply][0].upper())) for reply in replies}
