"""The commands behind the fixtures of stored results, and the program that records them.

To record what a release writes, run this with that release installed, into a folder with a neutral path:

    python -m tests.support.stored_runs /data/format-N [CASE ...]

Every version shares the data/ folder of format 1.
"""

import json
import os
import random
import shutil
import sys
import threading
from pathlib import Path

from tests.support.data import DOMAINS, draw, make_dataset, read_json, write_lines
from tests.support.processes import finished, spawn, wait_until
from tests.support.server import Server, completion
from tests.support.siblings import STORY, VERDICTS, make_sibling, studio

PLUGINS = Path(__file__).with_name("plugins.py")
ERROR_VERDICT = json.dumps(
    {
        "error_reason": "Two steps look alike.",
        "primary_error_type": "Step-State Confusion",
        "secondary_error_types": ["Fine-Detail Miss", "Visual Hallucination"],
    }
)
MODEL, JUDGE, PAINTER = "--model api:m", "--judge api:judge", "--illustrator api:painter"

# Each case's commands, which run in a folder of its own beside data/.
CASES = {
    "coherence": [f"run ../data/two-domains {MODEL} --reasks 1 --input-price 1 --output-price 2"],
    "ablations": [f"run ../data/small {MODEL} --ablation all"],
    "shuffles": [f"run ../data/small {MODEL} --shuffles 2"],
    "pairwise": [f"run ../data/small {MODEL} --protocol pairwise --limit 1"],
    "distractors": [f"run ../data/larger {MODEL} --distractors 2"],
    "shuffled-distractors": [f"run ../data/larger {MODEL} --distractors 1 --shuffles 2 --limit 4"],
    "baseline": ["run ../data/small --model baseline:random"],
    "outside": ["score ../data/predictions.jsonl --data ../data/small"],
    "errors": [f"run ../data/small {MODEL}", f"errors results {JUDGE}"],
    "mir": [f"run ../data/mir --benchmark mir {MODEL} {JUDGE}"],
    "mir-samples": [f"run ../data/mir --benchmark mir {MODEL} --protocol direct --samples 2 --temperature 1"],
    "alignmmbench": [f"run ../data/alignmmbench --benchmark alignmmbench {MODEL} {JUDGE}"],
    "mmie": [f"run ../data/mmie --benchmark mmie {MODEL} {PAINTER} {JUDGE} --official-cut"],
    "interleavedbench": [f"run ../data/interleavedbench --benchmark interleavedbench {MODEL} {PAINTER} {JUDGE}"],
    "killed": [f"run ../data/small {MODEL} --reasks 1"],
    "hidden-tag": ["run ../data/small --model api:./ckpt-100"],
    "judge-sent-paths": [f"run ../data/mmie --benchmark mmie {MODEL} {JUDGE} --image-url-mode file_url"],
    "renamed": [f"run ../data/renamed {MODEL}"],
    "bool-score": [f"run ../data/counting --benchmark ../plugins.py:BoolScore {MODEL}"],
    "int-key": [f"run ../data/counting --benchmark ../plugins.py:IntKey {MODEL} --limit 2"],
    "picture-bytes": [
        f"run ../data/counting --benchmark ../plugins.py:PictureBytes {MODEL} --max-pixels 256 --limit 2"
    ],
    "plugin-option": [f"run ../data/counting --benchmark ../plugins.py:Repeated {MODEL} --samples 2 --limit 1"],
    "thinking-mmie": [f"run ../data/mmie --benchmark mmie {MODEL} {PAINTER} {JUDGE}"],
    "thinking-mir": [f"run ../data/mir --benchmark mir {MODEL} {JUDGE} --reasks 1 --concurrency 1"],
    "thinking-judge": [f"run ../data/alignmmbench --benchmark alignmmbench {MODEL} {JUDGE}"],
    "thinking-errors": [f"run ../data/small {MODEL}", f"errors results {JUDGE}"],
}


