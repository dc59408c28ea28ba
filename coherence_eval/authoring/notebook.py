"""Jupyter notebooks: each cell, and then the output that was saved with it. Nothing is run."""

import base64
import json
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any
from urllib.parse import unquote

import nbformat
from PIL import Image

from coherence_eval.authoring.document import Block, Document, Figure, check_figure_count
from coherence_eval.authoring.html import read_html
from coherence_eval.authoring.listings import cell_as_html
from coherence_eval.authoring.markdown import Renderer, split_front_matter
from coherence_eval.authoring.pictures import Unusable

MAX_OUTPUT_LINES = 20
MAX_OUTPUT_CHARACTERS = 1_000

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/svg+xml")
_RST_TYPES = ("text/restructuredtext", "text/x-rst")
_ATTACHMENT = "attachment:"
_ANSI_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))?")
# What Python prints for an object with nothing to say, and for the parts of a plot.
_OBJECT = re.compile(r"[\[(\s]*(?:array\([\[\s]*)?(?:<[A-Za-z_]|Text\(|Figure\()")
# Their source is markup, alt text included, and their output shows it.
_MARKUP_MAGIC = re.compile(r"\s*%%(?:html|markdown|svg)\b", re.IGNORECASE)

_Json = dict[str, Any]


def read_notebook(data: bytes, open_picture: Callable[[str], Image.Image], *, in_sphinx_site: bool) -> Document:
    notebook = _parsed(data)
    cells = notebook["cells"]
    fields: _Json = {}
    notes: list[str] = []
    if cells and cells[0]["cell_type"] in ("markdown", "raw"):
        fields, cells[0]["source"], notes = split_front_matter(cells[0]["source"])
    prose = [cell["source"] for cell in cells if cell["cell_type"] == "markdown"]
    renderer = Renderer(prose, fields, in_sphinx_site=in_sphinx_site)
    titles = [fields.get("title"), notebook["metadata"].get("title")]
    blocks: list[Block] = []
    figure_count = 0
    for number, cell in enumerate(cells, 1):
        embedded = {_ATTACHMENT + name: bundle for name, bundle in cell["attachments"].items()}
        # One by one, so that a tag left open hides nothing beyond its own cell.
        for page in _pages(cell, number, renderer, embedded):
            part = read_html(page, partial(_open, embedded, open_picture))
            figure_count += sum(isinstance(block, Figure) for block in part.blocks)
            check_figure_count(figure_count)
            blocks += map(_named_as_a_file, part.blocks)
            titles.append(part.title)
    return Document(next((title for title in titles if title and isinstance(title, str)), ""), blocks, notes)


def _parsed(data: bytes) -> _Json:
    """Not validated: editors add and omit fields, and none of those matters here."""
    try:
        content = json.loads(data)
    except ValueError as error:
        raise Unusable("not a notebook: its JSON is broken", error) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            if "worksheets" in content:
                content = nbformat.reads(json.dumps(content), as_version=4)  # type: ignore[no-untyped-call]
            cells = [_completed(cell) for cell in content["cells"]]
            content = {"metadata": content.get("metadata") or {}, "cells": cells}
            notebook: _Json = nbformat.v4.to_notebook_json(content)  # type: ignore[no-untyped-call]
            for cell in notebook["cells"]:
                cell["source"] = cell["source"].replace("\r\n", "\n")
    except (AttributeError, LookupError, TypeError, ValueError, nbformat.ValidationError) as error:
        raise Unusable("not a notebook: its cells are missing or malformed", error) from None
    return notebook


def _completed(cell: _Json) -> _Json:
    empty = {"cell_type": "raw", "metadata": {}, "source": "", "attachments": {}, "outputs": []}
    return empty | {name: value for name, value in cell.items() if value is not None}


