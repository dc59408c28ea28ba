"""Markdown, with the extensions that site generators add, read by way of HTML."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin
from PIL import Image

from coherence_eval.authoring.decoding import decode_utf8
from coherence_eval.authoring.document import Document
from coherence_eval.authoring.html import read_html
from coherence_eval.authoring.myst import MYST_FIELDS, front_matter_substitutions, is_myst, myst_plugin
from coherence_eval.authoring.templates import PICTURE_SUFFIX, VARIABLE, expand_tags, mark_variables
from coherence_eval.problems import one_line

# Only these are prose. Other fields are settings, or describe pictures.
PROSE_FIELDS = ("description", "summary", "ingredients", "directions", "instructions", "method", "steps")

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(?!\n)(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_ATTRIBUTES = re.compile(
    r"""(?:\{\s*(?::|[#.]\w)|(?<=[)\]])\{\s*(?=[\w-]+=))(?:(?<==)"[^"]*"|(?<==)'[^']*'|[^{}]){1,2000}+\}"""
)
_EMBED = re.compile(rf"!\[\[(?P<source>[^\[\]|]+{PICTURE_SUFFIX})[^\[\]]*\]\]")
_LOOSE_PICTURE = re.compile(
    r"!\[(?P<alt>[^\[\]]*)\]"
    r"""(?:\((?P<source>(?:[^()"\n]|\([^()\n]*\))*+)(?:"(?P<title>[^\n]*?)"\s*)?\)|\[(?P<reference>[^\[\]]*)\])"""
)
_SIZE_HINT = re.compile(r"\s=\d*x\d*\s*$")


def read_markdown(data: bytes, open_picture: Callable[[str], Image.Image], *, in_sphinx_site: bool) -> Document:
    fields, text, notes = split_front_matter(decode_utf8(data))
    parts = [*(_as_markdown(value) for name, value in fields.items() if name.lower() in PROSE_FIELDS), text]
    renderer = Renderer(parts, fields, in_sphinx_site=in_sphinx_site)
    document = read_html("".join(map(renderer.html, parts)), open_picture)
    title = fields.get("title")
    return replace(document, title=title if title and isinstance(title, str) else document.title, notes=notes)


def split_front_matter(text: str) -> tuple[dict[str, Any], str, list[str]]:
    """Its fields, the text after it, and a note if it is unreadable."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text, []
    try:
        parsed = tomllib.loads(match[2]) if match[1] == "+++" else yaml.load(match[2], yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        return {}, text[match.end() :], [f"its front matter is unreadable and was skipped: {one_line(error)}"]
    return parsed if isinstance(parsed, dict) else {}, text[match.end() :], []


class Renderer:
    """Renders the parts of one document, which share a dialect and their link references."""

    def __init__(self, parts: list[str], fields: dict[str, Any], *, in_sphinx_site: bool) -> None:
        self._is_myst = in_sphinx_site or any(name in fields for name in MYST_FIELDS) or any(map(is_myst, parts))
        self._parser = _MYST_PARSER if self._is_myst else _PARSER
        self._substitutions = front_matter_substitutions(fields, self._parser)
        self._references: dict[str, Any] = {}
        if len(parts) > 1:
            for part in parts:
                if "]:" in part:
                    self.html(part)

    def html(self, part: str) -> str:
        source = mark_variables(part) if self._is_myst else expand_tags(part)
        return str(self._parser.render(source, {"references": self._references, "substitutions": self._substitutions}))


def _as_markdown(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {entry}" for entry in value if isinstance(entry, str))
    return value if isinstance(value, str) else ""


def _skip_attributes(state: StateInline, silent: bool) -> bool:
    """Kramdown's `{: ...}` and pandoc's `{alt='...'}`. The attrs plugin reads neither."""
    match = _ATTRIBUTES.match(state.src, state.pos, state.posMax)
    if match:
        state.pos = match.end()
    return bool(match)


def _loose_picture(state: StateInline, silent: bool) -> bool:
    """A picture that CommonMark would print as text, alt text and all: a space in its path, a lost reference."""
    match = _EMBED.match(state.src, state.pos, state.posMax) or _LOOSE_PICTURE.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        found = match.groupdict("")
        source = _SIZE_HINT.sub("", found["source"]) or f"[{found['reference']}]"
        token = state.push("image", "img", 0)
        token.attrs = {"src": VARIABLE + source if match.re is _EMBED else source, "title": found.get("title", "")}
    state.pos = match.end()
    return True


def _html_block(renderer: object, tokens: Sequence[Token], index: int, options: object, env: dict[str, Any]) -> str:
    """Kramdown and others read Markdown on the line after a tag, where CommonMark waits for an empty line."""
    block = tokens[index].content
    is_verbatim = block.lstrip().startswith(("<pre", "<script", "<style", "<!--"))
    if not is_verbatim and ("![" in block or "markdown=" in block):
        return str(_PARSER.renderInline(block, {"references": env.get("references", {})}))
    return block


class _Parser(MarkdownIt):
    """Links stay as written: they are never shown in a browser, and the report quotes them."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


def _new_parser() -> MarkdownIt:
    parser = _Parser("commonmark").enable(["table", "strikethrough"])
    parser.use(admon_plugin).use(deflist_plugin).use(footnote_plugin)
    parser.inline.ruler.after("image", "loose_picture", _loose_picture)
    parser.inline.ruler.push("attributes", _skip_attributes)
    parser.add_render_rule("html_block", _html_block)
    return parser


_PARSER = _new_parser()
_MYST_PARSER = _new_parser().use(myst_plugin)
