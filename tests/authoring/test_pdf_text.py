"""What becomes of a PDF's headers, captions, sentences and hyphens."""

import random

import pytest

from coherence_eval.authoring.document import Paragraph
from coherence_eval.authoring.leaks import without_captions
from coherence_eval.authoring.pdf import read_pdf
from coherence_eval.authoring.pdf.sentences import sentence_ends

pdfium = pytest.importorskip("pypdfium2")

PICTURE = "[picture]"
PIXELS = random.Random(0).randbytes(100 * 50).hex()
PROSE = ["The water has to be brought to the boil in a clean kettle before", "anything else is done with it."]
TOPICS = ["Kettles", "Leaves", "Cups", "Milk", "Sugar", "Spoons"]


def text(x, y, *lines, size=10):
    escaped = (line.replace("(", r"\(").replace(")", r"\)") for line in lines)
    return "".join(f"BT /F {size} Tf {x} {y - 1.2 * size * k} Td ({line}) Tj ET\n" for k, line in enumerate(escaped))


def picture(x, y):
    """150 x 100 points, from its lower left corner."""
    return f"q 150 0 0 100 {x} {y} cm BI /W 100 /H 50 /CS /G /BPC 8 /F /AHx ID {PIXELS}> EI Q\n"


def read(*pages, captions=False):
    """The paragraphs and pictures of a PDF with these pages of 600 x 800 points."""
    kids = " ".join(f"{3 + 2 * k} 0 R" for k in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for page in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    numbered = "".join(f"{k} 0 obj\n{each}\nendobj\n" for k, each in enumerate(objects, 1))
    blocks = read_pdf(f"%PDF-1.4\n{numbered}trailer<</Root 1 0 R>>".encode()).blocks
    return [
        block.text if isinstance(block, Paragraph) else PICTURE
        for block in (blocks if captions else without_captions(blocks))
    ]


def body(k):
    return text(70, 670, TOPICS[k], size=16) + text(70, 640, *PROSE, f"That is all about {TOPICS[k]}.")


HEADERS = {
    "with the number, inside the margin": lambda k: text(70, 710, f"On {TOPICS[k]}") + text(520, 710, str(k + 7)),
    "odd and even": lambda k: text(70 + 300 * (k % 2), 710, ["A Book of Tea", TOPICS[k]][k % 2]),
    "two pages a chapter": lambda k: text(70, 710, ["Before", "After"][k // 2]),
    "the page's own title": lambda k: text(70, 710, f"Chapter {k + 1}. {TOPICS[k].upper()}"),
    "small": lambda k: text(70, 710, f"On {TOPICS[k]}", size=8),
    "in the margin": lambda k: text(70, 765, f"On {TOPICS[k]}"),
    "larger than the body": lambda k: text(70, 770, ["Before", "Before", "During", "After"][k], size=13),
    "two lines": lambda k: text(70, 722, "A Book of Tea", f"On {TOPICS[k]}"),
    "footer with a roman number": lambda k: text(70, 90, ["iii", "iv", "v", "vi"][k]) + text(400, 90, TOPICS[-k]),
    "footer above the number": lambda k: text(70, 90, f"On {TOPICS[k]}", size=8) + text(300, 60, f"- {k + 1} -"),
}


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_a_header_that_changes_is_dropped(header):
    assert read(*(body(k) + header(k) for k in range(4))) == read(*map(body, range(4)))


@pytest.mark.parametrize(
    ("first", "size"),
    [("Step {n}", 10), ("Step {n}: {topic}", 10), ("{n}. {topic}", 10), ("{topic}", 18), ("Now get the {topic}.", 10)],
)
@pytest.mark.parametrize("y", [710, 765])
def test_a_heading_or_a_sentence_at_the_top_of_every_page_stays(first, size, y):
    tops = [first.format(n=k + 1, topic=TOPICS[k]) for k in range(4)]
    pages = [text(70, y, top, size=size) + text(70, 640, *PROSE, f"So much for {top}.") for top in tops]
    assert read(*pages)[::2] == tops


def test_a_line_that_opens_every_page_under_the_header_stays():
    pages = [text(70, 765, "A Book of Tea") + text(70, 710, "You will need") + body(k) for k in range(4)]
    assert read(*pages)[::3] == ["You will need"] * 4


def test_a_line_of_the_body_that_ends_every_page_stays():
    assert read(*(text(70, 640, f"Pick the {topic}.", "Click Next.") for topic in TOPICS))[0].endswith("Click Next.")


def test_slides_keep_a_title_that_they_share():
    assert read(*(text(70, 750, "Results", size=30) + body(k) for k in range(3)))[::3] == ["Results"] * 3


def test_a_footer_is_a_line_of_its_own_where_pdfium_gives_no_line_break(monkeypatch):
    unicode = pdfium.raw.FPDFText_GetUnicode
    monkeypatch.setattr(pdfium.raw, "FPDFText_GetUnicode", lambda *where: max(unicode(*where), ord(" ")))
    pages = [text(70, 400, f"On {TOPICS[k]}.") + text(300, 60, f"Page {k + 1}") for k in range(4)]
    assert read(*pages) == [f"On {topic}." for topic in TOPICS[:4]]


def test_footnotes_that_count_like_the_pages_stay():
    notes = [f"{k + 1} See the book on {TOPICS[k]}." for k in range(4)]
    assert read(*(body(k) + text(70, 90, note, size=8) for k, note in enumerate(notes)))[2::3] == notes


FIGURES = {
    "one label": picture(70, 500) + text(70, 485, "(a) Cold") + text(70, 465, "Figure 1: Water"),
    "run together": picture(70, 500) + text(70, 485, "a) Cold", "Figure 1: Water"),
    "on one line": picture(70, 500) + text(70, 485, "(i) Cold Figure 1: Water"),
    "drawn text": picture(70, 500) + text(120, 485, "Cold") + text(70, 465, "Figure 1: Water"),
    "side by side": picture(70, 500)
    + picture(300, 500)
    + text(70, 485, "(A) Cold, as it comes out of the", "tap in the morning")
    + text(300, 485, "(B) Hot")
    + text(230, 450, "Figure 1: Water"),
    "grid": "".join(
        picture(x, y) + text(x, y - 15, f"({letter}) Cold")
        for letter, x, y in [("a", 70, 530), ("b", 300, 530), ("c", 70, 400), ("d", 300, 400)]
    )
    + text(230, 360, "Figure 1: Water"),
}


@pytest.mark.parametrize("figure", FIGURES.values(), ids=FIGURES)
def test_sub_labels_go_with_their_caption(figure):
    page = text(70, 700, *PROSE) + figure + text(70, 320, "Pour.")
    assert [each for each in read(page) if each != PICTURE] == [" ".join(PROSE), "Pour."]
    kept = " ".join(read(page, captions=True))
    assert "Cold" in kept and kept.endswith("Figure 1: Water Pour.")


def test_the_body_right_under_a_caption_stays():
    assert read(picture(70, 500) + text(70, 485, "Figure 1: Water.", *PROSE)) == [PICTURE, " ".join(PROSE)]


def test_short_lines_of_the_body_are_no_part_of_a_caption_beside_them():
    caption = "Figure 1: Water as it comes out of the tap in the morning"
    assert read(picture(70, 500) + text(70, 485, caption, "Boil it.")) == [PICTURE, "Boil it."]
    assert read(text(70, 622, "Boil it.", caption) + picture(70, 500)) == ["Boil it.", PICTURE]
    before = "When the water has come to the boil, then you should"
    page = text(70, 620, before) + picture(70, 500) + text(70, 485, "Figure 1: Water", "pour it.")
    assert read(page) == [f"{before} pour it.", PICTURE]


@pytest.mark.parametrize("after", ["", text(70, 440, "Figure 2: Tea") + picture(70, 330)], ids=["alone", "captioned"])
def test_a_lettered_list_under_a_picture_stays(after):
    page = picture(70, 500) + text(70, 485, "(a) Boil the water.", "(b) Pour it.") + after
    assert read(page)[:2] == [PICTURE, "(a) Boil the water. (b) Pour it."]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Pour the water", "over the leaves. Wait.", ["Pour the water over the leaves.", PICTURE, "Wait."]),
        ("Add a tea, e.g.", "Assam (Fig. 2). Wait.", ["Add a tea, e.g. Assam (Fig. 2).", PICTURE, "Wait."]),
        ("Heat it to", "90 degrees. Wait.", ["Heat it to 90 degrees.", PICTURE, "Wait."]),
        ("Fill the kettle. Press", "Start. Wait.", ["Fill the kettle. Press Start.", PICTURE, "Wait."]),
        ("Brewing the tea", "Pour the water.", ["Brewing the tea", PICTURE, "Pour the water."]),
        ("Save as", "Type a name.", ["Save as", PICTURE, "Type a name."]),
        ("- add the milk", "- add the sugar.", ["- add the milk", PICTURE, "- add the sugar."]),
        ("add the milk", "add the sugar", ["add the milk", PICTURE, "add the sugar"]),
    ],
)
def test_a_picture_waits_for_the_end_of_a_sentence(before, after, expected):
    assert read(text(70, 620, before) + picture(70, 500) + text(70, 480, after)) == expected


def test_a_sentence_runs_past_a_footnote_a_page_break_and_a_float():
    first = text(70, 130, *PROSE, "This is a good exam-") + text(70, 80, "1 Or a pot.", size=8)
    second = picture(70, 600) + text(70, 585, "Figure 1: Water") + text(70, 550, "ple of care. Wait.")
    whole = " ".join([*PROSE, "This is a good example of care."])
    assert read(first, second) == [whole, "1 Or a pot.", PICTURE, "Wait."]


def test_a_float_at_the_top_of_a_column_belongs_to_that_column():
    left = text(70, 700, *["We boil the water and we wait and"] * 20, "then we pour it over")
    right = picture(235, 610) + text(235, 590, "Figure 1: Water") + text(235, 565, "the leaves. Wait.")
    first, *rest = read(left + right)
    assert first.endswith("pour it over the leaves.") and rest == [PICTURE, "Wait."]


def test_two_pictures_keep_the_text_between_them():
    page = text(70, 620, "Boil it. Pour the water") + picture(70, 500) + text(70, 480, "over it.") + picture(70, 360)
    assert read(page) == ["Boil it.", PICTURE, "Pour the water over it.", PICTURE]


def test_chinese_sentences_end_without_a_space():
    assert list(sentence_ends("倒入茶壶。他说：“好！”然后")) == [5, 12]


OWN = ["well-|known", "state-of-|the-art", "Jean-|Paul", "COVID-|19", "command-|line", "12-|year", "pre-| and post"]
TYPESETTERS = ["exam-|ple", "informa-|tion", "ket-|tles", "any-|thing"]


@pytest.mark.parametrize("others", [[], TYPESETTERS], ids=["alone", "in a hyphenated text"])
@pytest.mark.parametrize("word", OWN + TYPESETTERS)
def test_only_the_typesetters_hyphen_goes(word, others):
    lines = " so ".join(["It is", word, *others, "."]).split("|")
    (paragraph,) = read(text(70, 700, *PROSE, *map(str.strip, lines)))
    assert f"It is so {word.replace('|' if word in OWN else '-|', '')} so" in paragraph


@pytest.mark.parametrize(
    ("elsewhere", "expected"),
    [(["A samovar."], "samovar"), (["A samo-var."], "samo-var"), ([], "samo-var"), (["Informa-", "tion."], "samovar")],
)
def test_the_document_decides_an_unknown_word(elsewhere, expected):
    assert read(text(70, 700, "The samo-", "var is hot.", *elsewhere))[0].startswith(f"The {expected} is hot.")
