"""An article's Markdown as a tree of harmless tags. The page builds it node by node, so no text can become markup."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

Node = str | list[Any]
"""Text, or a tag with its attributes and children."""

_MARKS = re.compile(r"[*_`|]|~~|\]\(|^ {0,3}(?:[#>=]|[-+] |---|[0-9]{1,9}[.)] )", re.MULTILINE)
_TAGS = {"a": "span", "h1": "h4", "h2": "h4", "h3": "h5", "h4": "h5", "h6": "h5"}
"""Links lead nowhere, and headings stay below the item's title."""
_LONGEST = 100_000
_BOLD = re.compile(r"\*\*(?![\s*])([^*\n]{1,500})(?<![\s\\])\*\*")
_KEEP_THEIR_BACKSLASH = tuple("[](){}\\")
"""They are more often LaTeX's than escaped."""


def _bold(state: StateInline, silent: bool) -> bool:
    """CommonMark takes no **bold:**before a letter, which is usual in Chinese. In x**2 + y**2 there is none."""
    found = _BOLD.match(state.src, state.pos, state.posMax)
    if not found or (_ends_in_operand(state.src[max(0, state.pos - 1) : state.pos]) and not found[1].isalpha()):
        return False
    if not silent:
        end, (state.pos, state.posMax) = state.posMax, found.span(1)
        state.push("strong_open", "strong", 1)
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
        state.posMax = end
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("js-default", {"maxNesting": 20})
_PARSER.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False)
# A line such as "[1]: a note" stays in the text. Indented text is mostly a list that a picture has interrupted.
_PARSER.disable(["reference", "code", "math_block", "text_join"])
_PARSER.inline.ruler.before("emphasis", "bold", _bold)


def formatted(text: str) -> list[Node] | None:
    """None for a text that is best shown as it is."""
    if len(text) > _LONGEST or not _MARKS.search(text):
        return None
    tokens = _PARSER.parse(text)
    # The parser drops whatever is nested deeper.
    is_too_deep = any(token.level >= _PARSER.options["maxNesting"] - 1 for token in tokens)
    return None if is_too_deep else _nodes(tokens)


def _nodes(tokens: list[Token]) -> list[Node]:
    top: list[Node] = []
    # Each open tag has the list that takes its children, and the mark that closes it if it is kept as text.
    stack: list[tuple[list[Node], str]] = [(top, "")]
    for token in (token for token in tokens if not token.hidden):
        nodes = stack[-1][0]
        if token.nesting < 0:
            nodes.extend(filter(None, [stack.pop()[1]]))
        elif not token.nesting:
            nodes.extend(_leaf(token))
        elif len(stack) > _PARSER.options["maxNesting"] or _is_arithmetic(token, nodes):
            nodes.append(token.markup)
            stack.append((nodes, token.markup))
        else:
            node: list[Any] = [_TAGS.get(token.tag, token.tag), _attributes(token)]
            nodes.append(node)
            stack.append((node, ""))
    return top


def _leaf(token: Token) -> list[Node]:
    match token.type:
        case "inline" | "image":
            return _nodes(token.children or [])
        case "text_special" if token.info == "escape" and token.content in _KEEP_THEIR_BACKSLASH:
            return [token.markup]
        case "fence":
            return [["pre", {}, token.content]]
        case "code_inline":
            return [["code", {}, token.content]]
        case "softbreak" | "hardbreak" | "hr":
            return [[token.tag, {}]]
        case "math_inline":
            return [f"${token.content}$"]
    return [token.content] if token.content else []


def _is_arithmetic(token: Token, before: list[Node]) -> bool:
    """The asterisks of 2*3*4 are no emphasis."""
    is_emphasis = token.markup and token.tag in ("em", "strong")
    return bool(is_emphasis and before and isinstance(before[-1], str) and _ends_in_operand(before[-1]))


def _ends_in_operand(text: str) -> bool:
    return text[-1:].isascii() and text[-1:].isalnum()


def _attributes(token: Token) -> dict[str, str]:
    names = {"start": "start", "href": "title"}
    return {names[name]: str(value) for name, value in token.attrs.items() if name in names}
