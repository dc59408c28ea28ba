"""Site generators' template tags. They cannot be run without their site, so keep what they would show."""

import html
import re

# Stands for the unknown start of a path. It has no spaces, so Markdown reads the link around it.
VARIABLE = "{{}}"
PICTURE_SUFFIX = r"\.(?i:jpe?g|png|gif|webp|svg|bmp|tiff?|avif)\b"

_QUOTED_PATH = re.compile(rf"""\{{\{{\s*["']([^"'{{}}\n]+{PICTURE_SUFFIX})["'][^{{}}]*\}}\}}""")
_LINK_TAG = re.compile(rf"\{{%\s*(?:link|asset_path)\s+([^\s{{}}]+{PICTURE_SUFFIX})\s*%\}}")
_PATH_VARIABLE = re.compile(rf"\{{\{{[^{{}}<%]+\}}\}}(?=(?:\{{\{{[^{{}}]*\}}\}}|[^\s{{}}]){{0,200}}{PICTURE_SUFFIX})")
_CODE_OR_TAG = re.compile(
    r"(?P<code>^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*$.*?(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]+`)"
    r"|\{%-?\s*comment\s*-?%\}.*?(?:\{%-?\s*endcomment\s*-?%\}|\Z)"
    r"|(?P<tag>\{\{[<%](?:(?!\{\{[<%]).)*?[>%]\}\}|\{%(?:(?!\{%).)*?%\})"
    # The fences of pandoc's divs and of directives, and kramdown's end of block.
    r"|^[ \t]*(?::{3,}[^\n]*|--- /?[\w-]+ ---|\^)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_ARGUMENT = re.compile(r"""(?:([\w-]++)\s*=\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")


def mark_variables(text: str) -> str:
    for whole_path in (_QUOTED_PATH, _LINK_TAG):
        text = whole_path.sub(rf"{VARIABLE}\1", text)
    return _PATH_VARIABLE.sub(VARIABLE, text)


def expand_tags(markdown: str) -> str:
    return _CODE_OR_TAG.sub(lambda match: match["code"] or _shown(match["tag"] or ""), mark_variables(markdown))


def _shown(tag: str) -> str:
    arguments = [(name, "".join(values)) for name, *values in _ARGUMENT.findall(tag)]
    if galleries := [value for _, value in arguments if "![" in value]:
        return "\n".join(galleries)
    named = dict(arguments)
    for name, value in arguments:
        if name not in ("alt", "title", "caption", "content", "link") and re.search(f"{PICTURE_SUFFIX}$", value):
            source = value if "://" in value or value.startswith("..") else VARIABLE + value
            return f'<img src="{html.escape(source)}" title="{html.escape(named.get("caption", ""))}">'
    return f"{named.get('title', '')}\n\n{named['content']}" if "content" in named else ""
