"""Changing stored runs, and reading a table as its reader would."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.data import read_json
from tests.support.processes import program

_PREAMBLE = r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=80cm\textwidth=70cm\begin{document}"


def change_manifests(folder, **fields):
    paths = list(Path(folder).rglob("*.manifest.json"))
    assert paths
    for path in paths:
        path.write_text(json.dumps(read_json(path) | fields))


def make_official(folder, **departures):
    change_manifests(folder, wording="upstream", official={"commit": None, "departures": departures})


def typeset(latex):
    """The text that pdfLaTeX puts on the page."""
    pdfium = pytest.importorskip("pypdfium2")
    Path("t.tex").write_text(f"{_PREAMBLE}\n{latex}\\end{{document}}")
    compiled = subprocess.run([program("pdflatex"), "-halt-on-error", "t.tex"], capture_output=True, input=b"")
    assert compiled.returncode == 0, compiled.stdout.decode()
    return "\n".join(page.get_textpage().get_text_bounded() for page in pdfium.PdfDocument(Path("t.pdf").read_bytes()))
