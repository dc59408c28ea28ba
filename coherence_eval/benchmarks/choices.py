"""Reading the option that a reply settles on, by rule."""

import re

from coherence_eval.benchmarks.replies import after_thinking, marked_answer
from coherence_eval.messages import Reply

_GAP = r"""(?:[\s*:：(\["']|\b(?:is|[Oo]ption)\b){0,12}+"""
_END = r"""[\s*.)\]"']*+$"""
# A capital letter, unless it is one of two or the article in "A cup"; a small one only at the very end.
_LETTER = rf"(?:(?!A (?!because|since|as |is )[a-z])([A-Z])\b(?! (?:or|and) (?:[Oo]ption )?[A-Z]\b)|([a-z]){_END})"
_DECLARED = re.compile(rf"(?i:\b(?:answer|choice|conclusion)\b|\boption(?=\**+[:：])){_GAP}{_LETTER}")
_MENTIONED = re.compile(r"(?:\b[Oo]ption\b[\s*(]{0,4}+|(?<!\w)\()([A-Z])\b")
_ALONE = re.compile(rf"""[\s*(\["']*+([A-Za-z]){_END}""")
_LEADING = re.compile(r"""[\s*(\["']*+([A-Z])\**+[.:)\]：、]""")
_UNFINISHED_STEPS = re.compile("<(?:summary|caption|text2img|img2img)>")


def chosen_option(reply: Reply, options: dict[str, str]) -> str | None:
    """The strongest evidence wins. An option that is only mentioned counts if no other is, in a finished reply."""
    _, concluded, text = after_thinking(reply.text).rpartition("<conclusion>")
    text = text.partition("</conclusion>")[0]
    finished = concluded or not (reply.finish_reason == "length" or _UNFINISHED_STEPS.search(text))
    text = (marked_answer(text) or text).rpartition("\\text{")[2].strip()
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]

    def labels(*matches: re.Match[str] | None) -> list[str]:
        letters = (next(filter(None, match.groups())).upper() for match in matches if match)
        return [letter for letter in letters if letter in options]

    evidence = [labels(_ALONE.match(last) if finished else None), labels(*_DECLARED.finditer(text))[-1:]]
    if finished:
        spelt_out = [label for label, words in options.items() if _bare(words) == _bare(text) != "" or label == text]
        # Several labelled lines go through the options, rather than choosing one.
        evidence += [labels(_ALONE.match(first)), labels(*map(_LEADING.match, text.splitlines())), spelt_out]
        evidence.append(labels(*_MENTIONED.finditer(text)))
    strongest = set(next(filter(None, evidence), ()))
    return strongest.pop() if len(strongest) == 1 else None


def _bare(text: str) -> str:
    return text.strip(" \n.*").casefold()
