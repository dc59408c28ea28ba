"""MyST's additions to Markdown, as a plugin for markdown-it."""

import re
import textwrap
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, backtick
from markdown_it.token import Token
from mdit_py_plugins.attrs import attrs_block_plugin
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin

from coherence_eval.authoring.directives import KNOWN, Directive, Part, Prose, shown, split_options
from coherence_eval.authoring.pictures import Unusable
from coherence_eval.authoring.roles import role_as_html
from coherence_eval.authoring.substitutions import Substitutions

MAX_DEPTH = 20
# Front matter that only MyST documents have.
MYST_FIELDS = ("jupytext", "kernelspec", "myst", "substitutions")

# R Markdown and Quarto name a chunk's language as MyST names a directive.
_CHUNKS = {"bash", "css", "dot", "js", "julia", "mermaid", "ojs", "python", "r", "rcpp", "sh", "sql", "stan", "tikz"}
_NAME = r"\{([A-Za-z][\w:+-]*+)\}"
_BRACED_NAME = re.compile(_NAME)
_ROLE = re.compile(rf"{_NAME}(?=`)")
_SUBSTITUTION = re.compile(r"(?<![\w^}])\{\{([\w .-]++)\}\}")  # not the braces of a formula
_PROJECT_LINK = re.compile(r"<(?:project|path|inv):[^\s<>]++>")
_SIGN_OR_CODE = re.compile(
    rf"(?P<sign>^[ \t>*+-]*+:{{3,}}+ ?\{{[A-Za-z][\w:-]*+\}}|^\([^\s()]++\)=[ \t]*$|(?<![\w$\\}}]){_NAME}`"
    r"|^% ?(?:!\[|```|:::))"
    r"|^[ \t>*+\d.-]*+(?P<fence>`{3,}+|~{3,}+) ?(?:\{(?P<name>[\w:-]++)\})?[^`\n]*+$(?P<options>\n[ \t]*:[\w-]+:\s)?"
    r".*?(?:^[ \t>]*+(?P=fence)|\Z)|`[^`\n]++`",
    re.DOTALL | re.MULTILINE,
)


def is_myst(text: str) -> bool:
    """Elsewhere, `% ...`, `:::` and a fence with a name in braces mean other things."""
    directives = (KNOWN | {"eval-rst"}) - _CHUNKS
    return any(
        match["sign"] or match["name"] in directives or (match["name"] and match["options"])
        for match in _SIGN_OR_CODE.finditer(text)
    )


def myst_plugin(parser: MarkdownIt) -> None:
    parser.use(attrs_block_plugin).use(colon_fence_plugin).use(myst_block_plugin)
    parser.core.ruler.after("block", "directives", _expand_directives)
    # The role plugin copies the rest of the paragraph at every punctuation mark.
    parser.inline.ruler.before("backticks", "role", _role)
    parser.inline.ruler.before("backticks", "reference", _reference)


def front_matter_substitutions(fields: dict[str, Any], parser: MarkdownIt) -> Substitutions:
    settings = fields["myst"] if isinstance(fields.get("myst"), dict) else fields
    definitions = settings["substitutions"] if isinstance(settings.get("substitutions"), dict) else {}

    def render(name: str) -> str:
        source = str(definitions.get(name, "…"))  # otherwise it is defined in the site's settings
        is_block = "\n" in source.strip()
        return str((parser.render if is_block else parser.renderInline)(source, {"substitutions": substitutions}))

    substitutions = Substitutions(render)
    return substitutions


def _expand_directives(state: StateCore) -> None:
    """Before inline parsing, so that references and footnotes reach into and out of directives."""
    state.tokens[:] = list(_expanded(state.tokens, state, depth=0))


def _expanded(tokens: list[Token], state: StateCore, depth: int) -> Iterator[Token]:
    if depth > MAX_DEPTH:
        raise Unusable(f"directives nested over {MAX_DEPTH} deep: close each one's fence")
    for token in tokens:
        parts = _parts(token)
        if parts is None:
            yield token
        for part in parts or []:
            if isinstance(part, Prose):
                nested: list[Token] = []
                state.md.block.parse(part.source + "\n", state.md, state.env, nested)
                yield from _expanded(nested, state, depth + 1)
            else:
                yield Token("html_inline", "", 0, content=part)


def _parts(token: Token) -> list[Part] | None:
    if token.type in ("myst_target", "myst_line_comment"):
        return []
    if token.type not in ("fence", "colon_fence"):
        return None
    info = token.info.strip()
    match = _BRACED_NAME.match(info)
    if not match:
        return [Prose(token.content)] if token.type == "colon_fence" else None
    name = match[1].lower()
    if name == "eval-rst":
        from coherence_eval.authoring.rst import rst_as_html

        return [rst_as_html(token.content)[0]]
    if name in _CHUNKS - KNOWN:
        return None
    argument = info[match.end() :].strip()
    options, lines = _split_options(textwrap.dedent(token.content).split("\n"))
    return shown(Directive(name, argument, options, "\n".join(lines)))


def _split_options(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """Options as `:key: value` lines or as YAML. Only single-line values matter, so broken YAML does no harm."""
    if not lines[0].startswith("---"):
        return split_options(list(dropwhile(lambda line: not line.strip(), lines)))
    end = next((index for index in range(1, len(lines)) if lines[index].startswith("---")), len(lines))
    pairs = (line.partition(":") for line in lines[1:end])
    return {key: value.strip().strip("\"'") for key, _, value in pairs}, lines[end + 1 :]


def _role(state: StateInline, silent: bool) -> bool:
    match = _ROLE.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    count = len(state.tokens)
    state.pos = match.end()
    backtick(state, silent)
    if len(state.tokens) > count:
        token = state.tokens[-1]
        token.type, token.content = "html_inline", role_as_html(match[1], token.content)
    return True


def _reference(state: StateInline, silent: bool) -> bool:
    """A `{{ substitution }}`, or a `<project:#label>`, which has only a label to show."""
    substitution = _SUBSTITUTION.match(state.src, state.pos, state.posMax)
    match = substitution or _PROJECT_LINK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        token = state.push("html_inline", "", 0)
        token.content = state.env["substitutions"].html(match[1].strip()) if substitution else "…"
    state.pos = match.end()
    return True
