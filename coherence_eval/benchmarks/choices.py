"""Reading the option that a reply settles on, by rule."""

import re
from collections.abc import Iterable

from coherence_eval.benchmarks.markup import Marked, marked_answers, plain
from coherence_eval.benchmarks.thinking import after_thinking
from coherence_eval.messages import Reply

_UNSURE = "?"
"""Stands for a letter that the reply does not commit to."""

_OPEN, _SHUT = r"""[\s*(\["'“‘「『【]""", r"""[\s*.。!)\]"'”’」』】]"""
_CLOSE = r"""[*)\]"'”’」』】]{0,4}+"""
_OPTION_ZH = "(?:选项|選項)"
_AFTER_LETTER = rf"{_CLOSE} ?(?:{_OPTION_ZH}|[项項])?"
_RIGHT_ZH = "(?:正[确確]|符合[题題]意|最佳|最合[适適]|最恰[当當])"
_WRONG = r"(?: is (?:wrong|incorrect)\b|[都均也是]?(?:不(?:[对對符选選]|正[确確]|成立)|[错錯][误誤的]|有[误誤]))"
_END = rf"{_SHUT}*+$"
# A capital letter, unless it is the article in "A cup"; a small one only at the very end.
_LETTER = rf"(?:(?!A (?!because|since|as |is |or |and )[a-z])([A-Z])\b(?!\^)|([a-z]){_END})"
_GAP = r"""(?:[\s*:(\["'“「【]|\b(?:is|[Oo]ption)\b){0,12}+"""
_GAP_ZH = rf"""(?:[\s*:,(\["'“「『【】\]]|{_OPTION_ZH}|[应應][该該当當]?|[选選][择擇]?|[是为為就即]){{0,12}}+"""
_NEXT = rf" ?(?:[Oo]ption |{_OPTION_ZH})?{_OPEN}{{0,4}}+[A-Z]\b"


def _pattern(*alternatives: str) -> re.Pattern[str]:
    """Chinese has no spaces, so a word ends where its Latin letters do."""
    return re.compile("|".join(alternatives), re.ASCII)


_DECLARED = _pattern(
    rf"(?i:\b(?:answer|choice|conclusion|(?:correct|best) option(?= is))\b|\boption(?=\**+:)){_GAP}{_LETTER}"
)
_DECLARED_ZH = _pattern(
    rf"(?:答案|[结結][论論](?=\**+[:是为為])|答(?=:)|{_RIGHT_ZH}的?(?:{_OPTION_ZH}|一[项項]|是)){_GAP_ZH}{_LETTER}",
    # Not "choose point A", nor the first line of a list of the options.
    rf"[选選][择擇]?的?(?![项項]){_GAP_ZH}{_LETTER}(?={_SHUT}|{_OPTION_ZH}|[,;:、/项項或和]|$)",
    rf"[选選][择擇]?{_OPTION_ZH}{_GAP_ZH}{_LETTER}",
    rf"{_OPTION_ZH}(?=\**+[:是为為]){_GAP_ZH}{_LETTER}(?={_CLOSE}(?:[。\n]|\.?$))",
)
_APPROVED_ZH = _pattern(rf"\b([A-Z]){_AFTER_LETTER}(?:才?是|[为為最])?{_RIGHT_ZH}")
_MENTIONED = _pattern(r"(?:\b[Oo]ption\b[\s*(]{0,4}+|(?<!\w)\()([A-Z])\b")
_MENTIONED_ZH = _pattern(rf"{_OPTION_ZH}[\s*(]{{0,4}}+([A-Z])\b", rf"\b([A-Z]) ?(?:{_OPTION_ZH}|[项項](?!目))")
_DENIAL_ZH = _pattern("不|[错錯误誤]|排除|[并並]非|[无無]法|如果|若")
_ALONE = _pattern(rf"{_OPEN}*+([A-Za-z]){_END}")
_LEADING = _pattern(rf"{_OPEN}*+([A-Z])\**+[.:)\]、】。]")
_LETTERS_FIRST = _pattern(rf"{_OPEN}*+(?:[Oo]ption |{_OPTION_ZH})?[A-Z]++(?:[\s.:,)\]、*]|$)(?!\s*+=)")

