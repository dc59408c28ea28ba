"""An article's Markdown as a tree of harmless tags. The page builds it node by node, so no text can become markup."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

Node = str | list[Any]
"""Text, or a tag with its attributes and children."""

_MARKS = re.compile(r"[*_`|]|~~|\]\(|^ {0,3}(?:[#>=]|[-+] |---|[0-9]{1,9}[.)] )", re.MULTILINE)
_TAGS = {"a": "span", "h1": "h4", "h2": "h4", "h3": "h5", "h4": "h5", "h6": "h5"}
"""Links lead nowhere, and headings stay below the item's title."""
_LONGEST = 100_000
# Without "reference", a line such as "[1]: a note" stays in the text.
_PARSER = MarkdownIt("js-default", {"maxNesting": 20}).disable("reference").use(dollarmath_plugin, allow_labels=False)
_PARSER.block.ruler.disable("math_block")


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
        case "fence" | "code_block":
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
    last = before[-1][-1:] if before and isinstance(before[-1], str) else ""
    return token.tag in ("em", "strong") and last.isascii() and last.isalnum()


def _attributes(token: Token) -> dict[str, str]:
    names = {"start": "start", "href": "title"}
    return {names[name]: str(value) for name, value in token.attrs.items() if name in names}
