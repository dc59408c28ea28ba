"""reStructuredText as Sphinx sites write it, parsed by docutils and read by way of HTML."""

import html
import textwrap
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import Any
from unittest.mock import patch

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst.directives import misc
from docutils.statemachine import StringList
from PIL import Image

from coherence_eval.authoring.decoding import decode_utf8
from coherence_eval.authoring.directives import Directive, Prose, is_option, shown, split_options
from coherence_eval.authoring.document import Document
from coherence_eval.authoring.html import read_html
from coherence_eval.authoring.roles import role_as_html
from coherence_eval.authoring.substitutions import Substitutions
from coherence_eval.problems import one_line

# The only directives that docutils runs itself. Both make text, and read nothing.
_TEXT_DIRECTIVES = {"replace": misc.Replace, "unicode": misc.Unicode}
_TAGS = {
    **dict.fromkeys(("attribution", "citation", "field", "footnote", "line", "option_list_item", "term"), "div"),
    **{"bullet_list": "ul", "enumerated_list": "ol", "list_item": "li", "paragraph": "p", "title": "h1"},
    **{"table": "table", "row": "tr", "entry": "td", "literal_block": "pre", "doctest_block": "pre"},
    **{"definition": "div", "description": "div", "emphasis": "em"},
}
_AFFIXES = {"classifier": (" : ", ""), "field_name": ("", ": "), "option": ("", " "), "option_argument": (" ", "")}
_NOT_SHOWN = (nodes.comment, nodes.footnote_reference, nodes.label, nodes.substitution_definition, nodes.system_message)


def read_rst(data: bytes, open_picture: Callable[[str], Image.Image]) -> Document:
    page, notes = rst_as_html(decode_utf8(data))
    return replace(read_html(page, open_picture), notes=notes)


def rst_as_html(text: str) -> tuple[str, list[str]]:
    """The page, and a note for each block that docutils could not parse."""
    # Default settings come from no configuration file.
    settings = frontend.get_default_settings(rst.Parser)
    settings.report_level = settings.halt_level = utils.Reporter.SEVERE_LEVEL + 1
    settings.file_insertion_enabled = False
    settings.line_length_limit = len(text) * settings.tab_width
    tree = utils.new_document("document", settings)
    # Docutils has no hook for names that it does not know. Sphinx replaces these two functions too.
    with (
        patch("docutils.parsers.rst.directives.directive", _directive),
        patch("docutils.parsers.rst.roles.role", _role),
    ):
        rst.Parser().parse(text, tree)
    first = next((node for node in tree.children if not isinstance(node, nodes.PreBibliographic)), None)
    if isinstance(first, nodes.field_list):  # the file's metadata, such as :orphan:
        tree.remove(first)
    notes = [
        f"a block that is not valid reStructuredText was skipped: {one_line(message.children[0].astext(), 80)}"
        for message in tree.findall(nodes.system_message)
        if message["level"] >= utils.Reporter.ERROR_LEVEL and message.next_node(nodes.literal_block)
    ]
    return _Writer(tree).html(tree), list(dict.fromkeys(notes))


def _directive(name: str, *_: object) -> tuple[type[rst.Directive], list[nodes.Node]]:
    return _TEXT_DIRECTIVES.get(name.lower(), _AnyDirective), []


def _role(name: str, *_: object) -> tuple[Callable[..., Any], list[nodes.Node]]:
    def show(_name: str, _source: str, content: str, *_: object) -> tuple[list[nodes.Node], list[nodes.Node]]:
        text = utils.unescape(content, restore_backslashes=name in ("code", "math"))
        return [nodes.raw("", role_as_html(name or "literal", text))], []

    return show, []


class _AnyDirective(rst.Directive):
    has_content = True

    def run(self) -> list[nodes.Node]:
        result: list[nodes.Node] = []
        for part in shown(self._as_written()):
            if isinstance(part, Prose):
                parsed = nodes.section()
                lines = StringList(textwrap.dedent(part.source).split("\n"), "document")
                self.state.nested_parse(lines, self.content_offset, parsed, match_titles=True)
                result += parsed.children
            else:
                result.append(nodes.raw("", part))
        return result

    def _as_written(self) -> Directive:
        first, _, rest = self.block_text.partition("\n")
        name, argument = self.name.lower(), first.partition("::")[2].strip()
        lines = textwrap.dedent(rest).split("\n")
        # Up to the first empty line, text continues the argument, and options follow it.
        continued = list(takewhile(lambda line: line.strip() and not is_option(line), lines))
        options, body = split_options(lines[len(continued) :])
        if name in ("image", "figure"):
            path = "".join(line.strip() for line in [argument, *continued]).replace("\\ ", " ")
            return Directive(name, path, options, textwrap.dedent("\n".join(body)))
        if name == "class" and not any(mark in argument for mark in "(."):
            name = "rst-class"
        return Directive(name, argument, options, textwrap.dedent("\n".join(continued + body)))


class _Writer:
    """Docutils' own writer would report every reference that only Sphinx can resolve."""

    def __init__(self, tree: nodes.document) -> None:
        self._tree = tree
        self._substitutions = Substitutions(self._definition)

    def html(self, node: nodes.Node) -> str:
        if isinstance(node, _NOT_SHOWN):
            return ""
        if isinstance(node, nodes.raw):
            return node.astext()
        if isinstance(node, nodes.substitution_reference):
            return self._substitutions.html(node["refname"])
        if not isinstance(node, nodes.Element):
            return html.escape(node.astext())
        before, after = _AFFIXES.get(node.tagname, ("", ""))
        content = before + "".join(map(self.html, node.children)) + after
        # A cell of one paragraph stays on its row's line.
        is_whole_entry = (
            isinstance(node.parent, nodes.entry | nodes.list_item | nodes.field_body) and len(node.parent) == 1
        )
        if node.tagname not in _TAGS or (is_whole_entry and isinstance(node, nodes.paragraph)):
            return content
        return f'<{_TAGS[node.tagname]} start="{node.get("start", "")}">{content}</{_TAGS[node.tagname]}>'

    def _definition(self, name: str) -> str:
        definitions = self._tree.substitution_defs
        key = name if name in definitions else self._tree.substitution_names.get(name.lower())
        # Without a key, it is defined in conf.py or an included file.
        return "".join(map(self.html, definitions[key].children)) if key else "…"