# What follows a letter that is one of several, or in doubt.
_HEDGED = _pattern(
    rf"{_AFTER_LETTER} ?(?:\b(?:or|and)\b|或者?|[还還]是|[和与與及、/&]){_NEXT}(?!{_AFTER_LETTER}{_WRONG})",
    rf"{_CLOSE},{_NEXT}{_CLOSE}(?:[.。\n]|$|,? (?:or|and)\b|,{_NEXT})",
    rf"{_AFTER_LETTER}(?:[吗嗎?]|的[话話])",
)
# What follows a letter that is ruled out, and what precedes one that is ruled out or only supposed.
_REJECTED = _pattern(rf"{_AFTER_LETTER}{_WRONG}")
_NOT_MEANT = _pattern(
    r"(?:如果|假[如设設若]|若|是否|要是)[^,.。;:\n]*$",
    r"(?:不(?:正[确確])?|[没沒别別勿非误誤易]|(?<![没沒不])[错錯]|排除|[无無]法|其[他余餘]|干[扰擾])"
    r"[应應该該能可以要会會是的 ]*$",
    r"\b[Ii]f (?:the )?(?:\w+ )?$",
)
_JOINED = _pattern(r"[\s*]*+(?:or|and|或者?|和|[,/、])[\s*]*+")
_UNFINISHED_STEPS = re.compile("<(?:summary|caption|text2img|img2img)>")
_NO_OPTION = re.compile(r"(?i)option[\s*:]{1,9}+none\W*?(?:$|\n)")
_OPTION_CALLED_NONE = re.compile(r"\b([A-Z])\W{1,4}(?i:none)$")
_MOST_BOXES_TRIED = 20


def chosen_option(reply: Reply, options: dict[str, str]) -> str | None:
    """None where the reply chooses no option, or several."""
    _, concluded, text = after_thinking(reply.text).rpartition("<conclusion>")
    text = text.partition("</conclusion>")[0]
    finished = bool(concluded) or not (reply.finish_reason == "length" or _UNFINISHED_STEPS.search(text))
    marked = marked_answers(text)[-_MOST_BOXES_TRIED:]
    chosen = _by_marks(text, marked, options, finished) if marked else _by_words(text, options, finished)
    return chosen.pop() if len(chosen) == 1 and chosen <= options.keys() else None


def judged_option(verdict: str, options: dict[str, str]) -> str | None:
    """A letter, or "none" where the judge finds that none was chosen. BLINK's prompt has it write (Z) for that."""
    said = after_thinking(verdict).strip(" \n.*")
    names_an_option = (found := _OPTION_CALLED_NONE.search(said)) and _bare(options.get(found[1], "")) == "none"
    ends_in_none = said.lower().endswith("none") and not names_an_option
    chose_none = ends_in_none or _NO_OPTION.match(said) or ("(Z)" in said and "Z" not in options)
    return "none" if chose_none else chosen_option(Reply(verdict), options)


def _by_marks(text: str, marked: list[Marked], options: dict[str, str], finished: bool) -> set[str]:
    """A box may hold a result of the working, so an answer that is stated after it wins."""
    *earlier, final = marked
    held, after = _held(final, options, finished), plain(text[final.end :])
    if held and not final.is_box:
        return held
    _, on_its_own, last = after.rstrip().rpartition("\n")
    last_line = _labels([_ALONE.match(last)], options) if finished and on_its_own else set()
    if stated := last_line or _stated(after, options, firmly=bool(held)):
        return stated
    if earlier and _JOINED.fullmatch(plain(text[earlier[-1].end : final.start])):
        held |= _held(earlier[-1], options, finished)
    if _names_a_letter(final):
        return held
    if held:
        return held | _mentioned(after, options)
    boxed_before = (_held(one, options, finished) for one in reversed(earlier) if _names_a_letter(one))
    return (
        _by_words(after, options, finished)
        or next(boxed_before, set())
        or _stated(plain(text[: final.start]), options, firmly=True)
    )


