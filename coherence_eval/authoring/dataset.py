"""From a folder of documents to a dataset."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from coherence_eval.authoring.articles import articles
from coherence_eval.authoring.document import Document
from coherence_eval.authoring.folder import Folder, printable
from coherence_eval.authoring.html import read_page
from coherence_eval.authoring.items import Item, make_item
from coherence_eval.authoring.leaks import without_captions, without_file_names
from coherence_eval.authoring.markdown import read_markdown
from coherence_eval.authoring.output import files_built_before, publish, stage
from coherence_eval.authoring.pdf import read_pdf
from coherence_eval.authoring.pictures import Unusable
from coherence_eval.authoring.report import DocumentReport
from coherence_eval.console import progress
from coherence_eval.files import make_folder
from coherence_eval.problems import UsageError, one_line

MAX_MARKUP_BYTES = 20 * 2**20
MAX_NOTEBOOK_BYTES = 200 * 2**20
MAX_PDF_BYTES = 200 * 2**20

_MARKDOWN = (".md", ".markdown", ".mdown", ".mkd")
_RST = (".rst", ".rest")
_HTML = (".html", ".htm", ".xhtml")
# Reported, since their owner would expect them to be read.
_OTHER_DOCUMENTS = (".doc", ".docx", ".odt", ".rtf", ".epub", ".pptx", ".adoc", ".mdx", ".mhtml")
_DOCUMENTS = (*_MARKDOWN, *_RST, *_HTML, ".ipynb", ".pdf", *_OTHER_DOCUMENTS)


def build_dataset(docs: Path, output: Path, *, seed: int = 0, captions: bool = False) -> list[DocumentReport]:
    """Write `jsonl/`, `images/` and the report. Where no document yields an item, no file is changed."""
    folder = _checked_folder(docs, output)
    found = [entry for entry in folder.walk(folder.root) if entry[1] or entry[0].suffix.lower() in _DOCUMENTS]
    if not found:
        raise UsageError(f"{docs} holds no Markdown, reStructuredText, Jupyter, HTML or PDF documents")
    reports = []
    try:
        make_folder(output)
        earlier = files_built_before(output)
        with TemporaryDirectory(prefix=".building-", dir=output) as staging:
            for path, problem in progress(found, "building", "document"):
                report = DocumentReport(folder.name(path), _domain(folder, path))
                reports.append(report)
                if problem:
                    report.leave_out(problem)
                    continue
                for item in _items(folder, path, report, seed=seed, captions=captions):
                    stage(item, Path(staging))
                    report.items.append(item.record["data_id"])
                    report.pictures += len(item.images)
            if any(report.items for report in reports):
                publish(Path(staging), output, earlier, {"seed": seed, "captions": captions}, reports)
    except OSError as error:
        raise UsageError(f"cannot write to {output}: {error.strerror or error}") from error
    return reports


def _checked_folder(docs: Path, output: Path) -> Folder:
    if not os.path.isdir(docs):
        raise UsageError(f"{docs} is not a folder: give the folder that holds the documents and their pictures")
    root, target = Path(os.path.realpath(docs)), Path(os.path.realpath(output))
    if root == target or any(root.is_relative_to(target / name) for name in ("jsonl", "images")):
        raise UsageError(f"the dataset would be mixed with the documents in {docs}: choose another --output")
    return Folder(root, target)


def _domain(folder: Folder, path: Path) -> str:
    first, *rest = path.relative_to(folder.root).parts
    return printable(first if rest else folder.root.name.lstrip(".") or "documents")


def _items(folder: Folder, path: Path, report: DocumentReport, *, seed: int, captions: bool) -> list[Item]:
    try:
        document = _read(folder, path)
        report.notes += document.notes
        blocks = document.blocks if captions else list(without_captions(document.blocks))
        parts = articles(without_file_names(blocks), report)
    except Unusable as problem:
        report.leave_out(problem)
        return []
    except UsageError as missing_extra:
        report.leave_out(Unusable(str(missing_extra)))
        return []
    except Exception as error:  # whatever a parser makes of one document, the others are still built
        report.leave_out(Unusable("unreadable", error))
        return []
    title = one_line(document.title, 200) or printable(path.stem)
    return [
        make_item(article, domain=report.domain, document=report.document, part=part, title=title, seed=seed)
        for part, article in enumerate(parts, 1)
    ]


def _read(folder: Folder, path: Path) -> Document:
    suffix = path.suffix.lower()
    if suffix in _OTHER_DOCUMENTS:
        raise Unusable(
            "not a format that build reads: export it as Markdown, reStructuredText, a notebook, HTML or PDF"
        )
    if suffix == ".pdf":
        return read_pdf(folder.read(path, MAX_PDF_BYTES))
    open_picture = partial(folder.open_picture, path)
    in_site = folder.in_sphinx_site(path)
    if suffix == ".ipynb":
        from coherence_eval.authoring.notebook import read_notebook

        return read_notebook(folder.read(path, MAX_NOTEBOOK_BYTES), open_picture, in_sphinx_site=in_site)
    data = folder.read(path, MAX_MARKUP_BYTES)
    if suffix in _RST:
        from coherence_eval.authoring.rst import read_rst

        return read_rst(data, open_picture)
    if suffix in _MARKDOWN:
        return read_markdown(data, open_picture, in_sphinx_site=in_site)
    return read_page(data, open_picture)
