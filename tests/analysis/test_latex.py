"""Tables compile with booktabs alone, and fit the page of a two-column paper. `typeset` checks both."""

import re
from pathlib import Path

from tests.support.leaderboard import GROUPS, store_everything
from tests.support.tables import store_run, typeset

LONG = "Qwen3-VL-235B-A22B-Instruct (thinking, fine-tuned on our interleaved data)"
HOSTILE = '[a]* & % $ # _ { } ~ ^ \\input{x} < > | " -- ^^M !`\nSchön çà ł ą αΩ 通义 🙂'


def latex(cli, *flags):
    code, out, err = cli("stats", *flags, "--format", "latex")
    assert code == 0, err
    return out


def test_every_benchmarks_table_fits_in_legible_type(cli):
    store_everything("a", 1, label=LONG, group="Open")
    store_everything("b", label="checkpoints_of_the_second_ablation_with_a_lower_learning_rate_step_12000")
    groupings = ("--by", "subject", "--by", "task", "--by", "domain", "--by", "variant", "--by", "benchmark")
    tables = [latex(cli, *groupings, "--mark-best"), latex(cli, "--no-intervals")]
    page = typeset(*tables)
    for name in ("Diagnostics and Laboratory Medicine", "Incoherence", "Perceptual quality", "All benchmarks"):
        assert name in page
    assert min(map(int, re.findall(r"\\fontsize{(\d+)}", "".join(tables)))) >= 6


def test_the_main_table_is_one_panel_and_can_be_resized(cli):
    for tag in "ab":
        store_run(tag, "coherence", [1, 0, 0, 1, 0] * 24, GROUPS["coherence"], label=f"Qwen3-VL-235B-Instruct {tag}")
    Path("table.tex").write_text(table := latex(cli))
    assert (table.count(r"\toprule"), r"\begin{table" in table) == (1, False)
    resized = r"\resizebox{\linewidth}{!}{\input{table}}"
    narrow = r"\begin{minipage}{200pt}\input{table}\end{minipage}"
    assert typeset(resized, narrow, packages=r"\usepackage{graphicx}").count("Storybird") == 2


def test_a_table_taller_than_a_page_continues_and_loses_no_row(cli):
    for step in range(60):
        store_run(f"step-{step}", "coherence", [1, 0] * 6, GROUPS["coherence"], group="Checkpoints")
    result = cli("stats", "--format", "latex", "--metrics", "kendall")
    page = typeset(result.out)
    assert re.findall(r"step-(\d+)", page) == list(map(str, range(60)))
    assert (page.count("(continued)"), page.count("Checkpoints"), "2 pages" in result.err) == (1, 2, True)


def test_a_users_text_is_printed_and_never_run(cli):
    store_run("a", "coherence", [1, 0], [{"domain": HOSTILE}], label=HOSTILE, group=HOSTILE)
    store_run("b", "coherence", [1, 1], [{"domain": HOSTILE}], label="*b", group="[c]")
    quoted = '"{}"'.format(HOSTILE.replace('"', '""'))
    Path("p.csv").write_text(f"model,group,metric,value,source\n{quoted},overall,exact,5,{quoted}\n", encoding="utf-8")
    table = latex(cli, "--published", "p.csv", "--by", "domain", "--by", "benchmark", "--mark-best")
    page = typeset(table, cli("compare", "--format", "latex").out).replace(" ", "")
    assert all(page.count(text) >= 9 for text in ("[a]*&%", "input{x}<>|", "--", "[U+901A][U+4E49][U+1F642]")), page
    assert r"\ifdefined\Umathchar 通\else" in table