def _held(marked: Marked, options: dict[str, str], finished: bool) -> set[str]:
    letter, _, words = plain(marked.text).strip().partition(" ")
    if letter in options and _bare(words).strip("()") == _bare(plain(options[letter])):
        return {letter}
    return _by_words(marked.text, options, finished)


def _names_a_letter(marked: Marked) -> bool:
    return _LETTERS_FIRST.match(plain(marked.text)) is not None


def _by_words(text: str, options: dict[str, str], finished: bool) -> set[str]:
    """The strongest evidence wins. An option that is only mentioned counts if no other is, in a finished reply."""
    text = plain(text).strip()
    if not finished:
        return _stated(text, options)
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]
    return (
        _labels([_ALONE.match(last)], options)
        or _stated(text, options)
        or _labels([_ALONE.match(first)], options)
        or _approved(text, options)
        or _leading(text, options)
        or _spelt_out(text, options)
        or _mentioned(text, options)
    )


def _stated(text: str, options: dict[str, str], firmly: bool = False) -> set[str]:
    """The last "Answer: B" or "故选B". `firmly` leaves out the likes of "answer A would be wrong"."""
    english = (one for one in _DECLARED.finditer(text) if not firmly or re.search(r"(?i)answer\W*(?::|is\b)", one[0]))
    for found in sorted([*english, *_DECLARED_ZH.finditer(text)], key=re.Match.start, reverse=True):
        if _is_meant(found) and (labels := _labels([found], options)):
            return labels
    return set()


def _leading(text: str, options: dict[str, str]) -> set[str]:
    """Several labelled lines go through the options, rather than choosing one."""
    found = list(filter(None, map(_LEADING.match, text.splitlines())))
    labels = _labels(found, options)
    return labels if not labels or all(map(_is_meant, found)) else {_UNSURE}


def _spelt_out(text: str, options: dict[str, str]) -> set[str]:
    bare = _bare(text)
    return {label for label, words in options.items() if _bare(plain(words)) == bare != "" or label == text}


def _approved(text: str, options: dict[str, str]) -> set[str]:
    """By "B正确". In "A和B正确", A has a part."""
    found = [one for one in _APPROVED_ZH.finditer(text) if _is_meant(one)]
    shared = any(re.search(r"[和与與及、或][ (]*(?:选项|選項)?$", _lead_in(one)) for one in found)
    return {_UNSURE} if shared else _labels(found, options)


def _mentioned(text: str, options: dict[str, str]) -> set[str]:
    in_chinese = list(_MENTIONED_ZH.finditer(text))
    found = [one for one in (*_MENTIONED.finditer(text), *in_chinese) if _labels([one], options)]
    denied = (in_chinese and _DENIAL_ZH.search(text)) or not all(map(_is_meant, found))
    return {_UNSURE} if found and denied else _labels(found, options)


def _is_meant(found: re.Match[str]) -> bool:
    return not (_NOT_MEANT.search(_lead_in(found)) or _REJECTED.match(found.string, found.end(found.lastindex or 0)))


def _lead_in(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 16) : found.start()]


def _labels(matches: Iterable[re.Match[str] | None], options: dict[str, str]) -> set[str]:
    labels = set()
    for match in filter(None, matches):
        group = match.lastindex or 0
        if (letter := match[group].upper()) in options:
            labels.add(_UNSURE if _HEDGED.match(match.string, match.end(group)) else letter)
    return labels


def _bare(text: str) -> str:
    return text.strip(" \n.。*").casefold()
