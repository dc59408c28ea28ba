"""Telling a reply's answer from its thinking, under any marker. Everything here takes linear time."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from coherence_eval.benchmarks.rules import OLD, THINKING

_THINK = "think"
_WORDS = (
    "(?:re)?think(?:ing)?|thoughts?|reason(?:ing)?|scratch(?:pad)?|reflections?|monologue|deliberation|cot"
    "|思考|思维|思維|推理|생각"
)
_OPENING, _CLOSING = "begin|start|open|开始|開始", "end|stop|close|finish|结束|結束"
_FILLERS = (
    f"{_OPENING}|{_CLOSING}|of|inner|internal|my|chain|process|steps?|block|trace|content|text|section|pad|fast(?:er)?"
    "|过程|過程|内容|內容|链|鏈|[0-9]+"
)
_BRACKETS = "<< >>,[[ ]],{{ }},< >,[ ],◁ ▷,⟨ ⟩,〈 〉,＜ ＞,［ ］,⟦ ⟧,【 】,《 》,« »,「 」,{ },( )"
_TAG_BRACKETS = "<◁⟨〈＜"
_NAME = rf"[\w:|｜▁/\\ -]{{0,40}}?(?i:{_WORDS})[\w:|｜▁ -]{{0,80}}+"
_ATTRIBUTE = r"""(?:=(?:"[^"<>\n]{0,80}+"|'[^'<>\n]{0,80}+'|\w{1,80}+)[\w ]{0,40}+){0,8}+"""
_TAGS = "|".join(
    f"{re.escape(left)}{_NAME}{_ATTRIBUTE}{re.escape(right)}" for left, right in map(str.split, _BRACKETS.split(","))
)

# Markers that are no single tag with a word for thought in it: the one that opens, and the one that closes.
_CHANNELS = {
    "Gemma 4": (r"<\|channel>", r"<channel\|>"),
    "harmony": (
        r"<\|channel\|> ?(?:analysis|commentary)",
        r"<\|channel\|> ?final(?:(?:<\|constrain\|>|[\w ]){0,40}+<\|message\|>)?",
    ),
    "harmony without its special tokens": (r"\Aanalysis(?=[A-Z])", r"assistantfinal(?: ?json(?=\{))?"),
    "messages with a recipient": (r"to=self<\|message\|>", r"to=user<\|message\|>"),
    "Kimi K3": (r"<\|open\|> ?think ?<\|sep\|>", r"<\|close\|> ?think ?<\|sep\|>"),
    "typed content": (r"<\|content_thinking\|>", r"<\|content(?:_text)?\|>"),
    "MedGemma": ("<unused94>", "<unused95>"),
    "Pangu": (r"\[unused16\]", r"\[unused17\]"),
    "Apertus": (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
}
_CHANNEL_TOKENS = ("<|channel|>", "<|message|>", "<|open|>", "<|close|>", "<|sep|>")
_OPENS, _CLOSES = ("|".join(side) for side in zip(*_CHANNELS.values(), strict=True))
_MARKER = re.compile(f"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|{_TAGS}")
_ANSWER_FRAME = re.compile(
    r"<\|(?:return|end|eot|end_message|(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_solution)\|>|<turn\|>"
    r"|<\|(?:open|close)\|> ?(?:response|message) ?<\|sep\|>"
)

_FIRST_OPENS, _FIRST_CLOSES = re.compile("<think(?:ing)?>|◁think▷"), re.compile("</think(?:ing)?>|◁/think▷")
_QUOTED = re.compile(r"""(?:(?<![^\s(])(?:``|""|'')|“”|‘’|「」)$""")
_SPOKEN_OF = re.compile(r" (?:tag|marker|token|element)s?\b| ?(?:标签|標籤|标记|標記)")
_LINK_TARGET = re.compile(r"\((?:https?:|www\.|[./#]|[\w-]{1,80}+[./][a-z])|: ?https?:")
_MID_SENTENCE = re.compile(r"[a-z,] \0(?:[ .,;:)]|$)|[一-鿿]\0")
_HEADING = re.compile(r"^\[[A-Za-z ]{3,30}+\]", re.MULTILINE)


@dataclass(frozen=True)
class _Marker:
    word: str
    closes: bool
    alone: Literal["always", "outside a sentence", "at the start", "never"] = "always"
    """Where it counts without its other half. Prose has its own uses for brackets."""


class _Split(NamedTuple):
    answer: str
    any_closed: bool
    left_open: bool


def after_thinking(text: str) -> str:
    """The text outside the thinking, whose opening or closing marker may be missing."""
    return _split(text).answer


def ends_thinking(text: str) -> bool:
    return _split(text).any_closed


def leaves_thinking_open(text: str) -> bool:
    # A thought that begins with a word such as "element" reads as if its tag were only spoken of.
    return _split(text).left_open or bool(_FIRST_OPENS.match(text.lstrip()) and not _FIRST_CLOSES.search(text))


def is_marker(token: str) -> bool:
    """Whether a tokenizer's special token is a marker of thinking or a part of one, so that decoding must keep it."""
    found = _MARKER.fullmatch(token.strip())
    return token.strip() in _CHANNEL_TOKENS or bool(found and _marker(found))


def passed_on(text: str, rules: Mapping[str, int]) -> str:
    """What a judge or an illustrator gets of a reply."""
    return after_think_tags(text) if rules.get(THINKING) == OLD else after_thinking(text)


def after_think_tags(text: str) -> str:
    """The old rule, which knew three tags. Stored verdicts were given on this text, so it must never change."""
    return _FIRST_OPENS.split(_FIRST_CLOSES.split(text)[-1], maxsplit=1)[0]


def rules_differ(text: str) -> bool:
    return after_thinking(text).strip() != after_think_tags(text).strip()


def _split(text: str) -> _Split:
    kept: list[str] = []
    before_thinking: list[str] = []
    opened: list[tuple[re.Match[str], _Marker]] = []
    first_opened: dict[str, int] = {}
    start = 0
    for found, marker in _markers(text):
        if not marker.closes:
            first_opened.setdefault(marker.word, len(opened))
            opened.append((found, marker))
            continue
        if marker.word in first_opened:
            index = first_opened[marker.word]
            if index and marker.word != _THINK and _surely_opens(text, *opened[0]):
                # A block inside another ends with that one.
                for word in {inner.word for _, inner in opened[index:] if first_opened[inner.word] >= index}:
                    del first_opened[word]
                del opened[index:]
                continue
            if _ANSWER_FRAME.sub("", piece := text[start : opened[index][0].start()]).strip():
                kept.append(piece)
            if marker.word == _THINK and kept:
                # A chat template may have opened these, so what precedes them counts only if nothing follows.
                before_thinking, kept = kept, []
        elif marker.alone == "never":
            continue
        else:
            before_thinking, kept = [], []
        start, opened, first_opened = found.end(), [], {}
    hidden_from = _hidden_from(text, opened, start)
    answer = rest = text[start:hidden_from]
    if start:
        answer = _ANSWER_FRAME.sub("", "\n".join([*kept, rest]))
        answer = answer if answer.strip() else _ANSWER_FRAME.sub("", "\n".join([*before_thinking, rest]))
    return _Split(answer, any_closed=start > 0, left_open=hidden_from is not None)


def _hidden_from(text: str, opened: list[tuple[re.Match[str], _Marker]], start: int) -> int | None:
    """Where thinking begins that is never closed."""
    if opened and opened[0][1].alone == "at the start" and _opens_the_reply(text, start, opened[0][0]):
        return opened[0][0].start()
    return next((found.start() for found, marker in opened if _surely_opens(text, found, marker)), None)


def _surely_opens(text: str, found: re.Match[str], marker: _Marker) -> bool:
    left, right = found.span()
    around = f"{text[max(0, left - 2) : left]}\0{text[right : right + 1]}"
    return marker.alone == "always" or (marker.alone == "outside a sentence" and not _MID_SENTENCE.search(around))


def _opens_the_reply(text: str, start: int, found: re.Match[str]) -> bool:
    """As neither a link nor the first of several headings."""
    is_link = found[0].islower() and re.match(r"\(\w+\)|\[\w*\]", text[found.end() : found.end() + 80])
    return not (text[start : found.start()].strip() or is_link or _HEADING.search(text, found.end()))


def _markers(text: str) -> Iterator[tuple[re.Match[str], _Marker]]:
    """Without those that the text only quotes, names or links."""
    for found in _MARKER.finditer(text):
        if marker := _marker(found):
            left, right = found.span()
            quoted = left > 0 and right < len(text) and _QUOTED.search(text[max(0, left - 2) : left] + text[right])
            is_link = found[0].endswith("]") and _LINK_TARGET.match(text, right)
            if not (quoted or is_link or _SPOKEN_OF.match(text, right)):
                yield found, marker


def _marker(found: re.Match[str]) -> _Marker | None:
    return _Marker(_THINK, found.lastgroup == "closes") if found.lastgroup else _tag(found[0])


@lru_cache(maxsize=1024)
def _tag(tag: str) -> _Marker | None:
    """None unless its name is about thought: <my_thoughts> is, but not <thought_bubble> or [critical thinking]."""
    name = re.sub(r" \w++=.*|_never_used\w*", "", tag).strip(_BRACKETS + "|｜")
    slashed, name = name.startswith(("/", "\\")), name.lstrip("/\\|｜ ")
    marker = next(filter(None, map(_named, re.split("[:|｜]", name))), None)
    if marker is None or "/" in name:
        return None
    if slashed:
        return replace(marker, closes=True, alone="never" if tag[0] == "(" else "always")
    if marker.alone == "never" or _FIRST_OPENS.fullmatch(tag) or "|" in tag or "｜" in tag:
        return marker
    if tag[0] in _TAG_BRACKETS or tag == "[THINK]" or (name.isupper() and "_" in name):
        return replace(marker, alone="outside a sentence")
    as_a_tag = tag[0] == "[" and (name.isupper() or (name.islower() and not marker.closes))
    return replace(marker, alone="at the start" if as_a_tag else "never")


def _named(name: str) -> _Marker | None:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    spaced = re.sub(rf"\b({_OPENING}|{_CLOSING}|chain|inner)(?:of)?(?=th)", r"\1_", spaced)
    words = re.findall(f"[a-z]+|[0-9]+|{_WORDS}|{_FILLERS}|[^\\W_]", spaced)
    named = [word for word in words if not re.fullmatch(_FILLERS, word)]
    closes = any(re.fullmatch(_CLOSING, word) for word in words)
    if not named or {"no", "non", "final", "closing"} & set(named) or (len(named) > 1 and " " in name):
        return None
    if re.fullmatch(_WORDS, named[-1]) and not (len(named) > 1 and named[-1] in ("reason", "cot")):
        return _Marker(_THINK if named[-1] == "thinking" else named[-1].removesuffix("s"), closes)
    # With an unknown ending, as in <think_7f3a>, it takes a closing tag to be sure.
    return _Marker("_".join(named), closes, "never") if named[0] in ("think", "thinking", "reasoning") else None
