"""What Sphinx's inline roles show, in MyST and reStructuredText alike."""

import html
import re

_VERBATIM = {"code", "command", "file", "kbd", "literal", "regexp", "samp"}
# Icons, values that only a build of the site knows, and markup for one output format.
_INVISIBLE = re.compile(r"fa[bsr]?|octicon|icon|material-\w+|glue(?::\w+)?|eval|raw(?:-\w+)?|html|latex")
# Their target is a label, and a figure's label names its picture.
_LABELLED = {"any", "eq", "numref", "ref"}
_FORMATS = {"math": "${}$", "pep": "PEP {}", "rfc": "RFC {}"}
_TAGS = {"emphasis": "em", "sup": "sup", "superscript": "sup"}
_NUMBER = re.compile(r" ?(?:%s|\{number\}|\{name\})")


def role_as_html(name: str, content: str) -> str:
    name = name.lower()
    tag = _TAGS.get(name, "span")
    return f"<{tag}>{html.escape(_text(name, content))}</{tag}>"


def _text(name: str, content: str) -> str:
    if _INVISIBLE.fullmatch(name):
        return ""
    if name in _VERBATIM:
        return content
    if name in _FORMATS:
        return _FORMATS[name].format(content)
    title, bracket, target = content.rpartition("<")
    if bracket and target.endswith(">") and title.strip():
        return _NUMBER.sub("", title).strip() or "…"
    if name.rpartition(":")[2] in _LABELLED:
        return "…"
    if name in ("guilabel", "menuselection"):
        return re.sub(r"&(?=\w)", "", content).replace("-->", "→")
    return content[1:].rpartition(".")[2] if content.startswith("~") else content.removeprefix("!")
