import sys

import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

pdfium = pytest.importorskip("pypdfium2")


def write_pdf(project, pages):
    """Each page lists (x, y, words or a picture's number). Matplotlib writes all pictures before any text."""
    with PdfPages(project.docs / "guide.pdf", metadata={"Title": "Tea"}) as pdf:
        for page in pages:
            figure = Figure(figsize=(8, 11))
            for x, y, content in page:
                if isinstance(content, str):
                    figure.text(x, y, content)
                else:
                    axes = figure.add_axes((x, y, 0.3, 0.15))
                    axes.imshow(project.drawn(content), interpolation="none")
                    axes.set_axis_off()
            pdf.savefig(figure)


ONE_COLUMN = [
    *[(0.1, 0.9, "Boil the"), (0.1, 0.885, "water."), (0.35, 0.7, 0), (0.35, 0.68, "Figure 1: A kettle")],
    *[(0.1, 0.6, "Pour."), (0.35, 0.4, 1), (0.1, 0.3, "Drink."), (0.35, 0.1, 2)],
]


def test_pictures_join_the_text_where_they_stand(project):
    write_pdf(project, [ONE_COLUMN])
    (item,) = project.build()
    assert (item["title"], project.solved(item)) == ("Tea", ["Boil the water.", 0, "Pour.", 1, "Drink.", 2])
    assert project.solved(project.build(captions=True)[0])[2] == "Figure 1: A kettle\nPour."


def test_columns_are_read_one_after_the_other(project):
    left = [(0.1, 0.9, "One"), (0.1, 0.7, 0), (0.1, 0.5, "Two"), (0.1, 0.3, 1), (0.1, 0.2, "Three")]
    write_pdf(project, [[*left, (0.6, 0.75, 2), (0.6, 0.7, "Four"), (0.6, 0.5, 3)]])
    assert project.solved(project.build()[0]) == ["One", 0, "Two", 1, "Three", 2, "Four", 3]


@pytest.mark.parametrize("footer", ["{}", "Page {} of 3"])
def test_running_headers_and_page_numbers_are_dropped(project, footer):
    pages = [
        [(0.1, 0.95, "Manual"), (0.1, 0.8, f"Step {k}"), (0.1, 0.6, k), (0.5, 0.03, footer.format(k))] for k in range(3)
    ]
    write_pdf(project, pages)
    assert project.solved(project.build()[0]) == ["Step 0", 0, "Step 1", 1, "Step 2", 2]


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_page_placed_inside_another_reads_as_it_is_shown(project, rotation):
    write_pdf(project, [ONE_COLUMN])
    source, outer = pdfium.PdfDocument((project.docs / "guide.pdf").read_bytes()), pdfium.PdfDocument.new()
    form = source.page_as_xobject(0, outer).as_pageobject()
    form.transform(pdfium.PdfMatrix().rotate(rotation, ccw=True).translate(900, 900))
    page = outer.new_page(2_000, 2_000)
    page.insert_obj(form)
    page.gen_content()
    page.set_rotation(rotation)
    outer.save(project.docs / "guide.pdf")
    assert project.solved(project.build()[0]) == ["Boil the water.", 0, "Pour.", 1, "Drink.", 2]


def test_without_the_extra_the_other_documents_are_built(project, monkeypatch):
    project.steps()
    write_pdf(project, [ONE_COLUMN])
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert len(project.build()) == 1
    assert "pip install 'coherence-eval[pdf]'" in project.documents_left_out()["guide.pdf"]
