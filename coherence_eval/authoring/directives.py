"""What Sphinx's directives show, in MyST and reStructuredText alike. None is run, so none opens a file or a URL."""

import csv
import html
import io
import re
from dataclasses import dataclass

from coherence_eval.authoring.listings import cell_as_html, code_as_html
from coherence_eval.authoring.templates import PICTURE_SUFFIX

_ADMONITIONS = {
    **{name: name.title() for name in ("attention", "caution", "danger", "error", "hint", "important", "note")},
    **{"seealso": "See also", "tip": "Tip", "warning": "Warning"},
}
_VERSIONS = {
    "deprecated": "Deprecated since version",
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
}
_PICTURES = {"image", "figure"}
_CAPTIONED = {"figure-md", "figure-markdown", "glue:figure", "subfigure"}
_CELLS = {"code-cell", "ipython", "jupyter-execute", "nbinput", "plot"}
_CODE = {"code", "code-block", "code-tab", "doctest", "prompt", "sourcecode", "testcode", "testoutput"}
_CARDS = {"card", "grid-item-card"}
# Shown even with no content. An unknown directive with no content generates something that we cannot.
_TITLED = {
    *("admonition", "centered", "confval", "describe", "dropdown", "envvar", "margin", "option", "rubric"),
    *("sidebar", "tab", "tab-item", "topic", "class", "function", "method", "attribute", "data", "exception"),
}
# Their argument is a setting.
_UNTITLED = {
    *("card-carousel", "container", "cssclass", "div", "grid", "ifconfig", "only", "rst-class"),
    *("solution", "solution-start", "tab-set"),
}
# Navigation, settings, other files, and the source of what is drawn.
_NOT_SHOWN = {
    *("bibliography", "contents", "currentmodule", "default-domain", "default-role", "digraph", "footer", "graph"),
    *("graphviz", "header", "highlight", "iframe", "include", "index", "literalinclude", "mermaid", "meta", "module"),
    *("nbgallery", "raw-cell", "role", "sectnum", "tableofcontents", "tabularcolumns", "testcleanup", "testsetup"),
    *("tikz", "title", "toctree", "todo", "uml", "video", "vimeo", "youtube"),
}
KNOWN = {
    *(*_ADMONITIONS, *_VERSIONS, *_PICTURES, *_CAPTIONED, *_CELLS, *_CODE, *_CARDS, *_TITLED, *_UNTITLED),
    *(*_NOT_SHOWN, "csv-table", "list-table", "math", "raw", "table"),
}

_OPTION = re.compile(r"(?P<margin>[ \t]*):(?P<key>[\w-]+):(?!`|[\w:-]+:`)(?P<value>.*)")
_PICTURE_PATH = re.compile(rf"(?:{PICTURE_SUFFIX}|\.\*)$")
_CARD_DIVIDER = re.compile(r"^(?:\^{3,}|\+{3,})[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Directive:
    name: str
    argument: str
    options: dict[str, str]
    body: str


@dataclass(frozen=True)
class Prose:
    """Markup in the document's own format, for its reader to parse."""

    source: str


Part = Prose | str  # a str is HTML


def is_option(line: str) -> bool:
    return bool(_OPTION.match(line))


def split_options(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """The `:key: value` options that open `lines`, and the lines after them. An indented line continues a value."""
    options: dict[str, str] = {}
    margin = ""
    for index, line in enumerate(lines):
        if match := _OPTION.match(line):
            margin = margin if options else match["margin"]
            options[match["key"].lower()] = match["value"].strip()
        elif not (options and line.startswith((f"{margin} ", f"{margin}\t")) and line.strip()):
            return options, lines[index:]
    return options, []


def shown(directive: Directive) -> list[Part]:
    name, argument, body = directive.name.removeprefix("py:"), directive.argument, directive.body
    tags = directive.options.get("tags", "").replace("_", "-")
    if name in _NOT_SHOWN or name.startswith(("auto", "doxygen")) or "remove-cell" in tags or "remove-input" in tags:
        return []
    if name in _CELLS:
        return [cell_as_html(body)]
    if name in _CODE:
        return [code_as_html(body)]
    if name == "math":
        return [code_as_html(f"{argument}\n{body}")]
    if name == "raw":
        return [body] if "html" in argument.lower().split() else []
    if name in _CAPTIONED:
        return _caption(body)
    if name in _ADMONITIONS:
        return [f"<p>{_ADMONITIONS[name]}</p>", Prose(f"{argument}\n{body}")]
    if name in _VERSIONS:
        return [Prose(f"{_VERSIONS[name]} {argument}"), Prose(body)]
    if name in _CARDS:
        return _card(directive)
    if name == "csv-table":
        return [Prose(argument), *_rows(f"{directive.options.get('header', '')}\n{body}")]
    if name == "list-table":
        return [Prose(argument), '<div class="list-table">', Prose(body), "</div>"]
    # Extensions add their own kinds of figure, such as `thumbnail` and `image-sg`.
    if name in _PICTURES or (_PICTURE_PATH.search(argument) and name not in KNOWN):
        return [_picture(argument, directive.options), *([] if name == "image" else _caption(body))]
    has_title = name not in _UNTITLED and (body.strip() or name in _TITLED or ":" in name)
    return [Prose(argument if has_title else ""), Prose(body)]


def _picture(source: str, options: dict[str, str]) -> str:
    attributes = {"src": source, "width": options.get("width", ""), "height": options.get("height", "")}
    written = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<img {written}>" if source else ""


def _caption(body: str) -> list[Part]:
    return ["<figcaption>", Prose(body), "</figcaption>"] if body.strip() else []


def _card(card: Directive) -> list[Part]:
    above, behind, below = (_picture(card.options.get(f"img-{at}", ""), {}) for at in ("top", "background", "bottom"))
    return [above, behind, Prose(card.argument), Prose(_CARD_DIVIDER.sub("", card.body)), below]


def _rows(table: str) -> list[Part]:
    parts: list[Part] = []
    for row in csv.reader(io.StringIO(table), skipinitialspace=True):
        holds_blocks = any("\n" in cell or "::" in cell for cell in row)
        parts += map(Prose, row if holds_blocks else [" | ".join(filter(None, row))])
    return parts
