"""The leaderboards' own columns, and the papers' layouts."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.data import ROOT, SHARED, read_json, read_lines, write_lines
from tests.support.siblings import make_sibling, studio
from tests.support.tables import change_manifests, latex_rows, typeset

SAMPLES = SHARED / "sibling-samples"


@pytest.fixture
def judged(cli, server, tmp_path):
    """Runs a model whose nth answer gets the nth rating. `rows` changes the data's rows."""

    def run(name, ratings, *flags, tag="m", rows=None):
        def verdict(seen):
            rating = ratings[int(re.search(r"Question (\d+)", seen.text)[1])]
            return f'{{"Rating": {rating}}}' if name == "alignmmbench" else f"### Score\n{rating}"

        server.respond, data = studio(name, verdict=verdict), make_sibling(name, tmp_path / name, len(ratings))
        if rows:
            path = data / "metadata.jsonl"
            write_lines(path, [row | more for row, more in zip(read_lines(path), rows, strict=True)])
        result = cli("run", data, "--benchmark", name, "--model", "api:m", "--judge", "api:judge", "--tag", tag, *flags)
        assert result.code == 0, result.err
        return result.out

    return run


def overall(cli):
    rows = json.loads(cli("stats", "results", "--format", "json").out)
    return {row["model"].partition(",")[0]: row for row in rows if row["group"] == "Overall"}


def paper_rows(cli, *flags):
    return latex_rows(cli("stats", "results", "--format", "latex", *flags).out)


@pytest.mark.parametrize(
    ("name", "field", "value", "shown"),
    [
        ("mmie", "weighted_average", (5005 * 1.5 + 11482 * 3.5 + 3616 * 5) / 20103 / 6, "54.53%"),
        ("alignmmbench", "alignment_score", 3 / (1 + 1.5 + 0.5), "1.00"),
    ],
)
def test_the_figure_is_in_every_format(cli, judged, name, field, value, shown):
    printed = judged(name, [1, 3, 5, 2, 4, 5])
    for out in (printed, cli("score", "results").out):
        assert re.search(f"(?m)^Overall .* {shown}$", out), out
    for flags in (("--format", "text"), ("--format", "md"), ("--by", "variant")):
        assert shown in cli("stats", "results", *flags).out
    assert shown in typeset(cli("stats", "results", "--format", "latex").out)
    row = overall(cli)["m"]
    assert row[field] == pytest.approx(value)
    interval = row[f"{field}_ci"]
    assert interval[0] < value < interval[1] if name == "mmie" else interval is None
    for format, delimiter in (("csv", ","), ("tsv", "\t")):
        header, *rows = csv.reader(cli("stats", "results", "--format", format).out.splitlines(), delimiter=delimiter)
        assert (header[-4], rows[0][-4], float(rows[-1][-4])) == (field, "", pytest.approx(value))


def test_mmie_ranks_by_its_weighted_average_and_a_run_without_one_comes_last(cli, judged):
    judged("mmie", [6, 0, 6], tag="best-mean")
    judged("mmie", [0, 6, 0], tag="best-weighted")
    note = "absent, judged by judge has no weighted avg: no item of PBL has a score."
    assert note in judged("mmie", [6, "unsure", 6], tag="absent")
    rows = overall(cli)
    assert list(rows) == ["best-weighted", "best-mean", "absent"]
    assert (rows["absent"]["weighted_average"], rows["best-mean"]["weighted_average_ci"]) == (None, None)
    assert rows["absent"]["weighted_average_missing"] == "no item of PBL has a score"
    assert paper_rows(cli)[-2][2:] == ["100.00\\%", "-", "100.00\\%", "100.00\\%", "-"]
    assert note.replace(", judged by judge", "") in typeset(cli("stats", "results", "--format", "latex").out)


@pytest.mark.parametrize(
    ("ratings", "flags", "ids", "reason"),
    [
        ([7, 7, 3, 3], (), "a-x a-y b-x b-y", "agree within every group"),
        ([7, 3], (), "a b", "no group of paraphrases has two ratings"),
        ([1, 3, 5, 8], ("--limit", 3), "a-x a-y b-x b-y", "breaks groups of paraphrases up"),
    ],
)
def test_a_missing_alignment_score_has_its_reason(cli, judged, ratings, flags, ids, reason):
    printed = judged("alignmmbench", ratings, *flags, rows=[{"question_id": key} for key in ids.split()])
    for out in (printed, cli("stats", "results").out):
        assert re.search(r"(?m)Overall .* -$", out) and reason in out, out


