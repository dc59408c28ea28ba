"""AlignMMBench's own judging beside ours."""

import re
from itertools import cycle
from pathlib import Path

import pytest

from tests.support.data import draw, read_lines, records_in, write_lines
from tests.support.real_clones import CLONES, needs_clones, summary_in
from tests.support.side_by_side import Scripted, contents

pytestmark = needs_clones

ALIGN = CLONES / "AlignMMBench"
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
