import pytest

from coherence_eval.authoring.decoding import decode_page
from coherence_eval.authoring.pictures import Unusable

FRENCH, RUSSIAN, JAPANESE = "Café “crème” à 5 €", "Вскипятите воду", "お湯を沸かします"


def page(text, encoding, declared=""):
    return ((f"<meta charset={declared}>" if declared else "") + f"<p>{text}</p>").encode(encoding)


def test_an_undeclared_windows_page_is_read_with_a_note(project, capsys):
    project.steps().unlink()
    project.write("page.html", page(f"{FRENCH}<img src=0.png>a<img src=1.png>b<img src=2.png>", "cp1252"))
    assert project.solved(project.build()[0])[0] == FRENCH
    assert "page.html: it declares no encoding and was read as Windows-1252" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "encoding", "declared", "note_count"),
    [
        (FRENCH + "\ufffd", "utf-8", "", 0),
        (FRENCH, "utf-16", "", 0),
        (FRENCH, "utf-8-sig", "iso-8859-1", 0),
        (FRENCH, "cp1252", "iso-8859-1", 0),
        (JAPANESE, "shift_jis", "shift_jis", 0),
        (FRENCH, "cp1252", "", 1),
    ],
)
def test_a_page_is_decoded_and_only_a_guess_is_noted(text, encoding, declared, note_count):
    decoded, notes = decode_page(page(text, encoding, declared))
    assert (text in decoded, len(notes)) == (True, note_count)


@pytest.mark.parametrize(
    "data",
    [
        page(FRENCH, "cp1252", "utf-8"),
        page(FRENCH, "utf-8", "iso-8859-1"),
        page("© 2020 £5", "cp1252"),
        page(RUSSIAN, "cp1251"),
        page(JAPANESE, "shift_jis"),
    ],
)
def test_a_page_that_would_be_garbled_is_refused(data):
    with pytest.raises(Unusable, match="encoding declaration"):
        decode_page(data)


def test_a_stray_byte_is_noted():
    assert "not valid" in decode_page(page("©", "cp1252", "utf-8"))[1][0]
