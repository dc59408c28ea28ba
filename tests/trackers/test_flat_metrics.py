import json
import math
import posixpath
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval import evaluate, load_results
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.flat_metrics import key_part
from coherence_eval.store.summary import summarize
from tests.support.contests import by_skill, make_quiz
from tests.support.data import ROOT, Oracle, item_of, make_dataset
from tests.support.server import Response
from tests.support.siblings import make_sibling, studio
from tests.support.trackers import HOSTILE, hostile_quiz

AWKWARD = """
from coherence_eval.plugin import Item, Metric, Outcome
from tests.support.contests import Quiz

class Awkward(Quiz):
    metrics = tuple(Metric(name, name) for name in ("items", "domain", "pass@1"))

    def read(self, item, replies):
        return Outcome("yes", {"items": 0.25, "domain": 0.5, "pass@1": True})
"""


def checked(metrics):
    assert all(type(value) in (int, float) and math.isfinite(value) for value in metrics.values())
    assert all(re.fullmatch(r"[\w/-]{1,250}", key) and posixpath.normpath(key) == key for key in metrics)
    assert not metrics.keys() & {str(folder) for key in metrics for folder in Path(key).parents}
    return metrics


def test_scores_counts_and_cost(server, tmp_path):
    oracle = Oracle(data := make_dataset(tmp_path / "data", 2, ("cooking", "science")))
    server.respond = lambda seen: "No idea." if item_of(seen) == "science-0" else oracle(seen)
    evaluation = evaluate(data, "api:m", input_price=1, output_price=2)
    summary = evaluation.summary
    expected = {"exact": 0.75, "domain/cooking/exact": 1, "domain/science/exact": 0.5, "domain/science/items": 2}
    expected |= {"complete": 1, "items": 4, "unparsed": 1, "failed": 0, "model_labelled": 0, "official_protocol": 0}
    expected |= {name: summary[name] for name in ("input_tokens", "output_tokens", "cost")}
    assert checked(evaluation.metrics).items() >= {f"coherence/{key}": value for key, value in expected.items()}.items()


def test_each_variant_has_its_own_keys_and_unknown_figures_are_left_out(data):
    metrics = checked(evaluate(data, "baseline:random", ablation="both").metrics)
    assert {key for key in metrics if re.fullmatch("[^/]+/exact", key)} == {
        "coherence--ablation_text_only/exact",
        "coherence--ablation_image_only/exact",
    }
    assert not [key for key in metrics if key.endswith(("cost", "tokens"))]


def test_an_incomplete_run_stays_off_the_official_curve(data, server, oracle):
    refusal = Response({"error": {"message": "bad picture"}}, status=400)
    server.respond = lambda seen: refusal if item_of(seen) == "cooking-1" else oracle(seen)
    metrics = checked(evaluate(data, "api:m").metrics)
    assert (metrics["coherence/complete"], metrics["coherence/failed"]) == (0, 1)
    assert metrics["coherence/incomplete/exact"] == pytest.approx(2 / 3)
    assert all("/incomplete/" in key for key in metrics if key.endswith("exact"))


def test_so_does_one_that_stopped_early(server, tmp_path):
    server.respond, quiz = by_skill, make_quiz(tmp_path / "quiz", 60)
    options = {"benchmark": f"{ROOT}/tests/support/contests.py:Quiz", "concurrency": 2}
    metrics = evaluate(quiz, "api:p100", against=evaluate(quiz, "api:p0", **options), **options).metrics
    assert (metrics["quiz/complete"], metrics["quiz/stopped_early/accuracy"]) == (0, 1)
    assert "quiz/accuracy" not in metrics


@pytest.mark.parametrize(("name", "figure"), [("mmie", "weighted_average"), ("alignmmbench", "alignment_score")])
def test_leaderboard_figures_are_those_of_stats(name, figure, cli, server, tmp_path):
    def verdict(seen):
        score = 2 + 3 * (int(re.search(r"Question (\d)", seen.text)[1]) % 2)
        return f"### Score\n{score}" if name == "mmie" else json.dumps({"Rating": score, "Reason": "So."})

    server.respond = studio(name, verdict=verdict)
    metrics = checked(evaluate(make_sibling(name, tmp_path / name), "api:m", benchmark=name, judge="api:judge").metrics)
    overall = json.loads(cli("stats", "results", "--format", "json").out)[-1]
    assert 0 < metrics[f"{name}/{figure}"] == pytest.approx(overall[figure])
    assert metrics[f"{name}/model_labelled"] == 1


def test_two_judges_of_one_tag_do_not_collide(server, tmp_path):
    server.respond, data = studio("mmie"), make_sibling("mmie", tmp_path / "mmie", 1)
    for judge in ("api:judge-a", "api:judge-b"):
        evaluate(data, "api:m", benchmark="mmie", judge=judge)
    runs = load_results("results")
    metrics = checked(Evaluation(runs, [summarize(run, None) for run in runs]).metrics)
    assert len([key for key in metrics if re.fullmatch(r"mmie--judged_by_judge-[ab]--\w+/score", key)]) == 2


def test_users_group_names_stay_distinct(tmp_path):
    quiz = hostile_quiz(tmp_path / "My Quiz.tsv")
    metrics = checked(evaluate(quiz, lambda asked: ["B"] * len(asked), tag="m", benchmark="choice").metrics)
    groups = [key.split("/")[2] for key in metrics if re.fullmatch("[^/]+/category/.*/accuracy", key)]
    assert len(set(groups)) == len(HOSTILE)
    assert {"x", "历史"} < set(groups)


def test_a_benchmarks_metric_may_be_named_like_a_count_or_a_grouping(tmp_path):
    Path("awkward.py").write_text(AWKWARD)
    quiz = make_quiz(tmp_path / "quiz", 3)
    metrics = evaluate(quiz, lambda asked: ["yes"] * len(asked), tag="m", benchmark="awkward.py:Awkward").metrics
    assert [checked(metrics)[f"quiz/{key}"] for key in ("items", "items--score", "domain")] == [3, 0.25, 0.5]
    assert metrics["quiz/domain--group/a/items"] == 1


@given(st.lists(st.lists(st.text("a-_ ./长\U00020000\ud800\n", max_size=70), min_size=1, max_size=2).map(tuple)))
def test_any_names_give_distinct_safe_parts(names):
    parts = {key_part(*one) for one in names}
    assert len(parts) == len(set(names))
    assert all(re.fullmatch(r"[\w-]+", part) and len(part.encode()) <= 56 for part in parts)
