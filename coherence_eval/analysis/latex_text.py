"""Any text as LaTeX that prints it, and how much room it takes."""

import re
import unicodedata
from functools import cache

from coherence_eval.problems import printable

_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': r"{\ttfamily\char34}", "`": "{}`"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}", "Ø": r"\O{}"},
    **{"ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "…": r"\dots{}", "–": r"\textendash{}", "—": r"\textemdash{}"},
    **{"‘": "{}`", "’": "{}'", "“": "{}``", "”": "{}''", "×": r"$\times$", "±": r"$\pm$", "−": "$-$", "·": r"$\cdot$"},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\to$", "°": r"$^\circ$", "²": "$^2$", "³": "$^3$", "µ": r"$\mu$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "§": r"$^\mathsection$"},
    **{
        unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('MB', 'M')}"): f"$\\{name}$"
        for case, names in {
            "SMALL": "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
            "upsilon phi chi psi omega",
            "CAPITAL": "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        }.items()
        for name in names.split()
    },
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    "ς": r"$\varsigma$",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
# In ems of Computer Modern at 10 points, rounded up. The other fonts of papers are narrower.
_WIDTHS = {
    character: width
    for width, characters in {
        0.28: "!',.:;[]`il|",
        0.335: " -fj",
        0.395: "()Irst",
        0.445: "cez",
        0.5: "$*/0123456789?ago\\{}^_~†‡§",
        0.53: 'Jkqvxy"',
        0.56: "Sbdhnpu",
        0.685: "EFLPZ",
        0.75: "ABCHNRTUVXYw",
        0.785: "&+<=>@DGKOQ",
        0.835: "#%m",
    }.items()
    for character in characters
}
_WIDEST = 1.03
# Its smaller sizes are drawn wider: by a factor, and by some ems a character.
_WIDENING = {9: (1.028, 0), 8: (1.063, 0), 7: (1.108, 0.015), 6: (1.167, 0.028)}
_WORD = re.compile(r"[^ -]*-+ ?|[^ -]+ ?| ")


def escape(text: str) -> str:
    return _without_ligatures("".join(_glyph(character)[0] for character in _clean(text)))


def breakable(text: str, size: int, room: float) -> str:
    """Escaped for a paragraph of that width. A word that is too long for a line may break anywhere."""
    return _without_ligatures(
        "".join(
            (r"\allowbreak{}" if width(word, size) > room else "").join(_glyph(character)[0] for character in word)
            for word in _words(text)
        )
    )


@cache
def width(text: str, size: int) -> float:
    """In points."""
    factor, extra = _WIDENING[size]
    return size * sum(factor * _glyph(character)[1] + extra for character in _clean(text))


def longest_word(text: str, size: int) -> float:
    return max((width(word, size) for word in _words(text)), default=0)


def line_count(text: str, size: int, room: float) -> int:
    lines, used = 1, 0.0
    for word in _words(text):
        if used and used + width(word, size) > room:
            lines, used = lines + 1, 0
        more, used = divmod(used + width(word, size), room + 0.01)
        lines, used = lines + int(more), used + word.endswith(" ") * size * 0.4
    return lines


def _clean(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", printable(text)).split())


def _words(text: str) -> list[str]:
    """What TeX keeps on one line, each with the space or hyphen that ends it."""
    return _WORD.findall(_clean(text))


def _without_ligatures(latex: str) -> str:
    return re.sub(r"([-,'])(?=\1)", r"\1{}", latex)


@cache
def _glyph(character: str) -> tuple[str, float]:
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character), _WIDTHS.get(character, _WIDEST)
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        dotless = r"\i" if letter == "i" and _ACCENTS[accents[0]] not in "cd" else letter
        return f"\\{_ACCENTS[accents[0]]}{{{dotless}}}", max(0.5, _WIDTHS.get(letter, _WIDEST))
    # pdfLaTeX would stop at this character. Only XeLaTeX and LuaLaTeX define \Umathchar.
    simpler = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode().strip()
    simpler = simpler or (letter if letter in _COMMANDS else f"[U+{ord(character):04X}]")
    room = 1.1 * sum(_glyph(part)[1] for part in simpler)
    return rf"{{\ifdefined\Umathchar {character}\else {escape(simpler)}\fi}}", room