def test_an_unreadable_verdict_breaks_no_group_up(cli, judged):
    judged("alignmmbench", [1, 3, 5, '"unsure"'])
    assert overall(cli)["m"]["alignment_score"] == 2


def test_a_sample_that_did_not_record_what_it_left_out_is_known_by_its_ids(cli, judged):
    judged("alignmmbench", [1, 3, 5, 8])
    selected = read_json(next(Path("results").rglob("*.manifest.json")))["selected"]
    del selected["00000001-0"]
    change_manifests("results", selected=selected, clusters={key: key[:8] for key in selected})
    assert "breaks groups" in overall(cli)["m"]["alignment_score_missing"]


@pytest.mark.parametrize(("name", "field"), [("mmie", "weighted_average"), ("alignmmbench", "alignment_score")])
def test_a_run_of_an_earlier_release_has_the_column(cli, name, field):
    shutil.copytree(ROOT / "tests/fixtures/format-1-cases" / name, ".", dirs_exist_ok=True)
    stored, row = read_json("figures.json")["summaries"][f"results/m/{name}/summary.json"][field], overall(cli)["m"]
    assert row[f"{field}_missing"] if stored is None else 100 * row[field] == pytest.approx(stored)


def test_alignmmbenchs_paper_table_has_each_task_once(cli, judged):
    judged("alignmmbench", [1, 3, 5, 2, 4, 5])
    header, scores, _ = paper_rows(cli)
    assert scores[1:] == ["2.75", "4.50", "3.62", "1.00"]
    assert header[1:] == ["Description", "Counting", "Avg", "Alignment score"]


def test_interleavedbenchs_paper_table_has_every_aspect(cli, judged):
    judged("interleavedbench", [4, 4, 4])
    aspects = ["Text quality", "Perceptual quality", "Image coherence", "Text-image coherence", "Helpfulness", "Avg"]
    header, scores, _ = paper_rows(cli)
    assert (header[1:], scores[1:]) == (aspects, ["4.00", "0.00", "0.00", "0.00", "4.00", "1.60"])
    assert paper_rows(cli, "--by", "task")[0][1:] == ["Image editing", "Wikihow next step", *aspects]


def published_runs(name, scores):
    """Replaces results/m by a copy for each published row, in which the nth item has `scores(row, n)`."""
    published = list(csv.DictReader((SAMPLES / name / "leaderboard.csv").read_text().splitlines()))
    template = Path("results/m").rename("template")
    for row in published:
        (path,) = shutil.copytree(template, Path("results", row["model"])).glob("*/judged-by-*/*.jsonl")
        order = list(read_json(f"{path}.manifest.json")["selected"])
        write_lines(path, [one | {"scores": scores(row, order.index(one["key"]))} for one in read_lines(path)])
    return published


@pytest.mark.shared
def test_stats_reproduces_mmies_leaderboard(cli, judged):
    judged("mmie", [3] * 7)
    published = published_runs("mmie", lambda row, n: {"score": float(row[("SA", "PBL", "MSR")[n % 3]]) / 100})
    found = {model: 100 * row["weighted_average"] for model, row in overall(cli).items()}
    assert found == pytest.approx({row["model"]: float(row["AVG"]) for row in published}, abs=0.015)
    assert list(found) == [row["model"] for row in sorted(published, key=lambda row: -float(row["AVG"]))]


@pytest.mark.shared
def test_stats_reproduces_alignmmbenchs_leaderboard(cli, judged):
    """The paper gives no ratings, so each pair of paraphrases gets the spread that its alignment score implies."""
    tasks = (SAMPLES / "alignmmbench/leaderboard.csv").read_text().splitlines()[0].split(",")[2:-1]
    of_item = [task for task in (*tasks, *tasks[:3]) for _ in range(2)]
    judged("alignmmbench", [5] * len(of_item), rows=[{"task": task} for task in of_item])
    published = published_runs(
        "alignmmbench", lambda row, n: {"rating": float(row[of_item[n]]) + (-1) ** n / float(row["alignment_score"])}
    )
    panels = {}
    for name, *cells in paper_rows(cli, "--no-intervals"):
        panels.setdefault(name, []).extend(cells)
    assert panels.pop("Model") == [*tasks, "Avg", "Alignment score"]
    # The published task means are rounded, which can move their mean by one in the last digit.
    assert {model: list(map(float, cells)) for model, cells in panels.items()} == {
        row["model"]: pytest.approx([float(row[name]) for name in (*tasks, "avg", "alignment_score")], abs=0.0101)
        for row in published
    }