def thinker(case):
    """Replies that the releases of formats 1 and 2 misread. Only thinking has the word "Draft"."""
    first_item = iter(["答案：A"])

    def mir(seen):
        later = "[THINK]Draft. Answer: A[/THINK]\\boxed{\\textbf{B}}"
        return later if "Question 1" in seen.text else next(first_item, "It is B.\nB")

    def rating(seen):
        return '[THINK]Draft: {"Rating": 2}' if "Question 1" in seen.text else VERDICTS["alignmmbench"]

    return {
        "thinking-mmie": studio("mmie", lambda seen: "[THINK]Draft <picture>Draft</picture>[/THINK]" + STORY),
        "thinking-mir": studio("mir", mir),
        "thinking-judge": studio("alignmmbench", lambda seen: "<think>Draft</think>三只。", rating),
        "thinking-errors": studio("", lambda seen: "[THINK]Draft[/THINK]\n[0, 0, 0]", lambda seen: ERROR_VERDICT),
    }[case]


def responder(case):
    """Replies that differ by request, so that no figure is 0 or 1 by design."""
    if case.startswith("thinking-"):
        return thinker(case)
    sibling = next((name for name in VERDICTS if f"--benchmark {name}" in CASES[case][0]), None)

    def respond(seen):
        dice = random.Random(seen.body["seed"])
        if seen.body["model"] == "judge":
            return ERROR_VERDICT
        if seen.body.get("logprobs"):
            return completion("Yes", logprobs={"Yes": -dice.random(), "No": -dice.random()})
        if "Count the things" in seen.text:
            return "I see 2."
        return "Unsure." if dice.random() < 0.2 else str(dice.sample(range(len(seen.urls) or 3), 3))

    return studio(sibling) if sibling else respond


def _write_data(folder):
    make_dataset(folder / "small", 2)
    make_dataset(folder / "two-domains", 2, DOMAINS[:2])
    make_dataset(folder / "larger", 10)
    make_dataset(folder / "renamed", 2)
    for name in VERDICTS:
        make_sibling(name, folder / name, 2)
    rows = [{"id": n, "image": draw(folder / f"counting/{n}.png", n).name, "count": n} for n in range(1, 6)]
    write_lines(folder / "counting/counting.jsonl", rows)
    write_lines(folder / "predictions.jsonl", [{"data_id": f"cooking-{n}", "prediction": [1, 2, 0]} for n in (0, 1)])


def _kill_while_asking_again(command, server):
    never = threading.Event()
    server.respond = lambda seen: "Unsure. [0, 2, 1]\nOr not." if len(server.seen) < 3 else never.wait()
    server.seen.clear()
    process = spawn(*command.split())
    wait_until(lambda: len(server.seen) == 4)
    process.kill()
    process.communicate()


def _record(case, server, elsewhere):
    server.respond = elsewhere.respond = responder(case)
    variables = os.environ | ({"JUDGE_API_BASE": elsewhere.url} if case == "judge-sent-paths" else {})
    if case == "killed":
        _kill_while_asking_again(CASES[case][0], server)
    else:
        for command in CASES[case]:
            print(case, "exits with", finished(spawn(*command.split(), env=variables))[0])
    if case == "renamed":
        Path("../data/renamed/jsonl/cooking.jsonl").rename("../data/renamed/jsonl/kitchen.jsonl")
        finished(spawn(*CASES[case][0].split()))
    code, table, _ = finished(spawn("stats", "results", "--format", "json"))
    summaries = {path.as_posix(): read_json(path) for path in sorted(Path().rglob("*summary.json"))}
    for path in [*summaries, *Path().rglob("*.lock"), *Path().glob("*/*_analysis.jsonl")]:
        os.unlink(path)
    shutil.rmtree("results_error_analysis/collected_samples_by_primary_type", ignore_errors=True)
    kept = {path: summary for path, summary in summaries.items() if ".jsonl" not in path and "collected" not in path}
    figures = {"stats": None if code else json.loads(table), "summaries": kept}
    Path("figures.json").write_text(json.dumps(figures) + "\n")


def main(folder, *cases):
    root = Path(folder).resolve()
    _write_data(root / "data")
    shutil.copy(PLUGINS, root)
    server, elsewhere = Server(), Server()
    os.environ |= {"API_BASE": server.url, "API_KEY": "none"}
    for case in cases or CASES:
        (root / case).mkdir()
        os.chdir(root / case)
        _record(case, server, elsewhere)
    (root / PLUGINS.name).unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
