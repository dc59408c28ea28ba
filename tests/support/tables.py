"""Changing stored runs, and reading a table as its reader would."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.files import digest
from coherence_eval.store.listing import update_listing
from coherence_eval.store.manifest import Manifest
from tests.support.data import read_json, write_lines
from tests.support.processes import program

_PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage{booktabs}"


def store_run(tag, benchmark, scores, groups=({},), *, variant="", judge=None, **listing):
    """A stored run whose nth item has the nth scores and, in turn, the nth groups. None is an item that it never saw.

    A number is the score of every metric.
    """
    opened = open_benchmarks(benchmark, {})[0]
    metrics = opened.judge_metrics if judge else opened.metrics
    names = [name for metric in metrics for name in metric.parts or [metric.name]]
    selected = {str(number): groups[number % len(groups)] for number in range(len(scores))}
    clusters = {key: str(int(key) // 2) for key in selected if benchmark == "alignmmbench"}
    subfolder = "/".join(filter(None, (benchmark, variant)))
    shared = {"benchmark": benchmark, "benchmark_spec": benchmark, "variant": variant, "subfolder": subfolder}
    shared |= {"tag": tag, "runner": "api", "wording": "ours", "source": "data", "rules": dict(opened.rules)}
    shared |= {"selected": selected, "clusters": clusters}
    records = [
        {"key": key, "status": "ok", "answer_hash": digest(None)}
        | {"scores": own if isinstance(own, dict) else dict.fromkeys(names, own)}
        for key, own in zip(selected, scores, strict=True)
        if own is not None
    ]
    path = write_lines(Path("results", tag, subfolder, "data_api_answers.jsonl"), records)
    Manifest(**shared, settings={"model": "api:m"}, metrics=() if judge else metrics).write(path)
    if judge:
        judged = write_lines(path.parent / f"judged-by-{judge}" / "data_api_judged.jsonl", records)
        own = {"phase": "judge", "follows": f"../{path.name}", "settings": {"model": f"api:{judge}"}}
        Manifest(**shared, **own, metrics=metrics).write(judged)
    update_listing(Path("results", tag), **listing)


def latex_rows(latex):
    """The cells of each row that has several, without the commands that only wrap or shrink them."""
    latex = re.sub(r"\\parbox\[.]{.*?}{\\\w+\\strut (.*?)\\strut}|{\\interval (.*?)}", r"\1\2", latex)
    lines = (line.removesuffix(r" \\") for line in latex.splitlines() if " & " in line and line[0] != "%")
    return [[cell.strip() for cell in line.split(" & ")] for line in lines]


def change_manifests(folder, **fields):
    paths = list(Path(folder).rglob("*.manifest.json"))
    assert paths
    for path in paths:
        path.write_text(json.dumps(read_json(path) | fields))


def make_official(folder, **departures):
    change_manifests(folder, wording="upstream", official={"commit": None, "departures": departures})


def typeset(*tables, packages=""):
    """The text that pdfLaTeX puts on the pages of a two-column paper, which each table must fit."""
    pdfium = pytest.importorskip("pypdfium2")
    floats = "".join(f"\\begin{{table*}}\n{table}\\caption{{A}}\\end{{table*}}\\clearpage\n" for table in tables)
    Path("t.tex").write_text(f"{_PREAMBLE}{packages}\\begin{{document}}\n{floats}\\end{{document}}")
    compiled = subprocess.run([program("pdflatex"), "-halt-on-error", "t.tex"], capture_output=True, input=b"")
    log = compiled.stdout.decode(errors="replace")
    assert compiled.returncode == 0 and not re.search("Overfull|Float too large", log), log
    pages = pdfium.PdfDocument(Path("t.pdf").read_bytes())
    return " ".join(word for page in pages for word in page.get_textpage().get_text_bounded().split())
