"""The authors' rules for reading an option, quirks included. Each gives None where theirs guesses or asks a model."""

import re
from collections.abc import Mapping

NO_OPTION = "Z"
_VLMEVALKIT_REFUSALS = (
    "Sorry, I can't help with images of people yet.",
    "I can't process this file.",
    "I'm sorry, but without the image provided",
    "Cannot determine the answer",
)
_VLMEVALKIT_FAILURE = "Failed to obtain answer via API"
_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys(".()[],:;!*#{}", " "))
_ANSWER_IS = re.compile(r"answer\s++is\s++\**+([A-D])", re.IGNORECASE)


def mmmu(reply: str, options: Mapping[str, str]) -> str | None:
    return _latest(reply, options, (" {} ",))


def mmmu_pro(reply: str, options: Mapping[str, str]) -> str | None:
    _, declared, tail = reply.rpartition("Answer:")
    # A letter counts even inside a word.
    letters = [letter for letter in options if declared and letter in tail]
    return letters[0] if len(letters) == 1 else _latest(reply, options, ("{} ", "{}."))


def blink(reply: str, options: Mapping[str, str]) -> str | None:
    if re.fullmatch(r"[A-E]|\([A-E]\)", reply):
        return reply.strip("()")
    for words in (reply.split("\n\n")[-1].split(), reply.split()):
        if len(letters := [letter for letter in options if f"({letter})" in words]) == 1:
            return letters[0]
    return None


def vlmevalkit(reply: str, options: Mapping[str, str]) -> str | None:
    if _VLMEVALKIT_FAILURE not in reply and (letter := _by_letter(reply, options)):
        return letter
    if len(said := reply.lower()) > 2 * sum(map(len, options.values())):
        return None
    quoted = [letter for letter, text in options.items() if text.lower() in said]
    return quoted[0] if len(quoted) == 1 else None


def _latest(reply: str, options: Mapping[str, str], bare_forms: tuple[str, ...]) -> str | None:
    """The first form in which any option occurs decides, and of several options the one that occurs last."""
    for mark in ",.!?;:'":
        reply = reply.strip(mark)
    reply = f" {reply} "
    for form in ("({})", *bare_forms):
        if letters := [letter for letter in options if form.format(letter) in reply]:
            # Whichever bare form found them, they are placed by this one.
            placed_by = " {} " if form in bare_forms else form
            return max(letters, key=lambda letter: reply.rfind(placed_by.format(letter)))
    said = reply.lower() if len(reply.split()) > 5 else None
    places = {letter: said.rfind(text.lower()) for letter, text in options.items() if said and text.lower() in said}
    return max(places, key=places.__getitem__, default=None)


def _by_letter(reply: str, options: Mapping[str, str]) -> str | None:
    if any(refusal in reply for refusal in _VLMEVALKIT_REFUSALS):
        return NO_OPTION
    words = reply.translate(_PUNCTUATION_TO_SPACES).split()
    letters = [letter for letter in options if letter in words]
    if len(letters) == 1 and letters[0] not in words[:-4]:
        return letters[0]
    if not letters and NO_OPTION in words:
        return NO_OPTION
    declared = found[1].upper() if (found := _ANSWER_IS.search(reply)) else None
    return declared if declared in options else None
