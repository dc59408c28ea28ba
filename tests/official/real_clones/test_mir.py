"""MIR's own sampler beside ours. The pixels are compared only with qwen_vl_utils at hand."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image

from tests.support.data import read_json, records_in
from tests.support.real_clones import CLONES, dump, needs_clones, summary_in
from tests.support.side_by_side import AWKWARD, Scripted, awkward_pictures, contents, fields, shown

pytestmark = needs_clones

MIR = CLONES / "MIRBench"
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
