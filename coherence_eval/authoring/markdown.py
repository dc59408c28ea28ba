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

from coherence_eval.authoring.document import Document
from coherence_eval.authoring.html import read_html
from coherence_eval.authoring.pictures import Unusable
from coherence_eval.authoring.templates import PICTURE_SUFFIX, VARIABLE, expand_tags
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


def read_markdown(data: bytes, open_picture: Callable[[str], Image.Image]) -> Document:
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise Unusable("not UTF-8: save it as UTF-8") from None
    fields: dict[str, Any] = {}
    notes = []
    if match := _FRONT_MATTER.match(text):
        text = text[match.end() :]
        try:
            parsed = tomllib.loads(match[2]) if match[1] == "+++" else yaml.load(match[2], yaml.BaseLoader)
            fields = parsed if isinstance(parsed, dict) else {}
        except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
            notes.append(f"its front matter is unreadable and was skipped: {one_line(error)}")
    prose = [_as_markdown(value) for name, value in fields.items() if name.lower() in PROSE_FIELDS]
    page = "".join(_PARSER.render(expand_tags(part)) for part in [*prose, text])
    document = read_html(page, open_picture)
    title = fields.get("title")
    return replace(document, title=title if title and isinstance(title, str) else document.title, notes=notes)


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


_PARSER = _Parser("commonmark").enable(["table", "strikethrough"])
_PARSER.use(admon_plugin).use(deflist_plugin).use(footnote_plugin)
_PARSER.inline.ruler.after("image", "loose_picture", _loose_picture)
_PARSER.inline.ruler.push("attributes", _skip_attributes)
_PARSER.add_render_rule("html_block", _html_block)
