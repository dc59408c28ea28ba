"""The guide's four commands, on six models at two providers."""

import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.data import DOMAINS, ROOT, Oracle, item_of, make_dataset
from tests.support.processes import program
from tests.support.siblings import make_sibling
from tests.support.suites import write_suite

LABELS = ("Large & 100% sure", "Medium_2", "Small #3", "Ours (7B)", "Ours $α$", "Base")


@pytest.mark.slow
def test_four_commands_give_a_pdf_with_the_tables_and_the_figure(
    cli, providers, server, other_server, monkeypatch, tmp_path
):
    guide = (ROOT / "docs/paper.md").read_text()
    written, commands = (re.search(f"```{kind}\n(.*?)```", guide, re.DOTALL)[1] for kind in ("toml", "bash"))
    oracle = Oracle(make_dataset(tmp_path / "datasets", 2, DOMAINS))
    for name in ("mir", "alignmmbench"):
        make_sibling(name, tmp_path / "datasets" / name)

    def respond(seen):
        if seen.body["model"] == "JUDGE":
            types = {"primary_error_type": "Fine-Detail Miss", "error_reason": "It overlooked a cue.", "Rating": 7}
            return json.dumps(types | {"secondary_error_types": ["Step-State Confusion", "Visual Hallucination"]})
        if "IMAGE_PLACEHOLDER" not in seen.text:
            return "<conclusion>B</conclusion>"
        return oracle(seen) if list(oracle.articles).index(item_of(seen)) > int(seen.body["model"]) else "[0, 1, 2]"

    server.respond = other_server.respond = respond
    monkeypatch.setenv("JUDGE_API_BASE", server.url)
    models = [
        {"model": f"api:{number}", "label": label, "group": ("Hosted", "Open")[number // 3]} | providers[number // 3]
        for number, label in enumerate(LABELS)
    ]
    suite = tomllib.loads(written)
    write_suite(models, suite["benchmarks"], "paper.toml", **suite["defaults"])
    shutil.copy(ROOT / "examples/paper.tex", ".")

    *ours, (compiler, *arguments) = map(shlex.split, commands.splitlines())
    assert [cli(*command[1:]).code for command in ours] == [0, 0, 0]
    compiled = subprocess.run([program(compiler), *arguments], capture_output=True, input=b"")
    log = compiled.stdout.decode(errors="replace")
    assert (compiled.returncode, "Overfull" in log, "too large" in log) == (0, False, False), log

    pages = pytest.importorskip("pypdfium2").PdfDocument(Path("paper.pdf").read_bytes())
    text = " ".join(" ".join(page.get_textpage().get_text_bounded() for page in pages).split())
    # In three benchmarks' tables, the table across them, and the figure.
    assert text.count(LABELS[0]) >= 5
    for shown in ("Cooking Science", "COHERENCE AlignMMBench MIR", "87.5", "model-labelled by"):
        assert shown in text
