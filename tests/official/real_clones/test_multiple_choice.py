"""The multiple-choice benchmarks' own functions beside ours: equal prompts, and equal readings of random replies."""

import ast
import copy
import json
import os
import re
import string
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from coherence_eval.benchmarks.multiple_choice import open_answers, parsers
from tests.support.data import read_json
from tests.support.quizzes import MAKERS, blink_row, mmmu_row, muir_row, shown, summary_at
from tests.support.real_clones import CLONES, needs_clones

pytestmark = needs_clones

MMMU, BLINK, MUIR, KIT = (CLONES / name for name in ("MMMU", "BLINK_Benchmark", "MuirBench", "VLMEvalKit"))
OPTIONS = {"A": "red cup", "B": "Blue", "C": "blue plate", "D": "7"}
PIECES = [
    *"ABCDEZa() .,:;!?'*#\n=-7e",
    *("(A)", "(B)", "(E)", " A ", " C ", "\n\n", "Answer:", "the answer is ", "so ", "is ", "result ", " a b c d e "),
    *("red cup", "BLUE", "blue plate", "12", "1,234", "3.429", "e-5", "Cannot determine the answer"),
]


def functions_of(file, **names):
    """Without the file's imports, which would need its libraries. A guess gives None."""
    tree = ast.parse(file.read_text(encoding="utf-8"))
    tree.body = [
        node for node in tree.body if isinstance(node, ast.FunctionDef) or "re.compile" in ast.unparse(node)[:60]
    ]
    scope = {"re": re, "np": np, "ast": ast, "os": os, "cp": copy, "string": string, "Dict": dict, **names}
    exec(compile(tree, file, "exec"), scope := scope | {"random": SimpleNamespace(choice=lambda _: None)})
    return SimpleNamespace(**scope)


def replies():
    random = Random(0)
    return ("".join(random.choices(PIECES, k=random.randint(0, 12))) for _ in range(100_000))


@pytest.mark.parametrize(
    ("file", "ours"),
    [
        (MMMU / "mmmu/utils/eval_utils.py", parsers.mmmu),
        (MMMU / "mmmu-pro/evaluate.py", parsers.mmmu_pro),
        (MUIR / "eval/utils/postprocess.py", parsers.mmmu),
    ],
    ids=["mmmu", "mmmu-pro", "muirbench"],
)
def test_mmmus_parser_and_its_copies(file, ours):
    theirs = functions_of(file).parse_multi_choice_response
    assert [reply for reply in replies() if ours(reply, OPTIONS) != theirs(reply, list(OPTIONS), OPTIONS)] == []


def test_mmmus_open_answers():
    theirs, answers = functions_of(MMMU / "mmmu/utils/eval_utils.py"), ["a", "3.43", "Blue"]
    for reply in replies():
        read = theirs.parse_open_response(reply)
        assert open_answers.candidates(reply) == set(read), reply
        assert open_answers.is_right(reply, answers) == theirs.eval_open(answers, read), reply


def test_blinks_parser():
    theirs = functions_of(BLINK / "eval/test_benchmark.py", match_multiple_choice=lambda *_: "(None)").analyze_answer
    row, letters = {"question": "", "choices": list(OPTIONS.values())}, [f"({letter})" for letter in OPTIONS]
    assert [reply for reply in replies() if f"({parsers.blink(reply, OPTIONS)})" != theirs(row, reply, letters)] == []


def test_vlmevalkits_parser():
    theirs = functions_of(KIT / "vlmeval/utils/matching_util.py").can_infer
    assert [one for one in replies() if parsers.vlmevalkit(one, OPTIONS) != (theirs(one, dict(OPTIONS)) or None)] == []


@pytest.fixture
def requests(server, ours):
    def run(benchmark, clone, *flags):
        server.respond = lambda seen: "B"
        data = MAKERS[benchmark](Path("data"))
        ours("run", data, "--benchmark", benchmark, "--model", "api:m", "--official", clone, *flags)
        return list(map(shown, server.seen))

    return run


def test_mmmus_prompt(requests):
    config = {
        name: value for name, (value,) in yaml.safe_load((MMMU / "mmmu/configs/llava1.5.yaml").read_text()).items()
    }
    theirs = functions_of(MMMU / "mmmu/utils/data_utils.py").construct_prompt(mmmu_row("validation_Art_0"), config)
    assert "{1}" + theirs["final_input_prompt"] in requests("mmmu", MMMU)


@pytest.mark.parametrize("mode", ["direct", "cot"])
@pytest.mark.parametrize("setting", ["standard-10", "vision"])
def test_mmmu_pros_prompts(requests, mode, setting):
    config = yaml.safe_load((MMMU / "mmmu-pro/prompts.yaml").read_text())[mode]
    theirs = functions_of(MMMU / "mmmu-pro/infer/infer_gpt.py", prompt_config=config)
    text, order = theirs.mmmu_doc_to_text(mmmu_row("test_Art_1", options="['<image 2>', '<image 1>']"))
    expected = config["vision"] + "{9}" if setting == "vision" else text + "".join(f"{{{n}}}" for n in order)
    assert requests("mmmu-pro", MMMU, "--setting", setting, "--protocol", mode) == [expected]


def test_blinks_prompt(requests):
    (asked,) = (one for one in requests("blink", BLINK) if "Jigsaw" in one)
    assert re.fullmatch(r"Disclaimer: .*\n\n" + re.escape(blink_row("val_Jigsaw_0")["prompt"] + "{1}{2}"), asked)


def test_muirbenchs_prompt(requests):
    text = functions_of(MUIR / "eval/utils/preprocess.py").create_prompt(muir_row(0))
    assert text.replace("<image>", "{{{}}}").format(1, 2, 3) in requests("muirbench", MUIR)


def test_mmmus_own_scorer_reads_a_submission_as_we_score_it(cli, theirs):
    """Their example is a file of final answers, guesses included, in the form that we submit."""
    final, key = MMMU / "mmmu/example_outputs/llava1.5_13b/total_val_output.json", MMMU / "mmmu/answer_dict_val.json"
    rows = [
        mmmu_row(
            name,
            question_type=one["question_type"],
            answer=one["ground_truth"],
            options=list("123456789"),
            image_1=None,
        )
        for name, one in read_json(key).items()
    ]
    Path("key.json").write_text(json.dumps(rows))
    assert cli("score", final, "--benchmark", "mmmu", "--data", "key.json", "--tag", "m").code == 0
    printed = theirs(MMMU / "mmmu/main_eval_only.py", "--output_path", final, "--answer_path", key)
    table, summary = ast.literal_eval(printed.splitlines()[-1]), summary_at("m", "mmmu")
    ours = {f"Overall-{name}": one for name, one in summary["by_discipline"].items()} | summary["by_subject"]
    assert table == {
        name: {"num": one["total"], "acc": round(one["scores"]["accuracy"], 3)}
        for name, one in (ours | {"Overall": summary}).items()
    }
