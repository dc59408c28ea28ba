import re
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib import rc_context
from PIL import Image

from coherence_eval.store.listing import update_listing
from tests.support.data import ROOT
from tests.support.scripted_runs import number_of, store_run

LABELS = ["_first $x^$", r"a\b \$ <b>&", "bell\x07\n\uffffend", "通义千问"]


@pytest.fixture
def labelled(cli, data):
    store_run(cli, data, "m", lambda key: number_of(key) == 0)

    def copy(labels):
        for number, label in enumerate(labels):
            update_listing(shutil.copytree("results/m", Path(f"results/m{number}")), label=label)

    return copy


@pytest.mark.parametrize("kind", ["pictures", "errors"])
def test_labels_stay_text(cli, labelled, kind):
    labelled([*LABELS, "twin", "twin"])
    with rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        assert cli("figure", kind, "--output", "f.SVG").code == 0
    texts = {one.text for one in ElementTree.parse("f.SVG").iter("{http://www.w3.org/2000/svg}text")}
    assert texts >= {*LABELS[:2], "bell   end", "通义千问", "twin (m4)", "twin (m5)"}


def test_a_pdf_embeds_truetype_and_every_format_is_reproducible_without_pyplot(cli, labelled):
    labelled(LABELS)
    names = ["f.pdf", "f.svg", "f.png"]
    script = (
        "import sys; from coherence_eval.cli.main import main\n"
        f"for name in {names}: main(['figure', 'pictures', '--output', 'again/' + name])\n"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    for name in names:
        cli("figure", "pictures", "--output", name)
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{script}"], check=False
    )
    assert done.returncode == 0
    assert [Path(name).read_bytes() == Path("again", name).read_bytes() for name in names] == [True] * 3
    pdf = Path("f.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"CreationDate" not in pdf
    assert re.search(rb"/MediaBox \[ 0 0 486 ", pdf)
    with Image.open("f.png") as picture:
        assert (picture.format, picture.width) == ("PNG", 2025)


@pytest.mark.parametrize(("kind", "width"), [("pictures", "page"), ("pictures", "column"), ("errors", "column")])
def test_twenty_long_labels_are_neither_cut_off_nor_drawn_over_the_data(cli, labelled, drawn, kind, width):
    labelled([f"Model {number} " + "of-a-long-name" * (number % 7) for number in range(18)] + ["W" * 90])
    cli("figure", kind, "--output", "f.png", "--width", width)
    figure = drawn.figure
    boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert "".join(drawn.legend + drawn.models).count("W") >= 90
    if kind == "pictures":
        assert len({(line.get_marker(), line.get_fillstyle()) for line in drawn.axes.lines}) == 21


@pytest.mark.parametrize("name", ["f.jpg", "f", "folder.pdf", "file/f.pdf"])
def test_a_bad_file_name_is_refused_before_results_are_read(cli, name):
    Path("folder.pdf").mkdir()
    Path("file").touch()
    for command, flag in ((("figure", "cost"), "--output"), (("errors", "--judge", "api:j"), "--figure")):
        code, _, err = cli(*command, "absent", flag, name)
        assert (code, flag in err, err.count("\n")) == (2, True, 1), err