def _pages(cell: _Json, number: int, renderer: Renderer, embedded: dict[str, _Json]) -> Iterator[str]:
    """The cell as pieces of HTML. The pictures among its outputs are added to `embedded`."""
    metadata = cell["metadata"]
    tags = {str(tag).replace("_", "-") for tag in metadata.get("tags") or []}
    if "remove-cell" in tags or metadata.get("nbsphinx") == "hidden":
        return
    if cell["cell_type"] == "markdown":
        yield renderer.html(cell["source"])
    elif cell["cell_type"] == "raw" and metadata.get("raw_mimetype", metadata.get("format")) in _RST_TYPES:
        from coherence_eval.authoring.rst import rst_as_html

        yield rst_as_html(cell["source"])[0]
    elif cell["cell_type"] == "code":
        if "remove-input" not in tags and not _MARKUP_MAGIC.match(cell["source"]):
            yield cell_as_html(cell["source"])
        if "remove-output" not in tags:
            yield from _outputs(cell["outputs"], number, renderer, embedded)


def _outputs(outputs: list[_Json], number: int, renderer: Renderer, embedded: dict[str, _Json]) -> Iterator[str]:
    draws = any(_is_rich(output) for output in outputs)
    for is_rich, run in groupby(enumerate(outputs, 1), lambda numbered: _is_rich(numbered[1])):
        if not is_rich:
            yield cell_as_html(_shortened("".join(_printed(output, draws) for _, output in run)))
            continue
        for position, output in run:
            bundle = output["data"]
            if _picture_type(bundle):
                name = f"cell {number}, output {position}"
                embedded[name] = bundle
                yield f'<img src="{name}">'
            else:
                yield renderer.html(bundle["text/markdown"]) if "text/markdown" in bundle else bundle["text/html"]


def _is_rich(output: _Json) -> bool:
    bundle = output.get("data") or {}
    return bool(_picture_type(bundle)) or "text/markdown" in bundle or "<img" in bundle.get("text/html", "").lower()


def _printed(output: _Json, cell_draws: bool) -> str:
    kind, bundle = output.get("output_type"), output.get("data") or {}
    if kind == "stream":
        return "" if output.get("name") == "stderr" else str(output.get("text", ""))
    if kind == "error":
        return f"{output.get('ename', '')}: {output.get('evalue', '')}\n"
    text = str(bundle.get("text/plain", ""))
    # Beside a plot, a cell's value is what the last drawing call returned, often with the plot's title.
    is_noise = (cell_draws and kind == "execute_result") or any("widget-view" in name for name in bundle)
    return "" if is_noise or not text or _OBJECT.match(_ANSI_CODE.sub("", text)) else f"{text}\n"


def _shortened(printed: str) -> str:
    # A progress bar overwrites its line.
    lines = [
        line.rstrip("\r").rpartition("\r")[2].replace("\b", "") for line in _ANSI_CODE.sub("", printed).split("\n")
    ]
    whole = "\n".join(lines).strip("\n")
    kept = "\n".join(whole.split("\n")[:MAX_OUTPUT_LINES])[:MAX_OUTPUT_CHARACTERS]
    return whole if kept == whole else f"{kept}\n[…]"


def _picture_type(bundle: _Json) -> str | None:
    return next((kind for kind in _PICTURE_TYPES if kind in bundle), None)


def _open(embedded: dict[str, _Json], open_picture: Callable[[str], Image.Image], source: str) -> Image.Image:
    bundle = embedded.get(source) or embedded.get(unquote(source)) or {}
    if kind := _picture_type(bundle):
        content = str(bundle[kind])
        # An SVG is text in an output and base64 in an attachment.
        encoded = base64.b64encode(content.encode()).decode() if "<" in content else content
        return open_picture(f"data:{kind};base64,{encoded}")
    if source.startswith(_ATTACHMENT):
        raise Unusable("not found")
    return open_picture(source)


def _named_as_a_file(block: Block) -> Block:
    return replace(block, source=block.source.removeprefix(_ATTACHMENT)) if isinstance(block, Figure) else block
